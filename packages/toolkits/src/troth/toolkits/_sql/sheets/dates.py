"""Dates as spreadsheets write them, turned into the one form that SQLite sorts and understands."""

import datetime
import functools
import re

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_DATE = re.compile(
    r"(?P<day>(?:\d{1,4}|[a-z]{3,9})(?:[-/]|\.? |\.)(?:\d\d?|[a-z]{3,9})(?:[-/]|[.,]? |\.)\d{1,4})"
    r"(?:,? (?P<hour>\d\d?)(?P<rest>:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)\s?(?P<half>[ap]m)?)?",
    re.ASCII | re.IGNORECASE,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*(?:Z|[-+][\d:]+)?)?")
DAY_FIRST, MONTH_FIRST = "day first", "month first"


def is_iso(cell: str) -> bool:
    return bool(_ISO.fullmatch(cell))


def looks_like_date(cell: str) -> bool:
    if not (match := _DATE.fullmatch(cell)):
        return is_iso(cell)
    parts = re.findall(r"\w+", match["day"].lower())
    if any(part.isalpha() and part not in _MONTHS for part in parts):
        return False
    is_version = "." in match["day"] and 4 not in map(len, parts) and len(match["day"]) != 8
    return not is_version and (len(parts[0]) == 4 or len(parts[2]) in (2, 4))


@functools.lru_cache(maxsize=4096)
def to_iso(cell: str, order: str) -> str | None:
    """None unless the cell is a real date with a full year, when read in this order."""
    if is_iso(cell):
        return cell
    if not (match := _DATE.fullmatch(cell)) or not (day := _day(match["day"], order)):
        return None
    if match["hour"] is None:
        return day
    hour = int(match["hour"])
    if hour > (12 if match["half"] else 23):
        return None
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    return f"{day} {hour:02}{match['rest']}"


@functools.lru_cache(maxsize=16_384)
def _day(text: str, order: str) -> str | None:
    first, second, last = re.findall(r"\w+", text.lower())
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, last
    elif first.isalpha() or (second.isdigit() and order == MONTH_FIRST and "." not in text):
        year, month, day = last, first, second
    else:
        year, month, day = last, second, first
    try:
        date = datetime.date(int(year), _MONTHS.get(month) or int(month), int(day))
    except ValueError:
        return None
    return date.isoformat() if len(year) == 4 else None
