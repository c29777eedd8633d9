"""What each provider prefix stands for."""

import importlib
from typing import TYPE_CHECKING, Any, NamedTuple

from troth.core.errors import UsageError
from troth.providers import _services as services

if TYPE_CHECKING:
    from troth.providers._apis.base import Api
    from troth.providers._apis.embeddings import EmbeddingApi


class Provider(NamedTuple):
    """Its classes are named, so that a program imports only the API that it speaks."""

    service: services.Service
    api_name: str
    embeddings_name: str = ""

    @property
    def api(self) -> "type[Api]":
        found: type[Api] = _load(*self.api_name.split("."))
        return found

    @property
    def embeddings(self) -> "type[EmbeddingApi]":
        found: type[EmbeddingApi] = _load("embeddings", self.embeddings_name)
        return found


def _load(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"troth.providers._apis.{module}"), name)


_CHAT = "openai_chat.OpenAIChat"
PROVIDERS = {
    "openai": Provider(services.OPENAI, "openai_responses.OpenAIResponses", "OpenAIEmbeddings"),
    "openai-chat": Provider(services.OPENAI, _CHAT, "OpenAIEmbeddings"),
    "anthropic": Provider(services.ANTHROPIC, "anthropic.Anthropic"),
    "gemini": Provider(services.GEMINI, "gemini.Gemini", "GeminiEmbeddings"),
    "ollama": Provider(services.OLLAMA, "ollama.Ollama", "OllamaEmbeddings"),
    "azure": Provider(services.AZURE, _CHAT, "OpenAIEmbeddings"),
    "deepseek": Provider(services.DEEPSEEK, _CHAT),
    "groq": Provider(services.GROQ, _CHAT),
    "mistral": Provider(services.MISTRAL, _CHAT, "OpenAIEmbeddings"),
    "openrouter": Provider(services.OPENROUTER, _CHAT, "OpenAIEmbeddings"),
}


def split_name(model: object) -> tuple[str, str]:
    """A known prefix, and the vendor's name for the model."""
    if not isinstance(model, str):
        fault = f"A model is named by text; got a {type(model).__name__}"
    else:
        prefix, colon, name = (part.strip() for part in model.partition(":"))
        prefix = prefix.lower()
        if prefix in PROVIDERS and name:
            return prefix, name
        if prefix in PROVIDERS:
            raise UsageError(f"The model {model!r} has no name. Write '{prefix}:NAME'.")
        fault = f"There is no provider {prefix!r}" if colon else f"{model!r} names no provider"
    raise UsageError(
        f"{fault}. Write it like 'ollama:NAME', with one of {', '.join(PROVIDERS)}. With "
        "`base_url=`, 'openai-chat' reaches any server that speaks Chat Completions, such as vLLM."
    )
