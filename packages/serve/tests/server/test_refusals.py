"""Who and what the server refuses, and how it says so."""

import asyncio
import contextlib
import http.client
import json
import socket

import httpx
import pytest

from troth.core.stores import MemoryStore
from troth.serve import ServeError, ServerLimits, create_app, run_server

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("options", "host", "status"),
    [
        *(({}, ours, 200) for ours in ["localhost", "LocalHost.:80", "127.0.0.1:9", "[::1]:8000"]),
        *(
            ({}, other, 403)
            for other in ["evil.test", "localhost.evil.test", "127.0.0.1.evil.test"]
        ),
        *(({}, other, 403) for other in ["", "a@localhost", "localhost:80@evil.test", "192.0.2.1"]),
        ({"token": "t"}, "192.0.2.1:8000", 200),
        ({"token": "t"}, "evil.test", 403),
        ({"allowed_hosts": ["Agents.test"]}, "agents.test:443", 200),
        ({"allowed_hosts": "agents.test"}, "a.agents.test", 403),
    ],
)
async def test_a_foreign_host_is_refused(shop, options, host, status):
    transport = httpx.ASGITransport(create_app(shop.agent(), store="memory:", **options))
    async with httpx.AsyncClient(transport=transport) as client:
        reply = await client.get("http://localhost/healthz", headers={"Host": host})
    assert reply.status_code == status
    assert status == 200 or "--allow-host" in reply.json()["error"]["message"]


@pytest.mark.parametrize(("token", "status"), [(None, 403), ("t", 200), (False, 200)])
async def test_with_no_token_only_this_machine_is_served_under_any_server(shop, token, status):
    app = create_app(shop.agent(), store="memory:", token=token)
    transport = httpx.ASGITransport(app, client=("192.0.2.7", 1))  # No socket is opened.
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        reply = await client.get("/runs", headers={"Authorization": "Bearer t"})
    assert reply.status_code == status


async def test_with_no_token_a_proxy_that_hides_its_client_is_refused(serve, shop):
    client = await serve(shop.agent())
    for forwarded in ("unknown", "192.0.2.7"):
        await client.refusal(403, "GET", "/runs", headers={"X-Forwarded-For": forwarded})


async def test_a_page_of_another_site_cannot_start_a_run(serve, shop):
    client = await serve(shop.agent(), allowed_origins=["https://App.test/"])
    for origin in ("https://evil.test", "null", "http://127.0.0.1:1", "https://app.test.evil.test"):
        headers = {"Origin": origin}
        said = await client.refusal(403, "POST", "/runs", json={"input": "hi"}, headers=headers)
        assert said.startswith("foreign_origin")
    form = {"content": '{"input": "hi"}', "headers": {"Content-Type": "text/plain"}}
    assert "Content-Type: application/json" in await client.refusal(415, "POST", "/runs", **form)
    assert shop.model.requests == []
    own = {"Origin": str(client.base_url)}
    await client.expect(201, "POST", "/runs", json={"input": "hi"}, headers=own)
    asking = {"Origin": "https://app.test", "Access-Control-Request-Method": "POST"}
    reply = await client.options("/runs", headers=asking)
    assert reply.headers["access-control-allow-origin"] == "https://app.test"
    assert "frame-ancestors 'none'" in (await client.get("/")).headers["content-security-policy"]


async def test_with_a_token_every_route_needs_it_but_the_pages_and_health(serve, shop):
    client = await serve(shop.agent(), token="s3cret")
    right = {"Authorization": "bearer s3cret"}
    document = await client.expect(200, "GET", "/openapi.json", headers=right)
    open_ones = set()
    for path, methods in document["paths"].items():
        for method, described in methods.items():
            reply = await client.request(method, path)
            assert (reply.status_code == 401) == ("security" in described)
            open_ones |= {path} if reply.status_code != 401 else set()
    assert open_ones == {"/", "/builder", "/healthz"}
    for wrong in (b"Bearer s3cre", b"Basic s3cret", b"s3cret", b"Bearer \xe9", b"Bearer"):
        await client.refusal(401, "GET", "/runs", headers={"Authorization": wrong})


async def test_size_and_depth_are_limited(serve):
    async def echo(value):
        return value

    async def in_pieces():
        for _ in range(11):
            yield b" " * 10_000

    client = await serve(echo, body_bytes=100_000, depth=4)
    for content in (b" " * 100_001, in_pieces()):
        said = await client.refusal(413, "POST", "/runs", content=content, headers=JSON)
        assert said == "body_too_large: The body is over the limit of 100,000 bytes."
    assert (await client.start([[["[[[["]]]))["output"] == [[["[[[["]]]
    for content in ('{"input": [[[{}]]]}', "[" * 50_000 + "]" * 50_000):
        said = await client.refusal(413, "POST", "/runs", content=content, headers=JSON)
        assert "limit of 4 levels" in said


async def test_a_client_that_sends_all_before_it_reads_gets_the_refusal(serve, shop):
    client = await serve(shop.agent())

    def post():
        connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port)
        with contextlib.closing(connection):
            connection.request("POST", "/runs", b" " * 12_000_000, JSON | {"Connection": "close"})
            return json.load(connection.getresponse())["error"]["code"]

    assert await asyncio.to_thread(post) == "body_too_large"


async def test_runs_at_once_are_limited_and_paused_ones_do_not_count(serve, shop):
    client = await serve(shop.agent(), runs=1)
    paused, held = await client.start("refund"), await client.start("hold", wait=0)
    reply = await client.post("/runs", json={"input": "hi"})
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")
    await client.answer(paused, "yes", 429)
    shop.release.set()
    await client.read(f"/runs/{held['id']}", wait=30)
    assert (await client.answer(paused, "yes"))["status"] == "done"
    assert len((await client.read("/runs"))["runs"]) == 2


@pytest.mark.parametrize(
    ("request_line", "body", "status", "words"),
    [
        ("POST /runs", '{"input": ', 400, "Send JSON in UTF-8"),
        ("POST /runs", b'{"input": "\xff"}', 400, "Send JSON in UTF-8"),
        ("POST /runs", '{"input": "\\ud800"}', 400, "invalid_json"),
        ("POST /runs", '{"input": NaN}', 400, "invalid_json"),
        ("POST /runs", "[]", 422, "Expected `object`"),
        ("POST /runs", '{"inptu": "hi"}', 422, "Did you mean 'input'?"),
        ("POST /runs", "{}", 422, "needs a prompt"),
        ("POST /runs", '{"input": " "}', 422, "needs a prompt"),
        ("POST /runs", '{"input": 7}', 422, "invalid_input"),
        ("POST /runs", '{"input": "hi", "conversation": "a/b"}', 422, "conversation"),
        ("POST /runs", '{"input": "hi", "conversation": "a\\n"}', 422, "conversation"),
        ("POST /runs", '{"input": "hi", "draft": "name: x"}', 403, "builder --serve"),
        ("POST /runs?wait=nan", '{"input": "hi"}', 422, "wait"),
        ("GET /runs?staus=done", "", 422, "Did you mean 'status'?"),
        ("GET /runs?limit=0", "", 422, "limit"),
        ("GET /runs?before=gone", "", 404, "no run 'gone'"),
        ("GET /runs/%00", "", 404, "run_not_found"),
        ("GET /conversations/%00", "", 404, "conversation_not_found"),
        ("GET /nowhere", "", 404, "/openapi.json"),
        ("PUT /runs", "", 405, "method_not_allowed"),
    ],
)
async def test_bad_input_is_named_and_starts_nothing(shop, request_line, body, status, words):
    transport = httpx.ASGITransport(create_app(shop.agent(), store="memory:"))
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        reply = await client.request(*request_line.split(), content=body, headers=JSON)
        assert (await client.get("/runs")).json()["runs"] == []
    assert reply.status_code == status
    assert words in "{code}: {message}".format(**reply.json()["error"])


async def test_a_body_saved_with_a_bom_reads_like_a_clean_one(serve, shop):
    client = await serve(shop.agent())
    content = json.dumps({"input": "hi"}, indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    headers = {"Content-Type": "Application/JSON; charset=utf-8"}
    run = await client.expect(201, "POST", "/runs", content=content, headers=headers)
    assert run["input"] == "hi"


async def test_a_fault_of_the_server_goes_to_its_log_and_not_to_the_client(serve, shop, caplog):
    class Broken(MemoryStore):
        async def read(self, run_id, start=0):
            raise ZeroDivisionError("private detail")

    client = await serve(shop.agent(), store=Broken())
    said = await client.refusal(500, "GET", "/runs/any")
    assert said == "internal_error: The server met an error. Its log says which."
    assert "private detail" in caplog.text


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
async def test_a_damaged_store_fails_the_health_check_and_its_path_stays_private(serve, tmp_path):
    (tmp_path / "runs.db").write_text("no database" * 100)
    client = await serve(str.upper)
    said = await client.refusal(503, "GET", "/healthz")
    assert said.startswith("store_failed")
    assert str(tmp_path) not in said


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"token": ""}, "A token is ASCII"),
        ({"token": "two words"}, "A token is ASCII"),
        ({"token": True}, "A token is ASCII"),
        ({"allowed_hosts": ["*"]}, "no host name"),
        ({"allowed_origins": ["*"]}, "no origin"),
        ({"allowed_origins": ["app.test"]}, "no origin"),
        ({"drafts": True}, "needs a `token`"),
    ],
)
def test_an_unsafe_or_mistaken_setting_is_refused(options, words):
    with pytest.raises(ServeError, match=words):
        create_app(str.upper, store="memory:", **options)


def test_other_mistakes_in_setting_up_are_named():
    with pytest.raises(ServeError, match=r"load_spec\('agent.yaml'\)"):
        create_app("agent.yaml")
    with pytest.raises(ServeError, match="at most 200"):
        ServerLimits(depth=5000)
    app = create_app(str.upper, store="memory:")
    with pytest.raises(ServeError, match="needs a token"):
        run_server(app, host="0.0.0.0", port=0)
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(ServeError, match="Choose another port"):
        run_server(app, port=taken.getsockname()[1])
