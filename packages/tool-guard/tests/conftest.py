"""A real HTTP server that always fails."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class BrokenShop(HTTPServer):
    request_queue_size = 64

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.hits.append(self.path)
            self.send_error(500)

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.hits = []

    def get_order(self, number: int) -> str:
        connection = http.client.HTTPConnection(*self.server_address)
        try:
            connection.request("GET", f"/orders/{number}")
            with connection.getresponse() as response:
                raise ConnectionError(f"HTTP {response.status}")
        finally:
            connection.close()


@pytest.fixture
def shop():
    with BrokenShop() as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()
