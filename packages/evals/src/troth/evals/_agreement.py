"""`agreement`: how often an evaluator rules as the user's own labels do."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from troth.core import beta
from troth.core.models import Model, Usage
from troth.core.sync import block_on
from troth.evals._case import Case
from troth.evals._dataset import dataset_of
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, EvaluatorLike, as_evaluators
from troth.evals._judges.wording import listed, masked_json, rate_in_words, safe_line
from troth.evals._report import counted
from troth.evals._reports.terminal import bill
from troth.evals._results import CaseResult, Outcome
from troth.evals._statistics import wilson
from troth.evals._suite import Suite

Cases = Iterable[Case | Mapping[str, Any]] | str | os.PathLike[str]


@beta
class LabelledCase(msgspec.Struct, frozen=True):
    """The user's label, and the evaluator's outcome with its value and its reason."""

    id: str
    label: bool
    outcome: Outcome
    reason: str
    value: float | None = None


@beta
class Agreement(msgspec.Struct, frozen=True, kw_only=True):
    """What `agreement` found. A case that ended in an error is in no count or rate but `errors`.

    A figure that is undefined, such as a rate over no cases, is None.

    Attributes:
        false_passes: Cases labelled False that it passed. `false_fails` is the reverse.
        interval: The 95% interval of `accuracy`.
        kappa: Cohen's. 1 is full agreement, and 0 is what chance would give.
        false_pass_rate: The share that it passed of the cases labelled False.
        false_fail_rate: The share that it failed of the cases labelled True.
        cases: Every case, in the order given.
    """

    evaluator: str
    run_id: str
    true_passes: int
    false_passes: int
    false_fails: int
    true_fails: int
    errors: int
    accuracy: float | None
    interval: tuple[float, float]
    kappa: float | None
    false_pass_rate: float | None
    false_fail_rate: float | None
    usage: Usage
    disagreements: tuple[LabelledCase, ...]
    cases: tuple[LabelledCase, ...]

    def to_json(self) -> str:
        """The result as JSON, with secrets masked."""
        return masked_json("troth.eval_agreement", self)

    def __str__(self) -> str:
        faults = [(f"ERROR {c.id}", [c.reason]) for c in self.cases if c.outcome == "error"]
        for case in self.disagreements:
            faults.append((f"FALSE {'FAIL' if case.label else 'PASS'} {case.id}", [case.reason]))
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        lines = [
            *listed(faults),
            f"{'':14}{'It passed':>11}{'It failed':>11}",
            f"Labelled pass {self.true_passes:>11,}{self.false_fails:>11,}",
            f"Labelled fail {self.false_passes:>11,}{self.true_fails:>11,}",
            "",
            f"{safe_line(self.evaluator)}: {counted(len(self.cases), 'case')}, with "
            f"{counted(self.errors, 'error')} left out ({self.run_id})",
            f"Accuracy: {rate_in_words(self.accuracy, self.interval)}",
            f"Cohen's kappa: {kappa}",
            f"False passes: {rate_in_words(self.false_pass_rate)} of those labelled fail",
            f"False fails: {rate_in_words(self.false_fail_rate)} of those labelled pass",
            *([f"Judge: {bill(self.usage)}"] if self.usage.requests else []),
        ]
        return "\n".join(lines)


@beta
async def agreement(
    judge: EvaluatorLike, cases: Cases, *, model: Model | None = None, **options: Any
) -> Agreement:
    """Measure any one evaluator against your labels, which it is never shown.

    Args:
        cases: Each has an `output` or a recorded run, and a `label`: True if it should pass.
            Their own evaluators are not used.
        model: For a judge that has none of its own.
        options: Those of `Suite.run`, such as `concurrency`, `store` and `run_id`.
    """
    evaluator, labelled = _only(judge), _checked(dataset_of(cases))
    blind = [replace(case, label=None, evaluators=()) for case in labelled]
    suite = Suite(None, blind, [evaluator], name=f"agreement of {evaluator.label}", judge=model)
    report = await suite.run(**options)
    found = tuple(map(_beside_label, labelled, report.results))
    counts = Counter((case.label, case.outcome) for case in found)
    true_passes, false_fails = counts[True, "passed"], counts[True, "failed"]
    false_passes, true_fails = counts[False, "passed"], counts[False, "failed"]
    agreed, decided = true_passes + true_fails, len(found) - report.summary.errors
    return Agreement(
        evaluator=evaluator.label,
        run_id=report.run_id,
        true_passes=true_passes,
        false_passes=false_passes,
        false_fails=false_fails,
        true_fails=true_fails,
        errors=report.summary.errors,
        accuracy=_share(agreed, decided),
        interval=wilson(agreed, decided),
        kappa=_kappa(true_passes, false_passes, false_fails, true_fails),
        false_pass_rate=_share(false_passes, false_passes + true_fails),
        false_fail_rate=_share(false_fails, false_fails + true_passes),
        usage=report.summary.judge_usage,
        disagreements=tuple(c for c in found if c.outcome == ("failed" if c.label else "passed")),
        cases=found,
    )


@beta
def agreement_sync(judge: EvaluatorLike, cases: Cases, **options: Any) -> Agreement:
    """`agreement`, for sync code."""
    return block_on(lambda: agreement(judge, cases, **options))


def _only(judge: object) -> Evaluator:
    if len(evaluators := as_evaluators(judge)) != 1:
        raise EvalError(f"agreement measures one evaluator at a time; got {len(evaluators)}.")
    return evaluators[0]


def _checked(cases: list[Case]) -> list[Case]:
    for number, case in enumerate(cases, 1):
        which = f"Case {number} ({case.id!r})"
        if case.label is None:
            raise EvalError(f"{which} has no `label`. Make it true if its output should pass.")
        if case.output is None and case.journal is None:
            raise EvalError(f"{which} has no `output`. Give it the one that you labelled.")
    return cases


def _beside_label(case: Case, result: CaseResult) -> LabelledCase:
    (trial,) = result.trials
    if trial.error is not None:
        return LabelledCase(case.id, bool(case.label), "error", trial.error)
    (grade,) = trial.grades
    return LabelledCase(case.id, bool(case.label), grade.outcome, grade.reason, grade.value)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _kappa(true_passes: int, false_passes: int, false_fails: int, true_fails: int) -> float | None:
    """In whole numbers, so that a chance agreement of exactly 1 is seen as such."""
    passed, failed = true_passes + false_passes, true_fails + false_fails
    good, bad = true_passes + false_fails, true_fails + false_passes
    beyond_chance = 2 * (true_passes * true_fails - false_passes * false_fails)
    return _share(beyond_chance, passed * bad + failed * good)
