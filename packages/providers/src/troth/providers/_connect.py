"""`connect` and `connect_embedder`: a model from one string."""

import os
from collections.abc import Mapping
from typing import Any

from troth.core import beta, stable
from troth.core.errors import UsageError
from troth.core.models import Embedder, Model, Price
from troth.providers._apis.base import Target
from troth.providers._client import Client
from troth.providers._embedder import HttpEmbedder
from troth.providers._endpoint import find_endpoint
from troth.providers._model import HttpModel
from troth.providers._options import checked_options
from troth.providers._prefixes import PROVIDERS, split_name
from troth.providers._prices import Tariff


@stable
def connect(
    model: str,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    headers: Mapping[str, str] | None = None,
    retries: int = 2,
    timeout: float | None = 600,
    price: Price | None = None,
    options: Mapping[str, Any] | None = None,
) -> Model:
    """A model behind an HTTP API. Nothing is sent until its first call.

    >>> connect("ollama:qwen3:4b", base_url="http://127.0.0.1:11434")
    <Model ollama:qwen3:4b at http://127.0.0.1:11434>

    Args:
        model: `PREFIX:NAME`, where the name may hold colons. The prefixes are `openai`,
            `openai-chat`, `anthropic`, `gemini`, `ollama`, `azure`, `deepseek`, `groq`,
            `mistral` and `openrouter`.
        base_url: By default the vendor's usual variable, and then its usual host.
        api_key: By default the vendor's usual variable. `""` sends no key.
        headers: Further headers for every request, such as `anthropic-beta`.
        retries: Further attempts after a failure that may pass.
        timeout: Seconds that the server may stay silent. None waits for ever.
        price: Replaces the price library's.
        options: Settings for every request. A call's own options go on top.

    Raises:
        UsageError: An argument cannot work, or a key is needed and there is none.
    """
    prefix, name = split_name(model)
    provider = PROVIDERS[prefix]
    endpoint = find_endpoint(provider.service, os.environ, base_url, api_key, headers)
    return HttpModel(
        provider.api(Target(name, endpoint.vendor, endpoint.official)),
        Client(f"{prefix}:{name}", endpoint, retries=retries, timeout=timeout),
        Tariff(name, endpoint, price),
        checked_options(options),
    )


@beta
def connect_embedder(
    model: str,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    headers: Mapping[str, str] | None = None,
    retries: int = 2,
    timeout: float | None = 600,
    price: Price | None = None,
    options: Mapping[str, Any] | None = None,
) -> Embedder:
    """An embedding model behind an HTTP API. The arguments are those of `connect`.

    >>> connect_embedder("ollama:all-minilm", options={"dimensions": 128}).name
    'ollama:all-minilm@128'
    """
    prefix, name = split_name(model)
    provider = PROVIDERS[prefix]
    if not provider.embeddings_name:
        able = ", ".join(prefix for prefix, other in PROVIDERS.items() if other.embeddings_name)
        raise UsageError(f"The provider {prefix!r} has no embeddings. Choose from: {able}.")
    endpoint = find_endpoint(provider.service, os.environ, base_url, api_key, headers)
    return HttpEmbedder(
        provider.embeddings(name, checked_options(options)),
        Client(f"{prefix}:{name}", endpoint, retries=retries, timeout=timeout),
        Tariff(name, endpoint, price),
    )
