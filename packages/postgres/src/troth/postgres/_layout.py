"""The schema's version, and the migrations that bring it up to date."""

import functools
from collections.abc import Sequence
from importlib import resources
from typing import Any

import psycopg

from troth.core.errors import FormatTooNew, StoreError
from troth.postgres._settings import Settings

Db = psycopg.Connection[Any]

# A process that freezes in a migration loses its lock, or it would keep all others from starting.
_BEGIN = """BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '20s'; SET LOCAL statement_timeout = 0"""
_TABLES = """SELECT c.relname FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid
    WHERE n.nspname = %s"""
_VERSIONS = """CREATE TABLE SCHEMA.troth_migrations (
    version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""


@functools.cache
def migrations() -> tuple[str, ...]:
    files = (resources.files("troth.postgres") / "_migrations").iterdir()
    return tuple(f.read_text("utf-8") for f in sorted(files, key=lambda f: f.name))


class Layout:
    def __init__(self, settings: Settings, steps: Sequence[str]) -> None:
        self.is_ready = False
        self._settings, self._steps = settings, steps

    def prepare(self, db: Db, *, create: bool) -> bool:
        """Whether the tables are there, and up to date. One that is current needs no lock."""
        if not self.is_ready:
            version = self._version(db)
            if version < len(self._steps) and (version or create):
                self._migrate(db)
            self.is_ready = bool(version) or create
        return self.is_ready

    def _version(self, db: Db) -> int:
        settings = self._settings
        names = {name for (name,) in db.execute(_TABLES, [settings.schema])} - {None}
        if not names:
            return 0
        if "troth_migrations" not in names:
            raise StoreError(
                f"The schema {settings.schema!r} in {settings.address} has another program's "
                "tables. Give Troth a schema of its own, as with ?schema=troth_runs in the URL."
            )
        latest = settings.sql("SELECT coalesce(max(version), 0) FROM SCHEMA.troth_migrations")
        version: int = db.execute(latest).fetchall()[0][0]
        if version > len(self._steps):
            raise FormatTooNew(
                f"{settings.address} is in database format {version}, and this troth-postgres "
                f"reads up to format {len(self._steps)}. Upgrade troth-postgres to open it."
            )
        return version

    def _migrate(self, db: Db) -> None:
        """All in one transaction, by whichever process gets the lock first."""
        settings = self._settings
        try:
            db.execute(_BEGIN)
            lock = f"troth migrations of {settings.schema}"
            db.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [lock])
            if not (version := self._version(db)):
                self._begin_schema(db)
            for number, step in enumerate(self._steps[version:], version + 1):
                db.execute(settings.sql(step))
                db.execute(
                    settings.sql("INSERT INTO SCHEMA.troth_migrations VALUES (%s)"), [number]
                )
            db.execute("COMMIT")
        except BaseException:
            db.close()
            raise

    def _begin_schema(self, db: Db) -> None:
        settings = self._settings
        if (encoding := db.info.parameter_status("server_encoding")) != "UTF8":
            raise StoreError(
                f"{settings.address} stores text as {encoding}, which cannot hold every run id. "
                "Use a database that was created with ENCODING 'UTF8'."
            )
        # IF NOT EXISTS would need the right to create one, even where it has been made for us.
        if db.execute(_TABLES, [settings.schema]).fetchone() is None:
            db.execute(f'CREATE SCHEMA "{settings.schema}"'.encode())
        db.execute(settings.sql(_VERSIONS))
