"""Runs a shell block of the docs as it is written.

A command that serves is started on a free loopback port, awaited until it is ready, and stopped
when the block ends. Unless a real one is given, `ollama:` models are scripted.
"""

import contextlib
import itertools
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PRELUDE = r"""
services=$(mktemp)
troth() {
    case " $* " in
        *" --port 0 "*) exec troth "$@" ;;  # The block starts and stops this one itself.
        " serve "*) set -- "$@" --host 127.0.0.1 --port 0 ;;
        *" --serve "*) set -- "$@" --port 0 ;;
        " worker "*) ;;
        *) command troth "$@"; return ;;
    esac
    local log=$(mktemp -p .)
    command troth "$@" 2>"$log" &
    echo $! >>"$services"
    until grep -q 'Ctrl-C stops' "$log"; do
        kill -0 $! || { cat "$log" >&2; return 1; }
        sleep 0.05
    done
}
trap 'kill $(cat "$services") 2>/dev/null || true; rm "$services"; wait' EXIT
set -eux
"""


def run_in_bash(source):
    with contextlib.ExitStack() as stack:
        host = os.environ.get("OLLAMA_HOST") or stack.enter_context(_scripted_ollama())
        env = os.environ | {"OLLAMA_HOST": host}
        command = ["bash", "-c", _PRELUDE + source]
        subprocess.run(command, check=True, env=env, stdin=subprocess.DEVNULL)


def _instance(schema, root, texts):
    """Some value that fits."""
    if "$ref" in schema:
        return _instance(root["$defs"][schema["$ref"].rpartition("/")[2]], root, texts)
    if "enum" in schema:
        return schema["enum"][-1]
    if schema.get("type") == "object":
        return {name: _instance(one, root, texts) for name, one in schema["properties"].items()}
    if schema.get("type") == "array":
        return [_instance(schema["items"], root, texts) for _ in range(schema.get("minItems", 3))]
    return next(texts)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        schema = asked.get("format")
        heard = next(one["content"][:60] for one in asked["messages"] if one["role"] == "user")
        texts = (f"{heard} {n}" for n in itertools.count())  # In the user's language, and distinct.
        text = json.dumps(_instance(schema, schema, texts)) if schema else "Scripted."
        message = {"role": "assistant", "content": text}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"message": message, "done": True}).encode() + b"\n")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def _scripted_ollama():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
