"""The program that runs one call's SQL, in a process of its own.

A thread would not do. SQLite's memory limit is for a whole process, the run's store included, and
one long function call, such as a LIKE on a huge text, cannot be interrupted.

It reads one job from standard input and writes one reply. Every call pays for its imports, so
there are few, and none from Troth.
"""

from __future__ import annotations

import faulthandler
import marshal
import os
import sqlite3
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Record = dict[str, Any]

_SAMPLE_ROWS, _SAMPLE_CHARS, _BLOB_BYTES = 3, 60, 16
_DESCRIBING_PRAGMAS = {
    "collation_list", "compile_options", "data_version", "database_list", "foreign_key_check",
    "foreign_key_list", "function_list", "index_info", "index_list", "index_xinfo",
    "integrity_check", "module_list", "quick_check", "table_info", "table_list", "table_xinfo",
}  # fmt: skip
# With an argument, these would set the value.
_VALUE_PRAGMAS = {
    "application_id", "encoding", "foreign_keys", "freelist_count", "journal_mode", "page_count",
    "page_size", "schema_version", "user_version",
}  # fmt: skip
_ROW_CHANGES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_CREATIONS = (sqlite3.SQLITE_CREATE_TABLE, sqlite3.SQLITE_CREATE_VIEW, sqlite3.SQLITE_CREATE_VTABLE)


class Refused(Exception):
    """Carries the kind of fault, which the toolkit puts into words."""


class Guard:
    """SQLite asks this about each thing that a statement would do, while compiling it.

    Changes to rows are left to the open mode to refuse: virtual tables compile some of their own
    even to be read.
    """

    def __init__(self, job: Record) -> None:
        self._sheets = {name.lower() for name in job["sheet_tables"]}
        self._sheet_schema = job["sheet_schema"]
        self.refusal: str | None = None
        self.read: set[tuple[str, str, str]] = set()
        self.written: set[str] = set()

    def __call__(self, action: int, first: Any, second: Any, schema: Any, _within: Any) -> int:
        if refusal := self._refusal(action, first, second, schema):
            self.refusal = self.refusal or refusal
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_READ:
            self.read.add((schema or "main", first, second))
        elif action in _ROW_CHANGES and not first.startswith("sqlite_"):
            self.written.add(schema)
        return sqlite3.SQLITE_OK

    def _refusal(self, action: int, first: Any, second: Any, schema: Any) -> str | None:
        match action:
            case sqlite3.SQLITE_ATTACH | sqlite3.SQLITE_DETACH:
                return "attach"
            case sqlite3.SQLITE_TRANSACTION | sqlite3.SQLITE_SAVEPOINT:
                return "transaction"
            case sqlite3.SQLITE_PRAGMA if first.lower() not in _DESCRIBING_PRAGMAS:
                return None if second is None and first.lower() in _VALUE_PRAGMAS else "pragma"
            case sqlite3.SQLITE_FUNCTION if second.lower() in ("load_extension", "fts3_tokenizer"):
                return "extension"
            case sqlite3.SQLITE_INSERT if schema == "temp":
                return "temporary"
        if action in _ROW_CHANGES and schema == self._sheet_schema and first in self._sheets:
            return "sheet"
        # Such a table would hide the file's own, and changes to it would seem to be to the file.
        return "sheet" if action in _CREATIONS and first.lower() in self._sheets else None


def connect(job: Record, unlocked: set[str]) -> sqlite3.Connection:
    db = None
    for schema, path, uri, writable in job["databases"]:
        uri += (
            "?mode=rw" if writable else "?mode=ro&immutable=1" if path in unlocked else "?mode=ro"
        )
        try:
            if db is None:
                # The guard would hear nothing of a cached statement.
                db = sqlite3.connect(
                    uri,
                    timeout=job["timeout"] / 2,
                    isolation_level=None,
                    cached_statements=0,
                    uri=True,
                )
                db.execute(f"PRAGMA hard_heap_limit = {job['max_memory']}")
                db.execute("PRAGMA temp_store = MEMORY")  # So that the limit covers sorting.
            else:
                db.execute("ATTACH ? AS ?", (uri, schema))
            db.execute(f"SELECT count(*) FROM {quoted(schema)}.sqlite_master").fetchall()
            # No file is touched before the commit, so a kill leaves nothing to recover.
            db.execute(f"PRAGMA {quoted(schema)}.cache_spill = OFF")
        except sqlite3.Error as error:
            is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
            raise Refused("busy" if is_busy else "open", f"{path} ({error})") from None
    assert db is not None
    db.execute("PRAGMA foreign_keys = ON" if job["kind"] == "write" else "PRAGMA query_only = ON")
    db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, job["max_value"])
    db.text_factory = lambda data: data.decode(errors="replace")
    return db


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def stop_at(db: sqlite3.Connection, deadline: float) -> None:
    db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)


def cut(value: object, max_chars: int) -> object:
    """A value, or the pair of its start and its length."""
    if isinstance(value, bytes):
        return value[:_BLOB_BYTES], len(value)
    if isinstance(value, str) and len(value) > max_chars:
        return value[:max_chars], len(value)
    return value


def result_of(cursor: sqlite3.Cursor, job: Record) -> Record:
    columns = [column[0] for column in cursor.description or ()]
    rows: list[list[object]] = []
    size = 0
    for row in cursor:
        if len(rows) == job["max_rows"] or size > job["max_chars"]:
            return {"columns": columns, "rows": rows, "more": True}
        rows.append([cut(value, job["max_cell"]) for value in row])
        size += sum(min(len(v), job["max_cell"]) if isinstance(v, str) else 1 for v in row)
    return {"columns": columns, "rows": rows, "more": False}


def program_of(db: sqlite3.Connection, strict_sql: str, job: Record) -> list[Any]:
    """Compile without running. Other errors are left to the real text, which they quote."""
    try:
        return db.execute(f"EXPLAIN {strict_sql}", job["parameters"]).fetchall()
    except sqlite3.Error as error:
        if str(error).startswith("no such column"):
            raise
        return []


def tables_opened(db: sqlite3.Connection, program: list[Any]) -> Iterator[tuple[str, str, str]]:
    """The authorizer hears nothing of a table that is only joined by USING."""
    schemas = {number: name for number, name, _ in db.execute("PRAGMA database_list")}
    for page, number in {(step[3], step[4]) for step in program if step[1] == "OpenRead"}:
        owner = f"SELECT tbl_name FROM {quoted(schemas[number])}.sqlite_master WHERE rootpage = ?"
        yield from ((schemas[number], table, "") for (table,) in db.execute(owner, (page,)))


def is_stored(db: sqlite3.Connection, schema: str, table: str) -> bool:
    """False for a function such as json_each, which is no source of facts."""
    query = f"SELECT 1 FROM {quoted(schema)}.sqlite_master WHERE name = ?"
    return db.execute(query, (table,)).fetchone() is not None


def read(db: sqlite3.Connection, job: Record, guard: Guard) -> Record:
    ((sql, strict_sql),) = job["statements"]
    db.set_authorizer(guard)
    program = program_of(db, strict_sql, job)
    result = result_of(db.execute(sql, job["parameters"]), job)
    db.set_authorizer(None)
    if not result["columns"]:
        raise Refused("no_query", "")
    stored = {use for use in guard.read if is_stored(db, *use[:2])}
    return result | {"read": {*stored, *tables_opened(db, program)}}


def write(db: sqlite3.Connection, job: Record, guard: Guard) -> Record:
    def versions() -> set[tuple[str, int]]:
        schemas = [schema for schema, *_ in job["databases"]]
        return {(s, *db.execute(f"PRAGMA {quoted(s)}.schema_version").fetchone()) for s in schemas}

    db.execute("BEGIN IMMEDIATE")
    before, changed = versions(), set()
    db.set_authorizer(guard)
    for sql, strict_sql in job["statements"]:
        program_of(db, strict_sql, job)
        changes = db.total_changes
        cursor = db.execute(sql, job["parameters"])
        result = result_of(cursor, job)
        cursor.close()
        if db.total_changes > changes:
            changed |= guard.written
        guard.written.clear()
    db.set_authorizer(None)
    db.set_progress_handler(None, 0)
    changed |= {schema for schema, _ in versions() - before}
    db.execute("COMMIT")
    return result | {"changed": changed, "row_count": db.total_changes, "read": guard.read}


def tables_in(db: sqlite3.Connection, job: Record) -> Iterator[Record]:
    for schema, *_ in job["databases"]:
        listing = db.execute(
            f"SELECT name, type FROM {quoted(schema)}.sqlite_master WHERE type IN ('table', 'view')"
            r" AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"
        )
        for name, kind in listing.fetchall():
            table = {"schema": schema, "name": name, "kind": kind, "columns": [], "links": []}
            try:
                table["columns"] = db.execute(
                    'SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?, ?)'
                    " WHERE hidden != 1",
                    (name, schema),
                ).fetchall()
                table["links"] = db.execute(
                    'SELECT id, "from", "table", "to" FROM pragma_foreign_key_list(?, ?)'
                    " ORDER BY id, seq",
                    (name, schema),
                ).fetchall()
            except sqlite3.OperationalError as error:
                table["fault"] = str(error)
            yield table


def describe(db: sqlite3.Connection, job: Record, guard: Guard) -> Record:
    tables = list(tables_in(db, job))
    db.set_authorizer(guard)
    wanted = [table for table in tables if is_named(table, job["table"])]
    end = time.monotonic() + job["timeout"] / 2
    for done, table in enumerate(wanted):
        # Each gets a share of the time, so that one slow view does not hide the rest.
        stop_at(db, time.monotonic() + (end - time.monotonic()) / (len(wanted) - done))
        name = f"{quoted(table['schema'])}.{quoted(table['name'])}"
        try:
            rows = db.execute(f"SELECT * FROM {name} LIMIT {_SAMPLE_ROWS}")
            table["sample"] = [[cut(value, _SAMPLE_CHARS) for value in row] for row in rows]
            (table["count"],) = db.execute(f"SELECT count(*) FROM {name}").fetchone()
        except (sqlite3.Error, MemoryError) as error:
            is_slow = str(error) == "interrupted"
            table["fault"] = "too slow to count" if is_slow else str(error) or "out of memory"
    return {"tables": tables, "wanted": wanted}


def is_named(table: Record, name: str | None) -> bool:
    spellings = (table["name"].lower(), f"{table['schema']}.{table['name']}".lower())
    return name is None or name.lower() in spellings or name.lower().replace('"', "") in spellings


def attempt(job: Record, unlocked: set[str]) -> Record:
    guard, db = Guard(job), None
    try:
        db = connect(job, unlocked)
        stop_at(db, job["deadline"])
        return {"read": read, "write": write, "describe": describe}[job["kind"]](db, job, guard)
    except Refused as error:
        return {"fault": error.args[0], "detail": error.args[1]}
    except MemoryError:
        return {"fault": "memory", "detail": ""}
    except (sqlite3.Error, OverflowError, ValueError) as error:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[1:2]).lower()
        reply: Record = {"fault": guard.refusal or code, "detail": str(error), "tables": []}
        if db and code == "error":
            db.set_authorizer(None)
            db.set_progress_handler(None, 0)
            reply["tables"] = list(tables_in(db, job))
        return reply
    finally:
        if db:
            db.close()  # Rolls back whatever was not committed.


def state_at_rest(path: str) -> tuple[int, ...] | None:
    """For a WAL database that nobody has open, what would change if somebody wrote to it."""
    try:
        status = os.stat(path)
        with open(path, "rb") as file:
            is_wal = file.read(19)[18:] == b"\x02"
    except OSError:
        return None
    if not is_wal or os.path.exists(f"{path}-wal"):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def answer(job: Record) -> Record:
    """Locking a WAL database creates files beside it, which a read-only folder does not allow.

    So one at rest is read without locks, and again with them if it turns out to have been opened.
    """
    paths = [] if job["kind"] == "write" else [path for _, path, *_ in job["databases"]]
    at_rest = {path: state for path in paths if (state := state_at_rest(path))}
    reply = attempt(job, set(at_rest))
    if any(state_at_rest(path) != state for path, state in at_rest.items()):
        return attempt(job, set())
    return reply


def main() -> None:
    job = marshal.loads(sys.stdin.buffer.read())
    job["deadline"] = time.monotonic() + job["timeout"]
    # Ends this process even if the agent's was killed.
    faulthandler.dump_traceback_later(job["timeout"] + 60, exit=True)
    sys.stdout.buffer.write(marshal.dumps(answer(job)))


if __name__ == "__main__":
    main()
