"""A thread that hears what other processes say of the runs that are watched here."""

import asyncio
import contextlib
import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import psycopg

from troth.core.errors import StoreError
from troth.postgres._layout import Db
from troth.postgres._server import Server

_RECONNECT_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Watcher:
    loop: asyncio.AbstractEventLoop
    hear: Callable[[str | None], None]
    closely: bool

    def tell(self, note: str | None) -> None:
        if note is None or self.closely:
            with contextlib.suppress(RuntimeError):  # Its loop has closed.
                self.loop.call_soon_threadsafe(self.hear, note)


class Listener:
    def __init__(self, server: Server) -> None:
        self.has_tried = threading.Event()
        self._server = server
        self._watchers: dict[str, set[Watcher]] = {}
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._alarm: socket.socket | None = None  # Closing it wakes the thread.

    @contextlib.contextmanager
    def watching(self, run_id: str, watcher: Watcher) -> Iterator[None]:
        with self._lock:
            self._watchers.setdefault(run_id, set()).add(watcher)
            if self._thread is None and not self._stopping.is_set():
                self._alarm, bell = socket.socketpair()
                self._thread = threading.Thread(
                    target=self._serve, args=(bell,), name="troth-postgres-listen", daemon=True
                )
                self._thread.start()
        try:
            yield
        finally:
            with self._lock:
                self._watchers[run_id].discard(watcher)
                if not self._watchers[run_id]:
                    del self._watchers[run_id]

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            if self._alarm is not None:
                self._alarm.close()

    def join(self, seconds: float) -> None:
        if self._thread is not None:
            self._thread.join(seconds)

    def _serve(self, bell: socket.socket) -> None:
        with bell:
            while not self._stopping.is_set():
                # Watchers also poll, and their reads report a lasting fault.
                with (
                    contextlib.suppress(psycopg.Error, StoreError, OSError),
                    contextlib.closing(self._server.settings.connect()) as db,
                ):
                    self._listen(db, bell)
                self.has_tried.set()
                self._stopping.wait(_RECONNECT_SECONDS)

    def _listen(self, db: Db, bell: socket.socket) -> None:
        (name,), *_ = db.execute(self._server.settings.sql("SELECT name FROM SCHEMA.channel"))
        db.execute(psycopg.sql.SQL("LISTEN {}").format(psycopg.sql.Identifier(name)))
        self.has_tried.set()
        with self._lock:
            run_ids = list(self._watchers)
        for run_id in run_ids:
            self._tell(run_id, None)  # Of whatever happened while no one was listening.
        with selectors.DefaultSelector() as selector:
            selector.register(db.fileno(), selectors.EVENT_READ)
            selector.register(bell, selectors.EVENT_READ)
            while not self._stopping.is_set():
                db.pgconn.consume_input()
                while (notice := db.pgconn.notifies()) is not None:
                    run_id, _, note = notice.extra.decode(errors="replace").partition("\n")
                    self._tell(run_id, note or None)
                selector.select(_RECONNECT_SECONDS)

    def _tell(self, run_id: str, note: str | None) -> None:
        with self._lock:
            watchers = list(self._watchers.get(run_id, ()))
        for watcher in watchers:
            watcher.tell(note)
