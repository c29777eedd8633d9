"""Crashes a workflow at every journal write, and checks that it always ends the same."""

import copy
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from troth.core._journal import records as r
from troth.core._journal.journal import Journal
from troth.core._runner.parking import Parking
from troth.core._runner.result import Result
from troth.core._runner.runner import Runner
from troth.core._runner.workflow import Runnable
from troth.core._stability import stable
from troth.core._stores.memory import MemoryStore
from troth.core._stores.protocol import Lease
from troth.core.errors import StoreError

_RUN_ID = "crash-check"
_MAX_RESUMES = 1000


class _Crash(StoreError):
    pass


class _CrashingStore(MemoryStore):
    """Dies at one write, and keeps what the dying run tried to store: what really happened."""

    def __init__(self, crash_at: int | None, *, after_commit: bool) -> None:
        super().__init__()
        self.writes = 0
        self.dead = False
        self.witnessed: list[r.Record] = []
        self._crash_at, self._after_commit = crash_at, after_commit

    async def append(
        self,
        lease: Lease,
        position: int,
        entries: Sequence[bytes],
        *,
        status: r.Standing | None,
        sync: bool,
    ) -> None:
        self.writes += 1
        crashes = self.writes == self._crash_at
        if not self.dead and (not crashes or self._after_commit):
            await super().append(lease, position, entries, status=status, sync=sync)
        if crashes or self.dead:
            self.dead = True
            stored = await self.read(lease.run_id)
            self.witnessed = r.decode_journal(_RUN_ID, [*stored[:position], *entries])
            raise _Crash("A simulated crash.")


@stable
@dataclass(frozen=True, slots=True)
class CrashReport:
    """What `check_crashes` did. `result` is that of the run with no crash."""

    result: Result
    crashes: int
    unknown_outcomes: int


@dataclass
class _Trial:
    workflow: Runnable
    answer: Callable[[r.Question], Any] | None
    deps: Any
    store: _CrashingStore
    settled: set[str] = field(default_factory=set)

    async def run(self, input: Any) -> Result:
        result: Result | None = None
        for attempt in range(_MAX_RESUMES):
            self.store.dead = False
            async with Runner(self.store, parking=Parking(max_generators=0)) as runner:
                try:
                    if attempt == 0:
                        result = await runner.run(
                            self.workflow, input, run_id=_RUN_ID, deps=self.deps
                        )
                    else:
                        answers = self._answers(result.pending if result else ())
                        result = await runner.resume(
                            self.workflow, _RUN_ID, answers=answers, deps=self.deps
                        )
                except _Crash:
                    result = None
                if result is not None and not self._can_answer(result.pending):
                    return result
        raise AssertionError(f"The workflow was still asking after {_MAX_RESUMES} resumes.")

    def _can_answer(self, pending: Sequence[r.Question]) -> bool:
        return any(self.answer or question.kind == "outcome_unknown" for question in pending)

    def _answers(self, pending: Sequence[r.Question]) -> dict[str, Any]:
        answers = {}
        for question in pending:
            if question.kind == "outcome_unknown":
                answers[question.id] = self._what_happened(question.payload["key"])
            elif self.answer is not None:
                answers[question.id] = self.answer(question)
        return answers

    def _what_happened(self, key: str) -> Any:
        self.settled.add(key)
        call = Journal(_RUN_ID, self.store.witnessed).calls[key]
        if call.state == "finished":
            return {"result": call.output}
        return "retry" if call.failure is None else {"failure": call.failure}


@stable
async def check_crashes(
    workflow: Runnable,
    input: Any = None,
    *,
    answer: Callable[[r.Question], Any] | None = None,
    deps: Any = None,
    reset: Callable[[], object] | None = None,
    observe: Callable[[], object] | None = None,
    may_fail: bool = False,
) -> CrashReport:
    """Crash a workflow just before and just after each journal write, and resume it.

    Raises `AssertionError` unless every such run ends like one with no crash. A pause for an
    unknown outcome is answered from what the effect really did.

    Args:
        answer: Answers the workflow's own questions. Without it, runs end at their first pause.
        reset: Called before each run, to put the world back as it was.
        observe: Called after each run, to read the world, such as a sorted list of payments.
            Model calls and idempotent steps may rightly happen twice, so leave them out.
        may_fail: Whether the run with no crash may end with an error.
    """

    async def ending(store: _CrashingStore) -> tuple[Result, dict[str, Any], int]:
        if reset is not None:
            reset()
        trial = _Trial(workflow, answer, deps, store)
        result = await trial.run(input)
        seen = {
            "status": result.status,
            "output": result.output,
            "error": result.error and f"{type(result.error).__name__}: {result.error}",
            "pending": [question.id for question in result.pending],
            "world": copy.deepcopy(observe()) if observe is not None else None,
        }
        return result, seen, len(trial.settled)

    plain = _CrashingStore(None, after_commit=False)
    result, expected, _ = await ending(plain)
    if result.error is not None and not may_fail:
        raise AssertionError(
            f"With no crash, the run ends with {expected['error']}\n"
            "Fix that, or pass `may_fail=True` if it is meant."
        ) from result.error
    points = list(itertools.product(range(1, plain.writes + 1), (False, True)))
    unknown = 0
    for write, after in points:
        _, seen, settled = await ending(_CrashingStore(write, after_commit=after))
        unknown += settled
        for aspect, value in seen.items():
            if value != expected[aspect]:
                raise AssertionError(
                    f"After a crash just {'after' if after else 'before'} write {write} of "
                    f"{plain.writes}, the {aspect} differs.\n  no crash: {expected[aspect]!r}\n"
                    f"  crashed:  {value!r}\n  its error: {seen['error']}\n"
                    "Move effects, clocks and randomness into steps."
                )
    return CrashReport(result, len(points), unknown)
