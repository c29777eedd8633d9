import logging
import traceback

import pytest

from troth.core import Agent, Runner
from troth.core.errors import UsageError
from troth.providers import connect
from troth.providers.errors import AuthenticationFailed, ProviderError

KEY = "plum-walrus/4417-lantern"
HABITS = {
    "openai": ("OPENAI_API_KEY", "authorization", "Bearer "),
    "openai-chat": ("OPENAI_API_KEY", "authorization", "Bearer "),
    "anthropic": ("ANTHROPIC_API_KEY", "x-api-key", ""),
    "gemini": ("GEMINI_API_KEY", "x-goog-api-key", ""),
    "ollama": ("OLLAMA_API_KEY", "authorization", "Bearer "),
}


@pytest.mark.parametrize(
    ("prefix", "base_url", "variable"),
    [
        ("openai", None, "OPENAI_API_KEY"),
        ("openai-chat", "https://llm.example/v1", "OPENAI_API_KEY"),
        ("anthropic", None, "ANTHROPIC_API_KEY"),
        ("gemini", None, "GEMINI_API_KEY"),
        ("ollama", "https://ollama.com", "OLLAMA_API_KEY"),
        ("azure", "https://a.openai.azure.com", "AZURE_OPENAI_API_KEY"),
        ("groq", None, "GROQ_API_KEY"),
    ],
)
def test_a_missing_key_names_its_variable(prefix, base_url, variable):
    with pytest.raises(UsageError, match=f"Set {variable}"):
        connect(f"{prefix}:m", base_url=base_url)


def test_one_vendors_key_goes_to_another_only_as_a_pair_with_its_host(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(UsageError, match="Set GROQ_API_KEY"):
        connect("openai-chat:m", base_url="https://api.groq.com/openai/v1")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.groq.com/openai/v1")
    assert "groq" in repr(connect("openai-chat:m"))


@pytest.mark.parametrize(
    ("prefix", "variable", "header", "value"),
    [
        ("anthropic", "ANTHROPIC_AUTH_TOKEN", "authorization", f"Bearer {KEY}"),
        ("gemini", "GOOGLE_API_KEY", "x-goog-api-key", KEY),
        ("azure", "AZURE_OPENAI_API_KEY", "api-key", KEY),
        ("azure", "AZURE_OPENAI_AD_TOKEN", "authorization", f"Bearer {KEY}"),
        ("mistral", "MISTRAL_API_KEY", "authorization", f"Bearer {KEY}"),
    ],
)
async def test_the_other_variables(server, monkeypatch, prefix, variable, header, value):
    monkeypatch.setenv(variable, KEY)
    server.will_send(status=401)
    with pytest.raises(AuthenticationFailed, match=variable):
        await server.model(prefix).generate("Hi")
    assert {h: v for h, v in server.seen[0].headers.items() if KEY in v} == {header: value}


async def test_a_users_headers_are_sent_and_their_secrets_masked(server):
    server.will_send({"error": f"No beta 'novel' for {KEY} or tok-4417-heron"}, status=400)
    headers = {"Anthropic-Beta": "novel", "X-Gateway-Auth": f"Bearer {KEY}"}
    model = server.model(
        "anthropic", base_url=f"{server.url}?token=tok-4417-heron", headers=headers
    )
    with pytest.raises(ProviderError, match=r"'novel' for \[masked\] or \[masked\]"):
        await model.generate("Hi")
    sent = server.seen[0].headers
    assert (sent["anthropic-beta"], sent["anthropic-version"]) == ("novel", "2023-06-01")


@pytest.mark.parametrize("host", ["localhost", "[::1]", "192.168.1.5", "vllm", "gpu.internal"])
def test_a_local_server_needs_no_key(host):
    assert host in repr(connect("openai-chat:m", base_url=f"http://{host}:8000/v1"))


@pytest.mark.parametrize(
    ("value", "argument", "sent"),
    [("", None, False), (f"\ufeff{KEY}\r\n", None, True), ("other", KEY, True), (KEY, "", False)],
)
async def test_which_key_is_sent(server, api, monkeypatch, value, argument, sent):
    variable, header, scheme = HABITS[api.prefix]
    monkeypatch.setenv(variable, value)
    server.will_send(api.plain(content="Hi"))
    await server.model(api.prefix, api_key=argument).generate("Hi")
    assert server.seen[0].headers.get(header) == (scheme + KEY if sent else None)
    assert "walrus" not in server.seen[0].path


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key": f"{KEY}\nx-other: 1"},
        {"api_key": f"{KEY}…"},
        {"api_key": KEY.encode()},
        {"base_url": KEY},
        {"base_url": "http://me:walrus@127.0.0.1"},
    ],
)
def test_a_misplaced_key_is_refused_without_being_shown(settings):
    with pytest.raises(UsageError) as caught:
        connect("openai-chat:m", **settings)
    assert "walrus" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("body", "response"),
    [
        ({"error": {"message": f"Bad key {KEY}."}}, {"status": 401}),
        ({"error": "x" * 585 + KEY}, {"status": 500}),
        ({"error": f"Bad key {KEY}"}, {}),
        (f"<p>Bearer {KEY}</p>", {}),
        ("", {"status": 302, "headers": {"location": f"/in?k={KEY.replace('/', '%2F')}"}}),
        (f"Bearer {KEY}\r\n\r\n", {"status": None, "then": "drop"}),
    ],
)
@pytest.mark.parametrize("on_delta", [None, len])
async def test_a_key_that_the_server_quotes_is_masked(server, api, body, response, on_delta):
    server.will_send(body, **response)
    with pytest.raises(ProviderError) as caught:
        await server.model(api.prefix, api_key=KEY).generate("Hi", on_delta=on_delta)
    assert "[masked]" in str(caught.value)
    assert "walrus" not in repr((caught.value, vars(caught.value)))
    assert (caught.value.__context__, caught.value.__cause__) == (None, None)


async def test_a_key_reaches_no_repr_log_or_journal(server, api, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    server.will_send({"error": f"Bad key {KEY}"}, status=401)
    agent = Agent(server.model(api.prefix, api_key=KEY))
    async with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        result = await runner.run(agent, "Hi", run_id="r")
        journal = await runner.export("r", mask=False)
    assert isinstance(result.error, AuthenticationFailed)
    assert result.error.status == 401
    assert "Bad key [masked]" in journal
    assert server.url in caplog.text
    assert "walrus" not in repr((agent, vars(agent.model), result, journal, caplog.text))


async def test_a_short_placeholder_key_leaves_words_whole(server, api):
    server.will_send({"error": "max exceeded for key x"}, status=400)
    with pytest.raises(ProviderError, match=r"max exceeded for key \[masked\]"):
        await server.model(api.prefix, api_key="x").generate("Hi")


async def test_a_key_in_a_responses_head_reaches_no_debug_log(server, chat, caplog):
    caplog.set_level(logging.DEBUG)
    server.will_send(status=401, headers={"www-authenticate": f"Bearer realm={KEY}"})
    with pytest.raises(AuthenticationFailed):
        await server.model(chat.prefix, api_key=KEY).generate("Hi")
    assert ("realm=[masked]" in caplog.text, "walrus" in caplog.text) == (True, False)


async def test_credentials_in_a_query_or_in_options_are_masked(server):
    server.will_send({"error": f"Neither heron+4417== nor {KEY}"}, status=400)
    model = server.model("anthropic", base_url=f"{server.url}?sig=heron+4417==")
    with pytest.raises(ProviderError, match=r"Neither \[masked\] nor \[masked\]"):
        await model.generate("Hi", options={"mcp_servers": [{"authorization_token": KEY}]})


def test_a_key_goes_to_no_vendor_unencrypted():
    with pytest.raises(UsageError, match="with https"):
        connect("openai:m", base_url="http://api.openai.com/v1", api_key=KEY)


async def test_only_credentials_in_options_are_masked(server):
    server.will_send({"error": f"The server rejects {KEY}"}, status=400)
    options = {"prompt_cache_key": "server", "tools": [{"url": f"https://mcp.example?key={KEY}"}]}
    with pytest.raises(ProviderError, match=r"The server rejects \[masked\]"):
        await server.model("openai", options=options).generate("Hi")
