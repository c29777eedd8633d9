"""What each provider prefix stands for."""

from typing import NamedTuple

from troth.core.errors import UsageError
from troth.providers import _services as services
from troth.providers._apis.anthropic import Anthropic
from troth.providers._apis.base import Api
from troth.providers._apis.embeddings import (
    EmbeddingApi,
    GeminiEmbeddings,
    OllamaEmbeddings,
    OpenAIEmbeddings,
)
from troth.providers._apis.gemini import Gemini
from troth.providers._apis.ollama import Ollama
from troth.providers._apis.openai_chat import OpenAIChat
from troth.providers._apis.openai_responses import OpenAIResponses


class Provider(NamedTuple):
    service: services.Service
    api: type[Api]
    embeddings: type[EmbeddingApi] | None = None


PROVIDERS = {
    "openai": Provider(services.OPENAI, OpenAIResponses, OpenAIEmbeddings),
    "openai-chat": Provider(services.OPENAI, OpenAIChat, OpenAIEmbeddings),
    "anthropic": Provider(services.ANTHROPIC, Anthropic),
    "gemini": Provider(services.GEMINI, Gemini, GeminiEmbeddings),
    "ollama": Provider(services.OLLAMA, Ollama, OllamaEmbeddings),
    "azure": Provider(services.AZURE, OpenAIChat, OpenAIEmbeddings),
    "deepseek": Provider(services.DEEPSEEK, OpenAIChat),
    "groq": Provider(services.GROQ, OpenAIChat),
    "mistral": Provider(services.MISTRAL, OpenAIChat, OpenAIEmbeddings),
    "openrouter": Provider(services.OPENROUTER, OpenAIChat, OpenAIEmbeddings),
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
