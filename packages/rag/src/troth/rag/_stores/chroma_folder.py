"""Chroma embedded in this process, on a folder that no other process may use meanwhile."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from troth.core.errors import StoreError
from troth.rag._stores.chroma_undo import Undo

_LOCK_FILE = "troth.lock"
# Chroma shares one engine for each folder in a process, and starts and stops it without a lock.
_engines = threading.RLock()
_owned: dict[Path, "_Ownership"] = {}


@contextlib.contextmanager
def embedded(chromadb: Any, folder: Path) -> Iterator[Any]:
    settings = chromadb.Settings(
        anonymized_telemetry=False, chroma_api_impl="chromadb.api.rust.RustBindingsAPI"
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _engines, contextlib.ExitStack() as stack:
        stack.enter_context(_owning(folder))
        client = chromadb.PersistentClient(str(folder), settings)
        stack.callback(client.close)
        opened = stack.pop_all()
    try:
        yield client
    finally:
        with _engines:
            opened.close()


def changing(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Around each request that changes a folder that is open."""
    return _owned[folder].undo.guarding()


class _Ownership:
    def __init__(self, folder: Path) -> None:
        self.users = 0
        self.undo = Undo(folder)
        with contextlib.ExitStack() as stack:
            stack.callback(_locked(folder).close)
            self.undo.recover()
            stack.callback(self.undo.discard)
            self.end = stack.pop_all().close


@contextlib.contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Keep other processes out, as each would hold its own copy of Chroma's vector index."""
    ownership = _owned[folder] = _owned.get(folder) or _Ownership(folder)
    ownership.users += 1
    try:
        yield
    finally:
        ownership.users -= 1
        if not ownership.users:
            _owned.pop(folder).end()


def _locked(folder: Path) -> sqlite3.Connection:
    """SQLite's lock works on every system, and ends with its process."""
    lock = sqlite3.connect(
        folder / _LOCK_FILE, timeout=0, isolation_level=None, check_same_thread=False
    )
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise StoreError(
            f"Another process has chroma:{folder} open, and a Chroma folder serves one at a time. "
            "Wait for it, or share the folder with `chroma run` and chroma+http://HOST:PORT."
        ) from None
    return lock
