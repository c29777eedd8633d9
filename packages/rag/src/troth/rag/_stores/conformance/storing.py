"""Checks that what is written comes back. Each is given two handles on one index."""

from msgspec.structs import replace

from troth.rag._document import Place
from troth.rag._metadata import MAX_NAME_BYTES, Metadata
from troth.rag._stores.conformance.reference import by_bm25, by_cosine, same_ranking
from troth.rag._stores.conformance.samples import (
    DIMENSIONS,
    ZERO,
    chunk,
    corpus,
    document,
    fill,
    holds,
    same,
    same_chunks,
    same_entries,
    unit,
)
from troth.rag._stores.protocol import MAX_TERM_COUNT, TERM_BITS, IndexStore

_NAMES = [
    *("a", "A", "a ", "a%", "a_", "%s", "a:0", "1", "01", "null", "NULL", "../a", "a\\b", "a\nb"),
    *("a'; DROP TABLE chunks; --", '{"a",b}', "é 日本 🙂", "e\u0301", "é"),
    # It does not compress, so it tests the size of a database's keys.
    "".join(chr(0x10000 + n * n * 7919 % 0xFFFFF) for n in range(MAX_NAME_BYTES // 4)),
]


def test_the_first_claim_decides_the_settings(store: IndexStore, other: IndexStore) -> None:
    settings = '{"embedder": "é\'s",  "n": 1.0}'
    same(other.settings(), None)
    same(store.claim(settings, DIMENSIONS), settings)
    same([other.settings(), other.claim("later", 3), store.claim("", 0)], [settings] * 3)
    other.write(written := [document("a", chunk("one"))])
    holds(store, written)


def test_ids_are_text_and_never_patterns(store: IndexStore, other: IndexStore) -> None:
    fill(store, written := [document(id, chunk(id)) for id in _NAMES])
    holds(other, written)
    for one in written:
        same_entries(other.entries([one.entry.id, "absent"]), [one.entry])
    store.remove(_NAMES[::2])
    same_entries(other.entries(_NAMES), [one.entry for one in written[1::2]])
    same(other.entries([]), [])


def test_chunks_come_back_whole_and_in_order(store: IndexStore, other: IndexStore) -> None:
    top = 2**TERM_BITS - 1
    place = Place("page", 2, 2**31, ("A 'b'", "", "日本"))
    odd = [
        chunk(" 'a' \"b\" \\n \\u0000 %s\r\n\t\x01\u2028🙂 ", context="A > 'b'", place=place),
        chunk("", {}, length=0),
        chunk("x" * 300_000, {0: 1, top: MAX_TERM_COUNT, top - 1: 128, 2**32: 2}, length=70_000),
        chunk("many terms", {term * 7919: term % 255 + 1 for term in range(3_000)}),
    ]
    plain = document("a", *odd, *(chunk(f"chunk {n}") for n in range(20)))
    entry = replace(plain.entry, origin="C:\\it's", source="https://a.test/?b=%", title='"É"')
    fill(store, written := [replace(plain, entry=entry)])
    holds(other, written)
    for terms in ({top: 1.0}, {0: 1.0}, {2**32: 1.0}, {1: 1.0, top - 1: 1.0}):
        same_ranking(other.matching(terms, 30, None), by_bm25(written, terms), 30, terms)
    same_ranking(other.nearest(unit(0), 30, None), by_cosine(written, unit(0)), 30)


def test_metadata_keeps_its_types(store: IndexStore, other: IndexStore) -> None:
    samples: list[Metadata] = [
        {},
        {"int": 1, "float": 1.0, "bool": True, "text": "1", "zero": -0.0, "no": False, "e": ""},
        {"big": 2**63 - 1, "low": 1 - 2**63, "odd": 2**53 + 1, "vast": 1e300, "tiny": 5e-324},
        {"list": [1, 1.0, True, "1", 1], "empty": [], "one": ["a"], "third": 1 / 3},
        {"source": 3, "document_id": "other", "#document": "a", "chroma:document": "b"},
        {name: name for name in _NAMES} | {"a.b": 1, 'a"b': 2, "a[0]": 3},
    ]
    written = [document(str(n), chunk(str(n)), metadata=one) for n, one in enumerate(samples)]
    fill(store, written)
    holds(other, written)
    same_ranking(other.nearest(unit(0), 9, None), by_cosine(written, unit(0)), 9)
    same_ranking(other.matching({1: 1.0}, 9, None), by_bm25(written, {1: 1.0}), 9)


def test_a_document_may_have_no_chunks(store: IndexStore, other: IndexStore) -> None:
    for version in (document("a"), document("a", chunk("one")), document("a")):
        fill(store, [version])
        holds(other, [version])
        same(len(other.nearest(unit(0), 5, None)), version.entry.chunks)
        same(len(other.matching({1: 1.0}, 5, None)), version.entry.chunks)
    store.remove(["a"])
    holds(other, [])


def test_an_index_may_have_no_vectors(store: IndexStore, other: IndexStore) -> None:
    store.claim("settings", 0)
    written = [document(id, chunk(id, vector=None), chunk("b", {2: 3}, vector=None)) for id in "ab"]
    store.write(written)
    holds(other, written)
    same_ranking(other.matching({2: 1.0}, 5, None), by_bm25(written, {2: 1.0}), 5)


def test_vectors_may_be_long(store: IndexStore, other: IndexStore) -> None:
    store.claim("settings", 4_096)
    written = [document(id, chunk(id, vector=unit(id, 4_096))) for id in "abc"]
    store.write(written)
    holds(other, written)
    query = unit("b", 4_096)
    same_ranking(other.nearest(query, 2, None), by_cosine(written, query), 2)


def test_a_write_replaces_the_whole_document(store: IndexStore, other: IndexStore) -> None:
    kept = document("b", chunk("kept"))
    fill(store, [kept, document("a", *map(chunk, "123"), metadata={"old": 1})])
    for texts in ("4", "5678", "5678", "123"):
        store.write([new := document("a", *map(chunk, texts), metadata={"new": texts})])
        holds(other, [kept, new])
    store.write([])
    holds(other, [kept, new])


def test_a_removed_document_leaves_nothing(store: IndexStore, other: IndexStore) -> None:
    fill(store, written := corpus(3))
    store.remove(["d0", "absent", "d2", "d0"])
    store.remove([])
    holds(other, written[1:2])
    same(other.chunks("d0"), [])
    store.write([again := document("d2", chunk("again", vector=ZERO))])
    same_chunks(other.chunks("d2"), again.chunks)
    store.remove(["d1", "d2"])
    same([other.nearest(unit(0), 5, None), other.matching({1: 1.0}, 5, None)], [[], []])
    same(other.settings(), "settings")


def test_more_ids_than_a_query_holds(store: IndexStore, other: IndexStore) -> None:
    fill(store, written := corpus(2))
    ids = ["d0", *map(str, range(33_000)), "d1", "d0"]
    same_entries(other.entries(ids), [one.entry for one in written])
    store.remove(ids)
    holds(other, [])


def test_notes_may_come_before_the_claim(store: IndexStore, other: IndexStore) -> None:
    same(other.notes("a"), {})
    for id in _NAMES:
        store.add_note(id, "key", id)
    for key, text in [("key", "new 'é'\n"), ("Key", ""), ("k:'\"%", "x" * 100_000)]:
        other.add_note("a", key, text)
    same([other.settings(), other.entries(), other.chunks("a")], [None, [], []])
    same([other.nearest(unit(0), 5, None), other.matching({1: 1.0}, 5, None)], [[], []])
    store.remove(["A"])
    fill(store, written := [document("b", chunk("one"))])
    holds(other, written)
    same(store.notes("a"), {"key": "new 'é'\n", "Key": "", "k:'\"%": "x" * 100_000})
    same(other.notes("A"), {})
    same([other.notes(id) for id in _NAMES[2:]], [{"key": id} for id in _NAMES[2:]])


def test_notes_last_as_long_as_they_are_of_use(store: IndexStore, other: IndexStore) -> None:
    for id in "abcd":
        for key in ("used", "stale"):
            store.add_note(id, key, id)
    using = replace(document("a", chunk("one")), notes=frozenset({"used", "never added"}))
    fill(store, [using, document("b", chunk("two"))])
    untouched = {"used": "d", "stale": "d"}
    same([other.notes(id) for id in "abd"], [{"used": "a"}, {}, untouched])
    store.remove(["a", "c"])
    same([other.notes(id) for id in "acd"], [{}, {}, untouched])
