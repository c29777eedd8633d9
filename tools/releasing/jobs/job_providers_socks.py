import json
import os
import socketserver
import threading
from unittest import mock

from troth.providers import connect


class ScriptedProxy(socketserver.StreamRequestHandler):
    """Speaks SOCKS 5, and then answers as the model itself."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        host = self.rfile.read(self.rfile.read(5)[4] + 2)[:-2].decode()
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        head = b"".join(iter(self.rfile.readline, b"\r\n")).lower()
        self.rfile.read(int(head.partition(b"content-length:")[2].split()[0]))
        choice = {"message": {"role": "assistant", "content": host}, "finish_reason": "stop"}
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n")
        self.wfile.write(json.dumps({"choices": [choice]}).encode())


proxy = socketserver.TCPServer(("127.0.0.1", 0), ScriptedProxy)
threading.Thread(target=proxy.serve_forever, daemon=True).start()
address = f"socks5h://127.0.0.1:{proxy.server_address[1]}"
with mock.patch.dict(os.environ, http_proxy=address, no_proxy=""):
    model = connect("openai-chat:m", base_url="http://model.test", api_key="none", retries=0)
    assert model.generate_sync("hello").text == "model.test"
