"""Checks of calls from several threads. Each is given two handles on one index."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from troth.core.errors import StoreError
from troth.rag._stores.conformance.samples import (
    DIMENSIONS,
    chunk,
    corpus,
    document,
    fill,
    holds,
    same,
    same_chunks,
    unit,
)
from troth.rag._stores.conformance.searching import searches_agree
from troth.rag._stores.protocol import IndexStore, Match, StoredDocument


def _at_once(*calls: Callable[[], Any]) -> list[Any]:
    line = threading.Barrier(len(calls))

    def run(call: Callable[[], Any]) -> Any:
        line.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


def _version(id: str, n: int) -> StoredDocument:
    return document(id, *(chunk(f"{n}.{at}") for at in range(2 + n % 3)), digest=str(n))


def test_one_of_many_claims_wins(store: IndexStore, other: IndexStore) -> None:
    handles = [store, other] * 3
    answers = _at_once(*(partial(h.claim, str(n), 2 + n) for n, h in enumerate(handles)))
    same({*answers, store.settings(), other.settings()}, {answers[0]})
    vector = unit(0, 2 + int(answers[0]))
    store.write(written := [document("a", chunk("one", vector=vector))])
    holds(other, written)


def test_notes_and_claims_race_to_create(store: IndexStore, other: IndexStore) -> None:
    calls: list[Callable[[], object]] = [partial(store.claim, "settings", DIMENSIONS)]
    calls += [partial(h.add_note, "a", str(n), "text") for n, h in enumerate([store, other] * 2)]
    _at_once(*calls, other.entries, partial(other.nearest, unit(0), 1, None))
    same((other.settings(), other.notes("a")), ("settings", dict.fromkeys("0123", "text")))


def test_writers_of_different_documents_lose_nothing(store: IndexStore, other: IndexStore) -> None:
    fill(store, [])
    written = corpus(18)
    _at_once(*(partial(h.write, written[n::6]) for n, h in enumerate([store, other] * 3)))
    holds(other, written)
    searches_agree(store, written, 50)


def test_writers_of_the_same_documents_leave_each_whole(
    store: IndexStore, other: IndexStore
) -> None:
    fill(store, [_version("a", 9), _version("c", 9)])
    # Opposite orders deadlock a store that locks documents as they come.
    calls = [
        partial(handle.write, [_version(id, n) for id in ("abc" if n % 2 else "cba")])
        for n, handle in enumerate([store, other] * 3)
    ]
    _at_once(*calls, partial(other.remove, ["c"]))
    left = [_version(entry.id, int(entry.digest)) for entry in store.entries()]
    same({one.entry.id for one in left if one.entry.digest != "9"} - {"c"}, {"a", "b"})
    holds(other, left)
    for handle in (store, other):
        searches_agree(handle, left, 50)


def test_readers_never_see_half_a_document(store: IndexStore, other: IndexStore) -> None:
    fill(store, [_version("a", 0)])
    finished = threading.Event()

    def write() -> None:
        try:
            for n in range(1, 13):
                store.write([_version("a", n)])
        finally:
            finished.set()

    def keep_reading(read: Callable[[], None]) -> None:
        read()
        while not finished.wait(0.001):  # A busy loop would starve the writer.
            read()

    readers: list[Callable[[], None]] = [
        lambda: _whole_chunks(other),
        lambda: _whole_matches(other.nearest(unit(0), 20, None)),
        lambda: _whole_matches(store.nearest(unit(0), 20, None)),
        lambda: _whole_matches(other.matching({1: 1.0}, 20, None)),
    ]
    _at_once(write, *(partial(keep_reading, read) for read in readers))


def _whole_chunks(store: IndexStore) -> None:
    same([entry.id for entry in store.entries()], ["a"])
    found = store.chunks("a")
    n = int(found[0].text.partition(".")[0]) if found else 0
    same_chunks(found, _version("a", n).chunks)


def _whole_matches(found: list[Match]) -> None:
    whole = _version("a", int(found[0].entry.digest) if found else 0)
    same(
        sorted((match.entry.digest, match.position, match.text) for match in found),
        [(whole.entry.digest, at, one.text) for at, one in enumerate(whole.chunks)],
    )


def test_closing_spoils_no_call_and_no_other_handle(store: IndexStore, other: IndexStore) -> None:
    fill(store, written := corpus(2))

    def write(one: StoredDocument) -> None:
        with contextlib.suppress(StoreError):  # A call that comes after the close may be refused.
            store.write([one])
            written.append(one)

    _at_once(*(partial(write, _version(id, 1)) for id in "abc"), store.close)
    store.close()
    holds(other, written)
    searches_agree(other, written, 50)
