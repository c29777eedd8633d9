"""Checks searches against the reference. Each is given two handles on one index."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from troth.rag._filters import MAX_VALUES, AllOf, AnyOf, Compare, Filter, Not, OneOf
from troth.rag._metadata import Scalar
from troth.rag._stores.conformance.reference import by_bm25, by_cosine, same_ranking
from troth.rag._stores.conformance.samples import (
    ZERO,
    chunk,
    corpus,
    document,
    fill,
    same,
    unit,
)
from troth.rag._stores.protocol import IndexStore, StoredDocument

_TERMS = {0: 1.0, 1: 0.5, 4: 2.0, 19: 1.0, 999: 1.0}
_NUMBERS: list[int | float] = [0, 1, 1.0, -1.5, 10, 0.1, 2**53 + 1, 2.0**53, 2**62, 2.0**62, 1e300]
# In a language's order "Z" follows "a", and in UTF-16's "\uffff" follows the emoji.
_STRINGS = ["", "1", "a", "Z", "ab", "a%", "a_", "a\\", "é", "\uffff", "🙂", 'it\'s "x"', "true"]
_ODD_KEYS = ["a.b", "a", 'a"b', "a'b", "a[0]", "0", "%s", "é", "A"]


def searches_agree(
    store: IndexStore, documents: Sequence[StoredDocument], k: int, where: Filter | None = None
) -> None:
    query = unit("query")
    same_ranking(store.nearest(query, k, where), by_cosine(documents, query, where), k, where)
    same_ranking(store.matching(_TERMS, k, where), by_bm25(documents, _TERMS, where), k, where)


def test_an_empty_index_finds_nothing(store: IndexStore, other: IndexStore) -> None:
    fill(store, [])
    for where in (None, OneOf("a", (1,)), Not(OneOf("a", (1,)))):
        searches_agree(other, [], 5, where)


def test_the_best_come_first_for_any_k(store: IndexStore, other: IndexStore) -> None:
    fill(store, written := corpus(16))
    for k in (1, 7, 40, 41, 5_000, 10**9):
        searches_agree(other, written, k)


def test_a_zero_vector_has_a_cosine_of_zero(store: IndexStore, other: IndexStore) -> None:
    query = unit("query")
    chunks = [chunk(str(n), vector=one) for n, one in enumerate([-query, ZERO, query, ZERO])]
    fill(store, written := [document("a", *chunks)])
    for k in (1, 2, 3, 4, 5):
        searches_agree(other, written, k)
        same_ranking(other.nearest(ZERO, k, None), by_cosine(written, ZERO), k)


def test_equal_chunks_are_all_found(store: IndexStore, other: IndexStore) -> None:
    fill(store, written := [document(str(n), *[chunk("same")] * 4) for n in range(40)])
    for k in (3, 150, 200):
        searches_agree(other, written, k)


def test_bm25_follows_the_formula(store: IndexStore, other: IndexStore) -> None:
    chunks = chunk("x", {7: 3, 8: 1}, length=10), chunk("y", {8: 2}, length=2), chunk("z", {})
    fill(store, written := [document("a", *chunks), document("no chunks")])
    [match] = other.matching({7: 2.0}, 5, None)
    by_hand = 2 * math.log(1 + 2.5 / 1.5) * 3 / (3 + 1.2 * (0.25 + 0.75 * 10 / 4))
    same(round(match.score, 4), round(by_hand, 4))
    for terms in ({8: 1.0}, {7: 0.25, 8: 3.0}, {9: 1.0}, {}, dict.fromkeys(range(2_000), 1.0)):
        same_ranking(other.matching(terms, 5, None), by_bm25(written, terms), 5)


def test_bm25_survives_a_mean_length_of_zero(store: IndexStore, other: IndexStore) -> None:
    fill(store, [document("a", chunk("x", length=0))])
    same([0 < match.score < math.inf for match in other.matching({1: 1.0}, 5, None)], [True])


def test_searches_follow_each_change(store: IndexStore, other: IndexStore) -> None:
    """Both handles search between changes, so that whatever they cache goes stale."""
    held: dict[str, StoredDocument] = {}
    fill(store, [])
    for seed, writer in enumerate([store, other, other, store]):
        changed = corpus(12 - 2 * seed, seed)
        writer.write(changed)
        held |= {one.entry.id: one for one in changed}
        searches_agree(store, list(held.values()), 50)
        writer.remove(gone := [f"d{seed}", f"d{11 - seed}"])
        held = {id: one for id, one in held.items() if id not in gone}
        for reader in (store, other):
            searches_agree(reader, list(held.values()), 5)
            searches_agree(reader, list(held.values()), 50, Compare("n", "gte", 5))


def test_a_narrow_filter_still_gives_k(store: IndexStore, other: IndexStore) -> None:
    """The chunks that pass are the worst matches, so filtering the best few would find none."""
    query = unit("query")
    far = [chunk(str(n), length=900, vector=-query) for n in range(6)]
    fill(store, written := [*corpus(120), document("far", *far, metadata={"far": True})])
    for k in (5, 6, 7):
        searches_agree(other, written, k, OneOf("far", (True,)))
    searches_agree(other, written, 10, Compare("n", "gte", 112))


def test_filters_on_values_of_each_kind(store: IndexStore, other: IndexStore) -> None:
    fields: list[Scalar | list[Scalar]] = [*_NUMBERS, *_STRINGS, True, False]
    fields += [[], [1], ["a", "é"], [-5, 20], [True, "Z", 0.1]]
    written = [document(str(n), chunk(str(n)), metadata={"v": v}) for n, v in enumerate(fields)]
    fill(store, written := [*written, document("without", chunk("without"))])
    for where in _value_filters():
        searches_agree(other, written, 50, where)


def _value_filters() -> Iterator[Filter]:
    values: list[str | int | float] = [*_NUMBERS, *_STRINGS]
    yield from (OneOf("v", (value,)) for value in [*values, True, False])
    yield from (Compare("v", "prefix", text) for text in _STRINGS)
    orders: list[Literal["gt", "gte", "lt", "lte"]] = ["gt", "gte", "lt", "lte"]
    yield from (Compare("v", orders[n % 4], value) for n, value in enumerate(values))
    for order in orders:
        yield from (Compare("v", order, 1), Compare("v", order, "a"), Compare("v", order, 2.0**53))
    yield from (OneOf("v", ()), OneOf("v", (True, "a", 10.0)), Not(OneOf("v", (1, "a"))))
    yield Not(Compare("v", "gt", 0))
    yield AllOf((Compare("v", "gt", 10), Compare("v", "lt", 0)))  # Two items of one list.


def test_filters_on_keys_and_in_combination(store: IndexStore, other: IndexStore) -> None:
    written = [document(key, chunk(key), metadata={key: 1}) for key in _ODD_KEYS]
    written += [*corpus(6), document("own", chunk("own"), metadata={"source": "mine"})]
    fill(store, written)
    low, even, absent = Compare("n", "lt", 3), OneOf("n", (0, 2, 4)), OneOf("absent", (1,))
    filters: list[Filter] = [
        *(OneOf(key, (1,)) for key in _ODD_KEYS),
        OneOf("document_id", ("d1", "a'b")),
        OneOf("source", ("mine", "d2.md")),
        OneOf("source", ("own.md",)),
        Compare("source", "prefix", "d"),
        *(AllOf(()), AnyOf(()), Not(AllOf(())), Not(AnyOf(())), absent, Not(absent)),
        *(AllOf((low, even)), AnyOf((low, even)), Not(Not(low)), Not(AnyOf((low, absent)))),
        AnyOf((AllOf((low, Not(even))), Not(AnyOf((low, Not(even)))))),
        OneOf("n", tuple(range(4, MAX_VALUES))),
        AnyOf(tuple(OneOf("n", (n,)) for n in range(4, 1_200))),
    ]
    for where in filters:
        searches_agree(other, written, 50, where)
