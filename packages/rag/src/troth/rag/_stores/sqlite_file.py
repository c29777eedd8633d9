"""The SQLite file of an index: its layout, opening it safely, and what its errors mean."""

import contextlib
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path

import msgspec

from troth.core.errors import StoreDamaged, StoreError
from troth.core.stores import enter_wal
from troth.rag._errors import disk_full, replaced, too_new

FORMAT = 1
# A chunk's id is its document's number, shifted, plus its position. A number is never used
# twice, so a reader learns what changed by asking for those above the last that it saw.
POSITION_BITS = 32
_APPLICATION_ID = 0x54525849  # "TRXI"
_LOCK_WAIT_SECONDS = 30
_TABLES = (
    "CREATE TABLE settings (body TEXT NOT NULL, dimensions INTEGER NOT NULL)",
    """CREATE TABLE documents (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        digest TEXT NOT NULL,
        origin TEXT NOT NULL,
        source TEXT NOT NULL,
        title TEXT NOT NULL,
        metadata TEXT NOT NULL,
        chunks INTEGER NOT NULL
    )""",
    """CREATE TABLE chunks (
        id INTEGER PRIMARY KEY,
        length INTEGER NOT NULL,
        terms BLOB NOT NULL,
        vector BLOB NOT NULL,
        place TEXT NOT NULL,
        context TEXT NOT NULL,
        text TEXT NOT NULL
    )""",
    """CREATE TABLE notes (
        document TEXT NOT NULL,
        key TEXT NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (document, key)
    )""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class Connection:
    """One connection, opened late and used by one thread at a time. No path means in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """One state of the index, or None while there is no index."""
        with self._lock, self._explained():
            if (db := self._open(create=False)) is None:
                yield None
                return
            with db:
                db.execute("BEGIN")
                yield db

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            db = self._open(create=True)
            assert db is not None
            with db:
                db.execute("BEGIN IMMEDIATE")
                yield db

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                if _identity(self._path) != self._file:
                    _empty_log(self._db)
                self._db.close()
                self._db = None

    def damaged(self, detail: object) -> StoreDamaged:
        return StoreDamaged(
            f"{self._path} is damaged or is not a Troth index: {detail}. Nothing was changed. "
            "Check the path, or move the file away and index the documents again."
        )

    def _open(self, *, create: bool) -> sqlite3.Connection | None:
        if self._db is not None:
            if _identity(self._path) != self._file:  # SQLite would go on with the old file.
                _empty_log(self._db)
                raise replaced(self._path)
            return self._db
        if self._path is None or not self._path.exists():
            if not create:
                return None
            if self._path is not None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with contextlib.suppress(FileExistsError):
                    self._path.touch(0o600, exist_ok=False)
        db = sqlite3.connect(
            _uri(self._path), timeout=_LOCK_WAIT_SECONDS, isolation_level=None,
            check_same_thread=False, uri=True,
        )  # fmt: skip
        with contextlib.ExitStack() as undo:
            undo.callback(db.close)
            if self._is_blank(db):
                if not create:
                    return None
                self._create(db)
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA secure_delete = ON")
            undo.pop_all()
        weakref.finalize(self, db.close).atexit = False  # A thread may still be using it then.
        self._db, self._file = db, _identity(self._path)
        return db

    def _create(self, db: sqlite3.Connection) -> None:
        db.execute("PRAGMA page_size = 16384")  # A chunk with its vector half fills the default.
        enter_wal(db, _LOCK_WAIT_SECONDS)
        with db:
            db.execute("BEGIN IMMEDIATE")
            if self._is_blank(db):
                for statement in _TABLES:
                    db.execute(statement)

    def _is_blank(self, db: sqlite3.Connection) -> bool:
        application, version, tables = db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != _APPLICATION_ID and (application or tables):
            raise StoreError(
                f"{self._path} is a database, but not an index. Give the index a file of its own."
            )
        if application and version > FORMAT:
            raise too_new(self._path, version, FORMAT)
        return not application

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (UnicodeDecodeError, msgspec.DecodeError) as error:
            raise self.damaged("a record is unreadable") from error
        except (sqlite3.Error, OSError) as error:
            raise self._explanation(error) from error

    def _explanation(self, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error).startswith(
            ("no such", "Could not decode")
        ):
            return self.damaged(str(error)[:80])
        if code == sqlite3.SQLITE_FULL:
            return disk_full(f"The disk that holds {self._path}")
        if code == sqlite3.SQLITE_BUSY:
            return StoreError(
                f"Another program has kept {self._path} locked for {_LOCK_WAIT_SECONDS} "
                "seconds. Close it, and try again."
            )
        if self._path is not None and os.path.exists(self._path / "chroma.sqlite3"):
            return StoreError(f"{self._path} is a folder of Chroma's. Give chroma:{self._path}.")
        return StoreError(
            f"Cannot use {self._path}: {error}. An index is a file, such as docs.db, on a local "
            "disk. Check the path, and that you may write there."
        )


def _empty_log(db: sqlite3.Connection) -> None:
    """SQLite leaves the log of a file that has moved, and replays it into the next one there."""
    if db.total_changes:  # If it only read, what is in the log may be the next file's.
        with contextlib.suppress(sqlite3.Error):
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _identity(path: Path | None) -> tuple[int, int] | None:
    with contextlib.suppress(FileNotFoundError):
        if path is not None:
            return (status := path.stat()).st_dev, status.st_ino
    return None


def _uri(path: Path | None) -> str:
    if path is None:
        return ":memory:"
    # A reader makes two files beside the index, which it cannot do in a container's image.
    sealed = not os.access(path.parent, os.W_OK) and not os.path.exists(f"{path}-wal")
    return path.as_uri() + ("?mode=ro&immutable=1" if sealed else "?mode=rw")
