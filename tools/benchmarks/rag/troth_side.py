"""Troth's default store, through `Index`."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.rag import corpus
from benchmarks.rag.corpus import CHUNKS_PER_DOCUMENT, K, Query
from troth.core.models import Embedder, Embeddings, Purpose
from troth.rag import Document, Index


class Precomputed(Embedder):
    """Looks up the corpus's vectors. It is English-only, so a query's language is checked."""

    name = "precomputed"
    english_only = True

    def __init__(self) -> None:
        self.waiting: dict[str, np.ndarray] = {}

    async def compute(self, texts: Sequence[str], purpose: Purpose) -> Embeddings:
        if unknown := [text for text in texts if text not in self.waiting]:
            raise SystemExit(f"The corpus has no such {purpose}: {unknown[0]!r}")
        return Embeddings([self.waiting.pop(text).tolist() for text in texts])


class Side:
    def __init__(self, folder: Path) -> None:
        self._embedder = Precomputed()
        self._index = Index(folder / "index.db", embedder=self._embedder)
        self._loop = asyncio.Runner()

    def add(self, data: Path) -> int:
        return self._loop.run(self._index.add(self._documents(data))).chunks

    def search(self, query: Query, *, filtered: bool = False, method: str = "hybrid") -> list[int]:
        self._embedder.waiting[query.text] = np.array(query.vector)
        where = {"team": query.team} if filtered else None
        hits = self._loop.run(self._index.search(query.text, K, where=where, method=method))
        if hits.method != method:
            raise SystemExit(f"A {method} search became a {hits.method} one. {hits.note}")
        # A chunk is one line, and a blank line follows it.
        return [int(hit.document_id) + hit.place.first // 2 for hit in hits]

    def nearest(self, query: Query) -> list[int]:
        return self.search(query, method="vector")

    def close(self) -> None:
        self._index.close()
        self._loop.close()

    def _documents(self, data: Path) -> Iterator[Document]:
        for chunks in corpus.batches(data, CHUNKS_PER_DOCUMENT):
            self._embedder.waiting.update((chunk.text, chunk.vector) for chunk in chunks)
            first, text = chunks[0].number, "\n\n".join(chunk.text for chunk in chunks)
            yield Document(str(first), text, {"team": corpus.team_of(first)})
