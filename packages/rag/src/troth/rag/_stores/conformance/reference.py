"""The protocol's filters and scores in plain Python, which stores are compared with."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, assert_never

from troth.rag._filters import AllOf, AnyOf, Compare, Filter, Not, OneOf
from troth.rag._metadata import Metadata, Scalar
from troth.rag._stores.conformance.samples import same, same_entries
from troth.rag._stores.protocol import K1, B, Match, StoredChunk, StoredDocument, Vector

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "prefix": str.startswith,
}


def passes(where: Filter | None, fields: Metadata) -> bool:
    match where:
        case None:
            return True
        case OneOf(key, values):
            return any(i == v and _alike(i, v) for i in _items(fields, key) for v in values)
        case Compare(key, name, value):
            return any(
                _alike(i, value) and _COMPARISONS[name](i, value) for i in _items(fields, key)
            )
        case Not(condition):
            return not passes(condition, fields)
        case AllOf(conditions):
            return all(passes(condition, fields) for condition in conditions)
        case AnyOf(conditions):
            return any(passes(condition, fields) for condition in conditions)
    assert_never(where)


def _items(fields: Metadata, key: str) -> list[Scalar]:
    field = fields.get(key, [])
    return field if isinstance(field, list) else [field]


def _alike(one: Scalar, other: Scalar) -> bool:
    return type(one) is type(other) or {type(one), type(other)} == {int, float}


def by_cosine(
    documents: Sequence[StoredDocument], vector: Vector, where: Filter | None = None
) -> list[Match]:
    """Every chunk that passes the filter, best first."""
    return _ranked(
        documents, where, lambda one: None if one.vector is None else float(one.vector @ vector)
    )


def by_bm25(
    documents: Sequence[StoredDocument], terms: Mapping[int, float], where: Filter | None = None
) -> list[Match]:
    """Every chunk that passes the filter and has one of the terms, best first."""
    chunks = [one for document in documents for one in document.chunks]
    having = Counter(term for one in chunks for term in one.terms)
    total = sum(one.length for one in chunks)

    def score(one: StoredChunk) -> float | None:
        norm = K1 * (1 - B + (B * one.length * len(chunks) / total if total else 0))
        parts = [
            terms[term]
            * math.log(1 + (len(chunks) - having[term] + 0.5) / (having[term] + 0.5))
            * count
            / (count + norm)
            for term, count in one.terms.items()
            if term in terms
        ]
        return sum(parts) if parts else None

    return _ranked(documents, where, score)


def _ranked(
    documents: Sequence[StoredDocument],
    where: Filter | None,
    score: Callable[[StoredChunk], float | None],
) -> list[Match]:
    matches = [
        Match(document.entry, position, one.text, one.context, one.place, value)
        for document in documents
        if passes(where, document.entry.fields)
        for position, one in enumerate(document.chunks)
        if (value := score(one)) is not None
    ]
    return sorted(matches, key=lambda match: -match.score)


def same_ranking(found: list[Match], ranking: list[Match], k: int, about: object = "") -> None:
    """`found` is the best k of the ranking, with ties in any order."""
    expected = {(match.entry.id, match.position): match for match in ranking}
    places = [(match.entry.id, match.position) for match in found]
    if k >= len(ranking):
        same(sorted(places), sorted(expected), about)
    same((len(places), len(set(places) & set(expected))), (min(k, len(ranking)),) * 2, about)
    same_entries([match.entry for match in found], [expected[place].entry for place in places])
    for rank, (match, place) in enumerate(zip(found, places, strict=True)):
        own = expected[place]
        same((match.text, match.context, match.place), (own.text, own.context, own.place))
        for score in (own.score, ranking[rank].score):
            if not math.isclose(match.score, score, rel_tol=1e-4, abs_tol=1e-5):
                same(match.score, score, f"the score of {place} at rank {rank} {about}")
        same(type(match.score), float)
