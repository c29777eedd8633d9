"""The searches of an index in Postgres. Each gives rows of an entry, then of a chunk."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from troth.rag._filters import Filter
from troth.rag._stores.pgvector_filters import Condition
from troth.rag._stores.pgvector_tables import Head, Tables
from troth.rag._stores.protocol import K1, B, Vector

if TYPE_CHECKING:
    from psycopg import Connection

_MIN_CANDIDATES = 200
_MAX_CANDIDATES = 1_000  # The most that pgvector's hnsw.ef_search allows.

_BEST = """
WITH best AS MATERIALIZED (
    SELECT * FROM ({scored}) AS scored WHERE {passes}
    ORDER BY score DESC, document, position LIMIT %(k)s
)
SELECT id, digest, origin, source, title, metadata, chunks, position, text, context, place, score
FROM best JOIN {chunks} USING (document, position) JOIN {documents} ON number = document
ORDER BY score DESC, id, position
"""
_COSINES = """
SELECT document, position, -(vector {distance} %(vector)s::{extension}.vector) AS score
FROM {vectors}
"""
_BY_HNSW = "ORDER BY vector::{type} {distance} %(vector)s::{type} LIMIT {candidates}"
# OFFSET 0 keeps the planner to one look in the GIN index for each term.
_BM25 = """
SELECT document, position, sum(
    weight * ln(1 + (%(chunks)s - holders + 0.5::float8) / (holders + 0.5::float8))
    * count / (count + %(base)s + %(slope)s * length)
) AS score
FROM unnest(%(terms)s::bigint[], %(weights)s::float8[]) AS query (term, weight), LATERAL (
    SELECT document, position, length, count(*) OVER () AS holders,
        get_byte(counts, array_position(terms, term) - 1) AS count
    FROM {keywords} WHERE terms @> ARRAY[term] OFFSET 0
) AS postings
GROUP BY document, position
"""


class Search:
    def __init__(
        self, db: "Connection[Any]", tables: Tables, head: Head, k: int, where: Filter | None
    ) -> None:
        self._db, self._tables, self._head = db, tables, head
        self._k = max(0, min(k, head.chunks))
        self._condition = None if where is None else Condition(where)

    def nearest(self, vector: Vector) -> list[Any]:
        head, sql = self._head, self._tables.sql
        if not head.dimensions:
            return []
        distance = f"OPERATOR({head.extension}.<#>)"  # The inner product, negated.
        cosines = sql(_COSINES, distance=distance, extension=head.extension)
        values = {"vector": str(vector.tolist())}
        if head.has_hnsw and self._k <= _MAX_CANDIDATES:
            candidates = min(max(_MIN_CANDIDATES, 4 * self._k), _MAX_CANDIDATES)
            candidates = _MAX_CANDIDATES if self._condition else candidates
            self._db.execute(f"SET LOCAL hnsw.ef_search = {candidates:d}")
            type = f"{head.extension}.{head.hnsw_type}({head.dimensions})"
            order = sql(_BY_HNSW, type=type, distance=distance, candidates=candidates)
            if len(rows := self._best(cosines + order, values)) == self._k:
                return rows
        # Too few candidates passed the filter, so few chunks do, and each of them is compared.
        return self._best(cosines, values)

    def matching(self, terms: Mapping[int, float]) -> list[Any]:
        head = self._head
        values = {
            "terms": list(terms),
            "weights": [float(weight) for weight in terms.values()],
            "chunks": head.chunks,
            "base": K1 * (1 - B),
            "slope": K1 * B * head.chunks / head.length if head.length else 0.0,
        }
        return self._best(self._tables.sql(_BM25), values)

    def _best(self, scored: str, values: Mapping[str, object]) -> list[Any]:
        passes, sql = "true", self._tables.sql
        if self._condition is not None:
            passing = "document IN (SELECT number FROM {documents} WHERE {condition})"
            passes = sql(passing, condition=self._condition.sql)
            values = {**values, **self._condition.parameters}
        query = sql(_BEST, scored=scored, passes=passes)
        return self._db.execute(query, {**values, "k": self._k}).fetchall()
