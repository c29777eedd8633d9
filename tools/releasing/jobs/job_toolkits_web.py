import asyncio
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from troth.toolkits import Web

Path("tides.html").write_text("<title>Tides</title><h1>High water</h1><p>Twice a day.")
server = HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}/tides.html"
page = asyncio.run(Web(allow_private=["127.0.0.1"]).fetch_url(url))
assert page.endswith("# High water\n\nTwice a day."), page
