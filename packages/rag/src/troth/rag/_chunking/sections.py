"""The stretches of a document that no chunk crosses: its pages, and what is under a heading."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from troth.rag._chunking.boundaries import trimmed
from troth.rag._document import Document

Heading = tuple[int, int, str]
_UNDERLINE = re.compile(r"[\r\n]\s*+(?:=++|-++)\Z")
_MARKED = re.compile(r"\ufeff?#{1,6}(?:[ \t][^\r\n]*+)?")
_NOT_WORD = re.compile(r"[\W_]+")
_LONGEST_HEADING = 2000


class Section(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...] = ()


def sections_of(document: Document, headings: Sequence[Heading] = ()) -> Iterator[Section]:
    """In order, trimmed, and none blank."""
    text, layout = document.text, document.layout
    pages = sorted({offset for offset, _ in layout.marks}) if layout.unit == "page" else []
    for start, end, path in _under_headings(text, headings) if headings else [(0, len(text), ())]:
        turns = pages[bisect.bisect_right(pages, start) : bisect.bisect_left(pages, end)]
        for first, last in itertools.pairwise([start, *turns, end]):
            if span := trimmed(text, first, last):
                yield Section(*span, path)


def _under_headings(text: str, headings: Sequence[Heading]) -> Iterator[Section]:
    inside = sorted((one for one in headings if 0 <= one[0] < len(text)), key=lambda one: one[0])
    ends = [*(offset for offset, _, _ in inside), len(text)]
    start = ends[0]
    yield Section(0, start)
    path: list[tuple[int, str]] = []
    for (offset, level, title), end in zip(inside, ends[1:], strict=True):
        path = [*(outer for outer in path if outer[0] < level), (level, title)]
        if end == len(text) or not _is_only_heading(text[offset:end].strip(), title):
            yield Section(start, end, tuple(name for _, name in path if name.strip()))
            start = end


def _is_only_heading(section: str, title: str) -> bool:
    if len(section) > _LONGEST_HEADING:
        return False
    line = _UNDERLINE.sub("", section).rstrip()
    if _MARKED.fullmatch(section) or (line != section and len(line.splitlines()) == 1):
        return True
    return _NOT_WORD.sub("", line) in ("", _NOT_WORD.sub("", title))
