import asyncio
import subprocess
import sys

import pytest

from troth.core.errors import UsageError
from troth.providers import connect
from troth.providers.errors import ProviderError

NEVER_CLOSED = """
import asyncio, gc, sys
from troth.core import Agent
from troth.core.errors import ModelError
from troth.providers import connect

def new():
    return connect(sys.argv[1], base_url=sys.argv[2], retries=0)

async def say(model):
    try:
        print((await model.generate("Hi", on_delta=len)).text)
    except ModelError as error:
        print(type(error).__name__)

model = new()
asyncio.run(say(model))
asyncio.run(say(model))
print(Agent(model).run_sync("Hi", on_event=id).output)
asyncio.run(say(new()))
asyncio.run(say(model))
del model
gc.collect()
"""


async def hung_up(server):
    return await asyncio.to_thread(server.hang_ups.acquire, timeout=10)


def test_one_unclosed_model_serves_several_loops_without_a_warning(server, chat):
    for _ in range(4):
        server.will_send(chat.delta(content="Hi"), chat.end)
    server.will_send(chat.event({"error": "overloaded"}), then="hang")
    python = [sys.executable, "-W", "error"]
    command = [*python, "-c", NEVER_CLOSED, f"{chat.prefix}:m", server.url]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stderr, done.stdout.split()) == ("", ["Hi", "Hi", "Hi", "Hi", "Overloaded"])


async def test_calls_share_a_connection_but_no_cookies(server, chat):
    server.will_send(chat.delta(content="Hi"), chat.end, headers={"set-cookie": "who=first"})
    for key in ("first", "second"):
        await server.model(chat.prefix, api_key=key).generate("Hi", on_delta=len)
    first, second = server.seen
    assert first.client_port == second.client_port
    assert "cookie" not in second.headers


async def test_closing_hangs_up_and_the_model_still_works(server, chat):
    server.will_send(chat.plain(content="Hi"))
    async with server.model(chat.prefix) as model:
        await model.generate("Hi")
    assert await hung_up(server)
    await model.aclose()
    assert (await model.generate("Hi")).text == "Hi"


async def test_closing_one_model_leaves_the_connection_to_another(server, chat):
    server.will_send(chat.plain(content="Hi"))
    staying = server.model(chat.prefix)
    await staying.generate("Hi")
    async with server.model(chat.prefix) as leaving:
        await leaving.generate("Hi")
    await staying.generate("Hi")
    assert len({seen.client_port for seen in server.seen}) == 1


async def test_concurrent_streams_stay_apart(server, chat):
    for n in range(30):
        server.will_send(*[chat.delta(content=f"{n},")] * 3, chat.end)
    model = server.model(chat.prefix)
    replies = await asyncio.gather(*(model.generate("Hi", on_delta=len) for _ in range(30)))
    assert {reply.text for reply in replies} == {f"{n}," * 3 for n in range(30)}


async def test_text_arrives_early_and_cancelling_hangs_up(server, chat):
    server.will_send(chat.delta(content="Hel"), then="hang")
    deltas = asyncio.Queue()
    task = asyncio.ensure_future(
        server.model(chat.prefix).generate("Hi", on_delta=deltas.put_nowait)
    )
    assert await deltas.get() == "Hel"
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await hung_up(server)


async def test_an_error_in_on_delta_is_the_callers_own(server, chat):
    server.will_send(chat.delta(content="Hel"), then="hang")
    with pytest.raises(ValueError, match="Hel"):
        await server.model(chat.prefix, retries=2).generate("Hi", on_delta=int)
    assert await hung_up(server)
    assert len(server.seen) == 1


async def test_a_proxy_is_used_except_for_loopback(server, ollama, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    server.will_send(ollama.plain(content="Hi"))
    await connect("ollama:m", base_url="http://model.invalid").generate("Hi")
    await server.model("ollama").generate("Hi")
    assert [seen.path for seen in server.seen] == ["http://model.invalid/api/chat", "/api/chat"]


async def test_unreadable_certificates_are_named(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(UsageError, match="SSL_CERT_FILE"):
        await server.model("ollama", base_url=server.url.replace("http", "https")).generate("Hi")


async def test_a_private_certificate_is_refused_until_it_is_trusted(
    tls_server, ollama, monkeypatch
):
    tls_server.will_send(ollama.plain(content="Hi"))
    async with tls_server.model("ollama") as model:
        with pytest.raises(ProviderError, match="SSL_CERT_FILE") as caught:
            await model.generate("Hi")
    assert not caught.value.retryable
    monkeypatch.setenv("SSL_CERT_FILE", str(tls_server.certificate))
    assert (await tls_server.model("ollama").generate("Hi")).text == "Hi"
