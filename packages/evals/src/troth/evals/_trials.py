"""Runs and grades every trial of a suite, several at a time."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from troth.core import Runner
from troth.core.diagnostics import displayable
from troth.core.errors import RunBusy, RunNotFound, StoreError
from troth.core.journal import Journal
from troth.evals._attempt import Attempts, status_of, why_not_done
from troth.evals._case import Case, digest_of
from troth.evals._errors import EvalError
from troth.evals._grading import Grader, Grading, described
from troth.evals._outputs import check_has_content, output_of, recorded_output, selected
from troth.evals._results import GAVE_OUT, Grade, Trial
from troth.evals._sample import Sample

if TYPE_CHECKING:
    from troth.evals._suite import Suite

_NOTHING_TO_CHECK = Grade(
    "nothing_to_check", "error", reason="The case has no evaluator. Give it or the suite one."
)


@dataclasses.dataclass(slots=True)
class Trials:
    """`reused` counts the trials whose runs an earlier evaluation had already ended."""

    suite: "Suite"
    runner: Runner
    attempts: Attempts | None
    evaluation: str
    reused: int = 0

    async def run(self, case: Case, repeat: int, graders: Sequence[Grader]) -> Trial:
        if not graders:
            return Trial(grades=(_NOTHING_TO_CHECK,))
        on_question = self.suite.on_question if case.on_question is None else case.on_question
        asked = [case.id, case.input, None if callable(on_question) else on_question]
        run_id = f"{self.evaluation}-{digest_of(asked)}-{repeat + 1}"
        journal = None
        try:
            journal, output = await self._outcome(case, run_id, on_question)
            output = selected(output, self.suite.select)
            check_has_content(shown := displayable(output))
        except (StoreError, RunBusy):
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 - one case must not end the suite
            return _trial(journal or await self._journal(run_id), error=described(error))
        if journal is not None and not _is_scored(status_of(journal), graders):
            if status_of(journal) in ("limit", "stalled"):  # Its own conduct, and no mishap.
                return _trial(
                    journal, grades=(Grade(GAVE_OUT, "failed", reason=why_not_done(journal)),)
                )
            return _trial(journal, error=why_not_done(journal))
        sample = Sample(output, case, journal)
        grading = Grading(self.runner, self.suite.deps, self.suite.grading_timeout)
        grades = [await grading.grade(grader, sample, run_id) for grader in graders]
        return _trial(journal, grades=tuple(grades), output=shown)

    async def _journal(self, run_id: str) -> Journal | None:
        with contextlib.suppress(RunNotFound):
            return await self.runner.journal(run_id)
        return None

    async def _outcome(
        self, case: Case, run_id: str, on_question: Any
    ) -> tuple[Journal | None, Any]:
        if self.attempts is not None:
            attempt = await self.attempts.make(run_id, case.input, on_question)
            self.reused += attempt.reused
            return attempt.journal, attempt.output
        if case.output is not None:
            return case.journal, output_of(case.output)
        if case.journal is None:
            raise EvalError("The suite has no target, and the case has no `output`. Give one.")
        return case.journal, recorded_output(case.journal)


def _is_scored(status: str, graders: Sequence[Grader]) -> bool:
    return status == "done" or any(one.evaluator.expects_status(status) for one in graders)


def _trial(journal: Journal | None, **fields: Any) -> Trial:
    if journal is None:
        return Trial(**fields)
    usage = journal.usage if journal.usage.requests else None
    return Trial(run_id=journal.run_id, seconds=journal.seconds, usage=usage, **fields)


async def in_workers(jobs: Iterator[Callable[[], Awaitable[None]]], count: int) -> None:
    """The first job to raise stops the others, and its error is raised as itself."""
    errors: list[BaseException] = []
    workers: Sequence[asyncio.Task[None]] = ()

    async def work() -> None:
        try:
            for job in jobs:
                await job()
                await asyncio.sleep(0)  # A job that never waits would hold off a Ctrl-C.
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # noqa: BLE001 - in a task, an exit would end the loop
            errors.append(error)
            for worker in workers:
                if worker is not asyncio.current_task():
                    worker.cancel()

    async with asyncio.TaskGroup() as group:
        workers = [group.create_task(work()) for _ in range(count)]
    if errors:
        raise errors[0]
