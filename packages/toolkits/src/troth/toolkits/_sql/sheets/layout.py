"""Where the table is in a file: its delimiter, its header, and the lines around its rows."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from troth.toolkits._errors import ToolkitError
from troth.toolkits._sql.sheets import dates, numbers
from troth.toolkits._sql.sheets.columns import is_filler

Row = list[str]

_DELIMITERS = "\t;,|"  # On a tie the first wins: it is the least likely to be part of a cell.
_ONE_COLUMN = "\x1f"
_SAMPLE_LINES, _MAX_TITLE_ROWS, _MAX_LINE_CHARS = 200, 20, 1_000_000
_COMPARED_CELLS = 5
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_UNIT = re.compile(
    r"\(\D.*\)|\[.+\]|%|°[CF]?|[$€£¥]|USD|EUR|GBP|CHF|pcs|t|min|h|days|years|lbs?|ft|mph|ppm"
    r"|[kMcmµ]?(?:g|m|s|l|Wh?|V|Hz|Pa)[23²³]?(?:/(?:s|h|l|m)[23²³]?)?"
)
_YEAR = re.compile(r"(?:19|20)\d\d")


class BrokenQuotes(ToolkitError):
    """The text cannot be split into cells by the rules that were tried."""


@dataclass(frozen=True, slots=True)
class Text:
    """Bytes with a known encoding, which are decoded as they are read, to save memory."""

    name: str
    data: bytes
    encoding: str
    start: int

    def lines(self) -> Iterator[str]:
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        return io.TextIOWrapper(stream, self.encoding, newline=None)


@dataclass(frozen=True, slots=True)
class Layout:
    """`titles` are the rows above the header, blank ones too. `header` is None if there is none."""

    text: Text
    delimiter: str
    skipped_lines: int = 0
    titles: tuple[Row, ...] = ()
    header: Row | None = None
    header_in_doubt: bool = False
    units: Row | None = None
    loose_quotes: bool = False

    def rows(self) -> Iterator[Row]:
        """The rows below the header, with their padding removed."""
        lines: Iterator[str] = itertools.islice(self.text.lines(), self.skipped_lines, None)
        if self.loose_quotes:
            lines = map(self._requoted, lines)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        above, line = len(self.titles) + (self.header is not None) + (self.units is not None), 0
        try:
            for row in itertools.islice(reader, above, None):
                line = reader.line_num
                yield list(map(str.strip, row))
        except csv.Error as error:
            place = f"{self.text.name!r} cannot be read from line {self.skipped_lines + line + 1}"
            if "field limit" in str(error):
                raise ToolkitError(
                    f"{place}: a cell is over {csv.field_size_limit():,} characters, or a quote "
                    "is never closed. Shorten the cell, or close the quote."
                ) from None
            raise BrokenQuotes(
                f"{place}: a quote is not closed where its cell ends. Close it, and double any "
                "quote inside the cell."
            ) from None

    def _requoted(self, line: str) -> str:
        """Mends `"padded" ,` and the `"Weird Al" Yankovic` of programs that never quote."""
        gap = re.escape(self.delimiter)

        def mended(cell: re.Match[str]) -> str:
            if not cell[2].strip():
                return cell[1]
            return '"' + cell[0].strip().replace('"', '""') + '"'

        return re.sub(rf'(?:^|(?<={gap})) *("(?:[^"\n]|"")*+")([^{gap}\n]*)', mended, line)


def layout_of(text: Text) -> Layout:
    lines = list(itertools.islice(text.lines(), _SAMPLE_LINES))
    if any(len(line) > _MAX_LINE_CHARS for line in lines):
        raise ToolkitError(
            f"{text.name!r} has a line of over {_MAX_LINE_CHARS:,} characters. Save it as a table, "
            "with a line for each row."
        )
    if lines and (declared := _SEP_LINE.fullmatch(lines[0])) and declared[1] != '"':
        return _with_header(Layout(text, declared[1], 1), _sample(lines[1:], declared[1]))
    best, best_share = None, 0.0
    for delimiter in _DELIMITERS:
        rows = _sample(lines, delimiter)
        layout = _with_header(Layout(text, delimiter), rows)
        table = [row for row in rows[len(layout.titles) :] if any(row)]
        if rows and not table and len(rows) == len(lines) < _SAMPLE_LINES:
            return layout  # There is nothing but this delimiter.
        if any(map(any, layout.titles)) and sum(len(row) == 1 for row in table) * 2 >= len(table):
            continue  # One column, with this mark in a few of its cells.
        if table and len(table[0]) > 1:
            # Or a header that this delimiter does not split would pass for a title at no cost.
            adjoining = len(list(itertools.takewhile(any, reversed(layout.titles))))
            share = sum(len(row) == len(table[0]) for row in table) / (len(table) + adjoining)
            if share > best_share:
                best, best_share = layout, share
    return best or _with_header(Layout(text, _ONE_COLUMN), _sample(lines, _ONE_COLUMN))


def _sample(lines: list[str], delimiter: str) -> list[Row]:
    rows = []
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            rows.append([cell.strip() for cell in row])
    except csv.Error:
        pass  # With the right delimiter, reading the rows reports this with its line.
    return rows


def _with_header(layout: Layout, rows: list[Row]) -> Layout:
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        return layout
    first = filled[0]
    widths = Counter(_filled(rows[index]) for index in filled)
    width = max(widths, key=lambda count: (widths[count] * (count > 1), count))
    for index in filled[:_MAX_TITLE_ROWS]:
        if not _may_be_title(rows, index, width):
            below = [rows[later] for later in filled if later > index]
            if below and _starts_table(rows[:index], rows[index], below):
                first = index
            break
    below = [rows[index] for index in filled if index > first]
    header = None if _is_data(rows[first], below) else rows[first]
    has_units = header and len(below) > 1 and _gives_units(rows[first + 1], below[1])
    units = rows[first + 1] if has_units else None
    in_doubt = bool(header and _may_be_data(header, below))
    titles = tuple(rows[:first])
    return replace(layout, titles=titles, header=header, header_in_doubt=in_doubt, units=units)


def _gives_units(row: Row, following: Row) -> bool:
    """A row with only such things as `kg` and `[m/s]`, each above a number."""
    cells = itertools.zip_longest(row, following, fillvalue="")
    pairs = [pair for pair in cells if pair[0].strip("-")]  # A dash says that there is no unit.
    if not all(_UNIT.fullmatch(cell) and numbers.is_number(under) for cell, under in pairs):
        return False
    return len(row) > 1 and bool(pairs)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _may_be_title(rows: list[Row], index: int, width: int) -> bool:
    row = rows[index]
    is_labelled = row[0].endswith(":") and not "".join(row[1:2]).endswith(":")
    if width == 1 or (_filled(row) >= width and not is_labelled):
        return False
    is_sparse = _filled(row) * 2 <= width and (bool(row[0]) or width > 2)
    # Lines such as `Exported,2024-05-01` are short, or have a blank line after them.
    block = itertools.takewhile(any, rows[index : index + _MAX_TITLE_ROWS])
    sizes = list(map(_filled, block))
    is_set_apart = max(sizes) < width and len(sizes) < _MAX_TITLE_ROWS
    is_pair = _filled(row) <= 2 and (is_set_apart or len(row) < width)
    return is_sparse or is_pair or is_labelled or row[0].startswith("# ")


def _starts_table(above: list[Row], row: Row, below: list[Row]) -> bool:
    """Whether there are grounds to take `row` for the header, and so to leave out all above it."""
    has_numbers = any(numbers.is_number(cell) and not _YEAR.fullmatch(cell) for cell in row)
    if has_numbers or _is_data(row, below):
        return False
    if not above or not any(above[-1]) or _stands_out(row, below):
        return True
    return all(_filled(title) <= 1 for title in above) and max(len(row) - 1, len(above[-1])) > 1


def _kind(cell: str) -> str:
    return "number" if numbers.is_number(cell) else "date" if dates.looks_like_date(cell) else ""


def _columns(row: Row, below: list[Row]) -> Iterator[tuple[str, list[str]]]:
    """Each cell with the first few below it, leaving out the likes of `n/a`."""
    for index, cell in enumerate(row):
        cells = (other[index] for other in below if index < len(other))
        under = list(itertools.islice(itertools.filterfalse(is_filler, cells), _COMPARED_CELLS))
        if under and not is_filler(cell):
            yield cell, under


def _stands_out(row: Row, below: list[Row]) -> bool:
    """Whether a cell is of a kind that its column does not have, as a word above numbers is."""
    return any(_kind(cell) not in map(_kind, under) for cell, under in _columns(row, below))


def _is_data(row: Row, below: list[Row]) -> bool:
    """A first row is data if it has values, and is like the rest in every column."""
    values = list(filter(_kind, row))
    if not values or _stands_out(row, below):
        return False
    if all(map(_YEAR.fullmatch, values)):
        beneath = [one for cell, under in _columns(row, below) if cell in values for one in under]
        return bool(beneath) and all(map(_YEAR.fullmatch, beneath))
    return not (len(values) > 2 and values[0] in ("0", "1") and _counts_up(values))


def _may_be_data(header: Row, below: list[Row]) -> bool:
    """Whether a name is a value like those below it. Years in a run are plainly names."""
    values = [cell for cell, under in _columns(header, below) if _kind(cell) == _kind(under[0])]
    values = list(filter(_kind, values))
    are_years = len(values) > 1 and all(map(_YEAR.fullmatch, values))
    return bool(values) and not (are_years and (_counts_up(values) or _counts_up(values[::-1])))


def _counts_up(values: list[str]) -> bool:
    return values == [str(int(values[0]) + offset) for offset in range(len(values))]
