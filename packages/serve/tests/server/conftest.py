"""Each test talks to a real uvicorn on loopback, over a real SQLite file and a real Postgres."""

import asyncio
import contextlib
import socket

import httpx
import pytest
import uvicorn

from troth.serve import ServerLimits, create_app

from .shop import Shop


class _Server(uvicorn.Server):
    """Quicker than uvicorn's own, which looks at a flag ten times a second."""

    def __init__(self, app):
        super().__init__(uvicorn.Config(app, log_config=None, ws="none", access_log=False))
        self.is_up, self.must_stop = asyncio.Event(), asyncio.Event()

    def capture_signals(self):
        return contextlib.nullcontext()

    async def main_loop(self):
        self.is_up.set()
        await self.must_stop.wait()

    async def shutdown(self, sockets=None):
        for server in self.servers:
            server.close()
        await self.lifespan.shutdown()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.gather(*self.server_state.tasks)
        await asyncio.sleep(0)


class Client(httpx.AsyncClient):
    async def stop_server(self):
        self.server.must_stop.set()
        await self.serving

    async def expect(self, status, method, path, **options):
        reply = await self.request(method, path, **options)
        assert reply.status_code == status, reply.text
        return reply.json() if reply.content else None

    async def read(self, path, **params):
        return await self.expect(200, "GET", path, params=params)

    async def start(self, input, *, wait=30, **body):
        return await self.expect(201, "POST", f"/runs?wait={wait}", json={"input": input, **body})

    async def answer(self, run, answer, status=200):
        body = {"answers": {run["pending"][0]["id"]: answer}}
        return await self.expect(status, "POST", f"/runs/{run['id']}/answers?wait=30", json=body)

    async def refusal(self, status, method, path, **options):
        body = await self.expect(status, method, path, **options)
        assert body.keys() == {"error"}
        return f"{body['error']['code']}: {body['error']['message']}"


@pytest.fixture
def store(store_url):
    return store_url


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
async def host():
    """`await host(app)` gives a client of any ASGI app."""
    clients = []

    async def start(app):
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        listener.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        client = Client(base_url=url, timeout=60, trust_env=False, verify=False)
        client.server = _Server(app)
        client.serving = asyncio.create_task(client.server.serve([listener]))
        clients.append(client)
        await client.server.is_up.wait()
        return client

    yield start
    for client in clients:
        await client.aclose()
        await client.stop_server()


@pytest.fixture
def serve(host, store):
    """`await serve(target, runs=2, token="t")` takes limits and options alike."""

    def start(target, **options):
        given = {name: options.pop(name) for name in list(options) if hasattr(ServerLimits, name)}
        limits = ServerLimits(**{"drain_seconds": 0} | given)
        return host(create_app(target, **{"store": store, "limits": limits} | options))

    return start
