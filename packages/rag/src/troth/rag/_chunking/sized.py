"""What the chunkers that cut to a size have in common."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from troth.rag._chunking.boundaries import Boundaries
from troth.rag._chunking.context import context_at, path_of
from troth.rag._chunking.cutter import Cutter, Size
from troth.rag._chunking.protocol import Chunk, Workbench
from troth.rag._chunking.sections import Heading, Section, sections_of
from troth.rag._document import Document
from troth.rag._errors import RagError
from troth.rag._tokens import DEFAULT_CHUNK_TOKENS, Window

T = TypeVar("T")
MIN_TOKENS, MAX_TOKENS = 8, 100_000
# Cutting more than this would hold up the event loop for longer than a thread takes to start.
_INLINE_CHARS = 8_000
# Raise it when the same settings would give other chunks, so that indexes cut again.
_REVISION = 1


def check_whole(name: str, value: object, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise RagError(f"{name}={value!r:.40} must be a whole number from {least} to {most:,}.")


async def off_loop(document: Document, work: Callable[[], T]) -> T:
    return work() if len(document.text) <= _INLINE_CHARS else await asyncio.to_thread(work)


class SizedChunker:
    """Cuts each section of a document to fit. A subclass says which headings make sections."""

    _name: str

    def __init__(self, *, tokens: int = DEFAULT_CHUNK_TOKENS, overlap: int = 32) -> None:
        check_whole("tokens", tokens, MIN_TOKENS, MAX_TOKENS)
        check_whole("overlap", overlap, 0, MAX_TOKENS)
        if overlap >= tokens:
            raise RagError(
                f"overlap={overlap} leaves no room for new text in tokens={tokens}. Give a "
                f"smaller one, such as overlap={tokens // 8}."
            )
        self.tokens, self.overlap = tokens, overlap

    @property
    def fingerprint(self) -> str:
        return f"{self._name}/{_REVISION} tokens={self.tokens} overlap={self.overlap}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(tokens={self.tokens}, overlap={self.overlap})"

    async def split(self, document: Document, bench: Workbench | None = None) -> Sequence[Chunk]:
        """Chunks in order. None is blank, and each fits the window with its context."""
        size = self._size(bench.window if bench else Window(None))
        return await off_loop(document, lambda: self._chunks(document, size))

    def _size(self, window: Window) -> Size:
        tokens = self.tokens if window.tokens is None else min(self.tokens, window.tokens)
        # In a smaller window, the overlap keeps its share. It is never more than half.
        return Size(tokens, min(self.overlap * tokens // self.tokens, tokens // 2), window.count)

    def _chunks(self, document: Document, size: Size) -> list[Chunk]:
        return cut_sections(document, sections_of(document, self._headings(document)), size)

    def _headings(self, document: Document) -> Sequence[Heading]:
        return ()


def whole_chunk(document: Document, section: Section, size: Size) -> Chunk | None:
    start, end, headings = section
    context = context_at(path_of(document.title, headings), document.text, start, end)
    fits = size.holds(context, document.text, start, end)
    return Chunk(start, end, context, headings) if fits else None


def cut_sections(document: Document, sections: Iterable[Section], size: Size) -> list[Chunk]:
    chunks, boundaries = [], None
    for section in sections:
        if whole := whole_chunk(document, section, size):
            chunks.append(whole)
            continue
        boundaries = boundaries or Boundaries(document.text)
        path = path_of(document.title, section.headings)
        cutter = Cutter(document.text, boundaries, size, path, section.headings)
        chunks += cutter.cut(section.start, section.end)
    return chunks
