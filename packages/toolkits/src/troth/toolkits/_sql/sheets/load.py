"""Loads a sheet as a table, in two passes: one to type its columns, and one to store them."""

import itertools
import math
import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from troth.toolkits._errors import ToolkitError
from troth.toolkits._files.text import decode
from troth.toolkits._sql.sheets import numbers
from troth.toolkits._sql.sheets.columns import Profile, Typing, mark_chooser
from troth.toolkits._sql.sheets.layout import BrokenQuotes, Layout, Row, Text, layout_of
from troth.toolkits._sql.statements import quoted, unique

_MAX_COLUMNS, _BATCH_CELLS, _MAX_FOOTNOTES = 2000, 20_000, 10
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOTAL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt(?:summe)?)\b:?|.* total:?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Reading:
    legacy_encoding: str
    decimal_mark: str | None


@dataclass(frozen=True, slots=True)
class Remarks:
    """Notes are shown with the schema. Warnings are shown with the results of queries too."""

    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    columns: dict[str, Typing] = field(default_factory=dict)


def load(db: sqlite3.Connection, table: str, name: str, data: bytes, reading: Reading) -> Remarks:
    """Raises `ToolkitError`, and creates no table, if the bytes are no sheet."""
    text, notes = _text_of(name, data, reading.legacy_encoding)
    layout = layout_of(text)
    try:
        remarks = _load(db, table, _Body(layout), reading)
    except BrokenQuotes:
        remarks = _load(db, table, _Body(replace(layout, loose_quotes=True)), reading)
    return replace(remarks, notes=notes + remarks.notes)


def _text_of(name: str, data: bytes, legacy_encoding: str) -> tuple[Text, tuple[str, ...]]:
    if data.startswith(_WORKBOOK_STARTS):
        raise ToolkitError(f"{name!r} is a workbook or an archive. Save each sheet as CSV.")
    file = decode(data, name, legacy_encoding)
    if re.match(r"\s*(?:<!doctype|<html|<\?xml|<table|\{\s*\"|\[\s*\{|```)", file.saved, re.I):
        raise ToolkitError(f"{name!r} holds HTML, XML, JSON or Markdown. Save it as plain CSV.")
    notes = (f"The file is not UTF-8, so was read as {file.encoding}.",) if file.guessed else ()
    return Text(name, data, file.encoding, len(file.mark)), notes


class _Body:
    """The rows that are data. Going through them notes what else there was."""

    def __init__(self, layout: Layout, *, may_have_total: bool = True) -> None:
        self.layout, self._may_have_total = layout, may_have_total
        self.total: Row | None = None
        self._footnotes: list[Row] = []
        self._repeats = self._short = self._long = 0
        self._subtotal = ""
        self._first_long: Row = []

    def batches(self) -> Iterator[list[Sequence[str]]]:
        """Some rows at a time, as columns."""
        self._repeats = self._short = self._long = 0
        rows, size = self._rows(), 100
        while batch := list(itertools.islice(rows, size)):
            width = max(map(len, batch))
            _check_width(self.layout.text.name, width)
            self._note_oddities(batch)
            size = _BATCH_CELLS // width
            yield list(itertools.zip_longest(*batch, fillvalue=""))

    def _rows(self) -> Iterator[Row]:
        header = self.layout.header or []
        held: list[Row] = []  # The last row, then any that may be notes below the table.
        is_after_gap, is_wide = False, len(header) > 1
        for row in self.layout.rows():
            if not any(row):
                is_after_gap = True
            elif is_wide and row == header:
                self._repeats += 1
            elif is_after_gap and is_wide and 0 < len(held) <= _MAX_FOOTNOTES and _is_note(row):
                held.append(row)
            else:
                yield from held
                held, is_after_gap = [row], False
        self._footnotes = held[1:]
        if held and is_wide and self._may_have_total and _may_be_total(held[0]):
            self.total = held[0]
        else:
            yield from held[:1]

    def _note_oddities(self, batch: list[Row]) -> None:
        if not self._subtotal and len(batch[0]) > 1:
            self._subtotal = next(filter(_TOTAL.fullmatch, (row[0] for row in batch)), "")
        header = self.layout.header or []
        width = len(header)
        if header and set(map(len, batch)) != {width}:
            self._short += sum(len(row) < width and any(header[len(row) :]) for row in batch)
            long = [row for row in batch if any(row[width:])]
            self._long += len(long)
            self._first_long = self._first_long or next(iter(long), [])

    def notes(self) -> Iterator[str]:
        if titles := [row for row in self.layout.titles if any(row)]:
            yield f"Left out, above the header: {_shown(*titles)}."
        if units := self.layout.units:
            named = zip(self.layout.header or [], units, strict=False)
            listed = [f"{name} in {unit}" for name, unit in named if unit]
            yield f"Left out, as a row of units: {_shown(listed)}."
        if self._footnotes:
            yield f"Left out, below the table: {_shown(*self._footnotes)}."
        if self.total:
            yield f"Left out, as the total of the rows above it: {_shown(self.total)}."
        if self._repeats:
            yield f"Left out, as repeats of the header: {self._repeats:,} of the rows."
        if self._short:
            yield f"Filled up with NULL, as shorter than the header: {self._short:,} of the rows."

    def warnings(self) -> Iterator[str]:
        if self.layout.header is None:
            yield "The first row looks like data and not like a header, so it is a row."
        if self._long:
            yield (
                f"Rows with more cells than the header: {self._long:,}, first "
                f"{_shown(self._first_long)}. Their values may be in the wrong columns."
            )
        if self._subtotal:
            yield f"A row starts with {self._subtotal[:40]!r}. If it is a total, leave it out."


def _load(db: sqlite3.Connection, table: str, body: _Body, reading: Reading) -> Remarks:
    columns = _typed_columns(body, reading)
    listed = ", ".join(f"{quoted(name)} {typing.type}" for name, typing in columns.values())
    db.execute(f"CREATE TABLE {quoted(table)} ({listed})")
    insert = f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * len(columns))})"
    for batch in body.batches():
        blank = [None] * len(batch[0])
        values = [
            map(typing.convert, batch[index]) if index < len(batch) else blank
            for index, (_, typing) in columns.items()
        ]
        db.executemany(insert, zip(*values, strict=True))
    if body.total and not _adds_up(db, table, columns, body.total):
        db.execute(f"DROP TABLE {quoted(table)}")
        return _load(db, table, _Body(body.layout, may_have_total=False), reading)
    return Remarks(tuple(body.notes()), tuple(body.warnings()), dict(columns.values()))


def _typed_columns(body: _Body, reading: Reading) -> dict[int, tuple[str, Typing]]:
    """By position in the file. A column with no name and no values is left out."""
    layout, header = body.layout, body.layout.header or []
    _check_width(layout.text.name, len(header))
    profiles = [Profile() for _ in header]
    for batch in body.batches():
        profiles += [Profile() for _ in batch[len(profiles) :]]
        for profile, cells in zip(profiles, batch, strict=False):
            profile.add(cells)
    choose_mark = mark_chooser(profiles, layout.delimiter, reading.decimal_mark)
    names = [_column_name(cell) for cell in header] + [""] * (len(profiles) - len(header))
    columns, taken, given = {}, set[str](), {name.lower() for name in names}
    for index, (name, profile) in enumerate(zip(names, profiles, strict=True)):
        if name or not profile.is_empty:
            # A name that is made up must not take one that a later column really has.
            if not name or name.lower() in taken:
                name = unique(name or f"column_{index + 1}", given)
            taken.add(name.lower())
            columns[index] = name, profile.typing(name, choose_mark)
    if not columns:
        raise ToolkitError(f"{layout.text.name!r} is empty. Save it again with a header and rows.")
    return columns


def _column_name(cell: str) -> str:
    cell = re.sub(r'^="(.*)"$|[\ufeff\u200b]', lambda match: match[1] or "", cell)
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _check_width(name: str, width: int) -> None:
    if width > _MAX_COLUMNS:
        raise ToolkitError(
            f"{name!r} has {width:,} columns, and the limit is {_MAX_COLUMNS:,}. Remove some."
        )


def _is_note(row: Row) -> bool:
    return not any(row[1:]) and (":" in row[0] or row[0].count(" ") > 1 or row[0][0] in "#*")


def _may_be_total(row: Row) -> bool:
    words = [cell for cell in row if cell and not numbers.is_number(cell)]
    return bool(_TOTAL.fullmatch(words[0])) and len(words) == 1 if words else not row[0]


def _adds_up(
    db: sqlite3.Connection, table: str, columns: dict[int, tuple[str, Typing]], total: Row
) -> bool:
    """A company may be called Total. So a row is left out only if its numbers are the sums."""
    matches = []
    for index, (name, typing) in columns.items():
        cell = total[index] if index < len(total) else ""
        if typing.type in ("INTEGER", "REAL") and numbers.is_number(cell):
            query = f"SELECT total({quoted(name)}), count({quoted(name)}) FROM {quoted(table)}"
            summed, count = db.execute(query).fetchone()
            stated = [float(n.literal) for mark in ".," if (n := numbers.parse(cell, mark))]
            matches.append(count > 1 and any(s and math.isclose(s, summed) for s in stated))
    is_labelled = any(map(_TOTAL.fullmatch, total))
    return any(matches) and (is_labelled or all(matches))


def _shown(*rows: Row) -> str:
    text = " / ".join(", ".join(filter(None, row)) for row in rows)
    return repr(text if len(text) <= 200 else text[:199] + "…")
