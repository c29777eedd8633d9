"""What each format's reader gives back, and how it builds it."""

import re
from collections.abc import Mapping

import msgspec

from troth.rag._document import MAX_DOCUMENT_CHARS, Layout, Unit
from troth.rag._metadata import storable

MAX_TITLE_CHARS = 300  # A title is embedded with every chunk.
_PLACEHOLDER = re.compile(
    r"\(?(untitled|anonymous|unspecified)\)?( document)?[ \d-]*|(word )?document ?\d*|about:blank"
    r"|powerpoint presentation|microsoft \w+ - .*|.*\.(docx?|pdf|odt|rtf|dvi|tex|indd|html?|txt)",
    re.IGNORECASE,
)


class Unreadable(Exception):
    """The cause and the fix, from a reader that does not know the file's path."""


class Parsed(msgspec.Struct, frozen=True):
    text: str
    title: str = ""
    layout: Layout = Layout()
    metadata: Mapping[str, object] = {}


class TextBuilder:
    """Joins pieces of text, and notes the line, page or paragraph that each came from."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._pieces: list[str] = []
        self._length = 0
        self._marks: list[tuple[int, int]] = []
        self._headings: list[tuple[int, int, str]] = []

    @property
    def count(self) -> int:
        """How many pieces were added."""
        return len(self._pieces) // 2

    def add(self, text: str, number: int, *, gap: str = "\n\n", level: int = 0) -> None:
        """Put `gap` and the text at the end. With a `level`, the text is a heading."""
        if not text:
            return
        gap = gap if self._pieces else ""
        if not self._marks or self._marks[-1][1] != number:
            self._marks.append((self._length + len(gap), number))
        self._pieces += gap, text
        self._length += len(gap) + len(text)
        check_length(self._length)
        if level:
            self.mark_heading(self.count - 1, level)

    def mark_heading(self, since: int, level: int) -> None:
        """Make a heading of all that was added since `count` had that value."""
        text = "".join(self._pieces[2 * since + 1 :])
        if title := as_title(text):
            self._headings.append((self._length - len(text), level, title))

    def finish(self, title: str = "") -> Parsed:
        layout = Layout(self._unit, tuple(self._marks), tuple(self._headings))
        return Parsed("".join(self._pieces), as_title(title) or first_title(layout), layout)


def check_length(characters: int) -> None:
    if characters > MAX_DOCUMENT_CHARS:
        raise Unreadable(
            f"Its text is over the limit of {MAX_DOCUMENT_CHARS:,} characters. "
            "Split it into several files."
        )


def as_title(text: str) -> str:
    return storable(" ".join(text.split())[:MAX_TITLE_CHARS])


def first_title(layout: Layout) -> str:
    return next((title for _, level, title in layout.headings if level == 1), "")


def declared_title(text: str) -> str:
    """A title from a file's properties, unless it is only what a program puts there."""
    title = as_title(text)
    return "" if _PLACEHOLDER.fullmatch(title) else title
