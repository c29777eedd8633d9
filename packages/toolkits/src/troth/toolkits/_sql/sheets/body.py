"""Which rows below the header are data.

A row is left out only if it says what it is. Queries are told of that, and of rows kept in doubt.
"""

import itertools
import re
from collections.abc import Iterator, Sequence

from troth.toolkits._errors import ToolkitError
from troth.toolkits._sql.sheets import numbers
from troth.toolkits._sql.sheets.layout import Layout, Row

_MAX_COLUMNS, _BATCH_CELLS, _MAX_FOOTNOTES = 2000, 20_000, 10
_SUM = r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt(?:summe)?)"
_TOTAL_LABEL = re.compile(rf"{_SUM}:?", re.IGNORECASE)
_MENTIONS_TOTAL = re.compile(rf"{_SUM}\b|.{{1,60}} total:?$", re.IGNORECASE)
_FOOTNOTE = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|quelle) ?:|(?:exported|generated)\b|[*†©]|# ",
    re.IGNORECASE,
)


class Body:
    """The rows that are data. Going through them notes what else there was.

    Attributes:
        total: A last row that calls itself a total. It is held back, for its sums to be checked.
        last: The last row that is data.
    """

    def __init__(self, layout: Layout, *, may_have_total: bool = True) -> None:
        self.layout, self._may_have_total = layout, may_have_total
        self.total: Row | None = None
        self.last: Row = []
        self._footnotes: list[Row] = []
        self._strays: list[Row] = []
        self._repeats = self._short = self._long = 0
        self._subtotal: Row = []
        self._first_long: Row = []
        self._run_together: Row = []

    def batches(self) -> Iterator[list[Sequence[str]]]:
        """Some rows at a time, as columns."""
        self._repeats = self._short = self._long = 0
        rows, size = self._rows(), 100
        while batch := list(itertools.islice(rows, size)):
            width = max(map(len, batch))
            check_width(self.layout.text.name, width)
            self._note_oddities(batch)
            size = _BATCH_CELLS // width
            yield list(itertools.zip_longest(*batch, fillvalue=""))

    def _rows(self) -> Iterator[Row]:
        header = self.layout.header or []
        held: list[Row] = []  # The last row, then any lone cells below a blank line.
        is_after_gap, is_wide = False, len(header) > 1
        for row in self.layout.rows():
            if not any(row):
                is_after_gap = True
            elif is_wide and row == header:
                self._repeats += 1
            elif is_after_gap and is_wide and 0 < len(held) <= _MAX_FOOTNOTES and not any(row[1:]):
                held.append(row)
            else:
                yield from held
                held, is_after_gap = [row], False
        self._strays = list(itertools.takewhile(lambda row: not _FOOTNOTE.match(row[0]), held[1:]))
        self._footnotes = held[1 + len(self._strays) :]
        if held and is_wide and self._may_have_total and _is_labelled_total(held[0]):
            self.total = held[0]
        else:
            yield from held[:1]
        yield from self._strays

    def _note_oddities(self, batch: list[Row]) -> None:
        self.last = batch[-1]
        if len(batch[0]) > 1:
            self._subtotal = self._subtotal or next(filter(_mentions_total, batch), [])
            self._run_together = self._run_together or next(filter(self._holds_rows, batch), [])
        header = self.layout.header or []
        width = len(header)
        if header and set(map(len, batch)) != {width}:
            self._short += sum(len(row) < width and any(header[len(row) :]) for row in batch)
            long = [row for row in batch if any(row[width:])]
            self._long += len(long)
            self._first_long = self._first_long or next(iter(long), [])

    def _holds_rows(self, row: Row) -> bool:
        """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
        gap = self.layout.delimiter
        if "\n" not in (text := gap.join(row)):
            return False
        return all(line.count(gap) == len(row) - 1 for line in text.split("\n"))

    def notes(self) -> Iterator[str]:
        if self._short:
            yield f"Filled up with NULL, as shorter than the header: {self._short:,} of the rows."

    def warnings(self, *, ends_in_sums: bool) -> Iterator[str]:
        yield from self._left_out()
        if self.layout.header is None:
            yield "The first row looks like data and not like a header, so it is a row."
        elif self.layout.header_in_doubt:
            yield f"Taken as the header, though it may be data: {_shown(self.layout.header)}."
        if self._long:
            yield (
                f"Rows with more cells than the header: {self._long:,}, first "
                f"{_shown(self._first_long)}. Their values may be in the wrong columns."
            )
        if self._run_together:
            yield f"Stray quotes may have made one row of several: {_shown(self._run_together)}."
        if self._strays:
            yield f"Kept as rows, though they may be notes: {_shown(*self._strays)}."
        if row := self._subtotal or (self.last if ends_in_sums else []):
            yield f"Kept as a row: {_shown(row)}. If it is a total, leave it and its like out."

    def _left_out(self) -> Iterator[str]:
        if titles := [row for row in self.layout.titles if any(row)]:
            yield f"Left out, above the header: {_shown(*titles)}."
        if units := self.layout.units:
            named = zip(self.layout.header or [], units, strict=False)
            listed = [f"{name} in {unit}" for name, unit in named if unit.strip("-")]
            yield f"Left out, as a row of units: {_shown(listed)}."
        if self._footnotes:
            yield f"Left out, below the table: {_shown(*self._footnotes)}."
        if self.total:
            yield f"Left out, as the total of the rows above it: {_shown(self.total)}."
        if self._repeats:
            yield f"Left out, as repeats of the header: {self._repeats:,} of the rows."


def check_width(name: str, width: int) -> None:
    if width > _MAX_COLUMNS:
        raise ToolkitError(
            f"{name!r} has {width:,} columns, and the limit is {_MAX_COLUMNS:,}. Remove some."
        )


def _mentions_total(row: Row) -> bool:
    return bool(_MENTIONS_TOTAL.match(row[0] or next(filter(None, row))))


def _is_labelled_total(row: Row) -> bool:
    words = [cell for cell in row if cell and not numbers.is_number(cell)]
    return len(words) == 1 and bool(_TOTAL_LABEL.fullmatch(words[0]))


def _shown(*rows: Row) -> str:
    text = " / ".join(", ".join(filter(None, row)) for row in rows)
    return repr(text if len(text) <= 200 else text[:199] + "…")
