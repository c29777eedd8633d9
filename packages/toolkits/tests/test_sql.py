"""The SQL tools on real files. Each call starts a process, so a test makes its calls together."""

import asyncio
import gc
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest

from troth.core.errors import DefinitionError
from troth.toolkits import SQL, ToolkitError

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer REFERENCES customers (id), total REAL);
CREATE VIEW large AS SELECT id FROM orders WHERE total > 0.15;
INSERT INTO customers VALUES (1, 'Ada');
INSERT INTO orders VALUES (1, 1, 0.1), (2, 1, 0.2);
"""


def run(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; {script}")
    return path


@pytest.fixture
def shop(tmp_path):
    return run(tmp_path / "shop.db", SHOP)


def rows(shown):
    return [json.loads(line) for line in shown.splitlines()[1:] if line.startswith("[")]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def refuses(tool, messages):
    errors = await asyncio.gather(*map(tool, messages), return_exceptions=True)
    for (sql, message), error in zip(messages.items(), errors, strict=True):
        assert isinstance(error, ToolkitError), (sql, error)
        assert message in str(error), sql


async def test_a_folder_is_described_and_joined_whatever_its_files_are_called(tmp_path):
    folder = tmp_path / "50% off? #1 %41"
    folder.mkdir()
    run(folder / "a?mode=rwc#.csv", SHOP)
    run(folder / "old", "CREATE TABLE orders (id)")
    (folder / "Q1 Towns.CSV").write_text("id;zip\n1;01067\n")
    (folder / "rates.db").write_text("id,rate\n1,50%\n")
    (folder / "unicode.txt").write_text("a\tb\r\nx\t2\r\n", "utf-16")
    (folder / "README.txt").write_text("Hello, you.\n")
    (folder / "book.xlsx").write_bytes(b"PK\x03\x04")
    sql, before = SQL(folder), contents(folder)
    schema, joined = await asyncio.gather(
        sql.sql_schema(),
        sql.sql_query(
            "SELECT zip, sum(total), rate, b FROM orders, q1_towns, rates, unicode"
            " WHERE zip != ?; -- done;",
            ["'; --"],
        ),
    )
    assert (
        'TABLE "orders" (2 rows) from a?mode=rwc#.csv\n  "id" INTEGER\n  "customer"\n'
        '  "total" REAL\n  PRIMARY KEY ("id")\n'
        '  FOREIGN KEY ("customer") REFERENCES "customers" ("id")\n'
        "  First rows:\n  [1, 1, 0.1]\n  [2, 1, 0.2]\n"
    ) in schema
    assert 'VIEW "large" (1 row)' in schema
    assert 'TABLE "old"."orders" (0 rows)' in schema
    assert "\"zip\" TEXT -- kept as text, because '01067' has a leading zero" in schema
    assert "Not loaded: 'book.xlsx' is a workbook" in schema
    assert "README" not in schema
    assert rows(joined) == [["01067", 0.3, 0.5, 2]]
    assert 'Note on "zip": kept as text' in joined
    assert contents(folder) == before


async def test_sqlite_refuses_every_way_to_write(shop, tmp_path):
    before = contents(tmp_path)
    await refuses(
        SQL(shop).sql_query,
        {
            "WITH x AS (SELECT 9) INSERT INTO orders (id) SELECT * FROM x": "is read-only",
            "/* SELECT */ DROP TABLE orders": "is read-only",
            "SELECT 1; DELETE FROM orders": "2 statements. None ran",
            f"ATTACH '{tmp_path}/new.db' AS new": "not allowed",
            f"VACUUM INTO '{tmp_path}/copy.db'": "not allowed",
            "PRAGMA query_only = OFF": "Only a PRAGMA that describes",
            "PRAGMA journal_mode(WAL)": "Only a PRAGMA that describes",
            "CREATE TABLE temp.t (a)": "Use a WITH clause",
            "SELECT load_extension('absent')": "Extensions cannot be loaded",
            "BEGIN EXCLUSIVE": "one transaction",
        },
    )
    assert contents(tmp_path) == before


async def test_reading_is_not_mistaken_for_writing(shop):
    run(shop, "CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('drop it;')")
    shown = await SQL(shop).sql_query(
        "SELECT body, value, name, CAST(x'ff' AS TEXT) FROM notes, json_each(:list),"
        " pragma_table_info('large') WHERE notes MATCH 'drop' AND body != '\";'",
        {"list": "[7]"},
    )
    assert rows(shown) == [["drop it;", 7, "id", "\ufffd"]]


async def test_errors_name_the_nearest_thing(shop):
    sql = SQL(shop)
    await refuses(
        sql.sql_query,
        {
            "SELECT * FROM custmers": "Did you mean 'customers'?",
            'SELECT sum("totl") FROM orders': "Did you mean 'total'?",  # SQLite alone gives 0.
            "SELECT o.name FROM orders o": "It is in 'customers'",
            "SELECT ?": "one value for each ?",
            " -- nothing\n;": "empty",
            "SELECT 1\0": "NUL",
        },
    )
    await refuses(sql.sql_schema, {"order": "Did you mean 'orders'?"})


async def test_a_wal_database_is_read_at_rest_and_while_it_is_written(shop, tmp_path):
    run(shop, "PRAGMA journal_mode = WAL")
    sql, count = SQL(shop), "SELECT count(*) FROM orders"
    assert rows(await sql.sql_query(count)) == [[2]]
    assert os.listdir(tmp_path) == ["shop.db"]  # So a read-only folder would do.
    with closing(sqlite3.connect(shop)) as writer:
        writer.executescript(
            "PRAGMA synchronous = OFF; INSERT INTO orders (id) VALUES (3);BEGIN; DELETE FROM orders"
        )
        assert rows(await sql.sql_query(count)) == [[3]]
        # Looking at the file must not have dropped this process's lock on it.
        write = "import sqlite3; sqlite3.connect('shop.db', 0).execute('BEGIN IMMEDIATE')"
        other = subprocess.run(
            [sys.executable, "-S", "-c", write], cwd=tmp_path, capture_output=True, text=True
        )
        assert "database is locked" in other.stderr


async def test_time_is_limited_and_a_slow_view_hides_nothing(shop):
    run(shop, f"CREATE VIEW endless AS {ENDLESS.format('i')}")
    sql, stopped = SQL(shop, read_only=False, timeout=0.05), "stopped after 0.05 seconds"
    schema, *_ = await asyncio.gather(
        sql.sql_schema(),
        refuses(sql.sql_query, {ENDLESS.format("max(i)"): stopped}),
    )
    assert 'VIEW "endless" (too slow to count)' in schema
    assert 'TABLE "orders" (2 rows)' in schema
    before = contents(shop.parent)
    await refuses(sql.sql_execute, {"INSERT INTO orders (total) SELECT i FROM endless": stopped})
    assert contents(shop.parent) == before


async def test_a_step_that_sqlite_cannot_interrupt_is_killed(shop, monkeypatch):
    monkeypatch.setattr("troth.toolkits._sql.process._READ_GRACE_SECONDS", 0.15)
    one_step = "SELECT instr(zeroblob(9000000), CAST(zeroblob(4000000) || 'x' AS BLOB))"
    await refuses(SQL(shop, timeout=0.05).sql_query, {one_step: "stopped after"})


async def test_memory_is_limited(shop, monkeypatch):
    monkeypatch.setattr("troth.toolkits._sql.toolkit._MAX_MEMORY_BYTES", 10_000_000)
    await refuses(
        SQL(shop).sql_query,
        {
            "SELECT randomblob(900000000)": "over 50,000,000 bytes",
            ENDLESS.format("hex(zeroblob(9999)) || i") + " ORDER BY 1": "bytes of memory",
        },
    )


async def test_output_is_limited_and_says_so(shop):
    sql = SQL(shop, max_rows=3, max_output_chars=200)
    many, wide, large, schema = await asyncio.gather(
        sql.sql_query(ENDLESS.format("i")),
        sql.sql_query(ENDLESS.format("hex(zeroblob(40)) AS x")),
        sql.sql_query("SELECT zeroblob(9999) AS a, hex(zeroblob(9999)) AS b"),
        sql.sql_schema(),
    )
    assert (rows(many), len(rows(wide))) == ([[1], [2], [3]], 2)
    assert "first 3 rows: there are more" in many
    assert "first 2 rows: there are more" in wide
    assert "<blob of 9,999 bytes: 00" in large
    assert '<text of 19,998 characters: "00' in large
    assert schema == '"customers", "large", "orders"\n(3 tables. Give `table` to see one of them.)'


async def test_a_cancelled_call_ends_its_process(shop, monkeypatch):
    started, start = asyncio.Queue(), asyncio.create_subprocess_exec

    async def watched(*args, **options):
        started.put_nowait(process := await start(*args, **options))
        return process

    monkeypatch.setattr(asyncio, "create_subprocess_exec", watched)
    call = asyncio.ensure_future(SQL(shop).sql_query(ENDLESS.format("max(i)")))
    process = await started.get()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert process.returncode not in (None, 0)


async def test_files_that_change_are_picked_up_and_copies_are_removed(tmp_path, monkeypatch):
    data, copies = tmp_path / "data", tmp_path / "copies"
    data.mkdir()
    copies.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(copies))
    (data / "a.csv").write_text("n\n1\n")
    (data / "kept.csv").write_text("k\n5\n")
    (data / "gone.csv").write_text("g\n1\n")
    sql = SQL(data, max_file_bytes=20)
    assert rows(await sql.sql_query("SELECT n, g FROM a, gone")) == [[1, 1]]
    before = (data / "a.csv").stat()
    (data / "a.csv").write_text("n\n2\n")
    os.utime(data / "a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    (data / "gone.csv").write_text("g\n" + "1\n" * 10)
    (data / "new.tsv").write_text("m\n3\n")
    assert rows(await sql.sql_query("SELECT n, m, k FROM a, new, kept")) == [[2, 3, 5]]
    assert len(os.listdir(copies)) == 1
    await refuses(sql.sql_query, {"SELECT * FROM gone": "'gone.csv' is too large"})
    del sql
    await asyncio.sleep(0)  # The loop still holds the finished tasks.
    gc.collect()
    assert os.listdir(copies) == []


async def test_a_write_is_whole_or_absent_and_never_to_a_sheet(shop, tmp_path):
    (tmp_path / "people.csv").write_text("id,name\n2,Bo\n")
    sql, before = SQL(tmp_path, read_only=False), contents(tmp_path)
    assert [tool.idempotent for tool in sql] == [True, True, False]
    await refuses(
        sql.sql_execute,
        {
            "DELETE FROM orders; INSERT INTO orders VALUES (1, 9, 0)": "FOREIGN KEY",
            "DELETE FROM orders; COMMIT; SELECT absent": "one transaction",
            "UPDATE people SET id = 3": "loaded from a CSV file",
            "CREATE TABLE People (id)": "loaded from a CSV file",
        },
    )
    await refuses(sql.sql_query, {"DELETE FROM orders": "Make changes with sql_execute"})
    assert contents(tmp_path) == before
    shown = await sql.sql_execute(
        """ALTER TABLE customers RENAME COLUMN name TO "full name";
        CREATE TRIGGER greet AFTER INSERT ON customers BEGIN
            INSERT INTO orders (customer, total) VALUES (new.id, CASE WHEN 1 THEN 0 END);
        END;
        INSERT INTO customers SELECT * FROM people WHERE name = :name RETURNING "full name";""",
        {"name": "Bo"},
    )
    assert shown == 'Committed to shop.db. Rows changed: 2.\n["full name"]\n["Bo"]\n(1 row)'
    with closing(sqlite3.connect(shop)) as db:
        assert db.execute("SELECT customer FROM orders").fetchall() == [(1,), (1,), (2,)]


async def test_sources_with_nothing_to_query_say_why(shop, tmp_path):
    shop.write_bytes(shop.read_bytes()[:200])
    await refuses(SQL(shop).sql_query, {"SELECT 1": f"cannot open {shop}"})
    sql = SQL(shop)
    shop.unlink()
    await refuses(sql.sql_query, {"SELECT 1": "'shop.db' cannot be read: No such file"})
    await refuses(SQL(tmp_path).sql_query, {"SELECT 1": "No SQLite, CSV or TSV file is in"})


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([], {}, "needs a source"),
        (["absent.db"], {}, "absent.db is neither"),
        ([["."]], {}, "separate arguments"),
        (["sqlite:///shop.db"], {}, "must be the path"),
        (["."], {"read_only": "no"}, "True or False"),
        (["."], {"read_only": False}, "needs a SQLite database"),
        (["."], {"timeout": 0}, "timeout must be"),
        (["."], {"max_rows": 0}, "max_rows must be"),
        (["."], {"decimal_mark": ";"}, "decimal_mark must be"),
        (["."], {"legacy_encoding": "klingon"}, "legacy_encoding must name"),
    ],
)
def test_bad_options_fail_at_construction(tmp_path, monkeypatch, sources, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DefinitionError, match=message):
        SQL(*sources, **options)
