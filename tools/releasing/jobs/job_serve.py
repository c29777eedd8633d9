import json
import queue
import threading
import urllib.request
from pathlib import Path

from troth.serve import create_app, load_spec, run_mcp_server, run_server, write_template

write_template("rag-chatbot", "handbook")
with load_spec("handbook/agent.yaml") as spec:
    assert spec.name == "rag-chatbot"


def shout(text: str) -> str:
    return text.upper()


ready = queue.Queue()
options = {"port": 0, "on_ready": ready.put}
app = create_app(shout, store="memory:")
threading.Thread(target=run_server, args=[app], kwargs=options, daemon=True).start()
url = ready.get(timeout=60).rstrip("/")
client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
start = urllib.request.Request(
    f"{url}/runs?wait=30", b'{"input": "hello"}', {"Content-Type": "application/json"}
)
assert json.load(client.open(start))["output"] == "HELLO"
assert b"<script" in client.open(f"{url}/").read()


def without_extras(refused):
    file = Path("handbook/agent.yaml")
    file.write_text(file.read_text().replace("  search: keyword", "  search: hybrid"))
    refused(lambda: load_spec(file), "rag", "onnx")
    refused(lambda: run_mcp_server(shout), "serve", "mcp")
