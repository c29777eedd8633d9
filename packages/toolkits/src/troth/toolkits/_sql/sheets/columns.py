"""Decides a column's type from all of its cells, and converts them."""

import contextlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from troth.toolkits._sql.sheets import dates, numbers

Value = int | float | str | None
# For a cell that reads both ways: the decimal mark, and the grounds for it if they leave a doubt.
MarkChooser = Callable[[str], tuple[str, str] | None]

_NO_VALUE = re.compile(
    r"|[-\u2013\u2014.?]|--|n/?a|n\.a\.|nan|null|none|\\N|#(?:n/a|nv|div/0!|value!|ref!|num!|name\?)",
    re.IGNORECASE,
)
_BOOLEANS = {"true": 1, "false": 0}
_FORCED_TEXT = re.compile(r'="((?:[^"]|"")*)"')
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]+")
_AMOUNT = re.compile(r"\0[^\w\0]{0,3}\d[\d.,]{0,30}[^\w\0]{0,3}\0")
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{3}){3}")
_NAMES_A_VERSION = re.compile(r"(?:^|[\W_])version$", re.IGNORECASE)
_NAMES_A_DATE = re.compile(r"(?i:(?:^|[\W_])(?:date|datum)(?:$|[\W_]))|[a-z]Date$")
_DAY_NUMBER = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_DAY_NUMBER_WARNING = (
    "these may be a spreadsheet's day numbers. If so, date(x + 2415018.5) gives the date"
)
_SHAPE = str.maketrans("23456789", "11111111")
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True, slots=True)
class Typing:
    """`note` says what was done to the cells. `warning` says how a query may go wrong on them."""

    type: str
    convert: Callable[[str], Value]
    note: str = ""
    warning: str = ""


class Profile:
    """Keeps one cell of each shape: 25.70 stands for 13.90, so a million cells come to a few."""

    def __init__(self) -> None:
        self._examples: dict[str, str] = {}
        self._orders = {dates.DAY_FIRST, dates.MONTH_FIRST}
        self._order_matters = self._has_local_dates = self._has_long_numbers = False
        self._bad_date = self._inexact = self._word = ""
        self._has_values = False

    @property
    def is_empty(self) -> bool:
        return not any(self._examples)

    def add(self, cells: Sequence[str]) -> None:
        if self._word:
            self._has_values = self._has_values or _has_amounts(cells)
            return
        shapes = dict(zip("\0".join(cells).translate(_SHAPE).split("\0"), cells, strict=True))
        had_values = any(map(_is_value, self._examples.values()))
        for shape, cell in shapes.items():
            if shape in self._examples:
                continue
            self._examples[shape] = cell
            if numbers.is_number(cell):
                self._has_long_numbers |= len(cell) > numbers.EXACT_DIGITS or "e" in cell.lower()
            elif dates.looks_like_date(cell):
                self._has_local_dates |= not dates.is_iso(cell)
            elif not is_filler(cell) and cell.lower() not in _BOOLEANS:
                self._word = cell
                filled = [one for one in cells[:200] if one]
                are_many = 2 * sum(map(_is_value, filled)) >= len(filled)
                self._has_values = had_values or are_many or _has_amounts(cells)
                return
        if self._has_local_dates and self._orders:
            self._check_dates(set(cells))
        if self._has_long_numbers and not self._inexact:
            self._inexact = next(filter(_is_inexact, cells), "")

    def _check_dates(self, cells: set[str]) -> None:
        for cell in sorted(cells):
            if _NO_VALUE.fullmatch(cell):
                continue
            read = {order: dates.to_iso(cell, order) for order in self._orders}
            self._orders = {order for order, date in read.items() if date}
            self._order_matters |= len(set(read.values())) > 1
            if not self._orders:
                self._bad_date = cell
                return

    @property
    def _values(self) -> list[str]:
        return [cell for cell in self._examples.values() if not is_filler(cell)]

    def marks(self) -> set[str]:
        """The decimal marks with which every cell is a number."""
        values = [] if self._word else self._values
        return {m for m in ".," if values and all(numbers.parse(cell, m) for cell in values)}

    def typing(self, name: str, choose_mark: MarkChooser) -> Typing:
        values = self._values
        if self._word:
            return _text(_because_of(self._word) if self._has_values else "")
        if not values:
            return _text()
        if all(cell.lower() in _BOOLEANS for cell in values):
            note = self._with_nulls("true is 1 and false is 0")
            return Typing("BOOLEAN", lambda cell: _BOOLEANS.get(cell.lower()), note)
        if all(map(dates.looks_like_date, values)):
            return self._dates(values) if self._has_local_dates else _text()
        if not (marks := self.marks()):
            return _text(_why_no_numbers(values))
        if _NAMES_A_VERSION.search(name) and not all(map(str.isdigit, values)):
            return _text("it holds versions, where 1.10 is not 1.1")
        if all(map(_IP_ADDRESS.fullmatch, values)) and re.search(r"(?i)\bip|_ip|addr|host", name):
            return _text()
        if _NAMES_A_DATE.search(name) and all(map(_DAY_NUMBER.fullmatch, values)):
            return replace(self._numbers(max(marks)), warning=_DAY_NUMBER_WARNING)
        unclear = next((c for c in values if numbers.parse(c, ".") != numbers.parse(c, ",")), "")
        if len(marks) == 1 or not unclear:
            return self._numbers(max(marks))
        if chosen := choose_mark(unclear):
            typing, doubt = self._numbers(chosen[0]), chosen[1]
            warning = doubt and f"{unclear!r} is read as {typing.convert(unclear)}{doubt}"
            return replace(typing, warning=typing.warning or warning)
        return _text(
            f"{unclear!r} may have a decimal mark or a thousands separator, and nothing in the "
            "file says which. Ask, then use replace() and CAST, or have `decimal_mark` set"
        )

    def _dates(self, values: list[str]) -> Typing:
        if not self._orders:
            return _text(
                f"{self._bad_date!r} has no full year, is no real date, or is in another order "
                "than the rest. Date functions and sorting will not work on it as it is"
            )
        example = next(cell for cell in values if not dates.is_iso(cell))
        if len(self._orders) > 1 and self._order_matters:
            return _text(
                f"dates such as {example!r} may have the day or the month first. Date functions "
                "and sorting will not work on them as they are"
            )
        order = min(self._orders)
        note = self._with_nulls(f"{example!r} is read as {dates.to_iso(example, order)}")
        return Typing("TEXT", lambda cell: dates.to_iso(cell, order), note)

    def _numbers(self, mark: str) -> Typing:
        read = {cell: number for cell in self._values if (number := numbers.parse(cell, mark))}
        units = {number.unit for number in read.values()}
        if len(units - {""}) > 1 or units >= {"", "%"}:
            return _text(f"it mixes {' and '.join(sorted(u or 'bare numbers' for u in units))}")
        is_whole = all(number.is_whole for number in read.values())
        for cell, number in read.items():
            if number.is_whole and len(number.literal.lstrip("-")) > numbers.MAX_INTEGER_DIGITS:
                return _text(f"{cell!r} has too many digits for a number, and may be an id")
        if self._inexact and not is_whole:
            return _text(f"{self._inexact!r} would lose digits as a number")
        kind, cast = ("INTEGER", int) if is_whole else ("REAL", float)

        def convert(cell: str) -> Value:
            if number := numbers.parse(cell, mark):
                return cast(number.literal)
            return 0 if numbers.is_accounting_zero(cell) else None

        dressed = [cell for cell, number in read.items() if cell != number.literal]
        if not dressed and not any(map(is_filler, filter(None, self._examples))):
            return Typing(kind, lambda cell: cast(cell) if cell else None)
        example = max(dressed, key=len, default="")
        note = f"{example!r} is read as {convert(example)}" if example else ""
        return Typing(kind, convert, self._with_nulls(note))

    def _with_nulls(self, note: str) -> str:
        markers = [cell for cell in self._examples.values() if cell and _NO_VALUE.fullmatch(cell)]
        nulls = f"NULL stands for {', '.join(map(repr, markers[:5]))}" if markers else ""
        return "; ".join(filter(None, [note, nulls]))


def mark_chooser(profiles: Iterable[Profile], delimiter: str, given: str | None) -> MarkChooser:
    shown = {mark for profile in profiles if len(marks := profile.marks()) == 1 for mark in marks}

    def choose(cell: str) -> tuple[str, str] | None:
        if given:
            return given, ""
        if "," in cell and cell.lstrip("-(")[0] in "$£":
            return None if "," in shown else (".", "")
        # Where commas part the cells, programs write 1.234 for a decimal. Money has no such form.
        if delimiter == "," and re.fullmatch(r"[-+]?\d+\.\d+%?", cell):
            doubt = "" if shown else ", though the point may be a thousands separator"
            return None if "," in shown else (".", doubt)
        if len(shown) == 1:
            return min(shown), f", as other columns have a decimal {_MARK_NAMES[min(shown)]}"
        return None

    return choose


def _text(reason: str = "") -> Typing:
    return Typing("TEXT", _as_text, warning=reason and f"kept as text, because {reason}")


def _as_text(cell: str) -> str | None:
    if cell.startswith('="') and (forced := _FORCED_TEXT.fullmatch(cell)):
        return forced[1].replace('""', '"') or None
    return cell or None


def is_filler(cell: str) -> bool:
    return bool(_NO_VALUE.fullmatch(cell)) or numbers.is_accounting_zero(cell)


def _is_value(cell: str) -> bool:
    """Whether somebody might take it for a number or a date."""
    return bool(re.match(r"\W{0,3}\d", cell)) or numbers.is_number(cell)


def _has_amounts(cells: Sequence[str]) -> bool:
    return bool(_AMOUNT.search("\0".join(["", *cells, ""])))


def _is_inexact(cell: str) -> bool:
    if len(cell) <= numbers.EXACT_DIGITS and "e" not in cell.lower():
        return False
    with contextlib.suppress(ValueError):
        if repr(float(cell)) == cell:  # Quick, and true of most long numbers.
            return False
    number = numbers.parse(cell, ".") or numbers.parse(cell, ",")
    return bool(number and not number.fits_float)


def _because_of(word: str) -> str:
    if _FORCED_TEXT.fullmatch(word):
        return f"the file marks it as text, as in {word[:40]}"
    if _LEADING_ZERO.fullmatch(word):
        return f"{word[:40]!r} has a leading zero"
    return f"{word[:40]!r} is no plain number or date. Arithmetic on such text gives wrong results"


def _why_no_numbers(values: list[str]) -> str:
    if other := next((cell for cell in values if not numbers.is_number(cell)), None):
        return f"it mixes {other!r} with values of another kind"
    point, comma = (next(c for c in values if not numbers.parse(c, mark)) for mark in ",.")
    return f"it mixes decimal marks, as in {point!r} and {comma!r}. Sums over it will be wrong"
