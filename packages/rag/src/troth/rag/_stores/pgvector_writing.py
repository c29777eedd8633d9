"""Changes to an index in Postgres, made by a transaction that has locked its head."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from troth.rag._stores.encoding import as_json
from troth.rag._stores.pgvector_filters import fields_json
from troth.rag._stores.pgvector_tables import Head, Tables
from troth.rag._stores.protocol import StoredDocument, Vector

if TYPE_CHECKING:
    from psycopg import Connection

_BIGINT_OID = 20
_DELETE = """
WITH gone AS (DELETE FROM {documents} WHERE id = ANY(%s) RETURNING number, chunks, length),
totals AS (
    UPDATE {head} SET chunks = chunks - (SELECT coalesce(sum(chunks), 0) FROM gone),
        length = length - (SELECT coalesce(sum(length), 0) FROM gone)
)
SELECT number FROM gone
"""
_DROP_NOTES = """
DELETE FROM {notes} WHERE document = ANY(%s)
AND (document, key) NOT IN (SELECT * FROM unnest(%s::text[], %s::text[]))
"""
_COUNT = "UPDATE {head} SET chunks = chunks + %s, length = length + %s, last_number = %s"


class Writer:
    def __init__(self, db: "Connection[Any]", tables: Tables, head: Head) -> None:
        self._db, self._tables, self._head = db, tables, head
        self._of_chunks = ["{chunks}", "{keywords}", *(["{vectors}"] if head.dimensions else [])]

    def delete(self, ids: Sequence[str], kept_notes: Sequence[tuple[str, str]] = ()) -> None:
        if numbers := [number for (number,) in self._run(_DELETE, list(ids))]:
            for table in self._of_chunks:
                self._run(f"DELETE FROM {table} WHERE document = ANY(%s::bigint[])", numbers)
        owners, keys = [id for id, _ in kept_notes], [key for _, key in kept_notes]
        self._run(_DROP_NOTES, list(ids), owners, keys)

    def insert(self, documents: Sequence[StoredDocument]) -> None:
        numbered = list(enumerate(documents, self._head.last_number + 1))
        chunks = [(n, at, one) for n, whole in numbered for at, one in enumerate(whole.chunks)]
        self._copy(
            "{documents}",
            "int8 text text text text text text int4 int8 bytea",
            (_document_row(number, document) for number, document in numbered),
        )
        self._copy(
            "{chunks}",
            "int8 int4 text text text",
            ((n, at, one.text, one.context, as_json(one.place)) for n, at, one in chunks),
        )
        self._copy(
            "{keywords}",
            "int8 int4 int4 bytea bytea",
            ((n, at, one.length, *_packed_terms(one.terms)) for n, at, one in chunks),
        )
        if self._head.dimensions:
            vectors = ((n, at, _packed_vector(one.vector)) for n, at, one in chunks)
            self._copy("{vectors}", "int8 int4 bytea", vectors)
        self._run(_COUNT, len(chunks), sum(one.length for _, _, one in chunks), numbered[-1][0])

    def tune(self, hnsw_from: int) -> None:
        """Prepare for searches of the size that the index now has."""
        head = self._tables.head(self._db)
        assert head is not None
        if head.hnsw_type and not head.has_hnsw and head.chunks >= hnsw_from:
            self._tables.create_hnsw(self._db, head)
        # Autovacuum comes up to a minute later, and until then plans suit empty tables.
        if head.chunks > 2 * head.analyzed_chunks + 500:
            columns = [f"{table} (document, position)" for table in self._of_chunks]
            self._run(f"ANALYZE (SKIP_LOCKED) {{documents}}, {', '.join(columns)}")
            self._run("UPDATE {head} SET analyzed_chunks = chunks")

    def _run(self, template: str, *values: object) -> Iterable[Any]:
        return self._db.execute(self._tables.sql(template), values)

    def _copy(self, table: str, types: str, rows: Iterable[Sequence[object]]) -> None:
        """A value in a column's own binary form is sent as `bytea`, which adds nothing to it."""
        statement = self._tables.sql(f"COPY {table} FROM STDIN (FORMAT binary)")
        with self._db.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(types.split())
            for row in rows:
                copy.write_row(row)


def _document_row(number: int, document: StoredDocument) -> Sequence[object]:
    """The metadata is also kept as text, since jsonb forgets that 1e300 was a float."""
    entry, length = document.entry, sum(one.length for one in document.chunks)
    names = entry.id, entry.digest, entry.origin, entry.source, entry.title
    jsonb = b"\x01" + fields_json(entry.fields).encode()
    return number, *names, as_json(dict(entry.metadata)), entry.chunks, length, jsonb


def _packed_terms(terms: Mapping[int, int]) -> tuple[bytes, bytes]:
    """A bigint[] in binary, and a byte for each count."""
    items = np.empty(len(terms), [("size", ">i4"), ("value", ">i8")])
    items["size"], items["value"] = 8, list(terms)
    header = struct.pack(">5i", 1, 0, _BIGINT_OID, len(terms), 1)
    return header + items.tobytes(), bytes(terms.values())


def _packed_vector(vector: Vector | None) -> bytes | None:
    if vector is None:
        return None
    return struct.pack(">2H", len(vector), 0) + vector.astype(">f4").tobytes()
