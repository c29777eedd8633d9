"""The store for one machine: any number of processes, one SQLite file."""

import asyncio
import contextlib
import functools
import itertools
import os
import sqlite3
import time
import weakref
import zlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from troth.core._journal.records import Standing, Status
from troth.core._stability import stable
from troth.core._stores import protocol
from troth.core._stores.protocol import Lease, RunInfo, StoredValue
from troth.core._stores.sqlite_file import POSITION_BITS, damaged
from troth.core._stores.sqlite_owners import Owners
from troth.core._stores.sqlite_worker import Worker
from troth.core.errors import StoreError

Db = sqlite3.Connection
_INFO = "id, workflow, status, owner, created_at, updated_at"
_VALUES_AT_ONCE = 200


@stable
class SQLiteStore:
    """Journals in a SQLite file on a local disk, which is created by the first write."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).resolve()
        self._owners = Owners(self._path)
        self._writer = Worker(self._path, self._owners.close)
        self._reader = Worker(self._path)
        # Leases given up while the disk refused the write. The next write makes up for it.
        self._unreleased: set[Lease] = set()
        for worker in (self._writer, self._reader):
            weakref.finalize(self, worker.stop)

    async def create(self, run_id: str, workflow: str, entries: Sequence[bytes]) -> Lease:
        def work(db: Db) -> Lease:
            self._owners.announce()
            now = time.time()
            info = RunInfo(
                id=run_id, workflow=workflow, status="running", created_at=now, updated_at=now
            )
            return _add_run(db, info, entries, self._owners.token)

        return await self._writer.do(work, "write", _size(entries), undo=self.release)

    async def insert(self, info: RunInfo, entries: Sequence[bytes]) -> None:
        await self._writer.do(
            lambda db: _add_run(db, info, entries, None), "synced write", _size(entries)
        )

    async def acquire(self, run_id: str) -> Lease:
        def work(db: Db) -> Lease:
            self._owners.announce()
            self._release_late(db)
            number, owner, epoch = self._find(db, run_id, "number, owner, epoch")
            if owner is not None and self._owners.is_alive(owner):
                raise protocol.run_busy(run_id)
            db.execute(
                "UPDATE runs SET owner = ?, epoch = ?, cancel_requested = 0 WHERE number = ?",
                (self._owners.token, epoch + 1, number),
            )
            return Lease(run_id, epoch + 1)

        if not os.path.exists(self._path):
            raise protocol.run_not_found(run_id, str(self._path))
        return await self._writer.do(work, "write", undo=self.release)

    async def append(
        self,
        lease: Lease,
        position: int,
        entries: Sequence[bytes],
        *,
        status: Standing | None,
        sync: bool,
    ) -> None:
        work = functools.partial(_append, lease, position, entries, status)
        await self._writer.do(work, "synced write" if sync else "write", _size(entries))

    async def release(self, lease: Lease) -> None:
        def work(db: Db) -> None:
            self._release_late(db)
            _release(db, lease)

        try:
            await self._writer.do(work, "write", 0)
        except StoreError:
            self._unreleased.add(lease)

    async def delete(self, lease: Lease) -> None:
        def work(db: Db) -> None:
            number = _fence(db, lease)[0]
            db.execute("DELETE FROM records WHERE id >= ? AND id < ?", _range(number, 0))
            db.execute("DELETE FROM runs WHERE number = ?", (number,))

        await self._writer.do(work, "synced write")

    async def read(self, run_id: str, start: int = 0) -> list[bytes]:
        def work(db: Db) -> list[bytes]:
            number, length = self._find(db, run_id, "number, length")
            entries: list[bytes] = []
            sql = "SELECT crc32, body FROM records WHERE id >= ? AND id < ? ORDER BY id"
            with contextlib.closing(db.execute(sql, _range(number, start))) as rows:
                for crc32, body in rows:
                    if type(body) is not bytes or zlib.crc32(body) != crc32:
                        place = f"record {start + len(entries)} of run {run_id!r}"
                        raise damaged(self._path, f"{place} fails its checksum")
                    entries.append(body)
            if len(entries) != max(0, length - start):
                detail = f"run {run_id!r} has {start + len(entries)} of its {length} records"
                raise damaged(self._path, detail)
            return entries

        return await self._reader.do(work, "read")

    async def info(self, run_id: str) -> RunInfo:
        return await self._reader.do(
            lambda db: next(self._infos([self._find(db, run_id, _INFO)])), "read"
        )

    async def list_runs(
        self,
        *,
        status: Status | None,
        limit: int,
        before: str | None,
        workflow: str | None = None,
        updated_before: float | None = None,
    ) -> list[RunInfo]:
        def work(db: Db) -> list[RunInfo]:
            below = 1 << 62 if before is None else self._find(db, before, "number")[0]
            stored = None if status in ("running", "interrupted") else status
            with contextlib.closing(db.cursor()) as rows:
                rows.execute(
                    f"SELECT {_INFO} FROM runs"
                    f" WHERE number < :below AND {'status IS :status' if status else 'TRUE'}"
                    " AND (:workflow IS NULL OR workflow = :workflow)"
                    " AND (:until IS NULL OR updated_at < :until) ORDER BY number DESC",
                    # By name, as Python 3.12.0 to 3.12.3 warn of a numbered parameter.
                    {
                        "below": below,
                        "status": stored,
                        "workflow": workflow,
                        "until": updated_before,
                    },
                )
                wanted = (info for info in self._infos(rows) if status in (None, info.status))
                return list(itertools.islice(wanted, limit))

        return await self._reader.do(work, "read")

    async def request_cancel(self, run_id: str) -> None:
        def work(db: Db) -> None:
            db.execute(
                "UPDATE runs SET cancel_requested = 1 WHERE number = ? AND owner IS NOT NULL",
                self._find(db, run_id, "number"),
            )

        await self._writer.do(work, "write")

    async def cancel_requests(self) -> set[str]:
        sql = "SELECT id FROM runs WHERE cancel_requested AND owner = ?"
        return set(await self._column(sql, self._owners.token))

    async def put(self, space: str, key: str, value: bytes, *, expires_at: float | None) -> None:
        await self._writer.do(lambda db: _put(db, space, key, value, expires_at), "write")

    async def update(
        self,
        space: str,
        key: str,
        change: Callable[[bytes | None], bytes | None],
        *,
        expires_at: float | None,
    ) -> None:
        def work(db: Db) -> None:
            row = db.execute(f"{_UNEXPIRED} AND key = ?", (space, time.time(), key)).fetchone()
            if (value := change(row[0] if row else None)) is not None:
                _put(db, space, key, value, expires_at)

        await self._writer.do(work, "write")

    async def get(self, space: str, key: str) -> bytes | None:
        found = await self._column(f"{_UNEXPIRED} AND key = ?", space, time.time(), key)
        return found[0] if found else None

    async def scan(self, space: str) -> list[bytes]:
        return await self._column(f"{_UNEXPIRED} ORDER BY number", space, time.time())

    async def values(self) -> AsyncIterator[StoredValue]:
        def page(db: Db) -> list[Any]:
            return db.execute(
                "SELECT number, space, key, value, expires_at FROM shared WHERE number > ?"
                " AND (expires_at IS NULL OR expires_at > ?) ORDER BY number LIMIT ?",
                (last, time.time(), _VALUES_AT_ONCE),
            ).fetchall()

        last = 0
        while rows := await self._reader.do(page, "read"):
            last = rows[-1][0]
            for row in rows:
                yield StoredValue(*row[1:])

    async def clear(self, space: str) -> None:
        sql = "DELETE FROM shared WHERE space = ?"
        await self._writer.do(lambda db: db.execute(sql, (space,)).rowcount, "synced write")

    async def aclose(self) -> None:
        for worker in (self._reader, self._writer):
            worker.stop()
            await asyncio.to_thread(worker.join)

    async def _column(self, sql: str, *values: object) -> list[Any]:
        return await self._reader.do(lambda db: [r[0] for r in db.execute(sql, values)], "read")

    def _find(self, db: Db, run_id: str, columns: str) -> Any:
        row = db.execute(f"SELECT {columns} FROM runs WHERE id = ?", (run_id,)).fetchone()
        if row is None:
            raise protocol.run_not_found(run_id, str(self._path))
        return row

    def _release_late(self, db: Db) -> None:
        for lease in list(self._unreleased):
            # It stays listed until a later transaction finds that the release was committed.
            if not _release(db, lease):
                self._unreleased.discard(lease)

    def _infos(self, rows: Iterable[Any]) -> Iterator[RunInfo]:
        alive: dict[str | None, bool] = {None: False}
        for id, workflow, status, owner, created_at, updated_at in rows:
            if status is None and owner not in alive:
                alive[owner] = self._owners.is_alive(owner)
            yield RunInfo(
                id=id,
                workflow=workflow,
                status=status or ("running" if alive[owner] else "interrupted"),
                created_at=created_at,
                updated_at=updated_at,
            )


_UNEXPIRED = "SELECT value FROM shared WHERE space = ? AND (expires_at IS NULL OR expires_at > ?)"


def _add_run(db: Db, info: RunInfo, entries: Sequence[bytes], owner: str | None) -> Lease:
    times = (info.created_at, info.updated_at)
    cursor = db.execute(
        "INSERT OR IGNORE INTO runs (id, workflow, status, length, owner, epoch, created_at,"
        " updated_at) VALUES (?, ?, ?, ?, ?, 0, ?, ?)",
        (info.id, info.workflow, info.standing, len(entries), owner, *times),
    )
    if not cursor.rowcount or (number := cursor.lastrowid) is None:
        raise protocol.run_exists(info.id)
    # Epochs start from the run's number, so a deleted run's lease fits no namesake.
    epoch = number << POSITION_BITS
    db.execute("UPDATE runs SET epoch = ? WHERE number = ?", (epoch, number))
    _insert(db, number, 0, entries)
    return Lease(info.id, epoch)


def _append(
    lease: Lease, position: int, entries: Sequence[bytes], status: Standing | None, db: Db
) -> None:
    # As a rule nothing has changed since the last append, and one statement checks and counts.
    number, now = lease.epoch >> POSITION_BITS, time.time()
    as_expected = db.execute(
        "UPDATE runs SET length = ?, updated_at = ? WHERE number = ? AND id = ? AND epoch = ?"
        " AND owner IS NOT NULL AND length = ? AND status IS ?",
        (position + len(entries), now, number, lease.run_id, lease.epoch, position, status),
    ).rowcount
    if not as_expected:
        number, length = _fence(db, lease)
        entries, position = entries[length - position :], length
        db.execute(
            "UPDATE runs SET length = ?, updated_at = ?, status = ? WHERE number = ?",
            (length + len(entries), now, status, number),
        )
    _insert(db, number, position, entries)


def _size(entries: Sequence[bytes]) -> int:
    return sum(map(len, entries))


def _put(db: Db, space: str, key: str, value: bytes, expires_at: float | None) -> None:
    db.execute("DELETE FROM shared WHERE expires_at <= ?", (time.time(),))
    db.execute(
        "INSERT INTO shared (space, key, value, expires_at) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (space, key)"
        " DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at",
        (space, key, value, expires_at),
    )


def _range(number: int, start: int) -> tuple[int, int]:
    return (number << POSITION_BITS) + start, (number + 1) << POSITION_BITS


def _insert(db: Db, number: int, position: int, entries: Sequence[bytes]) -> None:
    first = _range(number, position)[0]
    rows = [(id, zlib.crc32(body), body) for id, body in enumerate(entries, first)]
    db.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)


def _fence(db: Db, lease: Lease) -> tuple[int, int]:
    row: tuple[int, int] | None = db.execute(
        "SELECT number, length FROM runs WHERE id = ? AND epoch = ? AND owner IS NOT NULL",
        (lease.run_id, lease.epoch),
    ).fetchone()
    if row is None:
        raise protocol.ownership_lost(lease.run_id)
    return row


def _release(db: Db, lease: Lease) -> bool:
    cursor = db.execute(
        "UPDATE runs SET owner = NULL, cancel_requested = 0"
        " WHERE id = ? AND epoch = ? AND owner IS NOT NULL",
        (lease.run_id, lease.epoch),
    )
    return cursor.rowcount > 0
