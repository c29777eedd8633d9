"""Real servers and proxies on loopback, and ways to call them. Replies are scripted."""

import asyncio
import base64
import contextlib
import socket
import struct
import traceback

import pytest

from troth.providers import connect
from troth.providers.errors import ProviderError

REPLY = b'{"message": {"content": "Hi"}, "done": true}\n'
OK = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(REPLY), REPLY)
LOGIN, PASSWORD = "me:plum%40walrus", "plum@walrus"
BASIC = base64.b64encode(f"me:{PASSWORD}".encode())
CERTIFICATE_VARIABLES = ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]


class Network:
    """Servers and proxies on the test's own loop."""

    def __init__(self):
        self.heads, self.tunnels, self.writers, self.listeners, self.tasks = [], [], [], [], []
        self.origin_port = None

    async def listen(self, handle, tls=None, host="127.0.0.1"):
        async def serve(reader, writer):
            self.tasks.append(asyncio.current_task())
            self.writers.append(writer)
            with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
                await handle(reader, writer)

        self.listeners.append(await asyncio.start_server(serve, host, 0, ssl=tls, backlog=256))
        return self.listeners[-1].sockets[0].getsockname()[1]

    async def request(self, reader):
        self.heads.append(head := await reader.readuntil(b"\r\n\r\n"))
        if b"content-length: " in head:
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
        return head

    def answering(self, response=OK):
        async def handle(reader, writer):
            while await self.request(reader):
                writer.write(response)

        return handle

    async def tunnel(self, reader, writer):
        self.tunnels.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        await self.relay(reader, writer)

    async def socks(self, reader, writer):
        for answer in (b"\x05\x02", b"\x01\x00", b"\x05\x00\x00\x01" + bytes(6)):
            self.tunnels.append(await reader.read(512))
            writer.write(answer)
        await self.relay(reader, writer)

    async def relay(self, reader, writer):
        async def copy(source, sink):
            with contextlib.suppress(OSError), contextlib.closing(sink):
                while data := await source.read(2**16):
                    sink.write(data)

        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.origin_port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async def close(self):
        for listener in self.listeners:
            listener.close()
        for writer in self.writers:
            writer.transport.abort()
        await asyncio.gather(*self.tasks)


def model_at(url, **settings):
    return connect("ollama:m", base_url=url, retries=0, **settings)


async def ask(url, times=1, **settings):
    async with model_at(url, **settings) as model:
        return [(await model.generate("Hi")).text for _ in range(times)]


async def failure(url, kind=ProviderError, **settings):
    with pytest.raises(kind) as caught:
        await ask(url, **settings)
    shown = "".join(traceback.format_exception(caught.value))
    assert "walrus" not in shown
    assert BASIC.decode() not in shown
    return caught.value


def reset(writer):
    linger = struct.pack("ii", 1, 0)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    writer.transport.abort()
