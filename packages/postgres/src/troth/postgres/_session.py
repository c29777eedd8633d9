"""The connection that writes. It applies each group exactly once, however often it is lost."""

import itertools
import os
import socket
import threading
import uuid
from collections.abc import Sequence
from typing import Any

import psycopg

from troth.core.diagnostics import log
from troth.postgres._changes import Change, Outcome, outcomes_of, packed
from troth.postgres._faults import is_outage
from troth.postgres._server import Server

_APPLY = "SELECT SCHEMA.apply_1($1, $2, $3, $4, $5, $6)"
_TEXT, _BINARY = psycopg.pq.Format.TEXT, psycopg.pq.Format.BINARY
_FORMATS = [_TEXT] * 5 + [_BINARY]


class Session:
    """For one thread. Its `owner` is who holds this store's leases."""

    def __init__(self, server: Server, stopping: threading.Event) -> None:
        self.owner = str(uuid.uuid4())
        self._server, self._stopping = server, stopping
        process = f"{socket.gethostname()}:{os.getpid()}"
        identity = (self.owner, process, str(server.settings.lease_seconds))
        self._identity = [part.encode(errors="replace") for part in identity]
        self._statement = server.settings.sql(_APPLY)
        self._serials = itertools.count(1)
        self._db: psycopg.Connection[Any] | None = None

    def apply(self, changes: Sequence[Change]) -> list[Outcome]:
        """If it raises for a lost connection, the changes may have been made or not."""
        parameters = [*self._identity, b"%d" % next(self._serials), *packed(changes)]
        outage, failures = self._server.outage, 0
        while True:
            try:
                outcomes = self._send(parameters)
            except psycopg.Error as error:
                if is_outage(error):
                    self.close()
                wait = outage.wait_after(error, failures := failures + 1)
                if wait is None or (self._stopping.wait(wait) and failures > 1):
                    raise
                if failures == 1:
                    log("store_retried", error=error.sqlstate or type(error).__name__)
            else:
                outage.end()
                return outcomes

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None

    def _send(self, parameters: list[bytes]) -> list[Outcome]:
        if self._db is None or self._db.closed:
            self._db = self._server.settings.connect()
        self._server.layout.prepare(self._db, create=True)
        # One blocking call of libpq. A cursor would take the GIL back several times meanwhile.
        result = self._db.pgconn.exec_params(self._statement, parameters, None, _FORMATS)
        if result.status != psycopg.pq.ExecStatus.TUPLES_OK:
            error = psycopg.errors.error_from_result(result)
            # Only libpq's own errors lack a state, and it may not have marked the connection yet.
            is_cut_off = error.sqlstate is None or (self._db.closed and not is_outage(error))
            raise psycopg.OperationalError(str(error)) if is_cut_off else error
        return outcomes_of(result.get_value(0, 0) or b"")
