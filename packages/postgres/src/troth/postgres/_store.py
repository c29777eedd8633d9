"""The store for many machines."""

import asyncio
import contextlib
import time
import weakref
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from troth.core import stable
from troth.core.errors import (
    OwnershipLost,
    RunBusy,
    RunExists,
    RunNotFound,
    StoreDamaged,
    StoreError,
    TrothError,
)
from troth.core.journal import Standing, Status
from troth.core.stores import Lease, RunInfo, StoredValue
from troth.postgres._changes import Change, Outcome, checksum
from troth.postgres._faults import damaged
from troth.postgres._holding import Holding
from troth.postgres._lane import Lane
from troth.postgres._listener import Listener, Watcher
from troth.postgres._readers import Readers, Row
from troth.postgres._server import Server
from troth.postgres._settings import read_url
from troth.postgres._shared import Shared
from troth.postgres._writer import Writer, release_of

_INFOS = """SELECT id, workflow,
    coalesce(status, CASE WHEN SCHEMA.is_alive(owner) THEN 'running' ELSE 'interrupted' END),
    extract(epoch FROM created_at)::float8, extract(epoch FROM updated_at)::float8
    FROM SCHEMA.runs"""
_RECORDS = """SELECT length, crc32, body FROM SCHEMA.runs LEFT JOIN LATERAL (
    SELECT * FROM SCHEMA.records WHERE run = number AND position >= %s ORDER BY position
    ) found ON true WHERE id = %s ORDER BY position"""
_CLOSE_SECONDS = 10.0
_LISTEN_SECONDS = 2.0
_RECHECKS = 2


@stable
class PostgresStore:
    """Journals in a schema of a Postgres database, which is created by the first write.

    The URL is libpq's, with these options added: `schema` (troth), `lease_seconds` (15),
    `retry_seconds` (60) and `pool_size` (4). Nothing connects until the store is used.

    >>> PostgresStore("postgresql://app:secret@db.internal/app?schema=agents")
    <PostgresStore postgresql://db.internal/app?schema=agents>
    """

    def __init__(self, url: str) -> None:
        self._server = server = Server(read_url(url))
        self._writer, self._readers = Writer(server), Readers(server)
        self._listener, self._lane = Listener(server), Lane(server)
        self._shared = Shared(self._readers, self._writer)
        self._stop = weakref.finalize(
            self, _stop, server, self._writer, self._listener, self._readers, self._lane
        )

    def __repr__(self) -> str:
        return f"<PostgresStore {self._server.settings.address}>"

    async def create(self, run_id: str, workflow: str, entries: Sequence[bytes]) -> Lease:
        return await self._lease(run_id, "add", entries, workflow=workflow, owned=True)

    async def insert(self, info: RunInfo, entries: Sequence[bytes]) -> None:
        fields = {"workflow": info.workflow, "status": info.standing, "owned": False}
        times = {"created_at": info.created_at, "updated_at": info.updated_at}
        await self._make(info.id, "add", entries, sync=True, **fields, **times)

    async def acquire(self, run_id: str) -> Lease:
        await self._check_has_tables(run_id)
        return await self._lease(run_id, "acquire")

    async def append(
        self,
        lease: Lease,
        position: int,
        entries: Sequence[bytes],
        *,
        status: Standing | None,
        sync: bool,
    ) -> None:
        holding = self._writer.held.get(lease) or Holding()
        holding.note(position, entries)
        # A stop is synced, as its owner then forgets what it would have to send again.
        sync = sync or status is not None or holding.is_full
        for _ in range(1 + _RECHECKS):
            sent_at = time.monotonic()
            if not await self._has_appended(holding, lease, position, entries, status, sync):
                sync, lost = True, tuple(holding.unsynced)
                if not await self._has_appended(holding, lease, holding.start, lost, status, sync):
                    raise self._refusal("behind", lease.run_id)
            # A process that froze while it waited may have lost the run since the commit, and
            # its caller may be about to start an effect.
            if time.monotonic() - sent_at < self._server.settings.lease_seconds / 2 or status:
                break
        if sync:
            holding.forget()

    async def release(self, lease: Lease) -> None:
        if self._writer.held.pop(lease, None) is not None:
            with contextlib.suppress(StoreError):  # The next heartbeat makes up for it.
                await self._writer.make(release_of(lease))

    async def delete(self, lease: Lease) -> None:
        await self._make(lease.run_id, "delete", epoch=lease.epoch, sync=True)
        self._writer.held.pop(lease, None)

    async def read(self, run_id: str, start: int = 0) -> list[bytes]:
        rows = await self._of_run(run_id, _RECORDS, start)
        length, entries = rows[0][0], [body for _, _, body in rows if body is not None]
        if len(entries) != max(0, length - start):
            detail = f"run {run_id!r} has {start + len(entries)} of its {length} records"
            raise damaged(self._server.settings, detail)
        for position, (_, crc32, body) in enumerate(rows, start):
            if body is not None and checksum(body) != crc32:
                detail = f"record {position} of run {run_id!r} fails its checksum"
                raise damaged(self._server.settings, detail)
        return entries

    async def info(self, run_id: str) -> RunInfo:
        return _info((await self._of_run(run_id, f"{_INFOS} WHERE id = %s"))[0])

    async def list_runs(
        self,
        *,
        status: Status | None,
        limit: int,
        before: str | None,
        workflow: str | None = None,
        updated_before: float | None = None,
    ) -> list[RunInfo]:
        if workflow is not None and not workflow.isprintable():
            return []
        filters: dict[str, Sequence[object]] = {"true": ()}
        if before is not None:
            sql = "SELECT created_at, number FROM SCHEMA.runs WHERE id = %s"
            filters["(created_at, number) < (%s, %s)"] = (await self._of_run(before, sql))[0]
        if status in ("running", "interrupted"):
            filters["status IS NULL AND SCHEMA.is_alive(owner) = %s"] = [status == "running"]
        elif status is not None:
            filters["status = %s"] = [status]
        if workflow is not None:
            filters["workflow = %s"] = [workflow]
        if updated_before is not None:
            # The first has an index, and no run is updated before it is created.
            older = "created_at < to_timestamp(%s) + interval '1 hour'"
            filters[f"{older} AND updated_at < to_timestamp(%s)"] = [max(0.0, updated_before)] * 2
        sql = f"{_INFOS} WHERE {' AND '.join(filters)} ORDER BY created_at DESC, number DESC"
        values = [value for given in filters.values() for value in given]
        rows = await self._readers.rows(f"{sql} LIMIT %s", *values, min(limit, 2**62))
        return [_info(row) for row in rows]

    async def request_cancel(self, run_id: str) -> None:
        await self._check_has_tables(run_id)
        await self._make(run_id, "cancel")

    async def cancel_requests(self) -> set[str]:
        if not self._writer.held:
            return set()
        sql = "SELECT id FROM SCHEMA.runs WHERE owner = %s::uuid AND cancel_requested"
        return {id for (id,) in await self._readers.rows(sql, self._writer.owner, patient=False)}

    async def put(self, space: str, key: str, value: bytes, *, expires_at: float | None) -> None:
        await self._shared.put(space, key, value, expires_at, None)

    async def update(
        self,
        space: str,
        key: str,
        change: Callable[[bytes | None], bytes | None],
        *,
        expires_at: float | None,
    ) -> None:
        await self._shared.update(space, key, change, expires_at)

    async def get(self, space: str, key: str) -> bytes | None:
        return (await self._shared.get(space, key))[0]

    async def scan(self, space: str) -> list[bytes]:
        return await self._shared.scan(space)

    def values(self) -> AsyncIterator[StoredValue]:
        return self._shared.values()

    async def clear(self, space: str) -> None:
        await self._shared.clear(space)

    @contextlib.asynccontextmanager
    async def watching(
        self, run_id: str, hear: Callable[[str | None], None], *, closely: bool
    ) -> AsyncIterator[None]:
        """Only a run that someone watches is announced, since NOTIFY makes commits take turns."""
        await self._check_has_tables(run_id)
        with self._listener.watching(run_id, Watcher(asyncio.get_running_loop(), hear, closely)):
            with contextlib.suppress(StoreError):  # A user who may only read can still poll.
                await self._make(run_id, "watch", level=2 if closely else 1)
            if not self._listener.has_tried.is_set():  # Or a process would miss its first notes.
                await asyncio.to_thread(self._listener.has_tried.wait, _LISTEN_SECONDS)
            yield

    def tell(self, lease: Lease, note: str) -> None:
        if (holding := self._writer.held.get(lease)) is not None and holding.is_watched_closely:
            self._writer.send(Change({"type": "tell", "run": lease.run_id, "note": note}))

    async def aclose(self) -> None:
        def close() -> None:
            self._stop()
            self._writer.join(_CLOSE_SECONDS)
            self._listener.join(_CLOSE_SECONDS)

        if not self._server.is_inherited:
            await asyncio.to_thread(close)

    async def _has_appended(
        self,
        holding: Holding,
        lease: Lease,
        position: int,
        entries: Sequence[bytes],
        status: Standing | None,
        sync: bool,
    ) -> bool:
        """False if the server has fewer records than `position`, as after its crash."""
        owner, is_alone = self._writer.owner, self._writer.is_idle  # Else a commit is shared.
        is_usual = is_alone and not holding.is_watched_closely
        if (
            owner
            and is_usual
            and await self._lane.append(owner, lease, position, entries, status, sync)
        ):
            return True
        fields = {"type": "append", "run": lease.run_id, "epoch": lease.epoch, "status": status}
        change = Change(fields | {"position": position, "sync": sync}, entries)
        if (outcome := await self._writer.make(change)) == "behind":
            return False
        holding.is_watched_closely = self._unless_refused(outcome, lease.run_id) == 2
        return True

    async def _make(
        self, run_id: str, type: str, entries: Sequence[bytes] = (), **fields: Any
    ) -> int | None:
        change = Change({"type": type, "run": run_id, **fields}, entries)
        return self._unless_refused(await self._writer.make(change), run_id)

    async def _lease(
        self, run_id: str, type: str, entries: Sequence[bytes] = (), **fields: Any
    ) -> Lease:
        """Synced, or a crash of the server could give the run two owners."""
        epoch = await self._make(run_id, type, entries, sync=True, **fields)
        assert epoch is not None
        return Lease(run_id, epoch)

    async def _of_run(self, run_id: str, sql: str, *values: object) -> list[Row]:
        rows = await self._readers.rows(sql, *values, run_id) if run_id.isprintable() else []
        if not rows:
            raise self._refusal("missing", run_id)
        return rows

    async def _check_has_tables(self, run_id: str) -> None:
        """So that a mistyped database is left without a schema."""
        if not self._server.layout.is_ready:
            await self.info(run_id)

    def _unless_refused(self, outcome: Outcome, run_id: str) -> int | None:
        if isinstance(outcome, str):
            raise self._refusal(outcome, run_id)
        return outcome

    def _refusal(self, reason: str, run_id: str) -> TrothError:
        run, settings = f"run {run_id!r}", self._server.settings
        match reason:
            case "missing":
                return RunNotFound(f"{settings.address} has no {run}. Check the id and the store.")
            case "exists":
                return RunExists(f"There is a {run} already. Resume it, or choose another run id.")
            case "busy":
                return RunBusy(
                    f"Another owner has {run}, so it is busy. If that process has died, the run "
                    f"is free once its lease has run out, in about {settings.lease_seconds:g} s."
                )
            case "lost":
                return OwnershipLost(f"This process no longer owns {run}, so it stopped writing.")
        return StoreDamaged(
            f"{settings.address} has lost synced records of {run}, as after a restore or a "
            "failover. Check what the run did since its last record, then resume it."
        )


def _info(row: Row) -> RunInfo:
    return RunInfo(**dict(zip(RunInfo.__struct_fields__, row, strict=True)))


def _stop(server: Server, writer: Writer, listener: Listener, readers: Readers, lane: Lane) -> None:
    server.is_closed = True
    if not server.is_inherited:
        writer.stop()
        listener.stop()
        readers.close()
        lane.close()
