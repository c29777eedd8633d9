"""CSV as `column: value` lines, with a blank line between rows, so a chunk explains itself."""

import contextlib
import csv
import io
import itertools
import re
import statistics
from collections import Counter, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from troth.rag._document import LINE_END
from troth.rag._loading.parsed import Parsed, TextBuilder, Unreadable

if TYPE_CHECKING:
    from _csv import Reader

Row = tuple[int, list[str]]  # The first line, and the cells.

_DELIMITERS = "\t;,|"  # In a tie the first wins: commas turn up in values, and tabs hardly do.
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_VALUE = re.compile(r"[-+]?\d[\d.,]*|https?://\S+|[^\s@]+@[\w-]+\.[\w.-]+")
_YEAR = re.compile(r"(19|20)\d\d")
_SAMPLE_ROWS = 50
_SAMPLE_CHARS = 200_000


def read_table(text: str, *, is_tabbed: bool) -> Parsed:
    if declared := _DECLARED.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    elif is_tabbed and "\t" in text:
        delimiter = "\t"
    else:
        delimiter = max(_DELIMITERS, key=lambda one: _fit(text[:_SAMPLE_CHARS], one))
    rows = _rows(text, delimiter)
    sample = list(itertools.islice(rows, _SAMPLE_ROWS))
    out = TextBuilder("line")
    above, names = _header(sample)
    for line, cells in sample[:above]:
        out.add(" ".join(" ".join(cells).split()), line)
    for row in itertools.chain(sample[above + bool(names) :], rows):
        _add_row(out, row, names)
    return out.finish()


def _reader(text: str, delimiter: str, **dialect: Any) -> "Reader":
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def _has_bare_quotes(text: str) -> bool:
    """Spreadsheets quote the cells of a TSV file, but many programs write them as they are."""
    try:
        deque(_reader(text, "\t", strict=True), maxlen=0)
    except csv.Error:
        return True
    return False


def _fit(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows agree on a width, and that width. `csv.Sniffer` fails on ragged rows."""
    widths: list[int] = []
    with contextlib.suppress(csv.Error):
        rows = (row for row in _reader(sample, delimiter) if any(map(str.strip, row)))
        widths.extend(len(row) for row in itertools.islice(rows, _SAMPLE_ROWS))
    split = Counter(width for width in widths if width > 1)
    if not split or 2 * split.total() < len(widths):
        return 0, 0
    return max((count, width) for width, count in split.items())


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """The rows that hold anything, without their empty last cells."""
    is_bare = delimiter == "\t" and _has_bare_quotes(text)
    quoting = csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL
    # The empty row that is added comes back by itself only if every quote was closed.
    reader, line = _reader(text + "\r\n\r\n", delimiter, quoting=quoting), 1
    last: Row = line, []
    try:
        for cells in reader:
            last, line = (line, list(cells)), reader.line_num + 1
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield last[0], cells
    except csv.Error as error:
        raise Unreadable(
            f"The row at line {line} has a quote that is never closed, or a cell of over "
            f"{csv.field_size_limit():,} characters. Close the quote, or save the rows as JSON."
        ) from error
    if last[1]:
        raise Unreadable(f"The row at line {last[0]} has a quote that is never closed. Close it.")


def _header(sample: list[Row]) -> tuple[int, list[str]]:
    """The number of title rows, and the names of the columns, if the next row has them."""
    if len(sample) < 2:
        return 0, []
    usual = statistics.median_high(len(cells) for _, cells in sample)
    pairs = enumerate(itertools.pairwise(sample))
    above = next((n for n, pair in pairs if not _is_title(*pair, usual)), len(sample) - 1)
    names = [" ".join(cell.split()) for cell in sample[above][1]]
    return above, names if _are_names(names) and above < len(sample) - 1 else []


def _is_title(row: Row, below: Row, width: int) -> bool:
    """A title, a comment, or the names of groups of columns."""
    line, cells = row
    filled = 1 + sum(bool(cell.strip()) for cell in cells[1:])  # An index column has no name.
    if 2 * filled <= width or (cells[0].startswith("# ") and below[1][0].startswith("#")):
        return True
    stands_apart = cells[0].startswith("#") or below[0] > line + 1 or filled < len(cells)
    is_full = len(below[1]) >= width and all(map(str.strip, below[1]))
    return filled < width and stands_apart and is_full and _are_names(below[1])


def _are_names(cells: list[str]) -> bool:
    """In doubt a row is data, since false names would be put before every value."""
    first, *rest = (cell.strip() for cell in cells)
    return not _VALUE.fullmatch(first) and not any(
        _VALUE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in rest
    )


def _add_row(out: TextBuilder, row: Row, names: list[str]) -> None:
    (line, cells), gap = row, "\n\n"
    for column, cell in enumerate(cells):
        label = f"{(names[column] if column < len(names) else '') or f'column {column + 1}'}: "
        parts = LINE_END.split(cell)
        for n, part in enumerate(parts):
            if value := part.strip():  # A blank line in a cell would read as the row's end.
                out.add(label + value, line + n, gap=gap)
                label, gap = "", "\n"
        line += len(parts) - 1
