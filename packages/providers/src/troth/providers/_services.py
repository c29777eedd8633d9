"""The companies that serve models, and their habits about hosts and keys."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Service:
    """Where a vendor's API is, and how its key is sent.

    Attributes:
        vendor: Its id in the price library.
        hosts: A pattern for the vendor's own hosts.
        token_variable: Holds a bearer token, for a vendor whose keys go in another header.
        header_variables: Headers that are sent to the vendor if their variables are set.
        keyed_elsewhere: Whether public hosts other than its own need a key too.
        bare_port: If set, a host may come without a scheme, and this is its default port.
        extra_paths: Endings that people paste with a base URL, and that are dropped.
        root: Added to a base URL that names no version.
    """

    vendor: str
    hosts: str
    default_url: str
    url_variable: str
    key_variables: tuple[str, ...]
    key_header: str = "authorization"
    token_variable: str = ""
    fixed_headers: Mapping[str, str] = field(default_factory=dict)
    header_variables: Mapping[str, str] = field(default_factory=dict)
    keyed_elsewhere: bool = True
    bare_port: int | None = None
    extra_paths: tuple[str, ...] = ("/chat/completions", "/responses", "/embeddings")
    root: str = ""


OPENAI = Service(
    vendor="openai",
    hosts=r"(\w+\.)?api\.openai\.com",
    default_url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    header_variables={
        "openai-organization": "OPENAI_ORG_ID",
        "openai-project": "OPENAI_PROJECT_ID",
    },
)
ANTHROPIC = Service(
    vendor="anthropic",
    hosts=r"api\.anthropic\.com",
    default_url="https://api.anthropic.com",
    url_variable="ANTHROPIC_BASE_URL",
    key_variables=("ANTHROPIC_API_KEY",),
    key_header="x-api-key",
    token_variable="ANTHROPIC_AUTH_TOKEN",
    fixed_headers={"anthropic-version": "2023-06-01"},
    extra_paths=("/messages",),
    root="/v1",
)
GEMINI = Service(
    vendor="google",
    hosts=r"generativelanguage\.googleapis\.com",
    default_url="https://generativelanguage.googleapis.com",
    url_variable="GOOGLE_GEMINI_BASE_URL",
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    key_header="x-goog-api-key",
    extra_paths=("/models",),
    root="/v1beta",
)
OLLAMA = Service(
    vendor="ollama",
    hosts=r"ollama\.com",
    default_url="http://127.0.0.1:11434",
    url_variable="OLLAMA_HOST",
    key_variables=("OLLAMA_API_KEY",),
    keyed_elsewhere=False,
    bare_port=11434,
    extra_paths=("/api/chat", "/api/embed", "/api", "/v1"),
)
AZURE = Service(
    vendor="azure",
    hosts=r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)",
    default_url="",
    url_variable="AZURE_OPENAI_ENDPOINT",
    key_variables=("AZURE_OPENAI_API_KEY",),
    key_header="api-key",
    token_variable="AZURE_OPENAI_AD_TOKEN",
    extra_paths=(*OPENAI.extra_paths, "/openai"),
    root="/openai/v1",
)


def _compatible(vendor: str, host: str, path: str, *, root: str = "") -> Service:
    return Service(
        vendor=vendor,
        hosts=re.escape(host),
        default_url=f"https://{host}{path}",
        url_variable=f"{vendor.upper()}_BASE_URL",
        key_variables=(f"{vendor.upper()}_API_KEY",),
        root=root,
    )


DEEPSEEK = _compatible("deepseek", "api.deepseek.com", "")
GROQ = _compatible("groq", "api.groq.com", "", root="/openai/v1")  # Its SDK takes a bare host.
MISTRAL = _compatible("mistral", "api.mistral.ai", "/v1")
OPENROUTER = _compatible("openrouter", "openrouter.ai", "/api/v1")
_ALL = (OPENAI, ANTHROPIC, GEMINI, OLLAMA, AZURE, DEEPSEEK, GROQ, MISTRAL, OPENROUTER)
KEY_HEADERS = {service.key_header for service in _ALL}


def owner_of(host: str) -> Service | None:
    return next((service for service in _ALL if re.fullmatch(service.hosts, host)), None)
