"""Test suites for agents. Evaluators are in `troth.evals.deterministic` and `.judges`."""

from troth.evals._agreement import Agreement, agreement, agreement_sync
from troth.evals._assertions import assert_passes
from troth.evals._baseline import Comparison
from troth.evals._case import Case
from troth.evals._catalog import list_evaluators
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, EvaluatorLike, Score
from troth.evals._files.cases import load_cases
from troth.evals._pairwise import Preference, pairwise, pairwise_sync
from troth.evals._recorded import recorded_cases
from troth.evals._report import Report
from troth.evals._results import CaseResult, Grade, Trial
from troth.evals._sample import Sample
from troth.evals._suite import Suite
from troth.evals._summary import Summary

__all__ = [
    "Agreement",
    "Case",
    "CaseResult",
    "Comparison",
    "EvalError",
    "Evaluator",
    "EvaluatorLike",
    "Grade",
    "Preference",
    "Report",
    "Sample",
    "Score",
    "Suite",
    "Summary",
    "Trial",
    "agreement",
    "agreement_sync",
    "assert_passes",
    "list_evaluators",
    "load_cases",
    "pairwise",
    "pairwise_sync",
    "recorded_cases",
]
