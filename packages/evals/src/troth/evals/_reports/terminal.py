"""A report for a terminal. A model's text stays text, and never drives the terminal."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from troth.core.models import Usage
from troth.evals._baseline import Comparison, Flip
from troth.evals._report import Report, counted, percent
from troth.evals._reports.masking import masked_result
from troth.evals._results import CaseResult
from troth.evals._sample import as_text
from troth.evals._summary import Summary

_CASES_SHOWN, _IDS_SHOWN = 20, 20
_FEWEST_FOR_A_REGRESSION = 4  # Three cases that all got worse give p = 0.0625.
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def to_text(report: Report) -> str:
    """The verdict comes last, where a long log ends."""
    faulty = [result for result in report.results if result.outcome != "passed"]
    blocks = [list(_case(masked_result(result))) for result in faulty[:_CASES_SHOWN]]
    if len(faulty) > _CASES_SHOWN:
        blocks.append([f"And {len(faulty) - _CASES_SHOWN:,} more. A saved report has them all."])
    blocks.append(_table(report.summary))
    blocks.append(list(_figures(report)))
    if report.comparison is not None:
        blocks.append(list(comparison_lines(report.comparison)))
    blocks.append(["OK" if report.ok else f"FAILED: {' '.join(report.problems)}"])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def spelt_out(text: str) -> str:
    """With control characters and marks that reorder text as escapes. Tabs and line ends stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(value: Any, limit: int = 160) -> str:
    text = spelt_out(" ".join(as_text(value)[: limit * 8].split()))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def figure(value: float) -> str:
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:.3g}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def bill(usage: Usage) -> str:
    return (
        f"{counted(usage.requests, 'call')}, {usage.total_tokens:,} tokens, {dollars(usage.cost)}"
    )


def _case(result: CaseResult) -> Iterator[str]:
    trial = next(t for t in result.trials if t.outcome == result.outcome)
    tally = f" ({result.tally[0]} of {len(result.trials)} trials passed)"
    yield f"{result.outcome.upper()} {one_line(result.id)}{tally * (len(result.trials) > 1)}"
    shown = {"input": result.input, "expected": result.expected, "output": trial.output}
    yield from (f"  {k}: {one_line(value)}" for k, value in shown.items() if value is not None)
    yield from (f"  {one_line(reason, 600)}" for reason in trial.reasons)
    if trial.run_id is not None:
        yield f"  run: {trial.run_id}"


def _table(summary: Summary) -> list[str]:
    rows = [["Evaluator", "Passed", "Failed", "Errors", "Mean"]]
    for one in summary.evaluators:
        counts = [f"{count:,}" for count in (one.passed, one.failed, one.errors)]
        mean = "" if one.mean is None else figure(one.mean)
        rows.append([one_line(one.evaluator, 50), *counts, mean])
    width = max(len(row[0]) for row in rows)
    lines = [row[0].ljust(width) + "".join(cell.rjust(9) for cell in row[1:]) for row in rows]
    return [line.rstrip() for line in lines] if summary.evaluators else []


def _figures(report: Report) -> Iterator[str]:
    summary = report.summary
    outcomes = (
        f"{summary.passed:,} passed, {summary.failed:,} failed, {counted(summary.errors, 'error')}"
    )
    yield f"{one_line(report.name)}: {outcomes}, in {report.seconds:,.1f} s ({report.run_id})"
    if summary.pass_rate is not None:
        low, high = map(percent, summary.interval)
        yield f"Pass rate: {percent(summary.pass_rate)} (95% interval {low} to {high})"
    if (k := len(summary.pass_at)) > 1:
        yield f"pass@{k}: {percent(summary.pass_at[k])}, pass^{k}: {percent(summary.pass_all[k])}"
    for who, usage in (("Target", summary.usage), ("Judges", summary.judge_usage)):
        if usage.requests:
            yield f"{who}: {bill(usage)}"
    if report.reused:
        yield f"Reused from earlier, and not run again: {counted(report.reused, 'trial')}"


def comparison_lines(found: Comparison) -> Iterator[str]:
    if found.paired:
        low, high, change = (100 * x for x in (*found.interval, found.after - found.before))
        ruling = "a regression" if found.regressed else "no clear regression"
        if found.paired < _FEWEST_FOR_A_REGRESSION:
            ruling = f"too few to show a regression, which takes {_FEWEST_FOR_A_REGRESSION}"
        yield (
            f"Baseline: {percent(found.before)} then, {percent(found.after)} now, "
            f"over {counted(found.paired, 'case')}: {ruling}"
        )
        interval = f"90% interval {low:+.1f} to {high:+.1f}"
        yield f"  Change: {change:+.1f} points ({interval}, p = {found.p_value:.2g})"
    else:
        yield "Baseline: no case could be compared"
    for title, flips in (("Worse", found.worse), ("Better", found.better)):
        if flips:
            yield f"  {title} ({len(flips):,}): {_some([_flip(flip) for flip in flips])}"
    for cause, ids in found.unpaired.items():
        yield f"  Not compared, as {one_line(cause)} ({len(ids):,}): {_some(ids)}"
    if found.spare_trials:
        yield f"  Not compared, as the other side has fewer: {counted(found.spare_trials, 'trial')}"
    if found.other_evaluators:
        yield f"  Only one side was graded by {_some(found.other_evaluators)}"


def _flip(flip: Flip) -> str:
    is_whole = {flip.before, flip.after} == {0, 1}
    return flip.id if is_whole else f"{flip.id} ({percent(flip.before)} to {percent(flip.after)})"


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _IDS_SHOWN:,} more" * (len(names) > _IDS_SHOWN)
    return ", ".join(one_line(name, 80) for name in names[:_IDS_SHOWN]) + more
