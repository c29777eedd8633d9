import subprocess
import sys

import pytest

import troth.providers
from troth.core.errors import ModelError, UsageError
from troth.providers import connect, errors


def test_the_exports_are_pinned_and_marked():
    exports = "Cassette Diagnosis Fallback ResponseCache Throttle connect connect_embedder diagnose"
    failures = """AllModelsFailed AuthenticationFailed BadRequest CassetteError ContextOverflow
        Overloaded ProviderError RateLimited StreamCut Unreachable"""
    assert (troth.providers.__all__, errors.__all__) == (exports.split(), failures.split())
    items = [
        getattr(module, name) for module in (troth.providers, errors) for name in module.__all__
    ]
    assert {vars(item)["__stability__"] for item in items} == {"stable", "beta"}
    assert [kind for kind in items[8:] if not issubclass(kind, ModelError)] == [
        errors.CassetteError
    ]


def test_nothing_heavy_is_imported_before_the_first_call():
    code = "from troth.providers import connect; connect('openai:gpt-5', api_key='k')\n"
    code += "import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"httpx", "httpx2", "httpcore2", "genai_prices", "pydantic"}.isdisjoint(loaded)


async def test_a_name_may_hold_colons(server, api):
    server.will_send(api.plain(content="Hi"))
    model = connect(f" {api.prefix.upper()}:org/Model:4b:q8\n", base_url=server.url)
    await model.generate("Hi")
    assert model.name == f"{api.prefix}:org/Model:4b:q8"
    if api.prefix == "gemini":
        assert server.seen[0].path == "/v1beta/models/org%2FModel%3A4b%3Aq8:generateContent"
    else:
        assert server.seen[0].body["model"] == "org/Model:4b:q8"


@pytest.mark.parametrize("model", ["claude:opus", "qwen3:4b", "qwen3", "", None])
def test_an_unknown_prefix_lists_the_known_ones(model):
    with pytest.raises(UsageError, match="one of openai, openai-chat, anthropic, gemini, ollama"):
        connect(model)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"model": "ollama: "}, "has no name"),
        ({"retries": -1}, "whole number"),
        ({"retries": True}, "whole number"),
        ({"timeout": 0}, "above zero"),
        ({"timeout": float("nan")}, "above zero"),
        ({"timeout": "5"}, "above zero"),
        ({"price": 3}, "Price"),
        ({"options": ["hot"]}, "must be a dict"),
        ({"options": {"options": 3}}, "must be a dict"),
        ({"options": {"stream": True}}, "on_delta"),
        ({"options": {"seed": object()}}, "cannot be sent as JSON"),
        ({"options": {"reasoning_effort": "lots"}}, "one of none, minimal, low"),
        ({"options": {"tools": {"type": "web_search"}}}, "must be a list"),
        ({"headers": ["x"]}, "must be a dict"),
        ({"headers": {"x y": "1"}}, "only letters"),
        ({"headers": {"x": "1\r\nhost: a"}}, "one line"),
        ({"headers": {"Host": "a"}}, "cannot set"),
        ({"model": "azure:m", "api_key": "k"}, "Set AZURE_OPENAI_ENDPOINT"),
        ({"model": "openai:m", "api_key": "k", "options": {"stop": "."}}, "no `stop`"),
        (
            {
                "model": "openai:m",
                "api_key": "k",
                "options": {"reasoning": 1, "reasoning_effort": "low"},
            },
            "'reasoning' must be a dict",
        ),
        ({"base_url": ""}, "is empty"),
        ({"base_url": 8000}, "must be text"),
        ({"base_url": "ftp://127.0.0.1"}, "not an HTTP address"),
        ({"base_url": "http://127.0.0.1:port"}, "not an HTTP address"),
        ({"base_url": "http://127.0.0.1/a\nb"}, "not an HTTP address"),
        ({"model": "openai-chat:m", "base_url": "127.0.0.1:8000"}, "not an HTTP address"),
    ],
)
def test_a_bad_argument_is_refused_at_once(settings, said):
    with pytest.raises(UsageError, match=said):
        connect(**{"model": "ollama:m", **settings})


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("[::]:9000", "http://[::1]:9000"),
        ("gpu-box", "http://gpu-box:11434"),
        ('"gpu-box:9000"\r\n', "http://gpu-box:9000"),
        ("HTTPS://LLM.example/ollama/", "https://llm.example/ollama"),
        ("http://gpu-box:9000/v1", "http://gpu-box:9000"),
        ("http://gpu-box:9000/api/chat", "http://gpu-box:9000"),
    ],
)
def test_ollama_host_is_read_as_people_write_it(monkeypatch, given, meant):
    monkeypatch.setenv("OLLAMA_HOST", given)
    assert repr(connect("ollama:m")) == f"<Model ollama:m at {meant}>"


@pytest.mark.parametrize(
    ("ending", "path"),
    [
        ("/v1", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/d/x?api-version=1", "/d/x/chat/completions?api-version=1"),
    ],
)
async def test_openai_base_url_keeps_its_path_and_query(server, chat, monkeypatch, ending, path):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + ending)
    server.will_send(chat.plain(content="Hi"))
    await connect("openai-chat:m").generate("Hi")
    assert server.seen[0].path == path


@pytest.mark.parametrize(
    ("prefix", "given", "meant"),
    [
        ("anthropic", None, "https://api.anthropic.com/v1"),
        ("anthropic", "http://gate/v1/messages", "http://gate/v1"),
        ("anthropic", "http://gate/v1/team/anthropic", "http://gate/v1/team/anthropic/v1"),
        ("gemini", None, "https://generativelanguage.googleapis.com/v1beta"),
        ("gemini", "http://gate/v1alpha/models/", "http://gate/v1alpha"),
        ("openai", "http://gate/v1/responses", "http://gate/v1"),
        ("openai", "https://a.openai.azure.com", "https://a.openai.azure.com/openai/v1"),
        ("azure", "https://a.openai.azure.com/openai/", "https://a.openai.azure.com/openai/v1"),
        ("azure", "http://gate/openai/deployments/d", "http://gate/openai/deployments/d"),
        ("groq", None, "https://api.groq.com/openai/v1"),
        ("deepseek", None, "https://api.deepseek.com"),
        ("mistral", None, "https://api.mistral.ai/v1"),
        ("openrouter", None, "https://openrouter.ai/api/v1"),
        ("ollama", "ollama.com", "https://ollama.com"),
    ],
)
def test_each_vendors_root(prefix, given, meant):
    assert repr(connect(f"{prefix}:m", base_url=given, api_key="k")).endswith(f" at {meant}>")


@pytest.mark.parametrize(
    ("prefix", "variable"),
    [
        ("anthropic", "ANTHROPIC_BASE_URL"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL"),
        ("openai", "OPENAI_BASE_URL"),
        ("azure", "AZURE_OPENAI_ENDPOINT"),
    ],
)
def test_a_host_comes_from_its_usual_variable(monkeypatch, prefix, variable):
    monkeypatch.setenv(variable, "http://gate")
    assert " at http://gate" in repr(connect(f"{prefix}:m"))


def test_a_fingerprint_follows_what_changes_a_reply_and_holds_no_secret():
    def fingerprint(**settings):
        return connect("anthropic:m", **{"api_key": "k", **settings}).fingerprint

    changes = [
        {"options": {"top_p": 1}},
        {"base_url": "http://gate"},
        {"headers": {"x-key-set": "x"}},
    ]
    assert len({fingerprint(), *(fingerprint(**change) for change in changes)}) == 4
    assert fingerprint(api_key="other", retries=0) == fingerprint()
