"""The places where a text can be cut, from the best kind to the worst."""

import bisect
import enum
import re
from collections.abc import Iterator

import regex

Span = tuple[int, int]


class Boundary(enum.IntEnum):
    PARAGRAPH = 0
    LINE = 1
    CODE_PARAGRAPH = 2
    CODE_LINE = 3
    SENTENCE = 4
    CLAUSE = 5
    WORD = 6
    GRAPHEME = 7
    CHARACTER = 8


_LINE_END = r"(?:\r\n|\r(?!\n)|[\n\u2028])"
_CLOSERS = r"[\"')\]*_\u2019\u201d\u00bb\u300d\u300f\uff09]{0,3}+"
# Chinese, Japanese, Devanagari, Arabic, Armenian, Ethiopic, Tibetan, Burmese and Khmer need no
# space after. Nor does a Latin or full-width stop between ideographs or kana.
_HAN_OR_KANA = r"[\u3041-\u30ff\u3400-\u9fff]"
_STOPS = r"[\u3002\uff01\uff1f\uff61\u0964\u0965\u061f\u06d4\u0589\u1362\u0f0d\u104b\u17d4]"
# The last letter of "it's", or of a word with a decomposed accent, is no initial.
_NO_INITIAL = r"(?<!(?<![\w\u0300-\u036f'\u2019])[A-Za-z]\.)"
_BLANK_LINE = re.compile(rf"{_LINE_END}[^\S\r\n]*+{_LINE_END}|[\f\u2029]")
_LINE = re.compile(_LINE_END)
_PATTERNS = {
    Boundary.PARAGRAPH: _BLANK_LINE,
    Boundary.LINE: _LINE,
    Boundary.CODE_PARAGRAPH: _BLANK_LINE,
    Boundary.CODE_LINE: _LINE,
    Boundary.SENTENCE: re.compile(
        rf"[.!?\u2026]{_NO_INITIAL}(?<!\b[DM][rs]\.)(?<!\bMrs\.){_CLOSERS}\s"
        rf"|{_STOPS}(?!{_STOPS}){_CLOSERS}"
        rf"|[.!?\uff0e](?<={_HAN_OR_KANA}.){_CLOSERS}(?={_HAN_OR_KANA}|\s)"
    ),
    Boundary.CLAUSE: re.compile(r"[,;:\u2013\u2014]\s|[\u3001\uff0c\uff1b\uff1a\u060c\u061b]"),
    # Khmer, Thai and Burmese may part their words with a space of no width, and Tibetan with a dot.
    Boundary.WORD: re.compile(r"[\s\u200b\u0f0b]"),
}
_ENDS_SENTENCE = re.compile(rf"(?:[.!?\u2026\uff0e]|{_STOPS}){_CLOSERS}\Z")
_FENCE = re.compile(r"(?<![^\r\n])[ \t]*+(`{3,}+|~{3,}+)([^\r\n]*+)")
_NOT_SPACE = re.compile(r"\S")
_COMBINING = regex.compile(r"[\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=ZWJ}]")
# Thai and Lao write some vowels before or after their consonant, as letters of their own.
_GRAPHEME = regex.compile(
    r"[\u0e40-\u0e44\u0ec0-\u0ec4]?\X(?:(?=[\u0e30\u0e32\u0e45\u0eb0\u0eb2])\X){0,2}"
)
_LONGEST_GRAPHEME = 64


class Boundaries:
    """Cuts stretches of one text. Every span that it gives is trimmed, and none is empty."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._fences = list(_fences(text)) if "```" in text or "~~~" in text else []

    def pieces(self, start: int, end: int, kind: Boundary, least: int = 0) -> Iterator[Span]:
        """The stretch, cut at each such boundary that is `least` characters past the last cut."""
        while found := _NOT_SPACE.search(self._text, start, end):
            start = found.start()
            cut = self._next(start, end, kind, least)
            yield start, start + len(self._text[start:cut].rstrip())
            start = cut

    def ends_sentence(self, end: int) -> bool:
        return _ENDS_SENTENCE.search(self._text, max(end - 4, 0), end) is not None

    def fence_around(self, offset: int) -> Span | None:
        index = bisect.bisect_left(self._fences, (offset, 0)) - 1
        return self._fences[index] if index >= 0 and offset < self._fences[index][1] else None

    def _next(self, start: int, end: int, kind: Boundary, least: int) -> int:
        if kind is Boundary.CHARACTER:
            return start + 1
        if kind is Boundary.GRAPHEME:
            # On a slice, since `\X` looks back over the whole of a run of flags.
            near = self._text[start : min(start + least + _LONGEST_GRAPHEME, end)]
            ends = (found.end() for found in _GRAPHEME.finditer(near))
            return start + next((one for one in ends if one >= least), len(near))
        at = start + least
        while found := _PATTERNS[kind].search(self._text, at, end):
            at = found.end()
            if kind <= Boundary.LINE and (fence := self.fence_around(found.start())):
                at = fence[1]
            elif kind < Boundary.SENTENCE or not _COMBINING.match(self._text[at : at + 1]):
                return at
        return end


def trimmed(text: str, start: int, end: int) -> Span | None:
    stretch = text[start:end].rstrip()
    end = start + len(stretch)
    return (end - len(stretch.lstrip()), end) if stretch else None


def _fences(text: str) -> Iterator[Span]:
    """Blocks of code. One that is never closed is taken as ordinary text."""
    opened = None
    for found in _FENCE.finditer(text):
        if opened is None:
            opened = None if found[1][0] == "`" and "`" in found[2] else found
        elif found[1].startswith(opened[1]) and not found[2].strip():
            yield opened.start(1), found.end(1)
            opened = None
