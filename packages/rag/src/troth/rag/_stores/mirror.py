"""An index's keywords, vectors and metadata in memory, where a search is a few array operations."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from troth.rag._filters import Filter
from troth.rag._stores.protocol import K1, B, Entry, Vector
from troth.rag._stores.segment import MAX_ROWS, Row, Rows, Segment


class Ranked(NamedTuple):
    entry: Entry
    position: int
    score: float


class Mirror:
    """Exact BM25 and cosine search. Its owner keeps it up to date, and holds a lock around it.

    Either every row has a vector, of one length, or none has.
    """

    def __init__(self) -> None:
        self._segments: list[Segment] = []

    def add(self, rows: Iterable[Row]) -> None:
        """Add the chunks of documents that are not here. Remove their old versions first."""
        rest = iter(rows)
        while batch := list(itertools.islice(rest, MAX_ROWS)):
            self._segments.append(Segment.of(batch))
            self._merge()

    def remove(self, ids: Iterable[str]) -> None:
        unwanted = set(ids)
        for segment in self._segments:
            segment.remove(unwanted)
        self._segments = [
            segment if 2 * segment.size > len(segment.entries) else Segment.joined([segment])
            for segment in self._segments
            if segment.size
        ]

    def passing(self, where: Filter | None) -> list[tuple[Entry, int]]:
        """The document and position of every chunk that passes the filter."""
        return [
            (segment.entries[row], int(segment.positions[row]))
            for segment in self._segments
            for row in np.flatnonzero(segment.passing(where)).tolist()
        ]

    def nearest(self, vector: Vector, k: int, where: Filter | None) -> list[Ranked]:
        found = []
        for segment in self._segments:
            if len(rows := np.flatnonzero(segment.passing(where))) and segment.vectors.size:
                few = 8 * len(rows) < len(segment.entries)  # Then copying them is the faster.
                # Not `@`, whose threads wait for each other whenever a core is busy.
                scores = np.vecdot(segment.vectors[rows] if few else segment.vectors, vector)
                found.append((segment, rows, scores if few else scores[rows]))
        return _best(found, k)

    def matching(self, terms: Mapping[int, float], k: int, where: Filter | None) -> list[Ranked]:
        if not self._segments or not terms:
            return []
        numbers = np.fromiter(terms, np.uint64, len(terms))
        postings = [segment.postings(numbers) for segment in self._segments]
        chunks = sum(segment.size for segment in self._segments)
        mean_length = sum(segment.total_length for segment in self._segments) / chunks or 1.0
        having = np.sum([np.bincount(each.terms, minlength=len(terms)) for each in postings], 0)
        weights = np.fromiter(terms.values(), float) * np.log1p(
            (chunks - having + 0.5) / (having + 0.5)
        )
        found = []
        for segment, (which, rows, counts) in zip(self._segments, postings, strict=True):
            damping = K1 * (1 - B + B * segment.lengths[rows] / mean_length)
            scores = np.bincount(rows, weights[which] * counts / (counts + damping))
            matched = np.zeros(len(segment.entries), np.bool_)
            matched[rows] = True
            kept = np.flatnonzero(matched & segment.passing(where))
            found.append((segment, kept, scores[kept]))
        return _best(found, k)

    def _merge(self) -> None:
        """Join segments of like size, so that many small writes leave few of them."""
        self._segments.sort(key=lambda segment: -segment.size)
        while len(self._segments) > 1:
            larger, smaller = self._segments[-2:]
            if larger.size > 2 * smaller.size or larger.size + smaller.size > MAX_ROWS:
                return
            self._segments[-2:] = [Segment.joined([larger, smaller])]


def _best(found: list[tuple[Segment, Rows, NDArray[Any]]], k: int) -> list[Ranked]:
    if not found or k < 1:
        return []
    scores = np.concatenate([scores for _, _, scores in found])
    rows = np.concatenate([rows for _, rows, _ in found])
    top = np.argpartition(scores, -k)[-k:] if k < len(scores) else np.arange(len(scores))
    parts = np.cumsum([len(rows) for _, rows, _ in found]).searchsorted(top, "right")
    ranked = [
        Ranked(found[part][0].entries[row], int(found[part][0].positions[row]), score)
        for part, row, score in zip(
            parts.tolist(), rows[top].tolist(), scores[top].tolist(), strict=True
        )
    ]
    return sorted(ranked, key=lambda one: (-one.score, one.entry.id, one.position))
