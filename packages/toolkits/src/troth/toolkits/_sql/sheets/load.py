"""Loads a sheet as a table, in two passes: one to type its columns, and one to store them."""

import math
import re
import sqlite3
import unicodedata
from dataclasses import dataclass, field, replace

from troth.toolkits._errors import ToolkitError
from troth.toolkits._files.text import decode
from troth.toolkits._sql.sheets import numbers
from troth.toolkits._sql.sheets.body import Body, check_width
from troth.toolkits._sql.sheets.columns import Profile, Typing, mark_chooser
from troth.toolkits._sql.sheets.layout import BrokenQuotes, Row, Text, layout_of
from troth.toolkits._sql.statements import quoted, unique

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_Columns = dict[int, tuple[str, Typing]]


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
        remarks = _load(db, table, Body(layout), reading)
    except BrokenQuotes:
        remarks = _load(db, table, Body(replace(layout, loose_quotes=True)), reading)
    return replace(remarks, notes=notes + remarks.notes)


def _text_of(name: str, data: bytes, legacy_encoding: str) -> tuple[Text, tuple[str, ...]]:
    if data.startswith(_WORKBOOK_STARTS):
        raise ToolkitError(f"{name!r} is a workbook or an archive. Save each sheet as CSV.")
    file = decode(data, name, legacy_encoding)
    if re.match(r"\s*(?:<!doctype|<html|<\?xml|<table|\{\s*\"|\[\s*\{|```)", file.saved, re.I):
        raise ToolkitError(f"{name!r} holds HTML, XML, JSON or Markdown. Save it as plain CSV.")
    notes = (f"The file is not UTF-8, so was read as {file.encoding}.",) if file.guessed else ()
    return Text(name, data, file.encoding, len(file.mark)), notes


def _load(db: sqlite3.Connection, table: str, body: Body, reading: Reading) -> Remarks:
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
    if body.total and not _adds_up(db, table, columns, body.total, is_stored=False):
        db.execute(f"DROP TABLE {quoted(table)}")
        return _load(db, table, Body(body.layout, may_have_total=False), reading)
    ends_in_sums = len(columns) > 1 and _adds_up(db, table, columns, body.last, is_stored=True)
    warnings = tuple(body.warnings(ends_in_sums=ends_in_sums))
    return Remarks(tuple(body.notes()), warnings, dict(columns.values()))


def _typed_columns(body: Body, reading: Reading) -> _Columns:
    """By position in the file. A column with no name and no values is left out."""
    layout, header = body.layout, body.layout.header or []
    check_width(layout.text.name, len(header))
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


def _adds_up(
    db: sqlite3.Connection, table: str, columns: _Columns, row: Row, *, is_stored: bool
) -> bool:
    """Whether each number in the last row is the sum of at least two above it."""
    has_sums = False
    for index, (name, typing) in columns.items():
        cell = row[index] if index < len(row) else ""
        if not numbers.is_number(cell):
            continue
        if typing.type not in ("INTEGER", "REAL"):
            return False
        summed, count = db.execute(
            f"SELECT total({quoted(name)}), count({quoted(name)}) FROM {quoted(table)}"
        ).fetchone()
        stated = [float(n.literal) for mark in ".," if (n := numbers.parse(cell, mark))]
        if not any(math.isclose(value * (1 + is_stored), summed) for value in stated):
            return False
        has_sums |= count - is_stored > 1 and summed != 0
    return has_sums
