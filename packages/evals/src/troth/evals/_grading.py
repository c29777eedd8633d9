"""From an evaluator and a sample to a grade. An evaluator's fault is an error, never a score."""

import contextlib
import inspect
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from troth.core import Budget, Runner, ask
from troth.core.diagnostics import displayable
from troth.core.errors import RunExists
from troth.core.journal import masked_copy
from troth.core.kernel import Workflow
from troth.core.models import Embedder, Model
from troth.evals._case import digest_of
from troth.evals._deterministic.runs import ContractVerdict
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, Score
from troth.evals._fingerprint import fingerprint
from troth.evals._results import Grade
from troth.evals._sample import Sample, shortened

_LONGEST_REASON = 4000


def equipped(
    evaluator: Evaluator, judge: Model | None, embedder: Embedder | None, target: object
) -> Evaluator:
    """With the suite's model or embedder, or its target's rules, if it needs them and has none."""
    if isinstance(evaluator, ContractVerdict):
        return evaluator.for_target(target)
    for field, option, given in (("model", "judge", judge), ("embedder", "embedder", embedder)):
        needs_it = evaluator.kind == "judge" or field == "embedder"
        if needs_it and getattr(evaluator, field, False) is None:
            if given is None:
                raise EvalError(
                    f"The evaluator {evaluator.label} has no {field}. Give the suite one as "
                    f"`{option}`, or give the evaluator its own `{field}`."
                )
            changes: dict[str, Any] = {field: given}
            evaluator = replace(evaluator, **changes)
    return evaluator


@dataclass(frozen=True, slots=True)
class Grader:
    """An evaluator in a suite. `settings` is a digest of it, from before it has graded anything."""

    label: str
    evaluator: Evaluator
    settings: str


def graders_of(evaluators: Sequence[Evaluator], earlier: Sequence[Grader] = ()) -> list[Grader]:
    """A second of the same label is `label #2`."""
    found = {grader.label: grader for grader in earlier}
    for evaluator in evaluators:
        label = first = masked_copy(displayable(str(evaluator.label)))
        count = 1
        while label in found:
            label = f"{first} #{(count := count + 1)}"
        settings = digest_of(fingerprint(evaluator)) if _is_async(evaluator) else ""
        while settings and any(settings == other.settings for other in found.values()):
            settings = digest_of(settings)  # It may differ from its twin in what is not seen.
        found[label] = Grader(label, evaluator, settings)
    return list(found.values())


def _is_async(evaluator: Evaluator) -> bool:
    return inspect.iscoroutinefunction(evaluator.score)


@dataclass(frozen=True, slots=True)
class Grading:
    """An async evaluator is a run of its own, so that its recorded calls are paid for once."""

    runner: Runner
    deps: Any
    timeout: float

    async def grade(self, grader: Grader, sample: Sample, trial_id: str) -> Grade:
        if not _is_async(grader.evaluator):
            return await _graded(grader, sample)
        run_id = f"{trial_id}-{_digest(grader.settings, sample)}"
        with contextlib.suppress(RunExists):
            return await self._in_run(grader, sample, run_id, is_new=True)
        if (found := await self._in_run(grader, sample, run_id, is_new=False)).outcome != "error":
            return found
        await self.runner.delete(run_id)  # A replay would give the same error for ever.
        return await self._in_run(grader, sample, run_id, is_new=True)

    async def _in_run(self, grader: Grader, sample: Sample, run_id: str, *, is_new: bool) -> Grade:
        grades = []

        async def body(*_: object) -> None:
            grades.append(await _graded(grader, sample))
            # An ended run would give its stored grade, even after the evaluator's code changed.
            await ask("Graded. This stays open so that a resumed evaluation can replay it.")

        flow = Workflow(name="grade", body=body)
        spent = 0 if is_new else (await self.runner.journal(run_id)).seconds
        options: dict[str, Any] = {
            "deps": self.deps,
            "budget": Budget(seconds=spent + self.timeout),
        }
        if is_new:
            result = await self.runner.run(flow, grader.label, run_id=run_id, **options)
        else:
            result = await self.runner.resume(flow, run_id, diverged="rerun", **options)
        if not grades:
            late = f"It took over {self.timeout:g} seconds. Raise the suite's `grading_timeout`."
            fault = result.error or EvalError(f"Its own run was {result.status}.")
            grades.append(_error(grader, EvalError(late) if result.status == "limit" else fault))
        usage = result.usage if result.usage.requests else None
        return msgspec.structs.replace(grades[0], usage=usage)


def _digest(settings: str, sample: Sample) -> str:
    case, journal = sample.case, sample.journal
    known = [case.input, case.expected, case.context, case.relevant, case.metadata, sample.output]
    return digest_of([settings, known, journal and len(journal.records)])


async def _graded(grader: Grader, sample: Sample) -> Grade:
    label, evaluator = grader.label, grader.evaluator
    try:
        score: object = evaluator.score(sample)
        if isinstance(score, Awaitable):
            score = await score
        if not isinstance(score, Score):
            raise EvalError(f"Its `score` returned {score!r:.80}. Return a `Score`.")
        return Grade(
            label,
            "passed" if score.passed else "failed",
            None if score.value is None else float(score.value),
            _short(score.reason),
            evaluator.kind,
            displayable(dict(score.details)) if score.details else None,
        )
    except (Exception, SystemExit) as error:  # noqa: BLE001 - one case must not end the suite
        return _error(grader, error)


def _error(grader: Grader, error: BaseException) -> Grade:
    return Grade(grader.label, "error", reason=described(error), kind=grader.evaluator.kind)


def described(error: BaseException) -> str:
    return _short(
        str(error) if isinstance(error, EvalError) else f"{type(error).__name__}: {error}"
    )


def _short(reason: object) -> str:
    return shortened(displayable(str(reason)), _LONGEST_REASON)
