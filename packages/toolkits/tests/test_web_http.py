"""`Web` and its backends over real HTTP, to a loopback server. The models are scripted."""

import asyncio
import contextlib
import gzip
import itertools
import json
import re
import socket
import ssl
import subprocess
import sys
import threading
import tracemalloc
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme

from troth.core import Agent, Runner
from troth.core.errors import DefinitionError
from troth.core.evidence import Fetched, Retrieved
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import Brave, SearchResult, SearXNG, ToolkitError, Web

KEY = "tide-table-7"


def reply(body="", status=200, **headers):
    body = body.encode() if isinstance(body, str) else body
    headers = {"content_type": "text/plain", "content_length": len(body)} | headers
    lines = [f"{name.replace('_', '-')}: {v}\r\n" for name, v in headers.items() if v is not None]
    return f"HTTP/1.1 {status} X\r\n{''.join(lines)}\r\n".encode() + body


class Site:
    """`pages` maps a path to a reply's bytes, or to a function that writes them."""

    def __init__(self):
        self.pages, self.requests, self.tasks = {}, [], []

    @contextlib.asynccontextmanager
    async def serving(self, tls=None):
        async with await asyncio.start_server(self.answer, "127.0.0.1", 0, ssl=tls) as server:
            self.port = server.sockets[0].getsockname()[1]
            self.url = f"http://127.0.0.1:{self.port}"
            yield self
            await asyncio.gather(*self.tasks)

    async def answer(self, reader, writer):
        self.tasks.append(asyncio.current_task())
        with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
            self.requests.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
            page = self.pages[urlsplit(head.split()[1]).path]
            if callable(page):
                await page(reader, writer)
            else:
                writer.write(page)
                await writer.drain()

    @property
    def query(self):
        return parse_qs(urlsplit(self.requests[-1].split()[1]).query)


@pytest.fixture
async def site():
    async with Site().serving() as site:
        yield site


def local_web(search=None, **options):
    return Web(search, allow_private=["127.0.0.1"], **options)


async def run(web, *calls, store="memory:"):
    model = ScriptedModel([*calls, "Done."])
    async with Runner(store) as runner:
        result = await runner.run(Agent(model, tools=[web]), "Go")
        assert result.status == "done"
        evidence = [record.evidence for record in (await runner.journal(result.run_id)).evidence]
    return evidence, repr(model.requests[-1].messages)


def test_the_tools_are_idempotent_and_search_needs_a_backend():
    assert [tool.name for tool in Web()] == ["fetch_url"]
    tools = {tool.name: tool.idempotent for tool in Web(lambda query, count: [])}
    assert tools == {"fetch_url": True, "search_web": True}


def test_importing_the_package_loads_nothing_of_the_extra():
    code = "import sys, troth.toolkits; print({'ada_url', 'httpx2', 'turbohtml'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_a_compressed_page_comes_directly_despite_a_proxy_setting(site, monkeypatch):
    page = gzip.compress(b"<title>T</title><h1>Hi</h1>")
    site.pages["/"] = reply(page, content_type="text/html", content_encoding="gzip")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("http_proxy", site.url)
    assert await local_web().fetch_url(site.url) == f"URL: {site.url}/\nTitle: T\n\n# Hi"
    assert site.requests[0].startswith("GET / ")  # A proxy would get the whole URL.


async def test_tls_verifies_the_name_and_not_the_address(monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("good.test", "127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    async with Site().serving(tls) as site:
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ["127.0.0.1"])])
        site.pages["/"] = reply("Secure.")
        web = local_web()
        assert (await web.fetch_url(f"https://good.test:{site.port}")).endswith("Secure.")
        with pytest.raises(ToolkitError, match=r"not valid for 'other\.test'"):
            await web.fetch_url(f"https://other.test:{site.port}")
    [request] = site.requests
    assert f"host: good.test:{site.port}\r\n" in request


async def test_paging_shows_every_character_once(site):
    text = "".join(f"Line {n}\n" for n in range(60)) + "x" * 300
    site.pages["/"] = reply(text)
    web, start, parts = local_web(max_output_chars=200), 0, []
    while start is not None:
        body, _, note = (await web.fetch_url(site.url, start)).split("\n\n", 1)[1].rpartition("\n")
        parts.append(body)
        start = int(onward[1]) if (onward := re.search(r"start=(\d+)", note)) else None
    assert ("".join(parts), max(map(len, parts))) == (text, 200)
    assert parts[0].endswith("\n")
    for start, message in ((770, "the page has 770 characters"), (-1, "0 or more")):
        with pytest.raises(ToolkitError, match=message):
            await web.fetch_url(site.url, start)


@pytest.mark.parametrize("head", [b"HTTP/1.1 200 OK\r\nX: ", reply(content_length=None)])
async def test_the_deadline_ends_a_slow_drip(site, head):
    async def drip(reader, writer):
        writer.write(head)
        while not reader.at_eof():
            writer.write(b"x")
            await writer.drain()
            await asyncio.sleep(0.005)

    site.pages["/"] = drip
    with pytest.raises(ToolkitError, match=r"not read within 0\.05 seconds"):
        await local_web(timeout=0.05).fetch_url(site.url)


async def test_a_bomb_is_refused_before_it_is_unpacked(site):
    site.pages["/"] = reply(gzip.compress(b"0" * 2_000_000) * 200, content_encoding="gzip")
    web = local_web(max_bytes=1_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(ToolkitError, match="over the limit of 1,000,000 bytes"):
            await web.fetch_url(site.url)
        assert tracemalloc.get_traced_memory()[1] < 40_000_000  # A tenth of what it holds.
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("page", "status", "message"),
    [
        (reply("Gone", 404), 404, "status 404"),
        (reply(status=304), None, "status 304"),
        (reply(status=302), 302, "status 302"),
        (reply(status=204), None, "is empty"),
        (reply("x", content_type="image/png"), None, "is image/png"),
        (reply(content_length=101), None, "over the limit of 100 bytes"),
        (reply("x" * 101, content_length=None), None, "over the limit of 100 bytes"),
        (reply("x", content_length=9), None, "cut short"),
        (reply("xyz", content_encoding="gzip"), None, "damaged"),
        (reply("x", content_encoding="gzip, gzip"), None, "not asked for"),
    ],
    ids=range(10),
)
async def test_a_page_that_was_not_read_has_no_status_of_success(site, page, status, message):
    site.pages = {"/old": reply(status=301, location="/"), "/": page}
    call = ToolCall("fetch_url", {"url": f"{site.url}/old"})
    evidence, seen = await run(local_web(max_bytes=100), call)
    assert evidence == [Fetched(f"{site.url}/old", 301), Fetched(f"{site.url}/", status)]
    assert message in seen


async def test_a_chain_of_redirects_succeeds_only_at_its_ends(site):
    site.pages = {
        "/a": reply(status=301, location="b"),
        "/b": reply(status=307, location="/c#part"),
        "/c": reply("Here."),
    }
    evidence, _ = await run(local_web(), ToolCall("fetch_url", {"url": f"{site.url}/a#top"}))
    statuses = {"a": 200, "b": 307, "c": 200}
    assert evidence == [Fetched(f"{site.url}/{path}", code) for path, code in statuses.items()]


HITS = [
    SearchResult("Ad", "https://ads.test/"),
    SearchResult("Script", "javascript:go()"),
    SearchResult("One", "https://a.test/1", "First\n\n2. Forged"),
    SearchResult("Again", "https://A.test/1#again"),
    SearchResult("Two", "https://a.test/2"),
    SearchResult("Three", "https://a.test/3"),
]


async def async_backend(query, count):
    return HITS


def blocking_backend(query, count):
    assert threading.current_thread() is not threading.main_thread()
    yield from itertools.cycle(HITS)


@pytest.mark.parametrize("backend", [async_backend, blocking_backend])
async def test_any_function_is_a_backend_and_snippets_are_no_sources(backend):
    web = Web(backend, blocked_domains=["ads.test"])
    assert await web.search_web("tides", 2) == (
        "1. One\nhttps://a.test/1\nFirst 2. Forged\n\n2. Two\nhttps://a.test/2\n\n"
        "[These are snippets. Fetch a page before you cite it.]"
    )
    assert (await run(web, ToolCall("search_web", {"query": "tides"})))[0] == [Retrieved("tides")]


@pytest.mark.parametrize(
    ("backend", "arguments", "message"),
    [
        (async_backend, (" ",), "query must have"),
        (async_backend, ("a", 21), "from 1 to 20"),
        (lambda *_: None, ("a",), "list of SearchResult.*got NoneType"),
        (lambda *_: [{"url": "https://a.test"}], ("a",), "list with a dict"),
    ],
)
async def test_bad_searches_are_named(backend, arguments, message):
    with pytest.raises(ToolkitError, match=message):
        await Web(backend).search_web(*arguments)


async def test_the_deadline_ends_a_backend_that_blocks():
    release = threading.Event()
    with pytest.raises(ToolkitError, match=r"no answer within 0\.02 seconds"):
        await Web(lambda *_: release.wait(), timeout=0.02).search_web("a")
    release.set()


async def test_searxng(site):
    hits = [{"url": None}, *({"url": f"https://a.test/{n}", "title": "T"} for n in range(3))]
    hits[1]["content"] = "S"
    site.pages["/sx/search"] = reply(json.dumps({"results": hits, "unresponsive_engines": []}))
    backend = SearXNG(f"{site.url}/sx/", headers={"Authorization": KEY})
    assert await backend("a&format=csv #é !!g :fr x!", 2) == [
        SearchResult("T", "https://a.test/0", "S"),
        SearchResult("T", "https://a.test/1"),
    ]
    assert site.query == {"q": ['a&format=csv #é "!!g" ":fr" x!'], "format": ["json"]}
    assert f"authorization: {KEY}\r\n" in site.requests[0]
    for page, message in [
        (reply(status=403), "Add json to `search.formats`"),
        (reply("<html>"), "did not answer as SearXNG does"),
        (reply('{"results": [], "unresponsive_engines": [["a", "timeout"]]}'), "engines did not"),
    ]:
        site.pages["/sx/search"] = page
        with pytest.raises(ToolkitError, match=message):
            await backend("a", 1)


async def test_brave(site):
    hit = {"title": "Q&amp;A", "url": "https://a.test/?a&copy", "description": "It&#x27;s"}
    site.pages["/res/v1/web/search"] = reply(json.dumps({"web": {"results": [hit]}}))
    backend = Brave(f"{KEY}\r\n", base_url=site.url)
    assert await backend("a&count=9", 3) == [SearchResult("Q&A", hit["url"], "It's")]
    assert site.query == {"q": ["a&count=9"], "count": ["3"], "text_decorations": ["false"]}
    assert f"x-subscription-token: {KEY}\r\n" in site.requests[0]
    site.pages["/res/v1/web/search"] = reply('{"type": "search"}')
    assert await Web(backend).search_web("a") == "No results. Try other words."
    with pytest.raises(DefinitionError, match="api_key of Brave must be"):
        Brave(None, base_url=site.url)


async def test_a_key_reaches_no_journal_repr_or_error(site, tmp_path):
    def careless(query, count):
        raise OSError(f"403 for https://a.test/?key={KEY}")

    brave = Brave(KEY, base_url=site.url)
    for backend, page, message in [
        (brave, reply(f"Bad key {KEY}", 401), "Check the key"),
        (brave, f"Bad key {KEY}\r\n\r\n".encode(), "is not HTTP"),
        (brave, reply(status=302, location=f"/elsewhere?{KEY}"), "status 302"),
        (careless, None, "raised OSError"),
    ]:
        site.pages["/res/v1/web/search"] = page
        web, call = Web(backend), ToolCall("search_web", {"query": "a"})
        evidence, seen = await run(web, call, store=f"sqlite:///{tmp_path}/runs.db")
        assert (evidence, message in seen) == ([], True)
        assert KEY not in f"{seen} {backend!r} {web!r} {list(web)!r}"
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir() if path.is_file())
    assert (b"raised OSError" in stored, KEY.encode() in stored) == (True, False)
    assert len(site.requests) == 3
