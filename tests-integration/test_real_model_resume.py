"""An agent on a real Ollama pauses, and another process finishes it without repeating a call."""

import contextlib
import http.client
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

SHIPPER = Path(__file__).with_name("real_model_shipper.py")


class CountingProxy(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append(json.loads(body))
        with contextlib.closing(http.client.HTTPConnection(self.server.upstream)) as upstream:
            upstream.request("POST", self.path, body, {"content-type": "application/json"})
            response = upstream.getresponse()
            self.send_response(response.status)
            self.send_header("content-type", response.headers["content-type"])
            self.end_headers()
            while chunk := response.read1():
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(ollama):
    with HTTPServer(("127.0.0.1", 0), CountingProxy) as server:
        server.upstream, server.requests = urlsplit(ollama.url).netloc, []
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.mark.parametrize("mode", ["plain", "streamed"])
@pytest.mark.parametrize("prefix", ["ollama", "openai-chat", "openai", "anthropic"])
def test_another_process_finishes_a_paused_agent(ollama, proxy, tmp_path, prefix, mode):
    def process(*answered):
        url = f"http://127.0.0.1:{proxy.server_port}/v1"
        arguments = [SHIPPER, f"{prefix}:{ollama.model}", url, mode, *answered]
        command = [sys.executable, "-W", "error", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def effects():
        return [json.loads(line) for line in (tmp_path / "effects.jsonl").read_text().splitlines()]

    def lengths_seen():
        return [len(body.get("input") or body["messages"]) for body in proxy.requests]

    paused = process()
    ((question_id, city),) = paused["pending"].items()
    assert (paused["status"], city) == ("paused", "Oslo")
    assert effects() == [["reserved Oslo", paused["pid"]]]
    assert lengths_seen() == [1]

    done = process(question_id)
    assert (done["status"], done["requests"]) == ("done", 2)
    assert "Oslo" in done["output"]

    assert process(question_id)["output"] == done["output"]
    assert effects() == [["reserved Oslo", paused["pid"]], ["shipped Oslo", done["pid"]]]
    assert lengths_seen() == [1, 3]
    assert {body.get("stream", False) for body in proxy.requests} == {mode == "streamed"}
