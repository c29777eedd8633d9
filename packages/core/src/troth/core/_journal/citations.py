"""Finds citations of documents in a text, as `Passage` writes them and as models copy them."""

import bisect
import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import unquote

import msgspec

from troth.core._journal.cited_places import places_at
from troth.core._journal.passages import CLOSERS, DELIMITERS, OPENERS, SCHEME, SEPARATORS, Unit
from troth.core._stability import beta

Form = Literal["bracketed", "bare", "unmarked"]
_REACH = 300  # How far a bracket, or the end of a name with spaces, is looked for.
_OPEN, _CLOSE, _APART = map(re.escape, (OPENERS, CLOSERS, SEPARATORS))
_LETTER = rf"[^\s#{re.escape(DELIMITERS)}]"
_MARK = re.compile(rf"(?<![a-z0-9/@$])(?<![a-z0-9]_){SCHEME[:-1]}[:\uff1a]( ?)", re.I)
_ENDS_WORD = re.compile(r"[A-Za-z0-9][.-]\Z")
_TOKEN = re.compile(rf"(?P<name>(?:\[masked\]|{_LETTER}){{1,4000}}+)")
_TOKEN_BEFORE = re.compile(rf"(?<!{_LETTER})(?:{_LETTER}*+\(\w{{1,60}}\)(?=\.))?{_LETTER}++\Z")
_QUOTED = re.compile(
    rf"[\"'`<\u201c](?P<name>[^\r\n#\"'`>\u201d{_CLOSE}]{{1,{_REACH}}}+)[\"'`>\u201d]"
)
_SUFFIX = r"\.([a-z][a-z0-9]{0,7})"
_EXTENSION = re.compile(rf"[\w)]{_SUFFIX}\Z", re.I)
# A name in which the model has turned the escapes back into spaces, commas and brackets.
_SPACED_PART = (
    rf"(?:(?!{SCHEME}|\.[a-z]{{1,5}}[{_APART}.]? |\. )[^\r\n#`{_OPEN}{_CLOSE}]"
    rf"|[{_OPEN}][^\r\n#{_OPEN}{_CLOSE}]{{1,60}}+[{_CLOSE}])"
)
_SPACED = re.compile(rf"(?P<name>{_SPACED_PART}{{1,{_REACH}}}+)", re.I)
_UP_TO_EXTENSION = re.compile(
    rf"(?P<name>{_SPACED_PART}{{1,{_REACH}}}?{_SUFFIX})(?![a-z0-9/]|[._-][a-z0-9])", re.I
)
_UP_TO_COLON = re.compile(rf"(?P<name>{_LETTER}{{1,{_REACH}}}?)(?=:L\d|:page=)")
_UP_TO_SEPARATOR = re.compile(rf"(?P<name>(?:(?![{_APART}]){_SPACED_PART}){{1,{_REACH}}}+)", re.I)
_PROSE_AFTER_FILE = re.compile(r"(?<=\w)(\.[A-Za-z][A-Za-z0-9]{0,7})[^\x00-\x7f][^./]*\Z")
_FRAGMENT = re.compile(rf"#{_LETTER}{{1,200}}")
_UNMARKED = re.compile(r"#(?=L\d|page=\d|paragraph=\d)")
_FILE_NAME = re.compile(r"\w/\w|[\w)]\.[A-Za-z]\w{0,7}\Z")
_WEB_ADDRESS = re.compile(r"://|^(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?/|^www\.", re.I)
_LABELS_WEB_LINK = re.compile(r"[`*]*\]\(<?https?://")
_BRACKET = re.compile(rf"[{_OPEN}{_CLOSE}]")
_ITEM_END = re.compile(rf"[ *_`\\.\"']{{0,4}}[{_CLOSE}{_APART}]")
_LINE_END = re.compile(r"[ .*]{0,4}\r?$", re.MULTILINE)
_CODE = re.compile(r"(?<!`)```++.*?(?:```++|\Z)|`[^`\r\n]++`", re.DOTALL)
_PUNCTUATION = ".:!?*_~\\\u2026\u3002\uff01\uff1f"


@beta
class Citation(msgspec.Struct, frozen=True):
    """One claim, at `text[start:end]`, about where something was read.

    Attributes:
        unit: None if it names no place. `first` and `last` are then 0.
        form: `bracketed` is surely a citation. A `bare` one has `doc:` and no brackets, and an
            `unmarked` one only a name and a place, so either may be something else.
    """

    source: str
    unit: Unit | None
    first: int
    last: int
    form: Form
    start: int
    end: int


@beta
def find_citations(text: str) -> list[Citation]:
    """The citations of documents, in order. One with several places is given once for each.

    >>> for one in find_citations("Yes [doc:a%20b.md#L3-9; doc:c.pdf]. The doc: it says so."):
    ...     print(one.source, one.unit, one.first, one.last, one.form, sep=", ")
    a b.md, line, 3, 9, bracketed
    c.pdf, None, 0, 0, bracketed
    """
    reader = _Reader(text)
    marked = list(reader.marked())
    return sorted([*marked, *reader.unmarked(marked)], key=lambda one: one.start)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._code = [found.span() for found in _CODE.finditer(text)]

    def marked(self) -> Iterator[Citation]:
        at = 0
        while mark := _MARK.search(self._text, at):
            found = self._placed(mark)
            # "plan.doc: old", "api-doc:build" and "doc://host" cite only with an exact place.
            ends_word = _ENDS_WORD.match(self._text[max(mark.start() - 2, 0) : mark.start()])
            if ends_word or self._text.startswith("//", mark.end()):
                is_exact = found and not mark[1] and "#" in self._text[mark.end() : found[0].end]
                found = found if is_exact else []
            else:
                found = found or self._unplaced(mark)
            yield from found
            at = found[-1].end if found else mark.end()

    def unmarked(self, marked: list[Citation]) -> Iterator[Citation]:
        taken = [(one.start, one.end) for one in marked]
        for sign in _UNMARKED.finditer(self._text):
            at = sign.start()
            token = _TOKEN_BEFORE.search(self._text, max(at - _REACH, 0), at)
            if token is None or _around(taken, at) or _WEB_ADDRESS.search(token[0]):
                continue
            ranges, end = places_at(self._text, at, extension="", in_list=False)
            name = token[0].lstrip("*")
            is_code = self._is_in_longer_code(token.start(), end)
            if name and not is_code and not _LABELS_WEB_LINK.match(self._text, end):
                start = at - len(name)
                yield from (Citation(unquote(name), *r, "unmarked", start, end) for r in ranges)

    def _placed(self, mark: re.Match[str]) -> list[Citation]:
        opener = self._opener(mark.start())
        is_square = self._is_square(opener)
        patterns = [_QUOTED, _TOKEN, _UP_TO_COLON]
        # After "doc: " in prose, the words that follow are no name.
        if not mark[1] or (is_square and self._starts_item(mark.start())):
            patterns += [_SPACED, _UP_TO_EXTENSION]
        for pattern in patterns:
            if not (found := pattern.match(self._text, mark.end())):
                continue
            name = found["name"].strip()
            suffix = "".join(_EXTENSION.findall(name))
            ranges, end = places_at(self._text, found.end(), extension=suffix, in_list=is_square)
            in_words = "#" not in self._text[found.end() : end]
            if ranges and not (in_words and not is_square and not _FILE_NAME.search(name)):
                is_set_off = opener is not None or self._is_whole_code(mark.start(), end)
                form: Form = "bracketed" if is_set_off else "bare"
                return [Citation(unquote(name), *one, form, mark.start(), end) for one in ranges]
        return []

    def _unplaced(self, mark: re.Match[str]) -> list[Citation]:
        """Without a place, `doc:x` is also a task's name, a typed parameter or a key."""
        text, start = self._text, mark.start()
        opener = self._opener(start)
        is_item = opener is not None and self._starts_item(start)
        name, end = self._name_at(mark.end(), is_item=is_item, is_square=self._is_square(opener))
        is_file = bool(_FILE_NAME.search(name))
        if fragment := _FRAGMENT.match(text, end):
            anchor = fragment[0].rstrip(_PUNCTUATION)
            name, end = name + anchor, end + len(anchor)
        is_call = opener and text[opener] == "(" and re.match("[A-Za-z0-9_]", text[opener - 1])
        if not name or is_call or self._is_in_longer_code(start, end):
            return []
        ends_item = _ITEM_END.match(text, end)
        form: Form
        if is_item and (is_file or (ends_item and not mark[1])):
            form = "bracketed"
        elif is_file and not mark[1]:
            form = "bracketed" if self._is_whole_code(start, end) else "bare"
        elif self._is_square(opener) and ends_item and (is_item or not mark[1]):
            form = "bare"
        else:
            return []
        return [Citation(unquote(name), None, 0, 0, form, start, end)]

    def _name_at(self, at: int, *, is_item: bool, is_square: bool) -> tuple[str, int]:
        """A name that no place ends, and where it stops. It may be empty."""
        if is_item and (quoted := _QUOTED.match(self._text, at)):
            return quoted["name"], quoted.end()
        if not (token := _TOKEN.match(self._text, at)):
            return "", at
        name = _PROSE_AFTER_FILE.sub(r"\1", token[0]).rstrip(_PUNCTUATION)
        if not _EXTENSION.search(name) and "://" not in name:
            file = _UP_TO_EXTENSION.match(self._text, at)
            if file and (is_item or ("/" in name and _LINE_END.match(self._text, file.end()))):
                name = file[0]
            elif is_item and is_square and (words := _UP_TO_SEPARATOR.match(self._text, at)):
                name = max(name, words[0].rstrip(f" {_PUNCTUATION}"), key=len)
        return name, at + len(name)

    def _is_square(self, opener: int | None) -> bool:
        return opener is not None and self._text[opener] not in "(\uff08"

    def _opener(self, at: int) -> int | None:
        """The bracket that is open here, on this line."""
        start = max(at - _REACH, 0)
        start = max(start, self._text.rfind("\n", start, at))
        opened: list[int] = []
        for found in _BRACKET.finditer(self._text, start, at):
            opened = [*opened, found.start()] if found[0] in OPENERS else opened[:-1]
        return opened[-1] if opened else None

    def _starts_item(self, at: int) -> bool:
        before = self._text[max(at - 8, 0) : at].rstrip(" *_`^\"'<")
        return before.endswith(tuple(OPENERS + SEPARATORS))

    def _is_whole_code(self, start: int, end: int) -> bool:
        return bool(_around(self._code, start)) and not self._is_in_longer_code(start, end)

    def _is_in_longer_code(self, start: int, end: int) -> bool:
        code = _around(self._code, start)
        return code is not None and (start - code[0] > 2 or code[1] - end > 2)


def _around(spans: list[tuple[int, int]], at: int) -> tuple[int, int] | None:
    index = bisect.bisect_right(spans, at, key=lambda span: span[0]) - 1
    return spans[index] if index >= 0 and at < spans[index][1] else None
