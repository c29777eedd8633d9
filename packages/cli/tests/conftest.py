import json
import os
import shlex
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from troth.cli import main

UNSET = ("UV", "TROTH_STORE", "TROTH_TEMPORAL")


class Shell:
    """Runs the installed `troth` command in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        kept = {k: v for k, v in os.environ.items() if k not in UNSET}
        self.env = kept | {"PATH": path, "TMPDIR": str(folder)}

    def __call__(self, line, status=0, stdin=""):
        ran = self._run(line, status, input=stdin)
        assert "Traceback" not in ran.stderr
        return ran

    def on_terminal(self, line, typed, status=0):
        pty = pytest.importorskip("pty")
        ours, theirs = pty.openpty()
        try:
            os.write(ours, typed.encode())
            return self._run(line, status, stdin=theirs)
        finally:
            os.close(ours)
            os.close(theirs)

    def _run(self, line, status, **feed):
        ran = subprocess.run(
            shlex.split(line), cwd=self.folder, env=self.env, capture_output=True, text=True, **feed
        )
        assert ran.returncode == status, ran.stdout + ran.stderr
        return ran


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture
def in_process(tmp_path, monkeypatch):
    """Like `shell` and in its folder, for tests in which the process itself does not matter."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in UNSET:
        monkeypatch.delenv(name, raising=False)

    def run(line, status=0, stdin=""):
        program, *words = shlex.split(line)
        ran = CliRunner().invoke(main, words, stdin, catch_exceptions=False, prog_name=program)
        assert ran.exit_code == status, ran.output
        assert "Traceback" not in ran.stderr
        return ran

    before = set(sys.modules)
    yield run
    for name in set(sys.modules) - before:  # The next test has other files by the same names.
        if Path(getattr(sys.modules[name], "__file__", None) or "").is_relative_to(tmp_path):
            del sys.modules[name]


class ScriptedOllama(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(asked)
        if self.path == "/api/embed":
            reply = {"embeddings": [[1, int("day" in text)] for text in asked["input"]]}
        else:
            message = {"role": "assistant", "content": self.server.answers.pop(0)}
            reply = {"message": message, "done": True, "prompt_eval_count": 30, "eval_count": 9}
            reply["done_reason"] = self.server.done_reason
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode() + b"\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted_ollama():
    """Gives its `answers` in turn, and keeps each request in `asked`."""
    with HTTPServer(("127.0.0.1", 0), ScriptedOllama) as server:
        server.asked, server.answers, server.done_reason = [], [], "stop"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()
