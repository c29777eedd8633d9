"""The SQLite file: its layout, opening it safely, and what its errors mean."""

import os
import sqlite3
from pathlib import Path

from troth.core._stores.wal import enter_wal
from troth.core.errors import FormatTooNew, StoreDamaged, StoreError, StoreFull

LAYOUT = 1
LOCK_WAIT_SECONDS = 30
_APPLICATION_ID = 0x54525448  # "TRTH"

# A record's id is its run's number, shifted, plus its position. A journal is then one range
# of the table's own key, and no index has to be written or stored.
POSITION_BITS = 32
_TABLES = (
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        workflow TEXT NOT NULL,
        status TEXT,
        length INTEGER NOT NULL,
        owner TEXT,
        epoch INTEGER NOT NULL,
        cancel_requested INTEGER NOT NULL DEFAULT 0,
        created_at REAL NOT NULL,
        updated_at REAL NOT NULL
    )""",
    "CREATE INDEX runs_by_status ON runs (status)",
    "CREATE INDEX runs_to_cancel ON runs (owner) WHERE cancel_requested",
    "CREATE TABLE records (id INTEGER PRIMARY KEY, crc32 INTEGER NOT NULL, body BLOB NOT NULL)",
    """CREATE TABLE shared (
        number INTEGER PRIMARY KEY,
        space TEXT NOT NULL,
        key TEXT NOT NULL,
        value BLOB NOT NULL,
        expires_at REAL,
        UNIQUE (space, key)
    )""",
    "CREATE INDEX shared_by_expiry ON shared (expires_at) WHERE expires_at IS NOT NULL",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {LAYOUT}",
)


def open_database(path: Path) -> sqlite3.Connection:
    """Open or create the file. One that is not ours is refused before anything is written."""
    if not path.exists():
        # Never open an existing file here: closing it would drop this process's SQLite locks.
        path.parent.mkdir(parents=True, exist_ok=True)
        _create_private(path)
    db = sqlite3.connect(
        path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        empty = _check_layout(db, path)
        enter_wal(db, LOCK_WAIT_SECONDS)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA secure_delete = ON")
        if empty:
            db.execute("BEGIN IMMEDIATE")
            if _check_layout(db, path):
                for statement in _TABLES:
                    db.execute(statement)
            db.execute("COMMIT")
    except BaseException:
        db.close()
        raise
    return db


def empty_database() -> sqlite3.Connection:
    """What an absent file reads as, so that a mistyped path leaves nothing behind."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    for statement in _TABLES:
        db.execute(statement)
    return db


def explain(error: BaseException, path: Path) -> BaseException:
    """Turn an error of SQLite or the system into one that says what to do."""
    if isinstance(error, UnicodeDecodeError):  # SQLite's own message quotes the damaged bytes.
        return damaged(path, "its schema is unreadable")
    if not isinstance(error, sqlite3.Error | OSError):
        return error
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    explained: StoreError
    if code == sqlite3.SQLITE_FULL or "No space left" in str(error):
        explained = StoreFull(
            f"The disk that holds {path} is full. Every committed record is safe: "
            "free some space, then resume the run."
        )
    elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such" in str(error):
        explained = damaged(path, str(error))
    elif code == sqlite3.SQLITE_BUSY:
        explained = StoreError(
            f"Another program has kept {path} locked for {LOCK_WAIT_SECONDS} seconds. "
            "Close it, then resume the run."
        )
    else:
        explained = StoreError(
            f"Cannot use {path}: {error}. Check that it is a file you may write, on a disk that "
            "is not full, then resume the run. Every committed record is safe."
        )
    explained.__cause__ = error
    return explained


def damaged(path: Path, detail: str) -> StoreDamaged:
    return StoreDamaged(
        f"{path} is damaged or is not a Troth database: {detail}. Nothing was changed. "
        "Check the path, restore a backup, or salvage a copy with `sqlite3 FILE .recover`."
    )


def _create_private(path: Path) -> None:
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        return


def _check_layout(db: sqlite3.Connection, path: Path) -> bool:
    """Return whether the database is still empty."""
    application, layout, tables = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application == 0 and tables == 0:
        return True
    if application != _APPLICATION_ID:
        raise StoreError(f"{path} is another program's database. Give Troth a file of its own.")
    if layout > LAYOUT:
        raise FormatTooNew(
            f"{path} is in database format {layout}, and this troth-core reads up to format "
            f"{LAYOUT}. Upgrade troth-core to open it."
        )
    return False
