"""Reads, on a pool of connections in threads of their own."""

import asyncio
import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from troth.postgres._faults import closed, explained, is_outage
from troth.postgres._layout import Db
from troth.postgres._server import Server

Row = tuple[Any, ...]
_POOL_WAIT_SECONDS = 0.5


class Readers:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._threads = ThreadPoolExecutor(server.settings.pool_size, "troth-postgres-read")
        self._lock = threading.Lock()
        self._pool: ConnectionPool[Db] | None = None

    async def rows(self, sql: str, *values: object, patient: bool = True) -> list[Row]:
        """Before the first write there are no tables, and so no rows."""
        server, failures = self._server, 0
        while True:
            server.check_usable()
            try:
                rows = await asyncio.wrap_future(self._threads.submit(self._fetch, sql, values))
            except (PoolClosed, RuntimeError):  # The second is from threads that were shut down.
                raise closed(server.settings) from None
            except psycopg.Error as error:
                wait = server.outage.wait_after(error, failures := failures + 1)
                if wait is None or (failures > 1 and not patient):
                    raise explained(error, server.settings) from None
            else:
                server.outage.end()
                return rows
            await asyncio.sleep(wait)

    def close(self) -> None:
        self._threads.shutdown(wait=False)
        with self._lock:
            if self._pool is not None:
                self._pool.close()

    def _fetch(self, sql: str, values: Sequence[object]) -> list[Row]:
        pool = self._opened()
        db = None
        if not self._server.outage.is_under_way:  # The pool would log each of its failures.
            with contextlib.suppress(PoolTimeout):
                db = pool.getconn(_POOL_WAIT_SECONDS)
        if db is None:
            # This raises the reason, which the pool keeps. And a slow handshake is no failure.
            with self._server.settings.connect() as db:
                return self._query(db, sql, values)
        try:
            return self._query(db, sql, values)
        except psycopg.Error as error:
            if is_outage(error):
                db.close()
                pool.check()  # The idle ones were dropped too.
            raise
        finally:
            pool.putconn(db)

    def _query(self, db: Db, sql: str, values: Sequence[object]) -> list[Row]:
        if not self._server.layout.prepare(db, create=False):
            return []
        return db.execute(self._server.settings.sql(sql), values, binary=True).fetchall()

    def _opened(self) -> ConnectionPool[Db]:
        settings = self._server.settings
        with self._lock:
            if self._server.is_closed:
                raise PoolClosed
            if self._pool is None:
                settings.connect().close()  # A wrong URL fails here, before a pool retries it.
                self._pool = ConnectionPool(
                    kwargs=settings.connection,
                    min_size=1,
                    max_size=settings.pool_size,
                    num_workers=1,
                    reconnect_timeout=_POOL_WAIT_SECONDS,  # Our own retries decide how long.
                    name="troth",
                    open=True,
                )
            return self._pool
