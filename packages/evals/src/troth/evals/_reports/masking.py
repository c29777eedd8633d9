"""Reports end up in CI logs and artifacts, so none is written with its secrets."""

import functools
from dataclasses import replace

from msgspec.structs import replace as changed

from troth.core.journal import masked_copy
from troth.evals._report import Report
from troth.evals._results import CaseResult, Grade, Trial

_mask = functools.partial(masked_copy, by_shape=True)


def masked(report: Report) -> Report:
    """Ids stay, since a baseline is paired by them."""
    return replace(report, results=tuple(map(masked_result, report.results)))


def masked_result(result: CaseResult) -> CaseResult:
    return changed(
        result,
        input=_mask(result.input),
        expected=_mask(result.expected),
        trials=tuple(map(_trial, result.trials)),
    )


def _trial(trial: Trial) -> Trial:
    grades = tuple(map(_grade, trial.grades))
    return changed(trial, output=_mask(trial.output), error=_mask(trial.error), grades=grades)


def _grade(grade: Grade) -> Grade:
    reason = grade.reason and _mask(grade.reason)
    return changed(grade, reason=reason, details=_mask(grade.details))
