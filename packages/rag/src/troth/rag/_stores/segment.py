"""A few thousand chunks in arrays that are never changed, apart from which are still alive."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from troth.rag._filters import Filter
from troth.rag._stores.columns import Columns, Mask
from troth.rag._stores.protocol import Entry

# A posting is one 64-bit number: 40 bits of term, 16 of row and 8 of count. So one sort builds
# the inverted index. Fewer rows than fit keep the copies that a merge makes small.
MAX_ROWS = 16_384
_TERM_SHIFT = np.uint64(24)
_ROW_SHIFT = np.uint64(8)
_ROW_BITS = np.uint64(0xFFFF00)
_COUNT_BITS = np.uint64(0xFF)

Numbers = NDArray[np.uint64]
Rows = NDArray[np.intp]


def pack_terms(terms: Mapping[int, int]) -> bytes:
    """Little-endian postings whose row is 0."""
    numbers = np.fromiter(terms, "<u8", len(terms)) << _TERM_SHIFT
    numbers |= np.fromiter(terms.values(), "<u8", len(terms))
    return bytes(numbers.astype("<u8", copy=False))


def unpack_terms(packed: bytes) -> dict[int, int]:
    postings = np.frombuffer(packed, "<u8")
    terms, counts = postings >> _TERM_SHIFT, postings & _COUNT_BITS
    return dict(zip(terms.tolist(), counts.tolist(), strict=True))


class Row(NamedTuple):
    """A chunk without its text. `vector` is little-endian 32-bit floats, or empty."""

    entry: Entry
    position: int
    length: int
    terms: bytes
    vector: bytes


class Postings(NamedTuple):
    """For each occurrence of a query's term: which of them it is, in which row, and how often."""

    terms: Rows
    rows: Rows
    counts: NDArray[np.float64]


class Segment:
    def __init__(
        self,
        entries: list[Entry],
        positions: Rows,
        lengths: NDArray[np.float64],
        vectors: NDArray[np.float32],
        postings: Numbers,
    ) -> None:
        """Each argument but the last has one item for each row."""
        self.entries, self.positions = entries, positions
        self.lengths, self.vectors = lengths, vectors
        postings.sort()
        self._postings = postings
        documents = {entry.id: entry for entry in entries}
        self._slots = {id: slot for slot, id in enumerate(documents)}
        self._owners = np.array([self._slots[entry.id] for entry in entries], np.intp)
        self._columns = Columns(list(documents.values()))
        self.alive = np.ones(len(entries), np.bool_)
        self.size, self.total_length = len(entries), float(lengths.sum())

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        entries, positions, lengths, terms, vectors = zip(*rows, strict=True)
        numbers = np.arange(len(rows), dtype=np.uint64) << _ROW_SHIFT
        postings = np.repeat(numbers, [len(packed) // 8 for packed in terms])
        postings |= np.frombuffer(b"".join(terms), "<u8")
        matrix = np.frombuffer(b"".join(vectors), "<f4").reshape(len(rows), len(vectors[0]) // 4)
        return cls(list(entries), np.array(positions), np.array(lengths, float), matrix, postings)

    @classmethod
    def joined(cls, parts: Sequence["Segment"]) -> Self:
        """One segment of these ones' living rows."""
        entries: list[Entry] = []
        postings = []
        for part in parts:
            postings.append(part._renumbered(len(entries)))
            entries += [part.entries[row] for row in np.flatnonzero(part.alive).tolist()]
        return cls(
            entries,
            np.concatenate([part.positions[part.alive] for part in parts]),
            np.concatenate([part.lengths[part.alive] for part in parts]),
            np.concatenate([part.vectors[part.alive] for part in parts]),
            np.concatenate(postings),
        )

    def remove(self, ids: set[str]) -> None:
        if slots := [self._slots.pop(id) for id in self._slots.keys() & ids]:
            self.alive &= ~np.isin(self._owners, slots)
            self.size = int(self.alive.sum())
            self.total_length = float(self.lengths[self.alive].sum())

    def passing(self, where: Filter | None) -> Mask:
        if where is None:
            return self.alive
        return self.alive & self._columns.passing(where)[self._owners]

    def postings(self, terms: Numbers) -> Postings:
        """Those of living rows."""
        lowest = terms << _TERM_SHIFT
        starts = self._postings.searchsorted(lowest)
        sizes = self._postings.searchsorted(lowest | _ROW_BITS | _COUNT_BITS, "right") - starts
        which = np.repeat(np.arange(len(terms)), sizes)
        found = self._postings[np.arange(len(which)) + (starts - sizes.cumsum() + sizes)[which]]
        if self.size < len(self.entries):
            living = self.alive[_rows_of(found)]
            which, found = which[living], found[living]
        return Postings(which, _rows_of(found), (found & _COUNT_BITS).astype(np.float64))

    def _renumbered(self, first: int) -> Numbers:
        rows = _rows_of(self._postings)
        numbers = (self.alive.cumsum() + (first - 1)).astype(np.uint64) << _ROW_SHIFT
        moved: Numbers = (self._postings & ~_ROW_BITS) | numbers[rows]
        return moved[self.alive[rows]]


def _rows_of(postings: Numbers) -> Rows:
    return ((postings & _ROW_BITS) >> _ROW_SHIFT).astype(np.intp)
