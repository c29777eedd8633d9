"""A document, and the places in it that a passage can come from."""

import bisect
import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec.structs import force_setattr

from troth.core import stable
from troth.rag._errors import RagError
from troth.rag._metadata import checked_metadata, checked_name, storable

Unit = Literal["line", "page", "paragraph"]
MAX_DOCUMENT_CHARS = 20_000_000
LINE_END = re.compile(r"\r\n?|\n")


@stable
class Place(msgspec.Struct, frozen=True):
    """Where a passage is in its source, counted from 1, with both ends included.

    >>> print(Place("line", 3, 9), Place("page", 2, 2), sep="; ")
    lines 3-9; page 2
    """

    unit: Unit
    first: int
    last: int
    headings: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.first == self.last:
            return f"{self.unit} {self.first}"
        return f"{self.unit}s {self.first}-{self.last}"


@stable
class Layout(msgspec.Struct, frozen=True):
    """How a loaded text lies in its file. Offsets count the text's characters, in rising order.

    Attributes:
        marks: `(offset, number)`: from here on, the text comes from that line, page or
            paragraph. With none, the text's own lines are counted.
        headings: `(offset, level, title)`, with level 1 the highest.
    """

    unit: Unit = "line"
    marks: tuple[tuple[int, int], ...] = ()
    headings: tuple[tuple[int, int, str], ...] = ()


@stable
class Document(msgspec.Struct, frozen=True):
    """A text to search in.

    Attributes:
        id: Adding a document with the same id replaces this one.
        metadata: Strings, numbers, booleans, dates, or lists of them, for `where=`.
        source: The path or URL that answers cite. By default `metadata["source"]`, or the id.
        title: Searched together with each of the document's chunks.
    """

    id: str
    text: str
    metadata: Mapping[str, Any] = {}
    source: str = ""
    title: str = ""
    layout: Layout = Layout()

    def __post_init__(self) -> None:
        checked_name("A document's id", self.id)
        owner = f"Document {self.id!r}"
        for name in ("text", "title"):
            if not isinstance(value := getattr(self, name), str):
                raise RagError(
                    f"{owner} has a {type(value).__name__} as its {name}. Give a str, or read a "
                    "file with `load_file`."
                )
            force_setattr(self, name, storable(value))
        if len(self.text) > MAX_DOCUMENT_CHARS:
            raise RagError(
                f"{owner} has {len(self.text):,} characters, and the limit is "
                f"{MAX_DOCUMENT_CHARS:,}. Split it into several."
            )
        if not isinstance(self.layout, Layout):
            raise RagError(f"{owner} has a {type(self.layout).__name__} as its layout, not Layout.")
        force_setattr(self, "metadata", checked_metadata(owner, self.metadata))
        named = self.metadata.get("source")
        source = self.source or (named if isinstance(named, str) and named.strip() else self.id)
        force_setattr(self, "source", checked_name(f"The source of {self.id!r}", source))


class Places:
    """Finds the place of any stretch of one document."""

    def __init__(self, document: Document) -> None:
        self._unit = document.layout.unit
        marks = document.layout.marks or _line_marks(document.text)
        self._offsets, self._numbers = zip(*marks, strict=True)

    def of(self, start: int, end: int, headings: tuple[str, ...] = ()) -> Place:
        ends = self._number_at(start), self._number_at(max(start, end - 1))
        return Place(self._unit, min(ends), max(ends), headings)

    def _number_at(self, offset: int) -> int:
        return int(self._numbers[max(bisect.bisect_right(self._offsets, offset) - 1, 0)])


def _line_marks(text: str) -> list[tuple[int, int]]:
    return [(0, 1), *((end.end(), n) for n, end in enumerate(LINE_END.finditer(text), 2))]
