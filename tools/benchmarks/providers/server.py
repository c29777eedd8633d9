"""The scripted server. It prints its port, and serves /API/CASE/… until its input closes."""

import contextlib
import functools
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.providers import work
from benchmarks.providers.replies import REPLIES, compact


@functools.cache
def _response(api: str, case: str) -> list[bytes]:
    """What to write, piece by piece. Every event is an HTTP chunk of its own."""
    whole, events = REPLIES[api](work.MODELS[api], work.pieces(case))
    head = "HTTP/1.1 200 OK\r\ndate: Mon, 21 Sep 2026 12:00:00 GMT\r\ncontent-type: "
    if case not in work.EVENTS:
        body = compact(whole)
        return [f"{head}application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()]
    kind = "application/x-ndjson" if api == "ollama" else "text/event-stream"
    chunks = [f"{len(event):x}\r\n{event}\r\n" for event in [*events, ""]]
    parts = [
        part.encode() for part in [f"{head}{kind}\r\ntransfer-encoding: chunked\r\n\r\n", *chunks]
    ]
    return parts if case == "paced" else [b"".join(parts)]


def _is_whole(case: str, body: str) -> bool:
    expected = [work.PROMPT]
    if case == "history":
        expected += [text for _, text in work.HISTORY] + [tool["name"] for tool in work.TOOLS]
    return all(text in body for text in expected)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        _, api, case, *_ = self.path.split("/")
        if not _is_whole(case, self.rfile.read(int(self.headers["content-length"])).decode()):
            self.send_error(400, "The request lacks a message or a tool")
            return
        for part in _response(api, case):
            self.wfile.write(part)
            if case == "paced":
                time.sleep(work.PACE_SECONDS)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
