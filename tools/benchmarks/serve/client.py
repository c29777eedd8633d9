"""A client on bare sockets, so that it leaves the server most of a two-core machine."""

import asyncio
import contextlib
import json
import re
import socket
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from benchmarks.serve.work import Script

_PIECE = re.compile(rb"<(\d+)@([\d.]+)>")


@dataclass
class Heard:
    """One stream. `delays` are the seconds from the model saying each piece to its arrival."""

    numbers: list[int] = field(default_factory=list)
    delays: list[float] = field(default_factory=list)
    has_ended: bool = False

    def is_whole(self, script: Script) -> bool:
        return self.has_ended and self.numbers == list(range(script.pieces))


async def start(port: int, script: Script) -> str:
    async with _request(port, "POST /runs", {"input": str(script)}) as reader:
        return json.loads((await reader.read()).partition(b"\r\n\r\n")[2])["id"]


async def by_events(port: int, script: Script) -> Heard:
    return await follow(port, await start(port, script))


async def follow(port: int, run_id: str) -> Heard:
    """Pieces are live only, so a reader that comes late has them from the whole message."""
    heard = Heard()
    async with _request(port, f"GET /runs/{run_id}/events") as reader:
        async for line in reader:
            if line.startswith(b'data: {"type":"text"'):
                _note(heard, line)
            elif line.startswith(b'data: {"type":"message"') and not heard.numbers:
                heard.numbers = [int(number) for number, _ in _PIECE.findall(line)]
            heard.has_ended |= line.startswith(b'data: {"type":"stopped","status":"done"')
    return heard


async def by_chat(port: int, script: Script) -> Heard:
    heard = Heard()
    body = {"messages": [{"role": "user", "content": str(script)}], "stream": True}
    async with _request(port, "POST /v1/chat/completions", body) as reader:
        async for line in reader:
            _note(heard, line)
            heard.has_ended |= line == b"data: [DONE]\n"
    return heard


def stalled_reader(port: int, run_id: str) -> socket.socket:
    """It asks for a run's events, and never reads them."""
    stalled = socket.socket()
    stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    stalled.connect(("127.0.0.1", port))
    stalled.sendall(_bytes_of(f"GET /runs/{run_id}/events", None))
    return stalled


def _note(heard: Heard, line: bytes) -> None:
    now = time.monotonic()
    for number, said_at in _PIECE.findall(line):
        heard.numbers.append(int(number))
        heard.delays.append(now - float(said_at))


@contextlib.asynccontextmanager
async def _request(
    port: int, line: str, body: object = None
) -> AsyncIterator[asyncio.StreamReader]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**26)
    with contextlib.closing(writer):
        writer.write(_bytes_of(line, body))
        yield reader


def _bytes_of(line: str, body: object) -> bytes:
    text = "" if body is None else json.dumps(body)
    headers = "Host: localhost\r\nConnection: close\r\nContent-Type: application/json"
    return f"{line} HTTP/1.1\r\n{headers}\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()
