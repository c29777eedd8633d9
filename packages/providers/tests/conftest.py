"""A real HTTP server on loopback. Its replies are scripted, and prove nothing about a model."""

import contextlib
import json
import os
import shutil
import ssl
import subprocess
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from troth.providers import connect


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    client_port: int


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()
        self.server.hang_ups.release()

    def finish(self):
        with contextlib.suppress(OSError):
            super().finish()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(Seen(self.path, headers, body, self.client_address[1]))
        script = self.server.script
        chunks, status, headers, then = script.popleft() if len(script) > 1 else script[0]
        if status is not None:
            self.send_response(status)
            for name, value in {"transfer-encoding": "chunked", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if status else chunk)
        if then == "end":
            self.wfile.write(b"0\r\n\r\n")
        self.wfile.flush()
        if then == "hang":
            self.rfile.read(1)
        self.close_connection = then != "end"

    do_GET = do_POST

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.seen = deque(), []
        self.hang_ups = threading.Semaphore(0)

    def will_send(self, *chunks, status=200, headers=None, then="end"):
        """Queue a response. The last one repeats, and each piece is an HTTP chunk of its own.

        `then` is "end", "drop" (the connection) or "hang". Without a status, no head is sent.
        """
        self.script.append(([as_bytes(c) for c in chunks], status, headers or {}, then))

    def model(self, prefix, name="m", **settings):
        return connect(f"{prefix}:{name}", **{"base_url": self.url, "retries": 0, **settings})


def as_bytes(chunk):
    if isinstance(chunk, dict | list):
        chunk = json.dumps(chunk, ensure_ascii=False)
    return chunk.encode() if isinstance(chunk, str) else chunk


class ChatWire:
    prefix = "openai-chat"
    end = b"data: [DONE]\n\n"

    def event(self, value):
        return b"data: " + as_bytes(value) + b"\n\n"

    def delta(self, finish_reason=None, **delta):
        return self.event({"choices": [{"delta": delta, "finish_reason": finish_reason}]})

    def plain(self, finish_reason="stop", **message):
        return {"choices": [{"message": message, "finish_reason": finish_reason}]}


class OllamaWire:
    prefix = "ollama"
    end = b'{"done": true, "done_reason": "stop"}\n'

    def event(self, value):
        return as_bytes(value) + b"\n"

    def delta(self, **message):
        return self.event({"message": message, "done": False})

    def plain(self, finish_reason="stop", **message):
        return {"message": message, "done": True, "done_reason": finish_reason}


def functions(tool_calls):
    """Calls in the form of Chat Completions, which every wire here takes."""
    for call in tool_calls:
        yield call.get("id"), call["function"]["name"], call["function"]["arguments"]


class ResponsesWire(ChatWire):
    prefix = "openai"
    end = b'data: {"type": "response.completed", "response": {"status": "completed"}}\n\n'

    def delta(self, content="", tool_calls=()):
        items = self.plain(tool_calls=tool_calls)["output"]
        done = (self.event({"type": "response.output_item.done", "item": item}) for item in items)
        return self.event({"type": "response.output_text.delta", "delta": content}) + b"".join(done)

    def plain(self, content="", tool_calls=()):
        said = {"type": "message", "content": [{"type": "output_text", "text": content}]}
        calls = [
            {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}
            for id, name, arguments in functions(tool_calls)
        ]
        return {"status": "completed", "output": [said] * bool(content) + calls}


class AnthropicWire(ChatWire):
    prefix = "anthropic"
    end = b'data: {"type": "message_stop"}\n\n'

    def start(self, index, **block):
        return self.event({"type": "content_block_start", "index": index, "content_block": block})

    def piece(self, index, **delta):
        return self.event({"type": "content_block_delta", "index": index, "delta": delta})

    def stop(self, reason, **usage):
        last = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        return self.event(last) + self.end

    def delta(self, content="", tool_calls=()):
        blocks = enumerate(self.plain(tool_calls=tool_calls)["content"], 1)
        return self.piece(0, text=content) + b"".join(self.start(i, **b) for i, b in blocks)

    def plain(self, content="", tool_calls=()):
        calls = [
            {"type": "tool_use", "id": id, "name": name, "input": arguments}
            for id, name, arguments in functions(tool_calls)
        ]
        said = {"type": "text", "text": content}
        return {"content": [said] * bool(content) + calls, "stop_reason": "end_turn"}


class GeminiWire(ChatWire):
    prefix = "gemini"
    end = b'data: {"candidates": [{"finishReason": "STOP"}]}\n\n'

    def delta(self, **message):
        return self.event(self.plain(None, **message))

    def plain(self, finish_reason="STOP", content="", tool_calls=()):
        calls = [
            {"functionCall": {"id": id, "name": name, "args": arguments}}
            for id, name, arguments in functions(tool_calls)
        ]
        parts = [{"text": content}, *calls]
        return {"candidates": [{"content": {"parts": parts}, "finishReason": finish_reason}]}


VENDORS = "OPENAI ANTHROPIC GEMINI GOOGLE OLLAMA AZURE DEEPSEEK GROQ MISTRAL OPENROUTER"


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in list(os.environ):
        if name.partition("_")[0] in VENDORS.split() or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def serving(scripted):
    with scripted:
        thread = threading.Thread(target=scripted.serve_forever, args=(0.005,))
        thread.start()
        yield scripted
        scripted.shutdown()
        thread.join()


@pytest.fixture
def server():
    yield from serving(ScriptedServer())


@pytest.fixture
def tls_server(tmp_path):
    if shutil.which("openssl") is None:
        pytest.skip("openssl is needed to make a certificate")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    scripted = ScriptedServer()
    scripted.socket = context.wrap_socket(scripted.socket, server_side=True)
    scripted.url, scripted.certificate = scripted.url.replace("http", "https"), certificate
    yield from serving(scripted)


@pytest.fixture
def chat():
    return ChatWire()


@pytest.fixture
def ollama():
    return OllamaWire()


@pytest.fixture
def responses():
    return ResponsesWire()


@pytest.fixture
def anthropic():
    return AnthropicWire()


@pytest.fixture
def gemini():
    return GeminiWire()


@pytest.fixture(params=["chat", "responses", "anthropic", "gemini", "ollama"])
def api(request):
    return request.getfixturevalue(request.param)
