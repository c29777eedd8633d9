"""Documents to test with, and how to compare what comes back."""

import random
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from troth.rag._document import Place
from troth.rag._metadata import Metadata
from troth.rag._stores.protocol import Entry, IndexStore, StoredChunk, StoredDocument, Vector

DIMENSIONS = 8
ZERO: Vector = np.zeros(DIMENSIONS, np.float32)


def unit(seed: object, dimensions: int = DIMENSIONS) -> Vector:
    chance = random.Random(str(seed))
    vector = np.array([chance.gauss(0, 1) for _ in range(dimensions)])
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


def chunk(text: str, terms: Mapping[int, int] | None = None, **changes: object) -> StoredChunk:
    """A chunk whose vector follows from its text. By default it has the one term 1."""
    terms = {1: 1} if terms is None else terms
    plain = StoredChunk(text, "", Place("line", 1, 1), terms, sum(terms.values()), unit(text))
    return msgspec.structs.replace(plain, **changes)


def document(
    id: str, *chunks: StoredChunk, metadata: Metadata | None = None, digest: str = ""
) -> StoredDocument:
    digest = digest or f"{random.Random(repr((id, chunks, metadata))).getrandbits(64):x}"
    entry = Entry(id, digest, "", f"{id[:50]}.md", "", metadata or {}, len(chunks))
    return StoredDocument(entry, chunks)


def corpus(size: int, seed: int = 0) -> list[StoredDocument]:
    """Documents of 1 to 4 chunks, in which low terms are common and high ones rare."""
    chance = random.Random(seed)

    def some_chunk(text: str) -> StoredChunk:
        terms = {int(chance.expovariate(0.15)): chance.randint(1, 6) for _ in range(6)}
        return chunk(text, terms, length=chance.randint(0, 40))

    return [
        document(
            f"d{n}",
            *(some_chunk(f"{seed}.{n}.{at}") for at in range(n % 4 + 1)),
            metadata={"n": n},
        )
        for n in range(size)
    ]


def fill(store: IndexStore, documents: Sequence[StoredDocument]) -> None:
    store.claim("settings", DIMENSIONS)
    store.write(documents)


def same(found: object, expected: object, about: object = "") -> None:
    if found != expected:
        where = f" for {about!r:.300}" if about else ""
        raise AssertionError(f"Expected {expected!r:.1000}{where}, and found {found!r:.1000}.")


def same_entries(found: Iterable[Entry], expected: Iterable[Entry]) -> None:
    def spelt(entries: Iterable[Entry]) -> list[str]:
        """As text, since 1, 1.0 and True are equal."""
        return sorted(
            repr(msgspec.structs.replace(entry, metadata=dict(sorted(entry.metadata.items()))))
            for entry in entries
        )

    same(spelt(found), spelt(expected))


def same_chunks(found: Sequence[StoredChunk], expected: Sequence[StoredChunk]) -> None:
    def plain(one: StoredChunk) -> object:
        return one.text, one.context, one.place, dict(one.terms), one.length, one.vector is None

    same([plain(one) for one in found], [plain(one) for one in expected])
    for got, wanted in zip(found, expected, strict=True):
        if got.vector is not None and wanted.vector is not None:
            same((got.vector.dtype, got.vector.shape), (wanted.vector.dtype, wanted.vector.shape))
            if not np.allclose(got.vector, wanted.vector, rtol=0, atol=1e-6):
                raise AssertionError(f"Expected {wanted.vector}, and found {got.vector}.")


def holds(store: IndexStore, documents: Sequence[StoredDocument]) -> None:
    """The store has these documents and no others."""
    same_entries(store.entries(), [one.entry for one in documents])
    for one in documents:
        same_chunks(store.chunks(one.entry.id), one.chunks)
