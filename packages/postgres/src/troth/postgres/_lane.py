"""A shortcut for one append, straight from its event loop.

To wake the writer's thread and be woken by it takes as long as the commit. An append can be
repeated, so on any trouble here it just goes to the writer, which knows what to do.
"""

import asyncio
import contextlib
import threading

import psycopg
from psycopg.pq import ExecStatus, Format

from troth.postgres._changes import Change, Outcome, outcome_of, packed
from troth.postgres._layout import Db
from troth.postgres._server import Server

_APPEND = "SELECT SCHEMA.append_1($1, $2::jsonb->0, $3, true)"
_FORMATS = [Format.TEXT, Format.TEXT, Format.BINARY]
_MOST_BYTES = 16 * 1024  # So that it fits the socket's buffer, and sending never waits.
_APPENDS_BEFORE_OPENING = 20  # A short command is spared the connection.


class Lane:
    def __init__(self, server: Server) -> None:
        self._server, self._statement = server, server.settings.sql(_APPEND)
        self._in_use = threading.Lock()
        self._db: Db | None = None
        self._wanted = 0

    async def append(self, owner: str, change: Change) -> Outcome:
        """None if it is not known to be done."""
        self._server.check_usable()
        if sum(map(len, change.entries)) > _MOST_BYTES or not self._in_use.acquire(blocking=False):
            return None
        if (db := self._db) is None:
            self._wanted += 1
            if self._wanted % _APPENDS_BEFORE_OPENING or self._server.outage.is_under_way:
                self._leave(is_sound=True)
            else:
                threading.Thread(target=self._open, name="troth-postgres-open", daemon=True).start()
            return None
        outcome = None
        try:
            # The last is from an event loop that cannot watch a socket, as on Windows.
            with contextlib.suppress(psycopg.Error, NotImplementedError):
                parameters = [owner.encode(), *packed([change])]
                db.pgconn.send_query_params(self._statement, parameters, None, _FORMATS)
                outcome = None if db.pgconn.flush() else await _reply(db)
        finally:
            self._leave(is_sound=outcome is not None)
        return outcome

    def close(self) -> None:
        """If it is in use, its user closes it."""
        if self._in_use.acquire(blocking=False):
            self._leave(is_sound=False)

    def _open(self) -> None:
        try:
            with contextlib.suppress(psycopg.Error):
                self._db = self._server.settings.connect()
        finally:
            self._leave(is_sound=True)

    def _leave(self, *, is_sound: bool) -> None:
        if self._db is not None and not is_sound:
            self._db.close()
            self._db = None
        self._in_use.release()
        if self._db is not None and self._server.is_closed:
            self.close()


async def _reply(db: Db) -> Outcome:
    """The commit comes after the row, and may still fail."""
    loop, socket, outcome = asyncio.get_running_loop(), db.pgconn.socket, None
    is_readable = asyncio.Event()
    loop.add_reader(socket, is_readable.set)
    try:
        while True:
            while db.pgconn.is_busy():
                is_readable.clear()
                await is_readable.wait()
                db.pgconn.consume_input()
            if (result := db.pgconn.get_result()) is None:
                return outcome
            if result.status != ExecStatus.TUPLES_OK:
                return None
            outcome = outcome_of(result.get_value(0, 0) or b"null")
    finally:
        loop.remove_reader(socket)
