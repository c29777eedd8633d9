"""What a step, a turn and a branch cost in work of ten times the usual size."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import measure
from benchmarks.comparison import TIMES, with_spread
from benchmarks.peers import troth
from benchmarks.report import cell
from benchmarks.scale.finding import Finding
from benchmarks.standings import Spread
from benchmarks.work import FanOut, Loop, Turns, Work

_AT_MOST = 1.3
_STYLE = ("async",)
_WORKS = {
    "step, memory store": (Loop("memory"), "steps"),
    "step, SQLite": (Loop("sqlite"), "steps"),
    "step that adds 1 KB, SQLite": (Loop("sqlite", note_bytes=1024), "steps"),
    "turn": (Turns(), "turns"),
    "branch": (FanOut(), "branches"),
}


def findings(folder: Path, rounds: int) -> Iterator[Finding]:
    for label, (work, field) in _WORKS.items():
        yield finding(label, work, field, folder, rounds)


def finding(label: str, work: Work, field: str, folder: Path, rounds: int) -> Finding:
    measure.warm_up(troth, work, _STYLE, folder)
    usual = getattr(work, field)
    costs: dict[int, list[float]] = {usual: [], usual * 10: []}
    for number in range(rounds):
        for size in sorted(costs, reverse=number % 2 == 1):
            sample = measure.typical_sample(troth, replace(work, **{field: size}), _STYLE, folder)
            costs[size].append(sample["seconds"] / size)
    small, large = (Spread(tuple(each)) for each in costs.values())
    ratio = large.over(small)
    return Finding(
        f"Cost of a {label}: {usual * 10:,} ÷ {usual:,}",
        f"{with_spread(ratio)}; {cell(large.median, 1e6)} and {cell(small.median, 1e6)} µs",
        f"at most {_AT_MOST}{TIMES}",
        ratio.median <= _AT_MOST,
    )
