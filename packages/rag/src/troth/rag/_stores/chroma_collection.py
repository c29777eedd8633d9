"""One Chroma collection as a table of rows, in requests of a size that Chroma accepts."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from troth.core.errors import StoreError
from troth.rag._errors import too_new
from troth.rag._stores.chroma_client import Client
from troth.rag._stores.protocol import Vector

T = TypeVar("T")
Fields = Mapping[str, str]

FORMAT = 1
_FORMAT_KEY = "troth_format"
_READ_AT_ONCE = 1_000
_REQUEST_BYTES = 8_000_000  # A server takes 40 MB by default, and JSON may lengthen text.
# Chroma wants a vector for every row, and indexes it. These make that cheap where it is unused.
_NO_VECTOR: Vector = np.ones(1, np.float32)
_UNSEARCHED = {"space": "ip", "max_neighbors": 4, "ef_construction": 4}
# For vectors of length 1, the inner product is the cosine, and it allows a vector of zeros.
_SEARCHED = {"space": "ip", "ef_search": 200}
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0)  # Seconds before each further try to read vectors.


class Record(NamedTuple):
    id: str
    fields: Fields
    vector: Vector | None = None


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Collection:
    """Text goes in metadata. As a Chroma document it would also fill an unused full-text index."""

    def __init__(self, client: Any, collection: Any, home: Client) -> None:
        self._client, self._collection, self._home = client, collection, home
        version = (collection.metadata or {}).get(_FORMAT_KEY)
        if not isinstance(version, int):
            raise StoreError(
                f"The collection {collection.name} in {home.address} is not Troth's. Give the "
                "index another name, as in #manuals."
            )
        if version > FORMAT:
            raise too_new(f"{collection.name} in {home.address}", version, FORMAT)

    @classmethod
    def find(cls, client: Any, name: str, home: Client) -> Self | None:
        from chromadb.errors import NotFoundError

        try:
            return cls(client, client.get_collection(name, embedding_function=None), home)
        except NotFoundError:
            return None

    @classmethod
    def create(cls, client: Any, name: str, home: Client, *, searched: bool) -> Self:
        from chromadb.errors import ChromaError

        try:
            collection = client.get_or_create_collection(
                name,
                configuration={"hnsw": dict(_SEARCHED if searched else _UNSEARCHED)},
                metadata={_FORMAT_KEY: FORMAT},
                embedding_function=None,
            )
        except ChromaError:  # It looks and then creates, so it can lose a race.
            if (found := cls.find(client, name, home)) is None:
                raise
            return found
        return cls(client, collection, home)

    @property
    def identity(self) -> object:
        """Differs once the collection has been deleted and made again."""
        return self._collection.id

    def get(self, ids: Sequence[str]) -> dict[str, Fields]:
        found: dict[str, Fields] = {}
        for some in batches(ids, _READ_AT_ONCE):
            rows = self._collection.get(list(some), include=["metadatas"])
            found.update(zip(rows["ids"], rows["metadatas"], strict=True))
        return found

    def vectors(self, ids: Sequence[str]) -> Iterator[tuple[str, Vector]]:
        for some in batches(ids, _READ_AT_ONCE):
            rows = _reading_vectors(self._collection.get, list(some), include=["embeddings"])
            yield from zip(rows["ids"], np.asarray(rows["embeddings"], np.float32), strict=True)

    def having(self, field: str, values: Sequence[str]) -> Iterator[tuple[str, Fields]]:
        for some in batches(values, _READ_AT_ONCE):
            rows = self._collection.get(where={field: {"$in": list(some)}}, include=["metadatas"])
            yield from zip(rows["ids"], rows["metadatas"], strict=True)

    def ids_having(self, field: str, values: Sequence[str]) -> Iterator[str]:
        for some in batches(values, _READ_AT_ONCE):
            yield from self._collection.get(where={field: {"$in": list(some)}}, include=[])["ids"]

    def nearest(self, vector: Vector, n: int, keys: list[str] | None) -> list[tuple[str, float]]:
        """Ids with their inner products, among rows that have one of the keys, or among all."""
        where = None if keys is None else {"key": {"$in": keys}}
        rows = _reading_vectors(
            self._collection.query, [vector], n_results=n, where=where, include=["distances"]
        )
        return [(id, 1 - far) for id, far in zip(rows["ids"][0], rows["distances"][0], strict=True)]

    def add(self, records: Iterable[Record]) -> None:
        """Chroma ignores a record whose id it has."""
        for batch in self._requests(records):
            with self._home.changing():
                self._collection.add(**_columns(batch))

    def upsert(
        self,
        records: Iterable[Record],
        *,
        ending: Callable[[list[Record]], list[Record]] = lambda batch: [],
    ) -> None:
        """Chroma keeps a record's other fields. `ending` adds up to two records to each request."""
        for batch in self._requests(records):
            with self._home.changing():
                self._collection.upsert(**_columns(batch + ending(batch)))

    def delete(self, ids: Sequence[str]) -> None:
        for some in batches(ids, min(_READ_AT_ONCE, self._client.get_max_batch_size())):
            with self._home.changing():
                self._collection.delete(list(some))

    def _requests(self, records: Iterable[Record]) -> Iterator[list[Record]]:
        most = self._client.get_max_batch_size() - 2  # Room for an `ending`.
        batch: list[Record] = []
        size = 0
        for record in records:
            batch.append(record)
            size += sum(len(text.encode()) for text in record.fields.values())
            size += 0 if record.vector is None else 2 * record.vector.nbytes
            if len(batch) >= most or size >= _REQUEST_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def _reading_vectors(read: Callable[..., T], rows: object, **options: object) -> T:
    """Chroma lists rows and then looks each up, and fails if one is added or deleted between."""
    from chromadb.errors import InternalError

    for pause in _PAUSES:
        with contextlib.suppress(InternalError):
            return read(rows, **options)
        time.sleep(pause)
    return read(rows, **options)


def _columns(records: list[Record]) -> dict[str, object]:
    return {
        "ids": [one.id for one in records],
        "metadatas": [dict(one.fields) for one in records],
        "embeddings": [_NO_VECTOR if one.vector is None else one.vector for one in records],
    }
