"""One owner's turn at a run: its writes, its budget, and the order to stop."""

import asyncio
import logging
import time
from collections.abc import Callable
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from troth.core._journal.journal import Journal
from troth.core._journal.records import Asked, CallStarted, Record, Standing, encode_record
from troth.core._kernel.leaving import Leaving
from troth.core._stability import stable
from troth.core._stores.protocol import Lease, Store, may_pass
from troth.core.errors import LimitReached, StoreError, TrothError

if TYPE_CHECKING:
    from troth.core._kernel.generators import LiveGenerator

STEP_KINDS = frozenset({"node", "step", "model", "embedding", "tool"})
_LONGEST_RETRY_SECONDS = 2.0


class Interruption(BaseException):
    """Unwinds a workflow without being its failure, so `except Exception` must not see it."""


class Paused(Interruption):
    """The run needs an answer."""


class Halted(Interruption):
    """The run may start nothing more. `Run.halted` says why."""


class Cancelled(TrothError):
    """The reason for a halt that someone asked for."""


@stable
class TextDelta(msgspec.Struct, frozen=True):
    """A piece of a model's reply as it streams in. Deltas are never stored.

    If a `CallStarted` with this `key` comes again, the call was retried: discard its text.
    """

    key: str
    text: str


Listener = Callable[[Record | TextDelta], object]


ADVANCING: set["Run"] = set()  # In this process, by any Runner.


class Run:
    def __init__(self, store: Store, lease: Lease, journal: Journal, *, always_sync: bool) -> None:
        self.id = journal.run_id
        self.store, self.lease, self.journal = store, lease, journal
        self.loop = asyncio.get_running_loop()
        self.write = journal.apply  # A record is stored by the next `commit`.
        self.deps: Any = None
        self.listener: Listener | None = None
        self.on_divergence: Literal["reuse", "rerun"] | None = journal.on_divergence
        self.leaving: Leaving | None = None  # Set on a worker, which can hand the run back.
        self.parked: dict[str, LiveGenerator] = {}
        self.fresh_answers: dict[str, Asked] = {}  # Given since the last stop, and not yet read.
        self.recent_prompts: dict[int, Any] = {}
        self.deciding: str | None = None  # The recorded value that is being computed.
        self.halted: TrothError | None = None
        self.stop_reason: TrothError | None = None  # Why it paused, if it has no question.
        self.is_abandoned = False  # Whether its caller has left, so nothing may wait long.
        self.body: asyncio.Task[Any] | None = None
        self._steps: int | None = None  # Counted only if there is a limit.
        self._always_sync = always_sync
        self._committed = len(journal.records)
        self._synced = 0
        self._sync_wanted = False
        self._is_appending = False
        self._append_ended: asyncio.Event | None = None  # Made only if someone has to wait.
        self._deadline: float | None = None

    @property
    def token(self) -> str:
        """Tells this run from a deleted one that had the same id."""
        return blake2b(f"{self.id}@{self.journal.started.at}".encode(), digest_size=8).hexdigest()

    async def commit(self, *, sync: bool = False) -> None:
        """Store everything written so far. Callers that wait together share one append."""
        target = len(self.journal.records)
        self._sync_wanted |= sync
        while True:  # Not a lock: it would wake its waiters one by one, and tax every lone caller.
            if (self._synced if sync else self._committed) >= target:
                return
            if not self._is_appending:
                break
            self._append_ended = self._append_ended or asyncio.Event()
            await self._append_ended.wait()
        # The records stay queued until the store confirms them, and it skips any that it has.
        records = self.journal.records[self._committed :]
        sync = sync or self._sync_wanted or (self._always_sync and _holds_work(records))
        entries, status = [*map(encode_record, records)], self.journal.standing
        self._is_appending, self._sync_wanted = True, False
        try:
            await self.store.append(self.lease, self._committed, entries, status=status, sync=sync)
        except StoreError as error:
            await self._append_again(error, entries, status, sync)
        finally:
            self._is_appending = False
            if self._append_ended is not None:
                self._append_ended.set()
                self._append_ended = None
        self._committed += len(records)
        if sync:
            self._synced = self._committed
        if self.listener is not None:
            for record in records:
                self.emit(record)

    async def _append_again(
        self, error: StoreError, entries: list[bytes], status: Standing | None, sync: bool
    ) -> None:
        """Only on a worker, which has no caller to tell and would throw away paid results."""
        failures = 0
        while True:
            if self.leaving is None or self.is_abandoned or not may_pass(error):
                self.halted = error
                raise Halted from error
            if not failures:
                logging.getLogger("troth").warning("Run %s waits for the store: %s", self.id, error)
            await asyncio.sleep(min(_LONGEST_RETRY_SECONDS, 0.05 * 2.0 ** min(failures, 10)))
            try:
                return await self.store.append(
                    self.lease, self._committed, entries, status=status, sync=sync
                )
            except StoreError as next_error:
                error, failures = next_error, failures + 1

    def emit(self, event: Record | TextDelta) -> None:
        try:
            if self.listener is not None:
                self.listener(event)
        except Exception:
            # A fault in a display must not become the recorded failure of a paid call.
            logging.getLogger("troth").exception("The on_event callback raised")

    def halt(self, reason: TrothError) -> Halted:
        """Let calls in flight finish, and start no more."""
        self.halted = self.halted or reason
        return Halted()

    def stop(self, reason: TrothError) -> None:
        """Halt, and cancel the calls in flight too."""
        self.halt(reason)
        if self.body is not None:
            self.body.cancel()

    def start_clock(self) -> asyncio.TimerHandle | None:
        if (seconds := self.journal.budget.seconds) is None:
            return None
        left = seconds - self.journal.seconds
        self._deadline = time.monotonic() + left
        if self.leaving is not None:
            self.leaving.deadline = time.time() + left
        return self.loop.call_later(left, self.stop, _spent("seconds", seconds))

    def admit(self, kind: str, *, new: bool) -> None:
        """Raise `Halted` unless the budget allows this call to start."""
        if self.halted is not None:
            raise Halted
        budget = self.journal.budget
        if self._deadline is not None and time.monotonic() >= self._deadline:
            raise self.halt(_spent("seconds", budget.seconds))
        if kind in ("model", "embedding"):
            usage = self.journal.usage
            if budget.tokens is not None and usage.total_tokens >= budget.tokens:
                raise self.halt(_spent("tokens", budget.tokens))
            if budget.cost is not None and (usage.cost or 0.0) >= budget.cost:
                raise self.halt(_spent("cost", budget.cost))
        if budget.steps is not None and new and kind in STEP_KINDS:
            if self._steps is None:
                self._steps = sum(call.kind in STEP_KINDS for call in self.journal.calls.values())
            if self._steps >= budget.steps:
                raise self.halt(_spent("steps", budget.steps))
            self._steps += 1


def _holds_work(records: list[Record]) -> bool:
    """Whether full durability must sync them. The start of a call that may repeat is no loss."""
    return any(type(record) is not CallStarted for record in records)


def _spent(what: str, limit: float | None) -> LimitReached:
    return LimitReached(
        f"The run has used up its Budget({what}={limit}). Resume it with a larger budget to go on."
    )
