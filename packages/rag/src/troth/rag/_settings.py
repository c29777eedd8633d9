"""What an index remembers of how it was made, as JSON in its store."""

import re
from typing import Any

import msgspec

from troth.core import beta
from troth.core.errors import FormatTooNew, StoreDamaged
from troth.core.models import Embedder
from troth.rag._local.embedder import arguments_of
from troth.rag._search.terms import ANALYZER

FORMAT = 1


@beta
class IndexInfo(msgspec.Struct, frozen=True):
    """`embedder` is the name of the one that made its vectors. Without one, `dimensions` is 0."""

    embedder: str | None
    dimensions: int


class _Versions(msgspec.Struct, frozen=True):
    format: int
    analyzer: int


class Settings(_Versions, frozen=True):
    """`local` holds the arguments of a `LocalEmbedder`, and `fingerprint` stands for its files."""

    embedder: str | None
    dimensions: int
    fingerprint: str | None
    local: dict[str, Any] | None

    def was_made_by(self, embedder: Embedder) -> bool:
        if self.fingerprint and (fingerprint := fingerprint_of(embedder)):
            return fingerprint == self.fingerprint
        return _untagged(embedder.name) == _untagged(self.embedder or "")


def _untagged(name: str) -> str:
    """Ollama takes a name without a tag for `:latest`."""
    return re.sub(r":latest(?=@|$)", "", name)


def fingerprint_of(embedder: Embedder) -> str | None:
    found = getattr(embedder, "fingerprint", None)
    return found if isinstance(found, str) else None


def write_settings(embedder: Embedder | None, dimensions: int) -> str:
    if embedder is None:
        settings = Settings(FORMAT, ANALYZER, None, 0, None, None)
    else:
        fingerprint, local = fingerprint_of(embedder), arguments_of(embedder)
        settings = Settings(FORMAT, ANALYZER, embedder.name, dimensions, fingerprint, local)
    return msgspec.json.encode(settings).decode()


def read_settings(text: str) -> Settings:
    try:
        versions = msgspec.json.decode(text, type=_Versions)
        if versions.format > FORMAT or versions.analyzer > ANALYZER:
            raise FormatTooNew(
                f"The index has settings of format {versions.format} and keywords of format "
                f"{versions.analyzer}, and this troth-rag reads up to {FORMAT} and {ANALYZER}. "
                "Upgrade troth-rag to open it."
            )
        return msgspec.json.decode(text, type=Settings)
    except msgspec.DecodeError as error:
        raise StoreDamaged(
            f"The index's settings are damaged: {error}. Index the documents again in a new place."
        ) from error
