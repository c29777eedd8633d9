"""An index in Postgres, which does the searching."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from troth.core import beta
from troth.core.errors import StoreError
from troth.rag._errors import RagError
from troth.rag._filters import Filter
from troth.rag._stores.encoding import read_entry, read_place
from troth.rag._stores.naming import split_name
from troth.rag._stores.pgvector_search import Search
from troth.rag._stores.pgvector_server import Server
from troth.rag._stores.pgvector_tables import Head, Tables
from troth.rag._stores.pgvector_writing import Writer
from troth.rag._stores.protocol import Entry, Match, StoredChunk, StoredDocument, Vector

if TYPE_CHECKING:
    from psycopg import Connection

_ENTRIES = "SELECT id, digest, origin, source, title, metadata, chunks FROM {documents}"
_CHUNKS = """
SELECT text, context, place, terms, counts, keywords.length, {vector}
FROM {chunks} JOIN {keywords} AS keywords USING (document, position) {join}
WHERE document = (SELECT number FROM {documents} WHERE id = %s) ORDER BY position
"""
_ADD_NOTE = """
INSERT INTO {notes} VALUES (%s, %s, %s)
ON CONFLICT (document, key) DO UPDATE SET text = excluded.text
"""


@beta
class PgvectorIndexStore:
    """An index in the tables `troth_NAME_*`, which any number of machines may use.

    Args:
        url: `postgresql://USER:PASSWORD@HOST:PORT/DATABASE`, which may end in `#NAME`.
        name: Tells this index from others in the database. It is "default" by default.
        hnsw_from: The number of chunks at which a write builds an HNSW index. Vector search is
            exact until then.
    """

    def __init__(self, url: str, *, name: str | None = None, hnsw_from: int = 20_000) -> None:
        if not isinstance(url, str):
            raise RagError(f"The URL is a {type(url).__name__}. Give a string: postgresql://…")
        if type(hnsw_from) is not int or hnsw_from < 0:
            raise RagError(f"hnsw_from is {hnsw_from!r:.80}. Give a number of chunks, 0 or more.")
        url, name = split_name(url.strip(), name)
        self._server = Server(url)
        self._tables = Tables(name, self._server.address)
        self._hnsw_from = hnsw_from
        self._label = f"{self._server.address}#{name}"

    def __repr__(self) -> str:
        return f"PgvectorIndexStore({self._label!r})"

    def settings(self) -> str | None:
        head = self._server.read(self._tables.head)
        return None if head is None else head.settings

    def claim(self, settings: str, dimensions: int) -> str:
        return self._server.write(lambda db: self._tables.claim(db, settings, dimensions))

    def entries(self, ids: Sequence[str] | None = None) -> list[Entry]:
        if ids is None:
            return self._select(read_entry, _ENTRIES)
        return self._select(read_entry, _ENTRIES + " WHERE id = ANY(%s)", list(ids))

    def chunks(self, document_id: str) -> list[StoredChunk]:
        def select(db: "Connection[Any]", head: Head) -> list[Any]:
            vector, join = "NULL", ""
            if head.dimensions:
                vector = "vector::real[]"
                join = self._tables.sql("JOIN {vectors} USING (document, position)")
            query = self._tables.sql(_CHUNKS, vector=vector, join=join)
            return list(map(_chunk, db.execute(query, [document_id], binary=True)))

        return self._read(select)

    def write(self, documents: Sequence[StoredDocument]) -> None:
        def replace(db: "Connection[Any]") -> None:
            if (head := self._tables.head(db, lock=True)) is None or head.settings is None:
                raise StoreError(f"{self._label} does not exist. Call `claim` before `write`.")
            writer = Writer(db, self._tables, head)
            notes = [(one.entry.id, key) for one in documents for key in one.notes]
            writer.delete([one.entry.id for one in documents], notes)
            writer.insert(documents)
            writer.tune(self._hnsw_from)

        if documents:
            self._server.write(replace)

    def remove(self, ids: Sequence[str]) -> None:
        def delete(db: "Connection[Any]") -> None:
            if (head := self._tables.head(db, lock=True)) is not None:
                Writer(db, self._tables, head).delete(ids)

        if ids:
            self._server.write(delete)

    def nearest(self, vector: Vector, k: int, where: Filter | None) -> list[Match]:
        return self._search(k, where, lambda search: search.nearest(vector))

    def matching(self, terms: Mapping[int, float], k: int, where: Filter | None) -> list[Match]:
        return self._search(k, where, lambda search: search.matching(terms))

    def notes(self, document_id: str) -> dict[str, str]:
        query = "SELECT key, text FROM {notes} WHERE document = %s"
        return dict(self._select(tuple, query, document_id))

    def add_note(self, document_id: str, key: str, text: str) -> None:
        def add(db: "Connection[Any]") -> None:
            self._tables.create(db)
            db.execute(self._tables.sql(_ADD_NOTE), [document_id, key, text])

        self._server.write(add)

    def close(self) -> None:
        self._server.close()

    def _read(self, work: Callable[["Connection[Any]", Head], list[Any]]) -> list[Any]:
        return self._server.read(
            lambda db: [] if (head := self._tables.head(db)) is None else work(db, head)
        )

    def _select(self, decode: Callable[[Any], Any], template: str, *values: object) -> list[Any]:
        query = self._tables.sql(template)
        return self._read(lambda db, _: list(map(decode, db.execute(query, values))))

    def _search(
        self, k: int, where: Filter | None, rows: Callable[[Search], list[Any]]
    ) -> list[Match]:
        return self._read(
            lambda db, head: list(map(_match, rows(Search(db, self._tables, head, k, where))))
        )


def _chunk(row: Sequence[Any]) -> StoredChunk:
    text, context, place, terms, counts, length, numbers = row
    vector = None if numbers is None else np.array(numbers, np.float32)
    counted = dict(zip(terms, counts, strict=True))
    return StoredChunk(text, context, read_place(place), counted, length, vector)


def _match(row: Sequence[Any]) -> Match:
    *entry, position, text, context, place, score = row
    return Match(read_entry(entry), position, text, context, read_place(place), score)
