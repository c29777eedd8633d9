"""Results and schemas as the text that a model reads."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence

from troth.toolkits._sql.catalog import Snapshot
from troth.toolkits._sql.process import Record
from troth.toolkits._sql.sheets.load import Remarks
from troth.toolkits._sql.statements import quoted

_MAX_WARNINGS = 8


def result(reply: Record, max_chars: int) -> str:
    """Rows are JSON, so that no cell can pass for NULL, a number or another row."""
    lines: list[str] = []
    room = max_chars
    for row in [reply["columns"], *reply["rows"]]:
        line = _row(row)
        if len(line) > room:
            if len(lines) < 2:
                lines.append(f"{line[: max(room, 0)]}… (cut: select fewer columns)")
            break
        lines.append(line)
        room -= len(line) + 1
    count = len(lines) - 1
    if reply["more"] or count < len(reply["rows"]):
        ending = f"Only the first {_rows(count)}: there are more. Aggregate, filter, or use OFFSET."
    else:
        ending = _rows(count)
    return "\n".join([*lines, f"({ending})"])


def warnings(read: Iterable[tuple[str, str, str]], snapshot: Snapshot) -> list[str]:
    """SQLite sums text without complaint, so a query is told of doubts about what it used."""
    found: dict[str, None] = {}
    for schema, table, column in sorted(read, key=str):
        if sheet := snapshot.sheet(schema, table):
            found |= {f"Note on {quoted(table)}: {text}": None for text in sheet.remarks.warnings}
            if (typing := sheet.remarks.columns.get(column)) and typing.warning:
                found[f"Note on {quoted(column)}: {typing.warning}."] = None
    if len(found) > _MAX_WARNINGS:
        return [*list(found)[:_MAX_WARNINGS], "Note: sql_schema has more such notes."]
    return list(found)


def schema(reply: Record, snapshot: Snapshot, max_chars: int) -> tuple[str, bool]:
    """The fullest description that fits, and whether it shows more than names."""
    tables: list[Record] = reply["wanted"]
    problems = [f"Not loaded: {problem}" for problem in snapshot.problems]
    names = [_name(table, reply["tables"]) for table in tables]
    for with_rows in (True, False):
        parts = [
            "\n".join(_table(name, table, snapshot, with_rows=with_rows))
            for name, table in zip(names, tables, strict=True)
        ]
        text = "\n\n".join([*parts, *problems]) or "There are no tables."
        if len(text) <= max_chars:
            return text, True
    if len(tables) == 1:
        advice = f"Query pragma_table_info('{tables[0]['name']}') for the other columns."
        return f"{text[:max_chars]}…\n(Cut. {advice})", True
    text = "\n".join([", ".join(names), *problems])
    if len(text) > max_chars:
        text = f"{text[:max_chars]}…\n(Cut. Query sqlite_master for the other names.)"
    return f"{text}\n({len(tables):,} tables. Give `table` to see one of them.)", False


def _name(table: Record, tables: list[Record]) -> str:
    first = next(other for other in tables if other["name"].lower() == table["name"].lower())
    prefix = "" if first["schema"] == table["schema"] else f"{quoted(table['schema'])}."
    return prefix + quoted(table["name"])


def _table(name: str, table: Record, snapshot: Snapshot, *, with_rows: bool) -> Iterator[str]:
    sheet = snapshot.sheet(table["schema"], table["name"])
    remarks = sheet.remarks if sheet else Remarks()
    file = snapshot.file_of(table["schema"], table["name"])
    size = table.get("fault") or _rows(table["count"])
    yield f"{table['kind'].upper()} {name} ({size}) from {file.name if file else ''}"
    for column, declared, not_null, _ in table["columns"]:
        line = " ".join(filter(None, [quoted(column), declared, "NOT NULL" * not_null]))
        typing = remarks.columns.get(column)
        remark = typing and "; ".join(filter(None, [typing.warning, typing.note]))
        yield f"  {line} -- {remark}" if remark else f"  {line}"
    if key := sorted((place, column) for column, *_, place in table["columns"] if place):
        yield f"  PRIMARY KEY {_listed(column for _, column in key)}"
    for _, group in itertools.groupby(table["links"], key=lambda link: link[0]):
        _, own, (target, *_), theirs = zip(*group, strict=True)
        line = f"  FOREIGN KEY {_listed(own)} REFERENCES {quoted(target)}"
        yield f"{line} {_listed(theirs)}" if all(theirs) else line
    yield from (f"  Note: {text}" for text in remarks.warnings + remarks.notes)
    if with_rows and table.get("sample"):
        yield "  First rows:"
        yield from (f"  {_row(row)}" for row in table["sample"])


def _listed(names: Iterable[str]) -> str:
    return f"({', '.join(map(quoted, names))})"


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _row(values: Sequence[object]) -> str:
    return f"[{', '.join(map(_value, values))}]"


def _value(value: object) -> str:
    match value:
        case (bytes(start), int(size)):
            return f"<blob of {size:,} bytes: {start.hex()}{'…' * (size > len(start))}>"
        case (str(start), int(size)):
            return f"<text of {size:,} characters: {_value(start)}…>"
        case float() if not value.is_integer():
            value = float(f"{value:.15g}")  # As SQLite prints it, so that 0.1 + 0.2 is 0.3.
    return json.dumps(value, ensure_ascii=False)
