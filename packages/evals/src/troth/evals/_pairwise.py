"""`pairwise`: which of two reports has the better outputs, by a judge asked in both orders."""

from collections import Counter
from typing import Any, Literal

import msgspec

from troth.core import beta
from troth.core.models import Model, Usage
from troth.core.sync import block_on
from troth.evals._case import Case
from troth.evals._errors import EvalError
from troth.evals._judges.mechanism import MAX_CHARS
from troth.evals._judges.preference import BothOrders
from troth.evals._judges.wording import listed, masked_json, rate_in_words, safe_line
from troth.evals._report import Report, counted
from troth.evals._reports.terminal import bill
from troth.evals._results import CaseResult, Trial
from troth.evals._statistics import sign_test, wilson
from troth.evals._suite import Suite

_CRITERION = "It does the task more correctly, completely and clearly."
_SIGNIFICANCE = 0.05
_HEADINGS = {"error": "ERROR", "a": "A WINS", "b": "B WINS", "order_dependent": "ORDER-DEPENDENT"}


@beta
class Ruling(msgspec.Struct, frozen=True):
    """One case. `reasons` has the judge's for each order, or else why it was not asked."""

    id: str
    ruling: Literal["a", "b", "tie", "order_dependent", "error"]
    reasons: tuple[str, ...]


@beta
class Preference(msgspec.Struct, frozen=True, kw_only=True):
    """What `pairwise` found. Each shared case is in just one of the five counts.

    Attributes:
        a: The name of the first report. `b` is that of the second.
        order_dependent: Ties in which the judge's choice changed with the order.
        b_win_rate: B's share of the cases that a side won. None if there are none.
        interval: The 95% interval of `b_win_rate`.
        p_value: The two-sided sign test: the chance of so uneven a split between equal sides.
        unpaired: The ids of cases that one report lacks, or has with other content.
    """

    a: str
    b: str
    criterion: str
    run_id: str
    a_wins: int
    b_wins: int
    ties: int
    order_dependent: int
    errors: int
    b_win_rate: float | None
    interval: tuple[float, float]
    p_value: float
    usage: Usage
    unpaired: tuple[str, ...]
    rulings: tuple[Ruling, ...]

    def to_json(self) -> str:
        """The result as JSON, with secrets masked."""
        return masked_json("troth.eval_preference", self)

    def __str__(self) -> str:
        cases = [
            (f"{heading} {one.id}", one.reasons)
            for ruling, heading in _HEADINGS.items()
            for one in self.rulings
            if one.ruling == ruling
        ]
        left_out = f"Not in both reports, and left out: {counted(len(self.unpaired), 'case')}"
        lines = [
            *listed(cases),
            f"A ({safe_line(self.a)}): {counted(self.a_wins, 'win')}",
            f"B ({safe_line(self.b)}): {counted(self.b_wins, 'win')}",
            f"Ties: {self.ties:,}, and {self.order_dependent:,} more that hung on the order",
            f"Errors: {self.errors:,}",
            *([left_out] if self.unpaired else []),
            f"B's share of the wins: {rate_in_words(self.b_win_rate, self.interval)}",
            f"Judge: {bill(self.usage)} ({self.run_id})",
            f"{self._verdict()} (p = {self.p_value:.2g}).",
        ]
        return "\n".join(lines)

    def _verdict(self) -> str:
        if self.p_value > _SIGNIFICANCE:
            return "The judge has no clear preference"
        return f"The judge prefers {'B' if self.b_wins > self.a_wins else 'A'}"


@beta
async def pairwise(
    a: Report,
    b: Report,
    *,
    model: Model,
    criterion: str = _CRITERION,
    max_chars: int = MAX_CHARS,
    **options: Any,
) -> Preference:
    """Ask a judge which output is better, for each case that the two reports share.

    A side wins a case only if it is chosen in both orders. With repeats, each case's first trials
    are compared, since the sign test needs rulings that are independent.

    Args:
        criterion: What makes an answer the better one.
        max_chars: More material than this in a case is an error.
        options: Those of `Suite.run`, such as `concurrency`, `store` and `run_id`.
    """
    for report in (a, b):
        if not isinstance(report, Report):
            raise EvalError(
                f"pairwise takes two Reports, as from `Report.load`; got {report!r:.80}."
            )
    if model is None:
        raise EvalError("pairwise needs a judge. Pass `model=connect(…)`.")
    judge = BothOrders(criterion, model=model, max_chars=max_chars)
    of_b = {(result.id, result.digest): result for result in b.results}
    cases = [_paired(one, other) for one in a.results if (other := of_b.get((one.id, one.digest)))]
    if not cases:
        raise EvalError(
            f"The reports {a.name!r} and {b.name!r} share no case with the same id and content. "
            "Run both targets on the same cases."
        )
    judged = await Suite(None, cases, [judge], name=f"{a.name} against {b.name}").run(**options)
    return _preference(a, b, criterion, judged)


def _preference(a: Report, b: Report, criterion: str, judged: Report) -> Preference:
    rulings = tuple(map(_ruling, judged.results))
    counts, shared = Counter(one.ruling for one in rulings), {one.id for one in rulings}
    ids = dict.fromkeys(result.id for result in (*a.results, *b.results))
    a_wins, b_wins = counts["a"], counts["b"]
    return Preference(
        a=a.name,
        b=b.name,
        criterion=criterion,
        run_id=judged.run_id,
        a_wins=a_wins,
        b_wins=b_wins,
        ties=counts["tie"],
        order_dependent=counts["order_dependent"],
        errors=counts["error"],
        b_win_rate=b_wins / (a_wins + b_wins) if a_wins + b_wins else None,
        interval=wilson(b_wins, a_wins + b_wins),
        p_value=min(1.0, 2 * sign_test(max(a_wins, b_wins), min(a_wins, b_wins))),
        usage=judged.summary.judge_usage,
        unpaired=tuple(id for id in ids if id not in shared),
        rulings=rulings,
    )


@beta
def pairwise_sync(a: Report, b: Report, **options: Any) -> Preference:
    """`pairwise`, for sync code."""
    return block_on(lambda: pairwise(a, b, **options))


def _paired(a: CaseResult, b: CaseResult) -> Case:
    trials = {side: (*one.trials, Trial())[0] for side, one in (("a", a), ("b", b))}
    both = {side: {"output": t.output, "error": t.error} for side, t in trials.items()}
    return Case(a.input, expected=a.expected, id=a.id, output=both)


def _ruling(result: CaseResult) -> Ruling:
    (trial,) = result.trials
    if trial.outcome == "error":
        return Ruling(result.id, "error", (trial.error or trial.grades[0].reason,))
    details = trial.grades[0].details or {}
    return Ruling(result.id, details["ruling"], tuple(details["reasons"]))
