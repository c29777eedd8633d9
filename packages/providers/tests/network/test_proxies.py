"""Real proxies on loopback. Replies are scripted."""

import asyncio
import logging
import sys

import pytest

from troth.core.errors import UsageError
from troth.providers.errors import Unreachable

from .loopback import (
    BASIC,
    LOGIN,
    PASSWORD,
    ask,
    failure,
)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"])
async def test_a_proxy_forwards_plain_http_with_its_login(network, monkeypatch, variable):
    monkeypatch.setenv(variable, f"{LOGIN}@127.0.0.1:{await network.listen(network.answering())}")
    assert await ask("http://model.test") == ["Hi"]
    assert network.heads[0].startswith(b"POST http://model.test/api/chat ")
    assert BASIC in network.heads[0]


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("host", ["model.test", "[2001:db8::1]"])
async def test_https_goes_through_one_tunnel(network, tls, monkeypatch, scheme, host):
    network.origin_port = await network.listen(network.answering(), tls)
    port = await network.listen(network.tunnel, tls if scheme == "https" else None)
    monkeypatch.setenv("https_proxy", f"{scheme}://{LOGIN}@127.0.0.1:{port}")
    assert await ask(f"https://{host}", times=2, api_key="secret") == ["Hi", "Hi"]
    (tunnel,) = network.tunnels
    assert tunnel.startswith(f"CONNECT {host}:443 ".encode())
    assert (BASIC in tunnel, b"secret" in tunnel) == (True, False)
    assert (BASIC in network.heads[0], b"secret" in network.heads[0]) == (False, True)


async def test_a_socks_proxy_is_used_and_its_password_is_not_logged(
    network, tls, monkeypatch, caplog
):
    pytest.importorskip("socksio")
    caplog.set_level(logging.DEBUG)
    network.origin_port = await network.listen(network.answering(), tls)
    port = await network.listen(network.socks)
    monkeypatch.setenv("ALL_PROXY", f"socks5://{LOGIN}@127.0.0.1:{port}")
    assert await ask("https://model.test", times=2) == ["Hi", "Hi"]
    _, login, destination = network.tunnels
    assert (PASSWORD.encode() in login, b"model.test" in destination) == (True, True)
    assert ("socks5" in caplog.text, "walrus" in caplog.text) == (True, False)


async def test_a_socks_proxy_that_talks_nonsense_is_hung_up_on(network, monkeypatch):
    async def nonsense(reader, writer):
        writer.write(b"What?")
        await reader.read()

    pytest.importorskip("socksio")
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{await network.listen(nonsense)}")
    assert "ALL_PROXY" in str(await failure("http://model.test", Unreachable))
    await asyncio.wait_for(network.tasks[0], 10)


async def test_socks_without_its_library_names_it(network, monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    port = await network.listen(network.socks)
    monkeypatch.setenv("ALL_PROXY", f"socks5h://{LOGIN}@127.0.0.1:{port}")
    assert 'pip install "socksio>=' in str(await failure("http://model.test", UsageError))


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_refused_login_is_named_but_not_shown(network, tls, monkeypatch, scheme):
    quote = b"%b %b" % (PASSWORD.encode(), BASIC)
    refusal = b"HTTP/1.1 407 %b\r\ncontent-length: %d\r\n\r\n%b" % (quote, len(quote), quote)
    port = await network.listen(network.answering(refusal))
    monkeypatch.setenv("ALL_PROXY", f"http://{LOGIN}@127.0.0.1:{port}")
    error = await failure(f"{scheme}://model.test")
    assert "[masked] [masked]. Check the user name and password in ALL_PROXY" in str(error)
    assert not error.retryable


@pytest.mark.parametrize(
    "url",
    ["ftp://me:walrus@proxy", "me:walrus/1@proxy", "me:1/walrus@proxy", "me:walrus@", "[walrus"],
)
async def test_an_unusable_proxy_is_named_but_not_shown(network, monkeypatch, url):
    monkeypatch.setenv("HTTP_PROXY", url)
    assert "HTTP_PROXY is not" in str(await failure("http://model.test", UsageError))


@pytest.mark.parametrize(
    ("host", "exempt", "direct"),
    [
        ("a.model.test", "*", True),
        ("a.model.test", "other, MODEL.test", True),
        ("a.model.test", ".model.test", True),
        ("a.model.test", "*.model.test", True),
        ("model.test", ".model.test", False),
        ("supermodel.test", "model.test", False),
        ("model.test", "model.test:{port}", True),
        ("model.test", "model.test:1", False),
        ("model.test", "http://model.test", True),
        ("model.test", "https://model.test", False),
        ("model.test", "[,10.0.0.0/8,::1,,", False),
        ("straße.test", "straße.test", True),
        ("192.0.2.7", "192.0.2.0/24", True),
        ("192.0.2.7", "192.0.2.70", False),
        ("[2001:db8::1]", "2001:db8::1", True),
        ("[2001:db8::1]", "[2001:db8::1]:{port}", True),
    ],
)
async def test_which_hosts_no_proxy_exempts(network, monkeypatch, host, exempt, direct):
    port = await network.listen(network.answering())
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("no_proxy" if direct else "NO_PROXY", exempt.format(port=port))
    await ask(f"http://{host}:{port}")
    assert network.heads[0].startswith(b"POST /" if direct else b"POST http://")
