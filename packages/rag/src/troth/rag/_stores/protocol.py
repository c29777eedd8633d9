"""What an index needs of a database."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import msgspec
import numpy as np
from numpy.typing import NDArray

from troth.core import beta
from troth.rag._document import Place
from troth.rag._filters import Filter
from troth.rag._metadata import Metadata
from troth.rag._protocols import ByPublicNames

Vector = NDArray[np.float32]

TERM_BITS = 40
MAX_TERM_COUNT = 255
# BM25's usual constants, as in Lucene.
K1 = 1.2
B = 0.75


@beta
class StoredChunk(msgspec.Struct, frozen=True):
    """A passage, with all that is needed to find it.

    Attributes:
        context: What was searched together with the text, such as its headings.
        terms: Each keyword's number, below 2**40, with how often it occurs, from 1 to 255.
        length: The chunk's length for BM25, 0 or more.
        vector: Of length 1, or all zeros. None in an index with no embedder.
    """

    text: str
    context: str
    place: Place
    terms: Mapping[int, int]
    length: int
    vector: Vector | None


@beta
class Entry(msgspec.Struct, frozen=True):
    """A document without its text.

    Attributes:
        digest: Changes whenever anything stored for the document does.
        origin: The folder that it was read from, or "".
        chunks: How many it has, which may be 0.
    """

    id: str
    digest: str
    origin: str
    source: str
    title: str
    metadata: Metadata
    chunks: int

    @property
    def fields(self) -> Metadata:
        """What a filter sees."""
        return {"document_id": self.id, "source": self.source, **self.metadata}


@beta
class StoredDocument(msgspec.Struct, frozen=True):
    """`notes` are the keys of its notes that are still of use. A write drops its others."""

    entry: Entry
    chunks: tuple[StoredChunk, ...]
    notes: frozenset[str] = frozenset()


@beta
class Match(msgspec.Struct, frozen=True):
    """A chunk that a search found. `position` counts its document's chunks from 0."""

    entry: Entry
    position: int
    text: str
    context: str
    place: Place
    score: float


@beta
@runtime_checkable
class IndexStore(Protocol, metaclass=ByPublicNames):
    """Holds one index. `IndexStoreConformance` tests an implementation.

    The methods block, and `Index` calls them from worker threads, several at once. Each sees
    every write that has returned, through this handle or another. Nothing is created before
    the first `claim` or `add_note`, and until then the store reads as empty. A fault of the
    database is a `StoreError`.
    """

    def settings(self) -> str | None:
        """What the first `claim` stored."""

    def claim(self, settings: str, dimensions: int) -> str:
        """Create the index unless it exists, and give the settings that it has then.

        `dimensions` is the length of every vector, or 0 if there will be none.
        """

    def entries(self, ids: Sequence[str] | None = None) -> list[Entry]:
        """Those of these documents that exist, or all, in any order."""

    def chunks(self, document_id: str) -> list[StoredChunk]:
        """A document's chunks in order, or none if it does not exist."""

    def write(self, documents: Sequence[StoredDocument]) -> None:
        """Add or replace documents of distinct ids, after a `claim`.

        Readers, and a process that comes after a crash, find each whole: old or new.
        """

    def remove(self, ids: Sequence[str]) -> None:
        """Delete documents and their notes, each atomically. An unknown id is no error."""

    def nearest(self, vector: Vector, k: int, where: Filter | None) -> list[Match]:
        """The k chunks of the highest cosine among those that pass the filter, best first."""

    def matching(self, terms: Mapping[int, float], k: int, where: Filter | None) -> list[Match]:
        """The k chunks of the highest BM25 score among those with a term, best first.

        Each term adds `weight * idf * count / (count + K1 * (1 - B + B * length / mean length))`,
        where `idf = ln(1 + (N - n + 0.5) / (n + 0.5))` and n of all N chunks have the term. The
        filter does not change a score.
        """

    def notes(self, document_id: str) -> dict[str, str]:
        """Paid work on a document, by key. The document need not have been written yet."""

    def add_note(self, document_id: str, key: str, text: str) -> None:
        """Keep a note, in place of any with that key. It may come before the first `claim`."""

    def close(self) -> None:
        """Wait for calls in progress, and free connections. Closing twice is no error."""
