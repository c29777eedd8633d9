"""Cuts one stretch of a document into chunks that fit."""

import bisect
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from troth.rag._chunking.boundaries import Boundaries, Boundary
from troth.rag._chunking.context import MAX_CHARS_PER_TOKEN, context_at, shortened_path
from troth.rag._chunking.packing import Piece, packed
from troth.rag._chunking.protocol import Chunk, searched_text
from troth.rag._errors import RagError

# Of cutting at each kind of boundary, where 1 is as bad as one more chunk.
_HARM = (0.0, 0.5, 0.6, 0.7, 0.8, 1.1, 1.4, 2.0, 4.0)
_HARM_OF_SENTENCE_AT_LINE_END = 0.3
_OVERLAP_CHARS_PER_TOKEN = 8


class Size(NamedTuple):
    tokens: int
    overlap: int
    count: Callable[[str], int]

    def holds(self, context: str, text: str, start: int, end: int) -> bool:
        if end - start > self.tokens * MAX_CHARS_PER_TOKEN:
            return False
        return self.count(searched_text(context, text[start:end])) <= self.tokens


class Cutter:
    """Plans with the sums of small pieces' counts, and then counts each chunk as it is searched."""

    def __init__(
        self,
        text: str,
        boundaries: Boundaries,
        size: Size,
        path: Sequence[str],
        headings: tuple[str, ...],
    ) -> None:
        self._text, self._boundaries, self._size, self._headings = text, boundaries, size, headings
        self._path = shortened_path(path, size.tokens // 4, size.count)
        context = context_at(self._path, "", 0, 0)
        spent = size.count(searched_text(context, "x")) - size.count("x") if context else 0
        self._room = max(size.tokens - max(spent, 0), 1)

    def cut(self, start: int, end: int) -> list[Chunk]:
        if whole := self._chunk(start, end):
            return [whole]
        pieces = list(self._pieces(start, end, Boundary.PARAGRAPH, Boundary.PARAGRAPH))
        chunks: list[Chunk] = []
        for group in packed(pieces, self._room, self._size.overlap):
            self._add(group, chunks)
        return chunks

    def _chunk(self, start: int, end: int) -> Chunk | None:
        context = context_at(self._path, self._text, start, end)
        fits = self._size.holds(context, self._text, start, end)
        return Chunk(start, end, context, self._headings) if fits else None

    def _pieces(
        self, start: int, end: int, before: Boundary, kind: Boundary, coarse: bool = True
    ) -> Iterator[Piece]:
        """The parts of a stretch that does not fit, cut at `kind` and, where needed, at worse.

        Very short parts stay joined at first, which bounds the number of pieces in a chunk.
        """
        least = self._room // (6 if kind is Boundary.GRAPHEME else 4) if coarse else 0
        for first, last in self._boundaries.pieces(start, end, kind, least):
            is_whole = (first, last) == (start, end) and kind is not Boundary.CHARACTER
            piece = None if is_whole else self._piece(first, last, before)
            if piece is not None:
                yield piece
            elif coarse:
                yield from self._pieces(first, last, before, kind, coarse=False)
            else:
                yield from self._pieces(first, last, before, Boundary(kind + 1))
            before = kind

    def _piece(self, start: int, end: int, before: Boundary) -> Piece | None:
        if end - start > self._size.tokens * MAX_CHARS_PER_TOKEN:
            return None
        text = self._text[start:end]
        # Some tokenizers charge for the line ends between pieces.
        gap = self._text[end : end + 2]
        tokens = self._size.count(text + gap[: len(gap) - len(gap.lstrip("\r\n"))])
        is_doubtful = tokens > self._room and end - start > 1
        if is_doubtful and (tokens > self._size.tokens + 2 or self._chunk(start, end) is None):
            return None
        tokens = max(tokens, 1 + (end - start) // MAX_CHARS_PER_TOKEN)
        harm = _HARM[before]
        if before is Boundary.LINE and self._follows_sentence(start):
            harm = _HARM_OF_SENTENCE_AT_LINE_END
        return Piece(start, end, tokens, before, harm, zlib.crc32(text[:48].encode()))

    def _follows_sentence(self, start: int) -> bool:
        before = self._text[max(start - 16, 0) : start]
        return self._boundaries.ends_sentence(start - len(before) + len(before.rstrip()))

    def _add(self, group: Sequence[Piece], chunks: list[Chunk]) -> None:
        start, end, before = group[0].start, group[-1].end, group[0].before
        earlier = self._overlap_start(group, chunks[-1]) if before and chunks else start
        chunk = self._chunk(earlier, end) if earlier < start else None
        if chunk := chunk or self._chunk(start, end):
            chunks.append(chunk)
        elif len(group) > 1:
            # The count of the whole was more than the sum of its parts'.
            half = sum(piece.tokens for piece in group) * 2 // 3
            parts = list(packed(group, max(min(half, self._room), 1), 0))
            for part in parts if len(parts) > 1 else (group[:1], group[1:]):
                self._add(part, chunks)
        elif end - start > 1:
            self._add(list(self._pieces(start, end, before, Boundary.PARAGRAPH)), chunks)
        elif self._size.holds("", self._text, start, end):
            chunks.append(Chunk(start, end, "", self._headings))
        else:
            raise RagError(
                f"The character {self._text[start]!r} alone counts as more than the "
                f"{self._size.tokens} tokens that a chunk may have. Raise `tokens`, or check the "
                "embedder's `window` and `count_tokens`."
            )

    def _overlap_start(self, group: Sequence[Piece], previous: Chunk) -> int:
        """Whole lines after a cut between lines; otherwise sentences, clauses or words."""
        start, before = group[0].start, group[0].before
        tokens = min(self._size.overlap, self._room - sum(piece.tokens for piece in group))
        if tokens <= 0:
            return start
        floor = max(previous.start, start - tokens * _OVERLAP_CHARS_PER_TOKEN)
        # The last paragraph within reach. Unless it is the only one, its start is a boundary too.
        *others, (floor, _) = [(floor, 0), *self._spans(floor, start, Boundary.PARAGRAPH)[1:]]
        kinds = [Boundary.SENTENCE, Boundary.CLAUSE, Boundary.WORD]
        if before < Boundary.SENTENCE:
            kinds = [Boundary.LINE if before is Boundary.LINE else Boundary.CODE_LINE]
        for kind in kinds:
            starts = [first for first, _ in self._spans(floor, start, kind)][0 if others else 1 :]
            index = bisect.bisect_left(
                starts, True, key=lambda at: self._size.count(self._text[at:start]) <= tokens
            )
            if index < len(starts):
                return starts[index]
        return start

    def _spans(self, start: int, end: int, kind: Boundary) -> list[tuple[int, int]]:
        return list(self._boundaries.pieces(start, end, kind))
