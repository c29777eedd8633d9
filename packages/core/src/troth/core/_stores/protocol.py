"""What a store must do. Stores hold bytes, and know nothing of what records mean."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol, runtime_checkable

import msgspec

from troth.core._journal.records import Standing, Status
from troth.core._stability import beta, stable
from troth.core.errors import OwnershipLost, RunBusy, RunExists, RunNotFound, StoreError, StoreFull


@stable
class Lease(msgspec.Struct, frozen=True):
    """The right to append to one run. Each new owner gets a higher `epoch`."""

    run_id: str
    epoch: int


@stable
class RunInfo(msgspec.Struct, frozen=True, kw_only=True):
    """A run in a list. It is `"interrupted"` when it has not stopped and has no live owner."""

    id: str
    workflow: str
    status: Status
    created_at: float
    updated_at: float

    @property
    def standing(self) -> Standing | None:
        """The status that is stored, as `Store.append` takes it."""
        match self.status:
            case "running" | "interrupted":
                return None
            case standing:
                return standing


@stable
class StoredValue(msgspec.Struct, frozen=True):
    """A shared value, with all that `Store.put` was told."""

    space: str
    key: str
    value: bytes
    expires_at: float | None


@stable
class Store(Protocol):
    """Journals, with one owner at a time each, and the few values that runs share.

    A store is called from any thread and any event loop. `troth.core.testing.StoreConformance`
    tests all that is promised here.
    """

    async def create(self, run_id: str, workflow: str, entries: Sequence[bytes]) -> Lease:
        """Store a new run with its first entries, and own it. Raises `RunExists`."""

    async def insert(self, info: RunInfo, entries: Sequence[bytes]) -> None:
        """Store a run with this status and these times, synced and with no owner.

        Raises `RunExists`.
        """

    async def acquire(self, run_id: str) -> Lease:
        """Own a run. Raises `RunBusy` while a live owner has it, or `RunNotFound`."""

    async def append(
        self,
        lease: Lease,
        position: int,
        entries: Sequence[bytes],
        *,
        status: Standing | None,
        sync: bool,
    ) -> None:
        """Commit all of the entries or none, the first at `position`.

        Entries at positions already stored are skipped, so a call whose outcome is unknown can
        be repeated. `status` is how the run stands after them: None while it is under way.
        With `sync`, the whole journal must survive a power cut. Raises `OwnershipLost` unless
        the lease is the current one.
        """

    async def release(self, lease: Lease) -> None:
        """Give up a run, and forget any request to cancel it. A stale lease changes nothing."""

    async def delete(self, lease: Lease) -> None:
        """Remove an owned run and its journal."""

    async def read(self, run_id: str, start: int = 0) -> list[bytes]:
        """The entries from `start` on. Raises `RunNotFound`."""

    async def info(self, run_id: str) -> RunInfo:
        """One run, as a list shows it. Raises `RunNotFound`."""

    async def list_runs(
        self,
        *,
        status: Status | None,
        limit: int,
        before: str | None,
        workflow: str | None = None,
        updated_before: float | None = None,
    ) -> list[RunInfo]:
        """Runs, newest first, starting after the run whose id is `before`."""

    async def request_cancel(self, run_id: str) -> None:
        """Leave word for the run's present owner, if it has one."""

    async def cancel_requests(self) -> set[str]:
        """The runs owned through this store that someone wants cancelled."""

    async def put(self, space: str, key: str, value: bytes, *, expires_at: float | None) -> None:
        """Set a shared value. A key that is set again keeps its place in `scan`."""

    async def update(
        self,
        space: str,
        key: str,
        change: Callable[[bytes | None], bytes | None],
        *,
        expires_at: float | None,
    ) -> None:
        """Set a shared value from its present one, with no other update in between.

        `change` gives the new value, or None to write nothing. It is quick, and may be called in
        any thread and more than once, the last call being the one that counts. A `TrothError`
        that it raises is passed on.
        """

    async def get(self, space: str, key: str) -> bytes | None:
        """A shared value, unless it is absent or has expired."""

    async def scan(self, space: str) -> list[bytes]:
        """A space's unexpired values, oldest key first."""

    def values(self) -> AsyncIterator[StoredValue]:
        """Every unexpired shared value. Those of one space come in the order of `scan`."""

    async def clear(self, space: str) -> None:
        """Remove a space's values."""

    async def aclose(self) -> None:
        """Give up every owned run, and free all resources."""


@beta
@runtime_checkable
class Channel(Protocol):
    """What a store adds if it can tell other processes of a run at once. Nothing is kept."""

    def watching(
        self, run_id: str, hear: Callable[[str | None], None], *, closely: bool
    ) -> AbstractAsyncContextManager[None]:
        """Call `hear(None)`, on this event loop, when the run's status may have changed.

        With `closely`, also call it for every append, and with every note. A call may be lost.
        """

    def tell(self, lease: Lease, note: str) -> None:
        """Pass up to 7,000 ASCII characters to those who watch closely. It never waits."""


def may_pass(error: StoreError) -> bool:
    """Whether the same call could work later."""
    return type(error) in (StoreError, StoreFull)


def run_exists(run_id: str) -> RunExists:
    return RunExists(f"Run {run_id!r} already exists. Resume it, or choose another run id.")


def run_not_found(run_id: str, where: str) -> RunNotFound:
    return RunNotFound(f"There is no run {run_id!r} in {where}. Check the id and the store.")


def run_busy(run_id: str) -> RunBusy:
    return RunBusy(f"Run {run_id!r} is busy: another owner is advancing it. Try again later.")


def ownership_lost(run_id: str) -> OwnershipLost:
    return OwnershipLost(f"Run {run_id!r} has another owner now, so this one stopped writing.")
