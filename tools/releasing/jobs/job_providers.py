import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from troth.core import Agent
from troth.providers import connect


class ScriptedServer(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        said = {"role": "assistant", "content": asked["messages"][-1]["content"].upper()}
        usage = {"prompt_tokens": 1000, "completion_tokens": 10}
        choice = {"index": 0, "finish_reason": "stop"}
        if asked.get("stream"):
            event = json.dumps({"choices": [choice | {"delta": said}], "usage": usage})
            kind, body = "text/event-stream", f"data: {event}\n\ndata: [DONE]\n\n"
        else:
            reply = {"choices": [choice | {"message": said}], "usage": usage}
            kind, body = "application/json", json.dumps(reply)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())


server = HTTPServer(("127.0.0.1", 0), ScriptedServer)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}/v1"
result = Agent(connect("openai-chat:gpt-4o", base_url=url, api_key="none")).run_sync("hello")
assert (result.output, result.usage.input_tokens) == ("HELLO", 1000), result


def without_extras(refused):
    # The proxy is this job's own server, and the call is refused before it connects.
    os.environ.update(http_proxy=f"socks5://127.0.0.1:{server.server_port}", no_proxy="")

    def call():
        model = connect("openai-chat:m", base_url="http://model.test", api_key="none", retries=0)
        model.generate_sync("hello")

    refused(call, "providers", "socks")
