"""Where `fetch_url` may go. The resolver and the transport are stubs, and sockets are cut off."""

import asyncio
import socket
import sys

import httpx2
import pytest

from troth.core.errors import DefinitionError
from troth.toolkits import ToolkitError, Web

PUBLIC, PUBLIC_V6 = "93.184.216.34", "2606:2800:220:1::1"


class StubNetwork:
    def __init__(self):
        self.names, self.redirects, self.down = {}, {}, set()
        self.lookups, self.requests = [], []

    def resolve(self, host, *_, **__):
        self.lookups.append(host)
        found = self.names.get(host, [PUBLIC])
        if not found:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in found]

    async def send(self, request):
        self.requests.append(request)
        if request.url.host in self.down:
            raise httpx2.ConnectError("Connection refused")
        asked = request.headers["host"] + request.extensions["target"].decode()
        if asked in self.redirects:
            headers = {"location": self.redirects[asked], "set-cookie": "session=1"}
            return httpx2.Response(302, headers=headers)
        return httpx2.Response(200, text="A page.")

    @property
    def reached(self):
        return [request.url.host for request in self.requests]


@pytest.fixture(autouse=True)
def network(monkeypatch):
    def cut_off(*_):
        pytest.fail("A real connection was attempted.")

    stub = StubNetwork()
    monkeypatch.setattr(socket.socket, "connect", cut_off)
    monkeypatch.setattr(socket.socket, "connect_ex", cut_off)
    monkeypatch.setattr(socket, "getaddrinfo", stub.resolve)
    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", stub.send)
    return stub


PRIVATE = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 168.63.129.16 169.254.169.254 172.16.0.1
    192.0.0.192 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 2001:db8::1 3fff::1 ::127.0.0.1 ::ffff:10.0.0.1
    ::ffff:0:10.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001:0:4136:e378::80ff:fffe
""".split()  # noqa: SIM905


@pytest.mark.parametrize("address", PRIVATE)
async def test_a_private_address_is_refused_however_it_is_reached(network, address):
    literal = f"http://[{address}]/" if ":" in address else f"http://{address}/"
    network.names["inner.test"] = [PUBLIC, address]
    network.redirects = {"a.test/1": literal, "a.test/2": "//inner.test/"}
    for url in (literal, "http://inner.test/", "http://a.test/1", "http://a.test/2"):
        with pytest.raises(ToolkitError, match=r"private or reserved.*allow_private"):
            await Web().fetch_url(url)
    assert network.reached == [PUBLIC, PUBLIC]


@pytest.mark.parametrize(
    "host",
    ["2130706433", "0x7f000001", "0177.0.0.1", "127.1", "127.0.0.1.", "%31%32%37.1", "①②⑦。1"],
)
async def test_odd_spellings_of_an_address_are_that_address(network, host):
    with pytest.raises(ToolkitError, match=r"^127\.0\.0\.1 is a private"):
        await Web().fetch_url(f"http://{host}/")
    assert network.lookups == network.requests == []


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("file:///etc/hostname", "must start with http"),
        ("gopher://a.test/", "must start with http"),
        ("http://a.test:hunter2@b.test/", "user name or a password"),
        ("http://[fe80::1%25eth0]/", "not valid"),
        ("http://a.test:99999/", "not valid"),
        ("a.test/page", "not valid"),
        ("http://a.test/" + "x" * 8000, "over 8,000 characters"),
    ],
    ids=lambda value: value[:30],
)
async def test_other_urls_are_refused_also_as_redirects(network, url, message):
    network.redirects["a.test/"] = url
    for asked in [url, "http://a.test/"] if "://" in url else [url]:
        with pytest.raises(ToolkitError, match=message) as refusal:
            await Web().fetch_url(asked)
        assert "hunter2" not in str(refusal.value)
    assert len(network.requests) == ("://" in url)


@pytest.mark.parametrize("address", [PUBLIC, PUBLIC_V6, "64:ff9b::5db8:d822"])
async def test_the_address_that_was_checked_is_the_one_connected_to(network, address):
    network.names["xn--bcher-kva.test"] = [address]
    await Web().fetch_url("https://Bücher.test:8443/a b?q=é\r\nX: 1#top")
    [request] = network.requests
    assert network.lookups == [request.extensions["sni_hostname"]] == ["xn--bcher-kva.test"]
    assert (request.url.host, request.url.port) == (address, 8443)
    assert request.headers["host"] == "xn--bcher-kva.test:8443"
    assert request.extensions["target"] == b"/a%20b?q=%C3%A9X:%201"


async def test_a_name_that_turns_private_is_refused_the_next_time(network):
    web = Web()
    await web.fetch_url("http://a.test/")
    network.names["a.test"] = ["10.0.0.7"]
    with pytest.raises(ToolkitError, match="private") as refusal:
        await web.fetch_url("http://a.test/")
    assert "10.0.0.7" not in str(refusal.value)
    assert network.reached == [PUBLIC]


async def test_each_address_is_tried_and_failures_are_named(network):
    network.names = {"a.test": [PUBLIC_V6, PUBLIC], "b.test": [PUBLIC_V6], "c.test": []}
    network.down = {PUBLIC_V6}
    assert await Web().fetch_url("http://a.test") == "URL: http://a.test/\n\nA page."
    assert network.reached == [PUBLIC_V6, PUBLIC]
    with pytest.raises(ToolkitError, match=r"b\.test failed: Connection refused"):
        await Web().fetch_url("http://b.test")
    with pytest.raises(ToolkitError, match=r"c\.test was not found"):
        await Web().fetch_url("http://c.test")


async def outcomes(web, *hosts):
    calls = [web.fetch_url(f"http://{host}/") for host in hosts]
    return [type(result) for result in await asyncio.gather(*calls, return_exceptions=True)]


async def test_allow_private_opens_only_what_it_names(network):
    network.names = {name: ["192.168.0.5"] for name in ("wiki.corp", "x.wiki.corp", "db.corp")}
    network.names["ten.corp"] = ["10.2.0.1"]
    network.redirects["wiki.corp:81/"] = "http://db.corp/"
    web = Web(allow_private=["Wiki.Corp", "10.2.0.0/16", "::1"])
    assert await outcomes(web, "wiki.corp", "ten.corp", "10.2.3.4", "[::1]") == [str] * 4
    refused = ["x.wiki.corp", "192.168.0.5", "10.3.0.1", "wiki.corp:81"]
    assert await outcomes(web, *refused) == [ToolkitError] * 4
    assert await outcomes(Web(allow_private=True), *refused) == [str] * 4


async def test_domains_cover_subdomains_and_hold_at_each_redirect(network):
    network.redirects = {"go.a.test/": "http://b.test/", "to.a.test/": "http://ads.a.test/"}
    web = Web(allowed_domains=["A.test", "bücher.test"], blocked_domains=["ads.a.test"])
    assert await outcomes(web, "a.test", "www.a.test.", "BÜCHER.test") == [str] * 3
    refused = ["nota.test", "a.test.b.test", "b.test\\@a.test", "x.ADS.a.test.", PUBLIC]
    assert await outcomes(web, *refused, "go.a.test", "to.a.test") == [ToolkitError] * 7
    assert not {"b.test", "ads.a.test"} & set(network.lookups)
    assert await outcomes(Web(allowed_domains=[]), "a.test") == [ToolkitError]


async def test_redirects_are_capped(network):
    network.redirects = {f"a.test/{n}": str(n + 1) for n in range(11)}
    assert (await Web().fetch_url("http://a.test/1")).startswith("URL: http://a.test/11\n")
    with pytest.raises(ToolkitError, match="over 10 redirects"):
        await Web().fetch_url("http://a.test/0")


async def test_headers_go_only_to_their_origin_and_cookies_nowhere(network):
    hops = ["https://a.test", "https://x.a.test", "https://a.test:444", "http://a.test"]
    for number, onward in enumerate([*hops[1:], hops[0]]):
        network.redirects[f"{hops[number].partition('//')[2]}/{number}"] = f"{onward}/{number + 1}"
    await Web(headers={"https://A.test:443": {"X-Key": "k\n"}}).fetch_url("https://a.test/0")
    assert [r.headers.get("x-key") for r in network.requests] == ["k", None, None, None, "k"]
    assert not any("cookie" in request.headers for request in network.requests)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow_private": "localhost"}, "must be a list"),
        ({"allow_private": ["localhost:80"]}, "no scheme, port"),
        ({"allow_private": ["10.0.0.1/8"]}, "networks such as"),
        ({"allowed_domains": ["https://a.test"]}, "no scheme"),
        ({"blocked_domains": ["*.a.test"]}, "wildcard"),
        ({"headers": {"Authorization": "hunter2"}}, "where each goes"),
        ({"headers": {"https://a.test/v1": {}}}, "whole origin"),
        ({"headers": {"https://a.test": {"X": "hunter2\r\nY: 1"}}}, "one line of ASCII"),
        ({"headers": {"https://a.test": {"X: hunter2": "1"}}}, "bad name"),
        ({"search": "hunter2"}, "search must be a backend"),
        ({"timeout": 0}, "timeout must be"),
        ({"max_bytes": 1.5}, "max_bytes must be"),
    ],
)
def test_bad_options_fail_at_construction(options, message):
    with pytest.raises(DefinitionError, match=message) as refusal:
        Web(**options)
    assert "hunter2" not in str(refusal.value)


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "turbohtml", None)
    with pytest.raises(DefinitionError, match=r'`web` extra.*pip install "ada-url>='):
        Web()
