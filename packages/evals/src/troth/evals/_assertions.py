"""Evaluators as assertions in a test."""

from typing import Any

from troth.core import beta
from troth.core.journal import Journal, masked_copy
from troth.evals._case import Case
from troth.evals._errors import EvalError
from troth.evals._evaluator import EvaluatorLike
from troth.evals._outputs import output_of
from troth.evals._sample import quoted
from troth.evals._suite import Suite


@beta
def assert_passes(subject: Any, /, *evaluators: EvaluatorLike, **fields: Any) -> None:
    """Raise `AssertionError`, with every reason, unless each evaluator passes.

    >>> from troth.evals.deterministic import Contains
    >>> assert_passes("It is Paris.", Contains("Paris"))

    Args:
        subject: An output, a `Result`, or a `Journal`, which evaluators of tools and budgets need.
        fields: Those of a `Case`, such as `expected`, `input` and `context`.

    Raises:
        EvalError: No score could be reached. That is no failed assertion, so that a test which
            expects a failure cannot pass on it.
    """
    __tracebackhide__ = True
    if isinstance(subject, Journal):
        case = Case.from_run(subject, **fields)
    elif (output := output_of(subject)) is None:
        raise EvalError("The output is None, so there is nothing to check.")
    else:
        case = Case(output=output, **fields)
    report = Suite(None, [case], evaluators).run_sync(progress=False)
    (trial,) = report.results[0].trials
    if trial.outcome != "passed":
        fault = EvalError if trial.outcome == "error" else AssertionError
        shown = [] if trial.output is None else [f"output: {quoted(trial.output, 1000)}"]
        raise fault(masked_copy("\n".join([*trial.reasons, *shown])))
