"""A thread that commits whatever is waiting as one group, and keeps this store's leases alive."""

import asyncio
import contextlib
import queue
import threading
import time
from dataclasses import dataclass

import psycopg

from troth.core.stores import Lease
from troth.postgres._changes import Change, Outcome
from troth.postgres._faults import closed, explained, is_outage
from troth.postgres._holding import Holding
from troth.postgres._server import Server
from troth.postgres._session import Session

_MOST_CHANGES = 500
_MOST_BYTES = 8 * 1024 * 1024
_BEATS_PER_LEASE = 4


@dataclass(slots=True)
class _Job:
    change: Change
    future: asyncio.Future[Outcome] | None = None
    outcome: Outcome = None
    error: Exception | None = None
    is_abandoned: bool = False


class Writer:
    """Heartbeats come from here, so a blocked event loop does not lose its runs."""

    def __init__(self, server: Server) -> None:
        self.held: dict[Lease, Holding] = {}
        self.owner: str | None = None
        self._server = server
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._beat_at: float | None = None  # None while the server can have no lease of ours.
        self._has_missed_a_beat = self._is_waiting = False

    @property
    def is_idle(self) -> bool:
        """Whether it has nothing to do, and its heartbeats are getting through."""
        return self._is_waiting and self._jobs.empty() and not self._has_missed_a_beat

    async def make(self, change: Change) -> Outcome:
        job = _Job(change, future := asyncio.get_running_loop().create_future())
        self._post(job)
        try:
            outcome: Outcome = await future
        except asyncio.CancelledError:
            job.is_abandoned = True  # The thread checks in the other order, so one of us sees it.
            self._give_back_if_abandoned(job)
            raise
        return outcome

    def send(self, change: Change) -> None:
        """For a change whose loss does no harm."""
        with self._lock:
            if not self._stopping.is_set():
                self._jobs.put(_Job(change))

    def stop(self) -> None:
        """The thread finishes its jobs, gives up every run, and ends."""
        with self._lock:
            self._stopping.set()
            self._jobs.put(None)

    def join(self, seconds: float) -> None:
        if self._thread is not None:
            self._thread.join(seconds)

    def _post(self, job: _Job) -> None:
        self._server.check_usable()
        with self._lock:
            if self._stopping.is_set():
                raise closed(self._server.settings)
            if self._thread is None:
                session = Session(self._server, self._stopping)
                self.owner = session.owner
                self._thread = threading.Thread(
                    target=self._serve, args=(session,), name="troth-postgres", daemon=True
                )
                self._thread.start()
            self._jobs.put(job)

    def _serve(self, session: Session) -> None:
        with contextlib.closing(session):
            is_last = False
            while not is_last:
                self._is_waiting = True
                jobs, is_last = self._next_group()
                self._is_waiting = False
                is_due = self._beat_at is not None and time.monotonic() >= self._beat_at
                if is_due or self._has_missed_a_beat:
                    self._beat(session)
                if jobs:
                    self._settle(session, jobs)
                    _deliver(jobs)
            self.held.clear()
            if self._beat_at is not None:
                self._beat(session)

    def _next_group(self) -> tuple[list[_Job], bool]:
        jobs, size = list[_Job](), 0
        wait = None if self._beat_at is None else max(0.0, self._beat_at - time.monotonic())
        with contextlib.suppress(queue.Empty):
            job = self._jobs.get(timeout=wait)
            while job is not None:
                jobs.append(job)
                size += sum(map(len, job.change.entries))
                if self._jobs.empty() or len(jobs) >= _MOST_CHANGES or size >= _MOST_BYTES:
                    return jobs, False
                job = self._jobs.get()
            return jobs, True
        return jobs, False

    def _beat(self, session: Session) -> None:
        """It also frees each run that the server thinks is ours and we do not.

        That follows a grant whose reply never came, and a release that failed or a crash undid.
        """
        epochs = [lease.epoch for lease in list(self.held)]
        self._plan_next_beat()
        self._has_missed_a_beat = True
        with contextlib.suppress(Exception):  # The runs' own writes will report it.
            session.apply([Change({"type": "keep_only", "epochs": epochs, "sync": not epochs})])
            self._has_missed_a_beat = False
            if not epochs:
                self._beat_at = None

    def _settle(self, session: Session, jobs: list[_Job]) -> None:
        jobs.sort(key=lambda job: job.change.lock_order)
        try:
            outcomes = session.apply([job.change for job in jobs])
        except psycopg.Error as error:
            if len(jobs) > 1 and not is_outage(error):
                for job in jobs:  # One run's fault must not fail the others.
                    self._settle(session, [job])
                return
            self._fail(jobs, explained(error, self._server.settings))
        except Exception as error:  # noqa: BLE001 - handed to the callers that are waiting
            self._fail(jobs, error)
        else:
            for job, outcome in zip(jobs, outcomes, strict=True):
                if isinstance(outcome, int) and job.change.grants_lease:
                    self._hold(Lease(job.change.fields["run"], outcome))
                job.outcome = outcome
                self._give_back_if_abandoned(job)

    def _hold(self, lease: Lease) -> None:
        self.held[lease] = Holding()
        if self._beat_at is None:
            self._plan_next_beat()

    def _plan_next_beat(self) -> None:
        self._beat_at = time.monotonic() + self._server.settings.lease_seconds / _BEATS_PER_LEASE

    def _fail(self, jobs: list[_Job], error: Exception) -> None:
        if self._server.layout.is_ready:
            self._beat_at = 0.0
        for job in jobs:
            job.error = type(error)(*error.args)  # Each caller gives it a traceback of its own.

    def _give_back_if_abandoned(self, job: _Job) -> None:
        if job.is_abandoned and isinstance(job.outcome, int) and job.change.grants_lease:
            lease = Lease(job.change.fields["run"], job.outcome)
            self.held.pop(lease, None)
            self.send(release_of(lease))


def release_of(lease: Lease) -> Change:
    return Change({"type": "release", "run": lease.run_id, "epoch": lease.epoch})


def _deliver(jobs: list[_Job]) -> None:
    """One wake-up for each event loop."""

    def resolve(loop: asyncio.AbstractEventLoop) -> None:
        for job in jobs:
            if (future := job.future) is None or future.get_loop() is not loop or future.done():
                continue
            if job.error is None:
                future.set_result(job.outcome)
            else:
                future.set_exception(job.error)

    for loop in {job.future.get_loop() for job in jobs if job.future is not None}:
        with contextlib.suppress(RuntimeError):  # It has closed, so no one is waiting.
            loop.call_soon_threadsafe(resolve, loop)
