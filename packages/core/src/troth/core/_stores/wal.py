"""Puts a SQLite file in the mode that lets readers and a writer work at once."""

import time
from typing import TYPE_CHECKING

from troth.core._stability import beta

if TYPE_CHECKING:
    import sqlite3


@beta
def enter_wal(db: "sqlite3.Connection", wait_seconds: float) -> None:
    """Turn on SQLite's write-ahead log.

    Changing the mode ignores the busy timeout, so processes that start together retry.
    """
    import sqlite3  # Late, as every package imports this module.

    deadline = time.monotonic() + wait_seconds
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
        else:
            return
