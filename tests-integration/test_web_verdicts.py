"""An agent with `Web`, judged from its journal alone. The model is scripted, the site loopback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from troth.contract_verifier import ExecutionContract, verify
from troth.core import Agent, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import SearchResult, Web

HTML = {"Content-Type": "text/html"}
PAGES = {
    "/tides": (200, HTML, b"<h1>Tides</h1>Twice a day. <a href=/moon>The moon</a>"),
    "/old": (301, {"Location": "/hop"}, b""),
    "/hop": (302, {"Location": "/tides"}, b""),
    "/broken": (302, {"Location": "/gone"}, b""),
    "/gone": (404, HTML, b"No such page."),
    "/paper": (200, {"Content-Type": "application/pdf"}, b"%PDF-1.7"),
    "/app": (200, HTML, b"<script>render()</script>"),
    "/cached": (304, {}, b""),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = PAGES[self.path]
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def judge(site, fetched, answer):
    def search(query, count):
        return [SearchResult(name, f"{site}/{name}", "Twice.") for name in ("tides", "listed")]

    fetches = [ToolCall("fetch_url", {"url": f"{site}/{path}"}) for path in fetched]
    model = ScriptedModel([ToolCall("search_web", {"query": "tides"}), *fetches, answer])
    agent = Agent(model, tools=[Web(search, allow_private=["127.0.0.1"])])
    async with Runner() as runner:
        result = await runner.run(agent, "How often is high tide?")
        journal = await runner.journal(result.run_id)
    verdict = verify(journal, ExecutionContract.research(goal="How often is high tide?"))
    return verdict.outcome, {rule.id for rule in verdict.rules if rule.status != "pass"}


@pytest.mark.parametrize(
    ("fetched", "cited"),
    [(["tides"], "tides"), (["old"], "old"), (["old"], "tides"), (["gone", "tides"], "tides")],
)
async def test_citing_a_page_that_was_read_is_verified(site, fetched, cited):
    assert await judge(site, fetched, f"Twice a day: {site}/{cited}.") == ("VERIFIED", set())


@pytest.mark.parametrize("cited", ["listed", "moon", "hop"])
async def test_citing_a_snippet_a_link_or_a_hop_is_blocked(site, cited):
    answer = f"Twice a day: {site}/{cited}."
    assert await judge(site, ["old"], answer) == ("BLOCKED", {"citations_fetched"})


@pytest.mark.parametrize("page", ["gone", "broken", "paper", "app", "cached"])
async def test_citing_a_page_that_could_not_be_read_is_blocked(site, page):
    answer = f"Twice a day: {site}/{page}."
    assert await judge(site, [page, "tides"], answer) == ("BLOCKED", {"citations_fetched"})


async def test_snippets_alone_do_not_ground_an_answer(site):
    assert await judge(site, [], "Twice a day.") == ("PARTIAL", {"grounded"})
