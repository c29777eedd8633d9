"""Each test has a schema of its own on a real server."""

import asyncio
import contextlib
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from troth.core.stores import open_store


@pytest.fixture
async def connect(pg_store_url):
    """`connect(lease_seconds=1)` gives a store on the test's schema, as another process would."""
    async with contextlib.AsyncExitStack() as stack:

        def connect(url=pg_store_url, **options):
            store = open_store(url + "".join(f"&{k}={v}" for k, v in options.items()))
            stack.push_async_callback(store.aclose)
            return store

        yield connect


@pytest.fixture
def schema(pg_store_url):
    return parse_qs(urlsplit(pg_store_url).query)["schema"][0]


@pytest.fixture
def db(pg_store_url, schema):
    """A plain connection, in which the store's tables need no prefix."""
    import psycopg

    url = pg_store_url.rpartition("schema=")[0][:-1]
    with psycopg.connect(url, autocommit=True, options=f"-c search_path={schema}") as connection:
        yield connection


class Wire:
    """A proxy before the server, which can lose what passes through it."""

    def __init__(self, url):
        self._url, self._ends, self._tasks = urlsplit(url), set(), set()
        self.is_down = False
        self.losing = None  # Gives what to lose of a write: "request", "reply" or nothing.
        self.lost = 0
        self.holding_replies, self.has_held = None, asyncio.Event()

    async def open(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        place = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        netloc = self._url.netloc.rpartition("@")[0] + "@" + place
        self.url = self._url._replace(netloc=netloc).geturl() + "&sslmode=disable"

    def cut(self):
        for end in self._ends:
            end.transport.abort()

    async def close(self):
        self._server.close()
        if self.holding_replies:
            self.holding_replies.set()
        self.cut()
        await asyncio.gather(*self._tasks)

    async def _serve(self, from_client, to_client):
        self._tasks.add(asyncio.current_task())
        if self.is_down:
            return to_client.transport.abort()
        from_server, to_server = await asyncio.open_connection(self._url.hostname, self._url.port)
        self._ends |= (ends := {to_client, to_server})
        fate, is_writer = None, False

        async def pump(source, sink):
            nonlocal fate, is_writer
            with contextlib.suppress(OSError):
                while data := await source.read(1 << 16):
                    if source is from_client and re.search(
                        rb'SELECT "\w+".apply_1|\0append\0', data
                    ):
                        fate, is_writer = self.losing and self.losing(), True
                    if fate == ("request" if source is from_client else "reply"):
                        self.lost += 1
                        break
                    if source is from_server and is_writer and self.holding_replies:
                        self.has_held.set()
                        await self.holding_replies.wait()
                    sink.write(data)
            for end in ends:
                end.transport.abort()

        await asyncio.gather(pump(from_client, to_server), pump(from_server, to_client))
        self._ends -= ends
        return None


@pytest.fixture
async def wire(pg_store_url):
    await (proxy := Wire(pg_store_url)).open()
    yield proxy
    await proxy.close()


@pytest.fixture
def until():
    """For what only the database's clock, or a heartbeat, brings about."""

    async def until(store, run_id, status):
        while (await store.info(run_id)).status != status:
            await asyncio.sleep(0.02)

    return until
