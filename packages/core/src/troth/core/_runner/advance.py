"""Runs a workflow until it stops, and records how it stopped."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any

import msgspec

from troth.core._journal.failures import failure_of, rebuild
from troth.core._journal.records import RunQueued, RunStopped, Stop
from troth.core._kernel.calls import known_causes
from troth.core._kernel.leaving import Exit
from troth.core._kernel.run import Cancelled, Halted, Interruption, Paused, Run
from troth.core._kernel.scope import Frame
from troth.core._kernel.unclaimed import Unclaimed
from troth.core._log import log
from troth.core._runner.result import Result
from troth.core._runner.workflow import Workflow
from troth.core._values.plain import encode
from troth.core.errors import InvalidValue, LimitReached, Stalled, StoreError, TrothError

_MAX_REPEATED_OUTPUT = 64 * 1024


class _CallerLeft(TrothError):
    """The task that awaited the run was cancelled. The run stays open to a resume."""


class Advance:
    """One pass through a workflow's code: replay as far as the journal goes, then live."""

    def __init__(self, run: Run, workflow: Workflow, input: Any) -> None:
        self._run, self._workflow, self._input = run, workflow, input
        made = Unclaimed(run.journal.top_calls, None) if run.journal.top_calls else None
        self._frame = Frame(run, "", made, Exit.NEVER if run.leaving is None else Exit.FREELY)
        self._progress: Callable[[], Any] = lambda: None
        self._value: Any = None

    async def until_stopped(self) -> Result:
        """Raises `StoreError` if the journal cannot be written, as no status could be stored."""
        run = self._run
        error = await self._in_own_task()
        if isinstance(error, Halted | asyncio.CancelledError) and run.halted is not None:
            error = run.halted
        is_leaving = run.leaving is not None and run.leaving.has_begun
        if isinstance(error, Paused) and not self._frame.waits and not is_leaving:
            error = run.stop_reason or error
        if isinstance(error, asyncio.CancelledError):
            error = TrothError("Code in the run awaited a task that had been cancelled.")
        if isinstance(error, SystemExit) and run.leaving is not None:  # It would end the worker.
            error = RuntimeError(f"The run's code called sys.exit({error.code!r}).")
        if isinstance(run.halted, StoreError):
            error = run.halted
        if error is run.halted and isinstance(error, StoreError):
            await flush(run)
            raise error
        if not (error is None or isinstance(error, Paused | Exception)):
            await flush(run)
            raise error
        stopped, result = self._conclude(error)
        run.write(self._on_leaving(stopped) if is_leaving else stopped)
        await commit(run)
        status = run.journal.standing
        log("run_stopped", run_id=run.id, status=status, tokens=result.usage.total_tokens)
        return result

    def _on_leaving(self, stopped: RunStopped) -> RunStopped | RunQueued:
        """A run that a worker leaves is paused only if a person has something to answer."""
        assert self._run.leaving is not None
        if stopped.status != "paused":
            return stopped
        wake_at = self._run.leaving.wake_at
        if stopped.pending and wake_at is not None:
            return msgspec.structs.replace(stopped, wake_at=wake_at)
        return RunQueued(stopped.at, self._workflow.name, self._workflow.version, wake_at=wake_at)

    async def replayed_output(self) -> Any:
        """The output of a finished run, with nothing run and nothing written."""
        self._run.halted = TrothError()
        if await self._in_own_task() is not None:
            raise InvalidValue(
                f"The output of run {self._run.id!r} is rebuilt by replay, and this workflow no "
                "longer matches its journal. Use the code that the run finished with."
            )
        return self._value

    async def _in_own_task(self) -> BaseException | None:
        """A task of its own lets a cancel or a deadline stop the run and spare its caller."""
        run = self._run
        task = run.body = run.loop.create_task(self._outcome())
        if run.leaving is not None:
            run.leaving.add_line_task(task)
        timer = run.start_clock()
        try:
            await _ending_of(task)
        except asyncio.CancelledError:
            run.is_abandoned = True
            run.stop(_CallerLeft())
            await _uninterrupted(task)
            await _uninterrupted(asyncio.ensure_future(flush(run)))
            raise
        finally:
            if timer is not None:
                timer.cancel()
        return asyncio.CancelledError() if task.cancelled() else task.result()

    async def _outcome(self) -> BaseException | None:
        try:
            self._value = await self._frame.enter(
                lambda: self._workflow.body(self._input, self._watch)
            )
        except BaseException as error:  # noqa: BLE001 - every ending is handed to the caller
            return error
        return None

    def _watch(self, progress: Callable[[], Any]) -> None:
        self._progress = progress

    def _conclude(self, error: Exception | Paused | None) -> tuple[RunStopped, Result]:
        if error is None:
            try:
                return self._done()
            except InvalidValue as unstorable:
                error = unstorable
        run, status = self._run, _status_of(error)
        failed = error if isinstance(error, Exception) and status != "cancelled" else None
        pending = self._frame.open_questions() if status == "paused" else ()
        stopped = RunStopped(
            time.time(),
            status,
            failure=None if failed is None else failure_of(failed),
            causes=() if failed is None else known_causes(run, failed),
            pending=pending,
        )
        output = None
        with contextlib.suppress(InvalidValue):  # Half-built state may not fit its class yet.
            output = self._progress()
        return stopped, Result(
            run_id=run.id,
            status=status,
            usage=run.journal.usage,
            output=output,
            error=failed,
            pending=tuple(run.journal.questions[id] for id in pending),
        )

    def _done(self) -> tuple[RunStopped, Result]:
        run, workflow = self._run, self._workflow
        stored, output = workflow.output.store(self._value, f"The output of {workflow.name!r}")
        omit = workflow.replays_output and len(encode(stored)) > _MAX_REPEATED_OUTPUT
        stopped = RunStopped(time.time(), "done", None if omit else stored, output_omitted=omit)
        return stopped, Result(run_id=run.id, status="done", usage=run.journal.usage, output=output)


async def stored_result(run: Run, flow: Workflow) -> Result:
    """How a stopped run stands, by its journal. It runs nothing, and writes nothing."""
    journal, output = run.journal, None
    stopped = journal.stopped
    assert stopped is not None
    if stopped.output_omitted:
        input = flow.input.load(journal.started.input, f"The input of run {run.id!r}")
        output = await Advance(run, flow, input).replayed_output()
    elif stopped.status == "done":
        output = flow.output.load(stopped.output, f"The output of run {run.id!r}")
    return Result(
        run_id=run.id,
        status=stopped.status,
        usage=journal.usage,
        output=output,
        error=None if stopped.failure is None else rebuild(stopped.failure),
        pending=journal.pending,
    )


def _status_of(error: Exception | Paused) -> Stop:
    match error:
        case Paused():
            return "paused"
        case Cancelled():
            return "cancelled"
        case LimitReached():
            return "limit"
        case Stalled():
            return "stalled"
    return "failed"


async def commit(run: Run, *, sync: bool = False) -> None:
    """Commit from outside the workflow, where a store's error is raised as itself."""
    try:
        await run.commit(sync=sync)
    except Halted:
        assert run.halted is not None
        raise run.halted from run.halted.__cause__


async def flush(run: Run) -> None:
    """One last try to keep the results that calls in flight brought back."""
    with contextlib.suppress(Interruption):
        await run.commit()


def _ending_of(task: asyncio.Task[Any]) -> asyncio.Future[None]:
    """As `asyncio.wait`, whose caller can be cancelled alone, for a fraction of its cost."""
    ended: asyncio.Future[None] = task.get_loop().create_future()
    task.add_done_callback(lambda _: None if ended.done() else ended.set_result(None))
    return ended


async def _uninterrupted(task: asyncio.Future[Any]) -> None:
    """Wait out a cleanup, also inside a cancel scope, which cancels every await anew."""
    import anyio

    with anyio.CancelScope(shield=True):
        await asyncio.wait([task])
