"""The words that are searched before a chunk's text: its title and headings."""

import bisect
import re
from collections.abc import Callable, Sequence

import regex

# No token of ordinary text is near this long, so a longer text need not be counted to be refused.
MAX_CHARS_PER_TOKEN = 32
_MARKUP = re.compile(r"[\s#*_=`\ufeff-]{0,200}")
_HEADING = re.compile(r"[\s=-]{0,200}+#{1,6} [^\r\n]{0,200}[\r\n]")
_MOST_HEADINGS_IN_A_ROW = 6
_WORD_END = re.compile(r"\S(?=\s)")
_GRAPHEME = regex.compile(r"\X")
_JOINT = " > "


def path_of(title: str, headings: Sequence[str]) -> list[str]:
    """The title and headings, each on one line and only once."""
    names: dict[str, str] = {}
    for name in (title, *headings):
        if name := " ".join(name[:2000].split()):
            names.setdefault(name.casefold(), name)
    return list(names.values())


def context_at(path: Sequence[str], text: str, start: int, end: int) -> str:
    """The path, without the names that `text[start:end]` opens with."""
    kept = []
    for name in path:
        if (after := _after_opening(name, text, start, end)) is None:
            kept.append(name)
        else:
            start = after
    return _JOINT.join(kept)


def _after_opening(name: str, text: str, start: int, end: int) -> int | None:
    """Where the name ends, if only markup and other headings come before it."""
    for _ in range(_MOST_HEADINGS_IN_A_ROW):
        markup = _MARKUP.match(text, start, end)
        at = start if markup is None or text.startswith(name, start) else markup.end()
        after = at + len(name)
        is_repeat = after <= end and text[at:after].casefold() == name.casefold()
        if is_repeat and not text[after : min(after + 1, end)].isalnum():
            return after
        if not (heading := _HEADING.match(text, start, end)):
            break
        start = heading.end()
    return None


def shortened_path(path: Sequence[str], tokens: int, count: Callable[[str], int]) -> list[str]:
    """The title and the innermost heading say the most, so what is between them goes first."""
    kept = list(path)
    while kept and count(_JOINT.join(kept)) > tokens:
        if len(kept) <= 2:
            share = tokens // len(kept)
            cut = (longest_start(name, lambda start: count(start) < share) for name in kept)  # noqa: B023
            return list(filter(None, cut))
        del kept[1]
    return kept


def longest_start(text: str, fits: Callable[[str], bool]) -> str:
    """As many of its first words as fit, or else of its first letters. It may be empty."""
    if fits(text):
        return text
    for pattern in (_WORD_END, _GRAPHEME):
        ends = [found.end() for found in pattern.finditer(text)]
        fitting = bisect.bisect_left(ends, True, key=lambda end: not fits(text[:end]))
        if fitting and fits(start := text[: ends[fitting - 1]].rstrip()):
            return start
    return ""
