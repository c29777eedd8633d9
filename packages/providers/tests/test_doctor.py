"""`diagnose`, against a scripted server. No test lets it reach for a default host."""

import pytest

from troth.core.errors import UsageError
from troth.providers import diagnose

KEY = "plum-walrus-4417"


@pytest.fixture
def setting(monkeypatch):
    return lambda **variables: [monkeypatch.setenv(*pair) for pair in variables.items()]


async def test_only_what_is_set_up_is_asked(server, setting):
    setting(OLLAMA_HOST=server.url, ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY=KEY)
    server.will_send({"data": [{"id": "m"}]})
    found = {diagnosis.name: diagnosis for diagnosis in await diagnose()}
    assert [name for name in found if found[name].status != "unconfigured"] == [
        "anthropic",
        "ollama",
    ]
    assert (found["anthropic"].status, found["anthropic"].models) == ("ok", ("m",))
    assert found["anthropic"].key_variable == "ANTHROPIC_API_KEY"
    assert found["gemini"].detail == "Set GEMINI_API_KEY."
    assert {seen.path for seen in server.seen} == {"/api/tags", "/v1/models?limit=1000"}


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (401, {"error": f"Bad key {KEY}"}, "Bad key [masked]. Check the key in GEMINI_API_KEY."),
        (200, "<html>Log in</html>", "GOOGLE_GEMINI_BASE_URL is the root of this API"),
        (200, {"models": [{"name": "models/gemini-3-pro"}]}, "Did you mean 'gemini-3-pro'?"),
    ],
)
async def test_what_the_server_says_is_wrong(server, setting, status, body, said):
    setting(GOOGLE_GEMINI_BASE_URL=server.url, GEMINI_API_KEY=KEY)
    server.will_send(body, status=status)
    (found,) = await diagnose(["gemini:gemini-3-por"])
    assert (found.status, said in found.detail, "walrus" in repr(found)) == ("problem", True, False)


async def test_an_alias_is_found_by_its_dated_name_and_priced(server, setting):
    setting(ANTHROPIC_BASE_URL=server.url)
    server.will_send({"data": [{"id": "claude-sonnet-4-5-20250929"}]})
    (found,) = await diagnose(["anthropic:claude-sonnet-4-5"])
    assert (found.status, "$3 in and $15 out" in found.detail) == ("ok", True)


@pytest.mark.parametrize(
    ("variables", "status", "said"),
    [
        ({"OPENAI_API_KEY": KEY}, "configured", "No server was asked"),
        ({}, "problem", "needs an API key. Set OPENAI_API_KEY."),
        ({"OPENAI_API_KEY": ""}, "problem", "set, but empty"),
        ({"OPENAI_KEY": KEY}, "problem", "OPENAI_KEY is set, but the name that is read is"),
        ({"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": "x"}, "configured", "read is OPENAI_BASE_URL"),
        ({"OPENAI_API_KEY": f"sk-ant-{KEY}"}, "problem", "a key from anthropic"),
        ({"OPENAI_API_KEY": f"Bearer {KEY}"}, "problem", "holds a space"),
        (
            {"OPENAI_API_KEY": KEY, "SSL_CERT_FILE": "absent.pem"},
            "problem",
            "no readable certificates",
        ),
        ({"OPENAI_BASE_URL": KEY}, "problem", "not an HTTP address"),
        (
            {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "http://llm.example"},
            "problem",
            "unencrypted",
        ),
    ],
)
async def test_what_is_wrong_with_the_settings(setting, variables, status, said):
    setting(**variables)
    (found,) = await diagnose(["OpenAI"], offline=True)
    assert (found.status, said in found.detail, "walrus" in repr(found)) == (status, True, False)


async def test_an_unknown_provider_is_bad_input():
    with pytest.raises(UsageError, match="no provider 'claude'"):
        await diagnose(["claude:opus"], offline=True)
