"""Reads the lines, pages or paragraphs that follow a document's name in a citation."""

import re

from troth.core._journal.passages import CLOSERS, SEPARATORS, Unit

Range = tuple[Unit, int, int]
_CLOSE, _APART = re.escape(CLOSERS), re.escape(SEPARATORS)
_WORDS = r"lines?|pages?|paragraphs?|para\b\.?|pp?\.|¶¶?|dòng|trang|đoạn"
_UNIT = rf"(?:{_WORDS}|L|p)[=: ]?"
_ENDS_ITEM = rf"(?= ?[{_CLOSE}{_APART}`*]| and |\.(?!\w)|\r?$)"
# Set off by spaces, a number may also start the next words: "#L3 - 15 days".
_DASH = (
    r"(?:[-\u2010-\u2015\u2212~\uff5e\u81f3\u5230]|\.\.|:(?=L)"
    rf"| ?(?:[-\u2013\u2014]|to|through) ?(?={_UNIT}\d|\d++{_ENDS_ITEM}))"
)
_RANGE = rf"(?P<first>\d{{1,12}})(?:C\d+)?(?:{_DASH}#?(?:{_UNIT})?(?P<last>\d{{1,12}})(?:C\d+)?)?"
_WHOLE = r"(?![a-z0-9#/_-]|\.\w)"
_FLAGS = re.IGNORECASE | re.MULTILINE
_PLACE = re.compile(
    rf"(?: ?[#\uff03]|:|(?:[,\uff0c:]? \(?|[,\uff0c])(?={_WORDS}|L\d))(?P<unit>{_UNIT}){_RANGE}",
    _FLAGS,
)
_PLACE_IN_CHINESE = re.compile(rf"[,\uff0c]? ?第? ?{_RANGE} ?(?P<unit>[行页頁段])", _FLAGS)
_ONLY_NUMBERS = re.compile(rf"[#:]{_RANGE}(?::\d+)?{_WHOLE}", _FLAGS)
# Only a range, since one number after a name may be its year or edition.
_RANGE_AFTER_SPACE = re.compile(
    rf",? (?=\d{{1,3}}+\D{{1,3}}\d){_RANGE}(?=[{_CLOSE}{_APART}])", _FLAGS
)
_FURTHER = re.compile(
    rf"(?:[{_APART}]|[{_APART}]?(?P<gap> (?:and |& )?))#?(?P<unit>{_UNIT})?{_RANGE}{_WHOLE}"
    rf"(?P<ends_item>{_ENDS_ITEM})?",
    _FLAGS,
)
_UNIT_OF_WORD: dict[tuple[str, ...], Unit] = {
    ("l", "行", "dòng"): "line",
    ("para", "¶", "段", "đoạn"): "paragraph",
}
_UNIT_OF_FILE: dict[str, Unit] = {"pdf": "page", "docx": "paragraph"}


def places_at(text: str, at: int, *, extension: str, in_list: bool) -> tuple[list[Range], int]:
    """The places that start here, and where they end.

    Args:
        extension: Of the name before them. After a file's name, bare numbers are a place too.
        in_list: Within square brackets. In prose, a number after a comma starts the next clause.
    """
    ranges: list[Range] = []
    unit = _UNIT_OF_FILE.get(extension.lower(), "line")
    found = _PLACE.match(text, at) or _PLACE_IN_CHINESE.match(text, at)
    if not found and extension:
        found = _ONLY_NUMBERS.match(text, at)
        if not found and in_list:
            found = _RANGE_AFTER_SPACE.match(text, at)
    while found:
        ends = int(found["first"]), int(found["last"] or found["first"])
        if word := found.groupdict().get("unit"):
            unit = _unit_of(word.lower())
        ranges.append((unit, min(ends), max(ends)))
        at = found.end()
        found = _FURTHER.match(text, at)
        if found and found["gap"] and not _goes_on(found, in_list=in_list):
            break
    return ranges, at


def _goes_on(further: re.Match[str], *, in_list: bool) -> bool:
    if further["unit"]:
        return in_list or further[0][0] != " "
    return in_list and further["ends_item"] is not None


def _unit_of(word: str) -> Unit:
    return next((unit for starts, unit in _UNIT_OF_WORD.items() if word.startswith(starts)), "page")
