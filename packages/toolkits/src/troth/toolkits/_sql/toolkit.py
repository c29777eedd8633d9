"""`SQL`: the tools, their limits, and the evidence that they record."""

import asyncio
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from troth.core import stable, tool
from troth.core.diagnostics import check_count, check_seconds
from troth.core.errors import DefinitionError
from troth.core.evidence import FileChanged, FileRead, Retrieved, attach
from troth.toolkits._errors import ToolkitError
from troth.toolkits._sql import faults, statements, views
from troth.toolkits._sql.catalog import Catalog, Snapshot
from troth.toolkits._sql.process import Record, run_job
from troth.toolkits._sql.sheets.load import Reading
from troth.toolkits._sql.sources import existing_source, find
from troth.toolkits._toolkit import Toolkit, check_encoding, check_flag

Parameter = str | int | float | bool | None
Parameters = list[Parameter] | dict[str, Parameter] | None

_MAX_MEMORY_BYTES, _MAX_VALUE_BYTES, _MAX_CELL_CHARS = 500_000_000, 50_000_000, 2000


@stable
class SQL(Toolkit):
    """Tools that query SQLite databases, and CSV and TSV files as tables.

    >>> [tool.name for tool in SQL(".")]
    ['sql_schema', 'sql_query']

    Args:
        sources: SQLite files, CSV or TSV files, and folders of them.
        read_only: Leaves out `sql_execute`, which changes databases but never a CSV file.
        timeout: Seconds for the SQL of one call.
        max_rows: The most rows that one call shows.
        max_output_chars: The most of a result or a schema that one call shows.
        max_file_bytes: The largest CSV or TSV file that is loaded.
        legacy_encoding: The encoding of CSV and TSV files that are not Unicode.
        decimal_mark: Settles a column, such as one of 1,234, that reads both ways.
    """

    def __init__(
        self,
        *sources: str | os.PathLike[str],
        read_only: bool = True,
        timeout: float = 30,
        max_rows: int = 200,
        max_output_chars: int = 30_000,
        max_file_bytes: int = 200_000_000,
        legacy_encoding: str = "cp1252",
        decimal_mark: Literal[".", ","] | None = None,
    ) -> None:
        check_flag("read_only", read_only)
        check_seconds("timeout", timeout)
        check_count("max_rows", max_rows)
        check_count("max_output_chars", max_output_chars)
        check_count("max_file_bytes", max_file_bytes)
        check_encoding(legacy_encoding)
        if decimal_mark not in (".", ",", None):
            raise DefinitionError(f"decimal_mark must be '.', ',' or None; got {decimal_mark!r}.")
        if not (paths := [existing_source(source) for source in sources]):
            raise DefinitionError("SQL needs a source: a SQLite file, a CSV file or a folder.")
        if not read_only and not find(paths).databases:
            raise DefinitionError(
                "read_only=False needs a SQLite database among the sources, since CSV files are "
                "never changed. An empty file named like data.db will do."
            )
        self._read_only, self._timeout = read_only, timeout
        self._max_rows, self._max_chars = max_rows, max_output_chars
        self._catalog = Catalog(paths, Reading(legacy_encoding, decimal_mark), max_file_bytes)
        # Parallel calls queue here for one load, and hold no threads while they wait.
        self._loader = ThreadPoolExecutor(1, "troth-sql")
        reading = [
            tool(self._schema, name="sql_schema", idempotent=True),
            tool(self._query, name="sql_query", idempotent=True),
        ]
        writing = [] if read_only else [tool(self._execute, name="sql_execute")]
        super().__init__(reading + writing)

    async def _schema(self, table: str | None = None) -> str:
        """List the tables and views, with columns, keys, row counts and first rows. Start here.

        Args:
            table: Show only this table or view.
        """
        reply, snapshot = await self._run("describe", table=table or None)
        if table and not reply["wanted"]:
            hint = faults.table_hint(table, reply["tables"], snapshot)
            raise ToolkitError(f"There is no table {table[:200]!r}. {hint}")
        shown, shows_contents = views.schema(reply, snapshot, self._max_chars)
        if shows_contents:
            _attach_reads(snapshot, ((one["schema"], one["name"]) for one in reply["wanted"]))
        return shown

    async def _query(self, sql: str, parameters: Parameters = None) -> str:
        """Run one read-only SQLite query. Gives the column names, then each row, as JSON lists.

        Put names in double quotes and text in single quotes. Whole numbers divide to a whole
        number, so write 1.0 * a / b. Round sums of money.

        Args:
            sql: One SELECT statement.
            parameters: A list of values for each ? in the SQL, or an object for each :name.
        """
        if len(parts := statements.split(sql)) > 1:
            raise ToolkitError(f"That is {len(parts)} statements. None ran. Send one in each call.")
        reply, snapshot = await self._run("read", statements=parts, parameters=parameters or ())
        read = [] if statements.only_explains(parts[0][0]) else reply["read"]
        if files := _attach_reads(snapshot, ((schema, name) for schema, name, _ in read)):
            attach(Retrieved(sql, files))
        shown = views.result(reply, self._max_chars)
        return "\n".join([shown, *views.warnings(read, snapshot)])

    async def _execute(self, sql: str, parameters: Parameters = None) -> str:
        """Change a SQLite database. All the statements take effect, or none does.

        Tables that come from CSV files can be read here, but not changed.

        Args:
            sql: Statements such as INSERT, UPDATE, DELETE or CREATE, parted by semicolons.
            parameters: A list of values for each ? in one statement, or an object for each :name.
        """
        parts = statements.split(sql)
        reply, snapshot = await self._run("write", statements=parts, parameters=parameters or ())
        changed = [path for name, path in snapshot.databases.items() if name in reply["changed"]]
        for path in changed:
            attach(FileChanged(str(path)))
        names = " and ".join(path.name for path in changed)
        # SQLite does not count the rows of CREATE TABLE … AS, so a 0 would mislead.
        count = f" Rows changed: {reply['row_count']:,}." if reply["row_count"] else ""
        lines = [
            f"Committed to {names}.{count}" if changed else "The SQL ran, and changed nothing."
        ]
        if reply["columns"]:
            lines.append(views.result(reply, self._max_chars))
        return "\n".join(lines + views.warnings(reply["read"], snapshot))

    async def _run(self, kind: str, **details: object) -> tuple[Record, Snapshot]:
        loop = asyncio.get_running_loop()
        snapshot = await loop.run_in_executor(self._loader, self._catalog.snapshot)
        if kind == "write" and not snapshot.databases:
            raise ToolkitError("The database is gone, and CSV files cannot be changed. Restore it.")
        files = [(name, path, kind == "write") for name, path in snapshot.databases.items()]
        if snapshot.copy:
            files.append((snapshot.sheet_schema, snapshot.copy.path, False))
        job = {
            "kind": kind,
            "databases": [(name, str(path), path.as_uri(), rw) for name, path, rw in files],
            "sheet_schema": snapshot.sheet_schema,
            "sheet_tables": list(snapshot.sheets),
            "statements": [],
            "timeout": self._timeout,
            "max_rows": self._max_rows,
            "max_chars": self._max_chars,
            "max_cell": min(_MAX_CELL_CHARS, self._max_chars // 2),
            "max_value": _MAX_VALUE_BYTES,
            "max_memory": _MAX_MEMORY_BYTES,
        } | details
        reply = await run_job(job)
        if "fault" in reply:
            raise ToolkitError(faults.explain(reply, job, snapshot, may_write=not self._read_only))
        return reply, snapshot


def _attach_reads(snapshot: Snapshot, tables: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """A database gets no hash: it may be huge, or be changing, or be partly in its WAL."""
    reads = {}
    for schema, table in tables:
        if sheet := snapshot.sheet(schema, table):
            reads[str(sheet.path)] = FileRead(str(sheet.path), sheet.sha256, sheet.size)
        elif path := snapshot.file_of(schema, table):
            reads[str(path)] = FileRead(str(path))
    for name in sorted(reads):
        attach(reads[name])
    return tuple(sorted(reads))
