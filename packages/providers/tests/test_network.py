"""Proxies, certificates and broken sockets, with real servers on loopback. Replies are scripted."""

import asyncio
import base64
import contextlib
import gc
import gzip
import logging
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import traceback

import pytest

from troth.core.errors import UsageError
from troth.providers import connect
from troth.providers.errors import Overloaded, ProviderError, Unreachable

REPLY = b'{"message": {"content": "Hi"}, "done": true}\n'
OK = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(REPLY), REPLY)
LOGIN, PASSWORD = "me:plum%40walrus", "plum@walrus"
BASIC = base64.b64encode(f"me:{PASSWORD}".encode())
CERTIFICATE_VARIABLES = ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]


class Network:
    """Servers and proxies on the test's own loop."""

    def __init__(self):
        self.heads, self.tunnels, self.writers, self.listeners, self.tasks = [], [], [], [], []
        self.origin_port = None

    async def listen(self, handle, tls=None, host="127.0.0.1"):
        async def serve(reader, writer):
            self.tasks.append(asyncio.current_task())
            self.writers.append(writer)
            with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
                await handle(reader, writer)

        self.listeners.append(await asyncio.start_server(serve, host, 0, ssl=tls, backlog=256))
        return self.listeners[-1].sockets[0].getsockname()[1]

    async def request(self, reader):
        self.heads.append(head := await reader.readuntil(b"\r\n\r\n"))
        if b"content-length: " in head:
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
        return head

    def answering(self, response=OK):
        async def handle(reader, writer):
            while await self.request(reader):
                writer.write(response)

        return handle

    async def tunnel(self, reader, writer):
        self.tunnels.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        await self.relay(reader, writer)

    async def socks(self, reader, writer):
        for answer in (b"\x05\x02", b"\x01\x00", b"\x05\x00\x00\x01" + bytes(6)):
            self.tunnels.append(await reader.read(512))
            writer.write(answer)
        await self.relay(reader, writer)

    async def relay(self, reader, writer):
        async def copy(source, sink):
            with contextlib.suppress(OSError), contextlib.closing(sink):
                while data := await source.read(2**16):
                    sink.write(data)

        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.origin_port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async def close(self):
        for listener in self.listeners:
            listener.close()
        for writer in self.writers:
            writer.transport.abort()
        await asyncio.gather(*self.tasks)


@pytest.fixture
async def network(monkeypatch):
    """Every name resolves to 127.0.0.1. Anything that asyncio would log fails the test."""
    resolve, noise = socket.getaddrinfo, []

    def to_loopback(host, port, *arguments, **options):
        literal = host in ("::1", b"::1")
        return resolve("::1" if literal else "127.0.0.1", port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    for name in CERTIFICATE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    asyncio.get_running_loop().set_exception_handler(lambda _, context: noise.append(context))
    yield (servers := Network())
    await servers.close()
    assert noise == []


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if shutil.which("openssl") is None:
        pytest.skip("openssl is needed to make a certificate")
    path = tmp_path_factory.mktemp("trusted") / "certificate.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = "subjectAltName=DNS:model.test,IP:127.0.0.1,IP:2001:db8::1"
    files = ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([*request.split(), "-addext", names, *files], check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", path.parent], check=True, capture_output=True)
    return path


@pytest.fixture
def tls(certificate, network, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


def model_at(url, **settings):
    return connect("ollama:m", base_url=url, retries=0, **settings)


async def ask(url, times=1, **settings):
    async with model_at(url, **settings) as model:
        return [(await model.generate("Hi")).text for _ in range(times)]


async def failure(url, kind=ProviderError, **settings):
    with pytest.raises(kind) as caught:
        await ask(url, **settings)
    shown = "".join(traceback.format_exception(caught.value))
    assert "walrus" not in shown
    assert BASIC.decode() not in shown
    return caught.value


def reset(writer):
    linger = struct.pack("ii", 1, 0)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    writer.transport.abort()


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
    assert "pip install socksio" in str(await failure("http://model.test", UsageError))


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


@pytest.mark.parametrize("variable", CERTIFICATE_VARIABLES)
async def test_each_variable_names_certificates(network, tls, certificate, monkeypatch, variable):
    port = await network.listen(network.answering(), tls)
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv(variable, str(certificate.parent if "DIR" in variable else certificate))
    assert await ask(f"https://model.test:{port}") == ["Hi"]
    assert "mismatch" in str(await failure(f"https://other.test:{port}", Unreachable))


async def test_an_address_is_sent_in_ascii(network):
    port = await network.listen(network.answering())
    await ask(f"http://straße.test:{port}/é%20")
    assert network.heads[0].startswith(b"POST /%C3%A9%20/api/chat ")
    assert b"host: xn--strae-oqa.test:%d\r\n" % port in network.heads[0]


@pytest.mark.parametrize("url", ["http://a..test", "http://☃.test", "http://model.test/\ud800"])
async def test_an_address_that_cannot_be_sent_is_refused(network, url):
    assert "`base_url`" in str(await failure(url, UsageError))


async def test_an_ipv6_server(network):
    try:
        port = await network.listen(network.answering(), host="::1")
    except OSError:
        pytest.skip("there is no IPv6 loopback")
    assert await ask(f"http://[::1]:{port}") == ["Hi"]
    assert b"host: [::1]:%d\r\n" % port in network.heads[0]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a full backlog to stay silent")
async def test_a_silent_address_gives_way_to_the_next(network, monkeypatch):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full:
        ports = [full.getsockname()[1], await network.listen(network.answering())]
        found = [socket.getaddrinfo("", port, type=socket.SOCK_STREAM)[0] for port in ports]
        with socket.create_connection(full.getsockname()):
            monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
            assert "no connection within" in str(await failure("http://model.test", timeout=0.05))
            assert await ask("http://model.test") == ["Hi"]


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("how", [socket.SHUT_WR, "close", "reset"])
async def test_a_connection_that_the_server_gave_up_is_replaced(network, tls, secure, how):
    port = await network.listen(network.answering(), tls if secure else None)
    async with model_at(f"http{'s' * secure}://127.0.0.1:{port}") as model:
        await model.generate("Hi")
        (writer,) = network.writers
        if how == socket.SHUT_WR:  # The loop does not run before the next request.
            writer.get_extra_info("socket").shutdown(how)
        else:
            reset(writer) if how == "reset" else writer.close()
            await network.tasks[0]
        assert (await model.generate("Hi")).text == "Hi"
    assert (len(network.writers), len(network.heads)) == (2, 2)


async def test_a_reset_that_crosses_a_request_is_no_failure_unless_it_is_the_first(network):
    async def answer_once(reader, writer):
        if len(network.writers) < 3:
            await network.request(reader)
            writer.write(OK)
        await reader.read(1)
        reset(writer)

    async with model_at(f"http://127.0.0.1:{await network.listen(answer_once)}") as model:
        assert [(await model.generate("Hi")).text for _ in range(2)] == ["Hi", "Hi"]
        with pytest.raises(Unreachable):
            await model.generate("Hi")
    assert len(network.writers) == 3


async def test_a_request_that_the_server_read_is_not_sent_again(network):
    async def answer_once(reader, writer):
        await network.request(reader)
        writer.write(OK)
        await network.request(reader)

    await failure(f"http://127.0.0.1:{await network.listen(answer_once)}", Unreachable, times=2)
    assert len(network.heads) == 2


@pytest.mark.parametrize(("status", "kind"), [(200, ProviderError), (503, Overloaded)])
async def test_compression_is_not_asked_for_and_is_named(network, status, kind):
    body = gzip.compress(REPLY)
    head = f"HTTP/1.1 {status} X\r\nContent-Encoding: gzip\r\ncontent-length: {len(body)}\r\n\r\n"
    port = await network.listen(network.answering(head.encode() + body))
    error = await failure(f"http://127.0.0.1:{port}")
    assert (type(error), "compressed" in str(error), "gzip" in str(error)) == (kind, True, True)
    assert b"accept-encoding: identity" in network.heads[0]


async def test_megabytes_go_both_ways_over_tls(network, tls):
    text = "word " * 500_000
    body = REPLY.replace(b"Hi", text.encode())
    response = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
    port = await network.listen(network.answering(response), tls)
    async with model_at(f"https://127.0.0.1:{port}") as model:
        assert [(await model.generate(text)).text for _ in range(2)] == [text, text]
    assert len(network.writers) == 1


async def test_the_timeout_is_for_silence_and_not_for_the_whole_reply(network):
    async def slowly(reader, writer):
        await network.request(reader)
        for start in range(0, len(OK), 3):
            writer.write(OK[start : start + 3])
            await asyncio.sleep(0.015)

    assert await ask(f"http://127.0.0.1:{await network.listen(slowly)}", timeout=0.3) == ["Hi"]


async def test_a_short_timeout_holds_on_a_connection_that_had_a_long_one(network):
    async def answer_once(reader, writer):
        await network.request(reader)
        writer.write(OK)
        await reader.read()

    url = f"http://127.0.0.1:{await network.listen(answer_once)}"
    async with model_at(url) as patient:
        await patient.generate("Hi")
        assert "silent for 0.05 seconds" in str(await failure(url, Unreachable, timeout=0.05))
    assert len(network.writers) == 1


async def test_calls_at_once_leave_a_hundred_connections_for_the_next(network):
    together = asyncio.Barrier(110)

    async def answer_together(reader, writer):
        while await network.request(reader):
            await together.wait()
            writer.write(OK)

    async with model_at(f"http://127.0.0.1:{await network.listen(answer_together)}") as model:
        for _ in range(2):
            await asyncio.gather(*(model.generate("Hi") for _ in range(110)))
    assert len(network.writers) == 120


@pytest.mark.parametrize("way", ["plain", "tls", "tunnel", "socks"])
async def test_cancelling_at_any_turn_of_the_loop_closes_the_socket(network, tls, monkeypatch, way):
    port = await network.listen(network.answering(), None if way == "plain" else tls)
    network.origin_port, ours, connect_socket = port, [], socket.socket.connect
    if way == "socks":
        pytest.importorskip("socksio")
    if way in ("tunnel", "socks"):
        port = await network.listen(getattr(network, way))
        scheme = "socks5" if way == "socks" else "http"
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{LOGIN}@127.0.0.1:{port}")

    def noting(self, address):
        if address[1] == port:
            ours.append(self)
        connect_socket(self, address)

    monkeypatch.setattr(socket.socket, "connect", noting)
    async with model_at(f"{'http' if way == 'plain' else 'https'}://model.test:{port}") as model:
        for turns in range(1, 1000):
            call = asyncio.ensure_future(model.generate("Hi", on_delta=len))
            for _ in range(turns):
                await asyncio.sleep(0)
            if not call.cancel():
                break
            await asyncio.wait([call])
            assert call.cancelled()
            assert {opened.fileno() for opened in ours} == {-1}
        assert (call.result().text, len(ours) > 5) == ("Hi", True)
    gc.collect(1)
