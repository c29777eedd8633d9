"""Embedded Chroma through its own client, with its default settings and cosine distance."""

from pathlib import Path

import chromadb
import numpy as np

from benchmarks.rag import corpus
from benchmarks.rag.corpus import K, Query


class Side:
    keeps_texts = True

    def __init__(self, folder: Path) -> None:
        settings = chromadb.Settings(anonymized_telemetry=False)
        self._client = chromadb.PersistentClient(folder, settings)
        self._collection = self._client.get_or_create_collection(
            "chunks", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )

    def add(self, data: Path) -> int:
        # The largest batch is its fastest, though it takes more memory than a small one.
        for chunks in corpus.batches(data, self._client.get_max_batch_size()):
            self._collection.add(
                ids=[str(chunk.number) for chunk in chunks],
                embeddings=np.stack([chunk.vector for chunk in chunks]),
                documents=[chunk.text for chunk in chunks] if self.keeps_texts else None,
                metadatas=[{"team": corpus.team_of(chunk.number)} for chunk in chunks],
            )
        return self._collection.count()

    def search(self, query: Query, *, filtered: bool = False) -> list[int]:
        found = self._collection.query(
            np.array([query.vector], np.float32),
            n_results=K,
            where={"team": query.team} if filtered else None,
        )
        return [int(id) for id in found["ids"][0]]

    def nearest(self, query: Query) -> list[int]:
        return self.search(query)

    def close(self) -> None:
        self._client.close()


class TextlessSide(Side):
    """Much of Chroma's indexing is for its own search of the texts, which no query here uses."""

    keeps_texts = False
