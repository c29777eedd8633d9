"""Certificates, addresses, broken sockets and cancellation. Replies are scripted."""

import asyncio
import gc
import gzip
import logging
import socket
import sys

import httpcore2
import pytest

from troth.core.errors import UsageError
from troth.providers.errors import Overloaded, ProviderError, Unreachable

from .loopback import (
    CERTIFICATE_VARIABLES,
    LOGIN,
    OK,
    REPLY,
    ask,
    failure,
    model_at,
    reset,
)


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


@pytest.mark.parametrize("resets", [False, True])
async def test_a_request_that_the_server_read_is_not_sent_again(network, resets):
    async def answer_once(reader, writer):
        await network.request(reader)
        writer.write(OK)
        await network.request(reader)
        if resets:
            reset(writer)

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


def chunked(*chunks):
    framed = (b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
    return b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + b"".join(framed)


@pytest.mark.parametrize("after", [b"", b"no chunk\r\n", b"3\r\n{{\n\r\n"])
async def test_what_follows_the_end_marker_does_not_spoil_the_reply(network, after):
    port = await network.listen(network.answering(chunked(REPLY[:9], REPLY[9:]) + after))
    async with model_at(f"http://127.0.0.1:{port}") as model:
        assert (await model.generate("Hi", on_delta=len)).text == "Hi"
        await asyncio.wait_for(network.tasks[0], 10)


@pytest.mark.parametrize("error", [TimeoutError("walrus"), httpcore2.ReadError("walrus")])
async def test_the_callers_error_is_neither_taken_for_the_networks_nor_logged(
    network, caplog, error
):
    def refuse(_):
        raise error

    caplog.set_level(logging.DEBUG)
    port = await network.listen(network.answering(chunked(REPLY)))
    with pytest.raises(type(error)) as caught:
        await model_at(f"http://127.0.0.1:{port}").generate("Hi", on_delta=refuse)
    assert caught.value is error
    assert ("receive_response_body" in caplog.text, "walrus" in caplog.text) == (True, False)
