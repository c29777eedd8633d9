"""A shortcut for the usual append: one prepared statement, straight from its event loop.

The writer's thread and the function that it calls each take as long as the commit itself. An
append can be repeated, so whatever is unusual here just goes to the writer afterwards.
"""

import asyncio
import contextlib
import struct
import threading
from collections.abc import Sequence

import psycopg
from psycopg.pq import ExecStatus, Format

from troth.core.journal import Standing
from troth.core.stores import Lease
from troth.postgres._changes import checksum
from troth.postgres._layout import Db
from troth.postgres._server import Server

_PREPARE = """SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan;
PREPARE append (uuid, text, bigint, integer, text, boolean, integer[], bytea[]) AS
WITH run AS (
    UPDATE SCHEMA.runs SET length = $4 + cardinality($7), status = $5, updated_at = now()
    WHERE id = $2 AND SCHEMA.is_current(owner, epoch, $1, $3) AND length = $4
        AND (watched = 0 OR (watched = 1 AND $5 IS NULL))
    RETURNING number
), added AS (
    INSERT INTO SCHEMA.records
    SELECT number, $4 + place - 1, $7[place], $8[place] FROM run, generate_subscripts($7, 1) place
)
SELECT SCHEMA.set_commit($6) FROM run"""
_FORMATS = [Format.TEXT] * 7 + [Format.BINARY]
_BYTEA = 17
_MOST_BYTES = 16 * 1024  # So that it fits the socket's buffer, and sending never waits.
_APPENDS_BEFORE_OPENING = 20  # A short command is spared the connection.


class Lane:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._in_use = threading.Lock()
        self._db: Db | None = None
        self._wanted = 0
        self._is_possible = True

    async def append(
        self,
        owner: str,
        lease: Lease,
        position: int,
        entries: Sequence[bytes],
        status: Standing | None,
        sync: bool,
    ) -> bool:
        """Whether it is known to be done."""
        self._server.check_usable()
        fits = self._is_possible and 0 < sum(map(len, entries)) <= _MOST_BYTES
        if not (fits and self._in_use.acquire(blocking=False)):
            return False
        if (db := self._db) is None:
            self._open_if_worth_it()
            return False
        values = [owner, lease.run_id, lease.epoch, position, status, sync]
        parameters = [None if value is None else str(value).encode() for value in values]
        rows = None
        try:
            db.pgconn.send_query_prepared(b"append", [*parameters, *_arrays(entries)], _FORMATS)
            rows = None if db.pgconn.flush() else await _rows(db)
        except psycopg.Error:
            pass
        except NotImplementedError:  # This event loop cannot watch a socket, as on Windows.
            self._is_possible = False
        finally:
            self._leave(is_sound=rows is not None)
        return bool(rows)

    def close(self) -> None:
        """If it is in use, its user closes it."""
        if self._in_use.acquire(blocking=False):
            self._leave(is_sound=False)

    def _open_if_worth_it(self) -> None:
        self._wanted += 1
        if self._wanted % _APPENDS_BEFORE_OPENING or self._server.outage.is_under_way:
            self._leave(is_sound=True)
        else:
            threading.Thread(target=self._open, name="troth-postgres-open", daemon=True).start()

    def _open(self) -> None:
        is_ready = False
        try:
            with contextlib.suppress(psycopg.Error):
                db = self._db = self._server.settings.connect()
                # A pooler gives a process id of its own, and would pass our settings to others.
                backend = db.execute("SELECT pg_backend_pid()").fetchone()
                self._is_possible = backend == (db.info.backend_pid,)
                if self._is_possible:
                    db.execute(self._server.settings.sql(_PREPARE))
                    is_ready = True
        finally:
            self._leave(is_sound=is_ready)

    def _leave(self, *, is_sound: bool) -> None:
        if self._db is not None and not is_sound:
            self._db.close()
            self._db = None
        self._in_use.release()
        if self._db is not None and self._server.is_closed:
            self.close()


def _arrays(entries: Sequence[bytes]) -> tuple[bytes, bytes]:
    """The checksums as text, and the entries as a binary array of one dimension."""
    parts = [struct.pack("!5i", 1, 0, _BYTEA, len(entries), 1)]
    for entry in entries:
        parts += (len(entry).to_bytes(4), entry)
    return b"{%s}" % b",".join(b"%d" % checksum(entry) for entry in entries), b"".join(parts)


async def _rows(db: Db) -> int | None:
    """None for an error. The commit comes after the rows, and may still fail."""
    loop, socket, rows = asyncio.get_running_loop(), db.pgconn.socket, None
    reply: asyncio.Future[int | None] = loop.create_future()

    def finish(outcome: int | None) -> None:
        loop.remove_reader(socket)  # At once, as a lost connection's number is free for another.
        reply.set_result(outcome)

    def read() -> None:
        nonlocal rows
        if reply.done():
            return None
        try:
            db.pgconn.consume_input()
            while not db.pgconn.is_busy():
                if (result := db.pgconn.get_result()) is None:
                    return finish(rows)
                if result.status != ExecStatus.TUPLES_OK:
                    return finish(None)
                rows = result.ntuples
        except psycopg.Error:
            finish(None)

    loop.add_reader(socket, read)
    try:
        return await reply
    finally:
        if reply.cancelled():
            loop.remove_reader(socket)
