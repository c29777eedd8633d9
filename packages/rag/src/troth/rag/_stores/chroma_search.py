"""Searches an index in Chroma: keywords and filters in a mirror, and vectors by Chroma."""

import heapq
from collections.abc import Iterator, Mapping

from troth.core.errors import StoreError
from troth.rag._filters import Filter
from troth.rag._stores.chroma_client import damaged
from troth.rag._stores.chroma_collection import Fields
from troth.rag._stores.chroma_ledger import BUCKETS, Commit, Ledger, key_of
from troth.rag._stores.mirror import Mirror, Ranked
from troth.rag._stores.protocol import Match, Vector
from troth.rag._stores.segment import Row

_MAX_KEYS = 5_000  # Chroma's SQLite takes a limited number of values in one query.
_MAX_CANDIDATES = 20_000
_SPARE_CANDIDATES = 10
_STRICT_ATTEMPTS = 3
_ATTEMPTS = 100


class View:
    """The committed documents as last seen. Its owner holds a lock, and drops it on an error."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._mirror = Mirror()
        self._commits: dict[str, Commit] = {}
        self._stamps: Fields = {}
        self._size = 0

    def matching(self, terms: Mapping[int, float], k: int, where: Filter | None) -> list[Match]:
        self._update()
        for _ in range(_ATTEMPTS):
            if (matches := self._matches(self._mirror.matching(terms, k, where))) is not None:
                return matches
            if not self._update():
                raise damaged(self.ledger.address, "some chunks are missing")
        raise self._restless()

    def nearest(self, vector: Vector, k: int, where: Filter | None) -> list[Match]:
        self._update()
        for attempt in range(_ATTEMPTS):
            ranked = self._nearest(vector, k, where)
            matches = None if ranked is None else self._matches(ranked)
            # Chroma may have missed the chunks of a document that was replaced meanwhile.
            replaced = self._update()
            if matches is None and not replaced:
                raise damaged(self.ledger.address, "some chunks are missing")
            if matches is not None:
                if attempt >= _STRICT_ATTEMPTS:  # Or a long run of writes would stall searches.
                    replaced &= {match.entry.id for match in matches}
                if not replaced:
                    return matches
        raise self._restless()

    def _restless(self) -> StoreError:
        return StoreError(
            f"The best documents in {self.ledger.address} changed during each of {_ATTEMPTS} "
            "searches. Search again when they are written less often."
        )

    def _update(self) -> set[str]:
        """Catch up, and give the ids of the known documents that were replaced or removed."""
        stamps = self.ledger.stamps()
        buckets = [one for one in BUCKETS if stamps.get(one) != self._stamps.get(one)]
        new, gone = [], set()
        for commit in self.ledger.latest_in(buckets):
            old = self._commits.get(commit.key)
            if old is None or old.version != commit.version:
                new.append(commit)
                if old is not None and old.entry is not None:
                    gone.add(old.entry.id)
                    self._size -= old.entry.chunks
        if new:
            self._mirror.remove(gone)
            self._mirror.add(self._rows(new))
        self._stamps = stamps
        return gone

    def _rows(self, commits: list[Commit]) -> Iterator[Row]:
        for commit, bodies in self.ledger.whole(commits):
            self._commits[commit.key] = commit
            self._size += len(bodies)
            for position, body in enumerate(bodies):
                assert commit.entry is not None
                yield Row(commit.entry, position, body.length, body.terms, b"")

    def _nearest(self, vector: Vector, k: int, where: Filter | None) -> list[Ranked] | None:
        """None if chunks are missing."""
        commits, size = self._passing(where)
        if (k := min(k, size)) < 1:
            return []
        keys = list(commits) if size < self._size and len(commits) <= _MAX_KEYS else None
        searched = size if keys else self._size
        # Chroma also finds what is not committed, and a broad filter is applied afterwards.
        n = k * searched // size + _SPARE_CANDIDATES
        while n <= _MAX_CANDIDATES:
            scores = self.ledger.chunks.nearest(vector, n, keys)
            if len(ranked := _current(scores, commits)) >= k:
                return ranked[:k]
            if len(scores) < n:
                break
            n *= 4
        # HNSW cannot reach every one of many equal vectors, so compare them all.
        ids = [id for commit in commits.values() for id in commit.chunk_ids()]
        scores = [(id, float(one @ vector)) for id, one in self.ledger.chunks.vectors(ids)]
        if len(scores) < len(ids):
            return None
        return _current(heapq.nlargest(k, scores, key=lambda pair: pair[1]), commits)

    def _passing(self, where: Filter | None) -> tuple[Mapping[str, Commit], int]:
        """The documents that pass, by key, and the number of their chunks."""
        if where is None:
            return self._commits, self._size
        chunks = self._mirror.passing(where)
        keys = [key_of(entry.id) for entry, position in chunks if position == 0]
        return {key: self._commits[key] for key in keys}, len(chunks)

    def _matches(self, ranked: list[Ranked]) -> list[Match] | None:
        """None if chunks are missing."""
        ids = [self._commits[key_of(one.entry.id)].chunk_id(one.position) for one in ranked]
        if len(bodies := self.ledger.bodies(ids)) < len(ids):
            return None
        return [
            Match(one.entry, one.position, body.text, body.context, body.place, one.score)
            for one, body in zip(ranked, map(bodies.__getitem__, ids), strict=True)
        ]


def _current(scores: list[tuple[str, float]], commits: Mapping[str, Commit]) -> list[Ranked]:
    ranked = []
    for id, score in scores:
        key, version, position = id.split(":")
        if (commit := commits.get(key)) and commit.version == version and commit.entry:
            ranked.append(Ranked(commit.entry, int(position), score))
    return sorted(ranked, key=lambda one: (-one.score, one.entry.id, one.position))
