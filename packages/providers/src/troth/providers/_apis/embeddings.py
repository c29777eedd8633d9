"""Requests and replies of the three embedding APIs."""

import abc
from collections.abc import Sequence
from typing import Any

import msgspec

from troth.core.errors import UsageError
from troth.core.models import Embeddings, Purpose, Usage
from troth.providers._apis.decoding import EventDecoder, count
from troth.providers._apis.gemini import model_path
from troth.providers._apis.ollama import advise_on_ollama
from troth.providers._faults import Fault, reported
from troth.providers._http.framing import Event
from troth.providers._options import Json, overlaid, placed


class _Vector(msgspec.Struct):
    embedding: list[float] | None = None
    values: list[float] | None = None
    index: int = 0


class _Reply(msgspec.Struct):
    """What any of the three sends. No field means two things."""

    data: list[_Vector] = []
    embeddings: list[list[float] | _Vector] = []
    usage: dict[str, Any] | None = None
    usage_metadata: dict[str, Any] | None = msgspec.field(default=None, name="usageMetadata")
    prompt_eval_count: int | None = None
    error: Any = None


_REPLY = msgspec.json.Decoder(_Reply)


class EmbeddingApi(abc.ABC):
    batch_size = 100

    def __init__(self, model: str, options: Json) -> None:
        self.model, self.options = model, options
        self.dimensions = size = options.get("dimensions")
        if size is not None and (type(size) is not int or size < 1):
            raise UsageError(f"dimensions={size!r} must be a whole number above zero.")

    @abc.abstractmethod
    def translate(self, texts: Sequence[str], purpose: Purpose) -> tuple[str, Json]:
        """The path and body of the request."""

    def advise(self, fault: Fault) -> str:
        return ""

    def read(self, event: Event) -> Embeddings:
        reply = EventDecoder()(event, _REPLY)
        if reply.error:
            raise reported(event.data)
        found = sorted(reply.data, key=lambda vector: vector.index) or reply.embeddings
        vectors = [v if isinstance(v, list) else v.embedding or v.values or [] for v in found]
        tokens = (
            (reply.usage or {}).get("prompt_tokens")
            or (reply.usage_metadata or {}).get("promptTokenCount")
            or reply.prompt_eval_count
        )
        return Embeddings(vectors, Usage(input_tokens=count(tokens)))


class OpenAIEmbeddings(EmbeddingApi):
    batch_size = 256

    def translate(self, texts: Sequence[str], purpose: Purpose) -> tuple[str, Json]:
        body = {"model": self.model, "input": texts, "encoding_format": "float"}
        return "/embeddings", overlaid(body, self.options)


class GeminiEmbeddings(EmbeddingApi):
    def translate(self, texts: Sequence[str], purpose: Purpose) -> tuple[str, Json]:
        model = model_path(self.model)
        options = placed(self.options, {"dimensions": "outputDimensionality"})
        each = overlaid({"model": model, "taskType": f"RETRIEVAL_{purpose.upper()}"}, options)
        requests = [each | {"content": {"parts": [{"text": text}]}} for text in texts]
        return f"/{model}:batchEmbedContents", {"requests": requests}


class OllamaEmbeddings(EmbeddingApi):
    def translate(self, texts: Sequence[str], purpose: Purpose) -> tuple[str, Json]:
        # Without `truncate`, the end of a long text is silently left out of its vector.
        body = {"model": self.model, "input": texts, "truncate": False}
        return "/api/embed", overlaid(body, self.options)

    def advise(self, fault: Fault) -> str:
        return advise_on_ollama(fault)
