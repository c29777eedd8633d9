"""Figures for each tool, read from journals, for choosing limits."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from troth.core import stable
from troth.core.journal import (
    Call,
    CallFailed,
    CallFinished,
    CallStarted,
    CallSuspended,
    Journal,
    RunResumed,
)


@stable
@dataclass(frozen=True, slots=True, kw_only=True)
class Spread:
    """Each figure is one that occurred: the least that half, 95% or all do not exceed."""

    median: float
    p95: float
    max: float


@stable
@dataclass(frozen=True, slots=True, kw_only=True)
class ToolStats:
    """What became of one tool's calls.

    Attributes:
        runs: The runs that called it or asked for it.
        calls: The calls that started. A call's own retries are part of it.
        failures: The calls that ended in an error.
        refusals: The calls that never ran, by what refused them.
        seconds: The running time of the calls that ended, without pauses. None if none has.
        calls_per_run: For choosing a `MaxTries`.
        failures_in_a_row: The most in any run.
    """

    tool: str
    runs: int
    calls: int
    failures: int
    refusals: Mapping[str, int]
    seconds: Spread | None
    calls_per_run: Spread
    failures_in_a_row: int


@dataclass(slots=True)
class _Totals:
    calls_by_run: Counter[int] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    failures: int = 0
    failures_in_a_row: int = 0


@stable
def tool_stats(journals: Journal | Iterable[Journal]) -> list[ToolStats]:
    """Figures for one run or many, the most called tool first. It holds one journal at a time."""
    totals: dict[str, _Totals] = defaultdict(_Totals)
    for run, journal in enumerate([journals] if isinstance(journals, Journal) else journals):
        _add(totals, run, journal)
    stats = [
        ToolStats(
            tool=name,
            runs=len(total.calls_by_run),
            calls=total.calls_by_run.total(),
            failures=total.failures,
            refusals=dict(total.refusals.most_common()),
            seconds=_spread(total.seconds) if total.seconds else None,
            calls_per_run=_spread(list(total.calls_by_run.values())),
            failures_in_a_row=total.failures_in_a_row,
        )
        for name, total in totals.items()
    ]
    return sorted(stats, key=lambda one: (-one.calls, one.tool))


def _add(totals: dict[str, _Totals], run: int, journal: Journal) -> None:
    for call in journal.calls.values():
        if _is_call(journal, call):
            totals[call.name].calls_by_run[run] += 1
        elif call.kind == "tool_request" and (by := (call.output or {}).get("refused_by")):
            totals[call.name].calls_by_run[run] += 0
            totals[call.name].refusals[by] += 1
    streaks: Counter[str] = Counter()
    for call, seconds, failed in _endings(journal):
        total = totals[call.name]
        streaks[call.name] = streaks[call.name] + 1 if failed else 0
        total.failures += failed
        total.failures_in_a_row = max(total.failures_in_a_row, streaks[call.name])
        total.seconds += [] if seconds is None else [seconds]


def _is_call(journal: Journal, call: Call) -> bool:
    """A tool that wraps its namesake, as a partial of it does, makes one call and two records."""
    outer = journal.calls.get(call.parent_key or "")
    return call.kind == "tool" and not (outer and (outer.kind, outer.name) == ("tool", call.name))


def _endings(journal: Journal) -> Iterator[tuple[Call, float | None, bool]]:
    """Each tool call that ended, its seconds unless an operator ended it, and if it failed."""
    running: dict[str, float] = {}
    spent: dict[str, float] = defaultdict(float)
    for record in journal.records:
        if isinstance(record, RunResumed):
            running.clear()
        elif isinstance(record, CallStarted) and record.kind == "tool":
            running.setdefault(record.key, record.at)
        elif isinstance(record, CallSuspended) and record.key in running:
            spent[record.key] += record.at - running.pop(record.key)
        elif isinstance(record, CallFinished | CallFailed):
            call, since = journal.calls[record.key], running.pop(record.key, None)
            if _is_call(journal, call) and call.ended_at == record.at:
                seconds = None if since is None else max(0.0, spent[call.key] + record.at - since)
                yield call, seconds, isinstance(record, CallFailed)


def _spread(values: Sequence[float]) -> Spread:
    ordered = sorted(values)
    median, p95 = (ordered[math.ceil(len(ordered) * share / 100) - 1] for share in (50, 95))
    return Spread(median=median, p95=p95, max=ordered[-1])
