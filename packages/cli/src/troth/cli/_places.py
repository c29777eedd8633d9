"""Where `troth run` and `troth resume` have a run advanced: in this process, or on workers."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from troth.cli._hosting import warn_if_no_worker
from troth.cli._questions import ask_on_terminal
from troth.cli._report import Progress
from troth.cli._terminal import BadInput, local_time, tell
from troth.core import Budget, Result, Runner
from troth.core.errors import RunBusy, StoreError
from troth.core.journal import Journal, Question
from troth.core.kernel import Workflow
from troth.core.scheduling import Tail, has_result
from troth.core.sync import block_on

if TYPE_CHECKING:
    from troth.temporal import Fleet

_QUIET_SECONDS = 15.0
# No answer would set such a run going, and Temporal may never have heard of it.
_STANDING_STILL = ("interrupted", "sleeping", "failed", "stalled", "limit")


class Here:
    interrupted = "Interrupted. To go on:"

    def __init__(self, runner: Runner, flow: Workflow, run_id: str, deps: Any) -> None:
        self.runner, self._flow, self._run_id = runner, flow, run_id
        self._shared: dict[str, Any] = {"deps": deps, "on_event": Progress()}

    def start(self, input: Any, **options: Any) -> Result:
        options |= self._shared
        return self.runner.run_sync(self._flow, input, run_id=self._run_id, **options)

    def resume(self, *, diverged: str | None, **options: Any) -> Result:
        self._shared["diverged"] = diverged
        return self.runner.resume_sync(self._flow, self._run_id, **self._shared, **options)

    def ask(self, questions: Sequence[Question]) -> Result | None:
        """Gives None if the person left one open."""
        if not all(ask_on_terminal(self.runner, self._run_id, q) for q in questions):
            return None
        return self.runner.resume_sync(self._flow, self._run_id, **self._shared)


class OnWorkers:
    """When it is detached, `start` and `resume` give None in place of waiting."""

    interrupted = "Stopped waiting. The run goes on, unless you cancel it. To wait again:"

    def __init__(self, fleet: "Fleet", target: str, run_id: str, *, detach: bool) -> None:
        self.runner, self._fleet = fleet.runner, fleet
        self._target, self._run_id, self._detach = target, run_id, detach
        self._progress, self._shown = Progress(), 0

    def start(self, input: Any, **options: Any) -> Result | None:
        self._fleet.start_sync(input, run_id=self._run_id, **options)
        return self._handed_over()

    def resume(self, **options: Any) -> Result | None:
        self._shown = len(self.runner.journal_sync(self._run_id).records)
        block_on(lambda: self._set_going(**options))
        return self._handed_over()

    def ask(self, questions: Sequence[Question]) -> Result | None:
        """Only the first: its answer sets the run going, and a run under way takes no other."""
        if not ask_on_terminal(self.runner, self._run_id, questions[0], self._fleet.answer_sync):
            return None
        return block_on(self._followed)

    async def _set_going(
        self, *, answers: Mapping[str, Any], retry: bool, budget: Budget | None, diverged: Any
    ) -> None:
        fleet, run_id = self._fleet, self._run_id
        changes_terms = budget is not None or diverged is not None
        if changes_terms or (await fleet.store.info(run_id)).status in _STANDING_STILL:
            try:
                await fleet.resume(
                    run_id, answers=answers, retry=retry, budget=budget, diverged=diverged
                )
                return
            except RunBusy:
                if changes_terms:
                    raise BadInput(
                        f"Run {run_id!r} is under way, so nothing was changed. To wait for it, "
                        "drop --diverged and the --max-… options."
                    ) from None
        await fleet.answer(run_id, answers)

    def _handed_over(self) -> Result | None:
        journal = self.runner.journal_sync(self._run_id)
        if journal.standing is not None and not has_result(journal):
            warn_if_no_worker(self._fleet, self._target, self._run_id)
        return None if self._detach else block_on(self._followed)

    async def _followed(self) -> Result:
        store = self._fleet.store
        async with Tail(store, self._run_id, patient=True) as tail:
            for record in tail.journal.records[self._shown :]:
                self._progress(record)
            told, is_quiet = None, False
            while not has_result(journal := tail.journal):
                delay = _delay(journal)
                if is_quiet and await self._is_interrupted():
                    delay = "Whoever had the run has gone, and no worker has taken it over yet."
                if delay is not None and delay != told:
                    tell(told := delay, dim=True)
                is_quiet = not (news := await tail.news(_QUIET_SECONDS))
                for event in news:
                    self._progress(event)
            self._shown = len(journal.records)
        return await self._fleet.result(self._run_id)

    async def _is_interrupted(self) -> bool:
        try:
            return (await self._fleet.store.info(self._run_id)).status == "interrupted"
        except StoreError:
            return False  # The tail tells of an outage, and outwaits it.


def _delay(journal: Journal) -> str | None:
    """Temporal lists a worker for minutes after it has gone, so a long wait is told too."""
    if journal.queued is None:
        return None
    if time.time() - (journal.wake_at or journal.queued.at) >= _QUIET_SECONDS:
        which = "" if journal.version is None else f" of version {journal.version!r}"
        return f"No worker{which} has taken the run yet. They may all be busy, or have stopped."
    return None if journal.wake_at is None else f"  sleeping until {local_time(journal.wake_at)}"
