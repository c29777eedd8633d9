"""A store that lasts as long as the object does."""

import itertools
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from troth.core._journal.records import Standing, Status
from troth.core._stability import stable
from troth.core._stores import protocol
from troth.core._stores.protocol import Lease, RunInfo, StoredValue


@dataclass(slots=True)
class _Run:
    workflow: str
    entries: list[bytes]
    epoch: int
    created_at: float
    updated_at: float
    owned: bool = True
    status: Standing | None = None


@stable
class MemoryStore:
    """Holds journals in this process. Several Runners can share one instance."""

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}
        self._shared: dict[str, dict[str, tuple[bytes, float | None]]] = {}
        self._cancel_requests: set[str] = set()
        # One counter for all runs, so that a lease on a deleted run fits no later namesake.
        self._epochs = itertools.count(1)
        self._lock = threading.Lock()

    async def create(self, run_id: str, workflow: str, entries: Sequence[bytes]) -> Lease:
        with self._lock:
            if run_id in self._runs:
                raise protocol.run_exists(run_id)
            now = time.time()
            run = self._runs[run_id] = _Run(workflow, list(entries), next(self._epochs), now, now)
            return Lease(run_id, run.epoch)

    async def insert(self, info: RunInfo, entries: Sequence[bytes]) -> None:
        with self._lock:
            if info.id in self._runs:
                raise protocol.run_exists(info.id)
            run = _Run(info.workflow, list(entries), 0, info.created_at, info.updated_at)
            run.owned, run.status = False, info.standing
            self._runs[info.id] = run

    async def acquire(self, run_id: str) -> Lease:
        with self._lock:
            run = self._find(run_id)
            if run.owned:
                raise protocol.run_busy(run_id)
            run.owned, run.epoch = True, next(self._epochs)
            return Lease(run_id, run.epoch)

    async def append(
        self,
        lease: Lease,
        position: int,
        entries: Sequence[bytes],
        *,
        status: Standing | None,
        sync: bool,
    ) -> None:
        with self._lock:
            if (run := self._owned(lease)) is None:
                raise protocol.ownership_lost(lease.run_id)
            run.entries += entries[len(run.entries) - position :]
            run.status, run.updated_at = status, time.time()

    async def release(self, lease: Lease) -> None:
        with self._lock:
            if (run := self._owned(lease)) is not None:
                run.owned = False
                self._cancel_requests.discard(lease.run_id)

    async def delete(self, lease: Lease) -> None:
        with self._lock:
            if self._owned(lease) is None:
                raise protocol.ownership_lost(lease.run_id)
            del self._runs[lease.run_id]
            self._cancel_requests.discard(lease.run_id)

    async def read(self, run_id: str, start: int = 0) -> list[bytes]:
        with self._lock:
            return self._find(run_id).entries[start:]

    async def info(self, run_id: str) -> RunInfo:
        with self._lock:
            self._find(run_id)
            return self._info(run_id)

    async def list_runs(
        self,
        *,
        status: Status | None,
        limit: int,
        before: str | None,
        workflow: str | None = None,
        updated_before: float | None = None,
    ) -> list[RunInfo]:
        with self._lock:
            ids = reversed(self._runs)
            if before is not None:
                self._find(before)
                next(id for id in ids if id == before)
            wanted = (
                info
                for info in map(self._info, ids)
                if status in (None, info.status)
                and workflow in (None, info.workflow)
                and (updated_before is None or info.updated_at < updated_before)
            )
            return list(itertools.islice(wanted, limit))

    async def request_cancel(self, run_id: str) -> None:
        with self._lock:
            if self._find(run_id).owned:
                self._cancel_requests.add(run_id)

    async def cancel_requests(self) -> set[str]:
        with self._lock:
            return set(self._cancel_requests)

    async def put(self, space: str, key: str, value: bytes, *, expires_at: float | None) -> None:
        with self._lock:
            self._pruned(space)[key] = (value, expires_at)

    async def update(
        self,
        space: str,
        key: str,
        change: Callable[[bytes | None], bytes | None],
        *,
        expires_at: float | None,
    ) -> None:
        with self._lock:
            if (value := change(self._unexpired(space, key))) is not None:
                values = self._pruned(space)
                values.pop(key, None)  # Or one busy key at the front would keep all behind it.
                values[key] = (value, expires_at)

    async def get(self, space: str, key: str) -> bytes | None:
        with self._lock:
            return self._unexpired(space, key)

    async def scan(self, space: str) -> list[bytes]:
        with self._lock:
            return [value for value, at in self._shared.get(space, {}).values() if not _expired(at)]

    async def values(self) -> AsyncIterator[StoredValue]:
        with self._lock:
            found = [
                StoredValue(space, key, value, at)
                for space, values in self._shared.items()
                for key, (value, at) in values.items()
                if not _expired(at)
            ]
        for value in found:
            yield value

    async def clear(self, space: str) -> None:
        with self._lock:
            self._shared.pop(space, None)

    async def aclose(self) -> None:
        with self._lock:
            for run in self._runs.values():
                run.owned = False

    def _unexpired(self, space: str, key: str) -> bytes | None:
        value, expires_at = self._shared.get(space, {}).get(key, (None, None))
        return None if _expired(expires_at) else value

    def _pruned(self, space: str) -> dict[str, tuple[bytes, float | None]]:
        values = self._shared.setdefault(space, {})
        while values and _expired(values[oldest := next(iter(values))][1]):
            del values[oldest]
        return values

    def _find(self, run_id: str) -> _Run:
        if (run := self._runs.get(run_id)) is None:
            raise protocol.run_not_found(run_id, "this memory store")
        return run

    def _owned(self, lease: Lease) -> _Run | None:
        run = self._runs.get(lease.run_id)
        return run if run is not None and run.owned and run.epoch == lease.epoch else None

    def _info(self, run_id: str) -> RunInfo:
        run = self._runs[run_id]
        return RunInfo(
            id=run_id,
            workflow=run.workflow,
            status=run.status or ("running" if run.owned else "interrupted"),
            created_at=run.created_at,
            updated_at=run.updated_at,
        )


def _expired(expires_at: float | None) -> bool:
    return expires_at is not None and expires_at <= time.time()
