"""The base of every embedder: a provider says how to get vectors, and this records them."""

import abc
import functools
import struct
from collections.abc import Awaitable, Sequence
from hashlib import blake2b
from typing import Any, Literal, Self

import msgspec

from troth.core._kernel.calls import call
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.scope import SCOPE, current_scope
from troth.core._kernel.threads import from_anywhere
from troth.core._models.model import check_cost_is_known, priced, sync_view
from troth.core._models.usage import NO_USAGE, Price, Usage
from troth.core._stability import beta
from troth.core._values.codec import Codec
from troth.core._values.plain import canonical
from troth.core.errors import UsageError

Purpose = Literal["document", "query"]
"""What a text is embedded as. Some models treat the two differently."""


@beta
class Embeddings(msgspec.Struct, frozen=True):
    """One vector for each text, in the texts' order."""

    vectors: list[list[float]]
    usage: Usage = Usage()


@beta
class Embedder(abc.ABC):
    """Turns texts into vectors. To add one, subclass this and write `compute`.

    Attributes:
        name: What the journal calls it. Vectors can be compared only if their embedders have
            the same name.
        price: None if unknown, and then a cost budget refuses the embedder.
        window: How many tokens of a text it reads. None if unknown.
        english_only: Whether its vectors for other languages are noise. None if unknown.
    """

    name: str = "embedder"
    price: Price | None = None
    window: int | None = None
    english_only: bool | None = None

    @abc.abstractmethod
    async def compute(self, texts: Sequence[str], purpose: Purpose) -> Embeddings:
        """Embed one or more texts, unrecorded. Raise `ModelError`."""

    async def priced_vectors(self, texts: Sequence[str], purpose: Purpose) -> Embeddings:
        """`compute`, with the cost filled in. Code that keeps the vectors itself calls this."""
        if not texts:
            return Embeddings([], NO_USAGE)
        found = await self.compute(texts, purpose)
        return Embeddings(found.vectors, priced(found.usage, self))

    async def aclose(self) -> None:  # noqa: B027 - most embedders hold nothing
        """Free connections."""

    def embed(
        self, texts: Sequence[str], *, purpose: Purpose = "document"
    ) -> Awaitable[Embeddings]:
        """Get the texts' vectors. Inside a run they are recorded, as 32-bit floats.

        Args:
            purpose: Some models embed a search query differently from the documents searched.
        """
        checked = _checked(texts, purpose)
        if (scope := SCOPE.get()) is None:
            return self.priced_vectors(checked, purpose)
        found: Awaitable[Embeddings] = from_anywhere(
            scope, "embed()", lambda: _recorded(self, checked, purpose)
        )
        return found

    def embed_sync(self, texts: Sequence[str], *, purpose: Purpose = "document") -> Embeddings:
        """`embed`, for sync code."""
        return sync_view("embed", lambda: self.embed(texts, purpose=purpose))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _checked(texts: Any, purpose: Any) -> tuple[str, ...]:
    if purpose not in ("document", "query"):
        raise UsageError(f"purpose={purpose!r} must be 'document' or 'query'.")
    if isinstance(texts, str | bytes) or not isinstance(texts, Sequence):
        raise UsageError(f"`embed` takes a list of texts; got a {type(texts).__name__}.")
    for index, text in enumerate(texts):
        if not isinstance(text, str) or not text.strip():
            found = "blank" if isinstance(text, str) else f"a {type(text).__name__}"
            raise UsageError(f"Text {index} is {found}, and has no vector. Leave it out.")
    return tuple(texts)


class _Stored(msgspec.Struct, frozen=True):
    """Little-endian 32-bit floats, which take a quarter of the room of JSON numbers."""

    vectors: list[bytes]
    usage: Usage


@functools.lru_cache(maxsize=256)
def _spec(name: str) -> CallSpec:
    return CallSpec(
        kind="embedding",
        name=name,
        effect="idempotent",
        output=Codec(_Stored),
        usage=lambda stored: stored.usage,
    )


async def _recorded(embedder: Embedder, texts: Sequence[str], purpose: Purpose) -> Embeddings:
    run = current_scope("A recorded embedding").frame.run
    identity = canonical([purpose, texts])

    async def body() -> _Stored:
        found = await embedder.priced_vectors(texts, purpose)
        return _Stored([struct.pack(f"<{len(v)}f", *v) for v in found.vectors], found.usage)

    def describe() -> dict[str, Any]:
        check_cost_is_known(run, embedder)
        digest = blake2b(identity, digest_size=10).hexdigest()
        return {"purpose": purpose, "texts": len(texts), "digest": digest}

    stored: _Stored = await call(_spec(embedder.name), body, identity=identity, describe=describe)
    vectors = [list(struct.unpack(f"<{len(raw) // 4}f", raw)) for raw in stored.vectors]
    return Embeddings(vectors, stored.usage)
