"""What went wrong with a statement, in words that let a model put it right."""

import re

from troth.core.diagnostics import choices_hint
from troth.toolkits._sql.catalog import Snapshot
from troth.toolkits._sql.process import Record

_MESSAGES = {
    "attach": "ATTACH, DETACH and VACUUM are not allowed. Use the tables that sql_schema lists.",
    "transaction": "Each call is one transaction already. Leave out BEGIN, COMMIT and SAVEPOINT.",
    "pragma": "Only a PRAGMA that describes the data is allowed, such as table_info.",
    "extension": "Extensions cannot be loaded. Use SQLite's own functions.",
    "temporary": "Temporary tables and views would not outlast the call. Use a WITH clause.",
    "sheet": "That table is loaded from a CSV file, and SQL cannot change or replace it.",
    "no_query": "That statement is no query, and it changed nothing. Use SELECT.",
    "interrupt": "The SQL was stopped after {timeout:g} seconds. Check that each join has a "
    "condition and each recursion an end, or work on fewer rows.",
    "memory": "The SQL needs over {max_memory:,} bytes of memory. Sort, group or change fewer rows "
    "or columns at a time.",
    "toobig": "A value is over {max_value:,} bytes. Leave that column out, or select its length().",
    "busy": "Another connection keeps the database locked. Try again when it has finished.",
    "open": "SQLite cannot open {detail}. Have its permissions checked, or have it repaired.",
}
_MISSING = re.compile(
    r"(?:no such (table|column): |table .* has no (column) named )(.*)", re.DOTALL
)


def explain(reply: Record, job: Record, snapshot: Snapshot, *, may_write: bool) -> str:
    fault, detail = reply["fault"], reply["detail"][:500]
    if fault in _MESSAGES:
        message = _MESSAGES[fault].format(detail=detail, **job)
    elif fault == "readonly" and job["kind"] == "write":
        message = "The database file or its folder is read-only. Its owner must make it writable."
    elif fault == "readonly":
        advice = "Make changes with sql_execute." if may_write else "Use SELECT."
        message = f"sql_query is read-only, and that statement would write. {advice}"
    else:
        sql = " ".join(text for text, _ in job["statements"]).lower()
        hint = _hint(detail, sql, reply.get("tables", []), snapshot)
        message = f"SQLite says: {detail.removesuffix('.')}. {hint}".rstrip()
    return f"{message} Nothing was changed." if job["kind"] == "write" else message


def table_hint(name: str, tables: list[Record], snapshot: Snapshot) -> str:
    hint = choices_hint(name, [table["name"] for table in tables])
    return " Not loaded: ".join([hint, *snapshot.problems[:5]])


def _hint(detail: str, sql: str, tables: list[Record], snapshot: Snapshot) -> str:
    if missing := _MISSING.fullmatch(detail):
        if missing[1] == "table":
            return table_hint(missing[3].removeprefix("main."), tables, snapshot)
        return _column_hint(missing[3], sql, tables)
    if "syntax error" in detail or "unrecognized token" in detail:
        return "Write SQLite's dialect, and put a name with spaces or a keyword in double quotes."
    if detail.startswith("no such function"):
        return "SQLite has strftime() for dates. `PRAGMA function_list` shows all its functions."
    if detail.startswith("ambiguous column"):
        return "Put the table's name before it."
    if "binding" in detail.lower():
        return "Give `parameters` a list with one value for each ?, or an object for :names."
    if "too large to convert" in detail:
        return "Pass that parameter as text."
    return ""


def _column_hint(name: str, sql: str, tables: list[Record]) -> str:
    bare = name if f'"{name.lower()}"' in sql else name.rpartition(".")[2]
    owners = [t["name"] for t in tables if bare.lower() in (c[0].lower() for c in t["columns"])]
    if owners:
        return (
            f"It is in {', '.join(map(repr, owners[:5]))}. Check the FROM clause and its aliases."
        )
    used = [table for table in tables if table["name"].lower() in sql] or tables
    hint = choices_hint(bare, dict.fromkeys(c[0] for table in used for c in table["columns"]))
    return f"{hint} Text goes in single quotes." if f'"{bare.lower()}"' in sql else hint
