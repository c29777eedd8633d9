"""The arithmetic of the comparison: ratios, their spread, the best peer and the verdict."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from benchmarks.cases import Row
from benchmarks.peers import FLOOR, LANGGRAPH, TROTH
from benchmarks.rounds import Entry, Results, part_of

Verdict = Literal["met", "MISSED", "unknown"]


@dataclass(frozen=True)
class Spread:
    """A figure for each round."""

    values: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def over(self, other: "Spread") -> "Spread":
        """Round by round, so that both sides of each ratio met the same noise."""
        return Spread(tuple(a / b for a, b in zip(self.values, other.values, strict=False)))


@dataclass(frozen=True)
class Showing:
    """How a runtime did. `ratio` is its figure ÷ Troth's, so above 1 Troth is ahead."""

    entry: Entry
    figure: Spread | None  # None if it failed.
    ratio: Spread | None


@dataclass(frozen=True)
class Standing:
    """One row, worked out. `others` has each runtime that took part, at its best.

    `trials` are of the peers that were too slow at a part of the work to be given all of it.
    """

    row: Row
    own: Spread | None
    others: dict[str, Showing]
    langgraph: Showing | None
    trials: dict[str, Showing]

    @property
    def best(self) -> Showing | None:
        working = [showing for showing in self._rivals if showing.figure]
        return _best(working, self.row) if working else None

    @property
    def verdict(self) -> Verdict | None:
        """None for a row with no target."""
        row, outcomes = self.row, []
        if row.at_most:
            outcomes.append(self.own and self.own.median <= row.at_most)
        if row.over_langgraph:
            outcomes.append(_reaches(self.langgraph, row.over_langgraph))
        if row.over_best:
            outcomes.append(_reaches(self.best, row.over_best))
            # One that failed might have been the fastest.
            outcomes += (None for showing in self._rivals if showing.figure is None)
        if not outcomes:
            return None
        return "MISSED" if False in outcomes else "unknown" if None in outcomes else "met"

    @property
    def _rivals(self) -> list[Showing]:
        names = [self.row.rival] if self.row.rival else self.others.keys() - {FLOOR}
        return [showing for name, showing in self.others.items() if name in names]


def standing(row: Row, results: Results) -> Standing:
    own = figure(row, results[Entry(TROTH, row.work, row.style)])
    tried: dict[str, list[Showing]] = {}
    as_shipped = None
    for entry, samples in results.items():
        if entry.runtime == TROTH or entry.work != row.their_work:
            continue
        theirs = figure(row, samples)
        showing = Showing(entry, theirs, own and theirs and theirs.over(own))
        if entry.is_as_shipped:
            as_shipped = showing
        else:
            tried.setdefault(entry.runtime, []).append(showing)
    others = {name: _best(variants, row) for name, variants in tried.items()}
    langgraph = as_shipped if row.as_shipped else others.get(LANGGRAPH)
    trials = {
        entry.runtime: Showing(entry, figure(row, samples), None)
        for entry, samples in results.items()
        if entry.work == part_of(row.their_work)
    }
    return Standing(row, own, others, langgraph, trials)


def figure(row: Row, samples: Sequence[dict[str, float] | None]) -> Spread | None:
    if None in samples:
        return None
    # A process's peak never falls, so later rounds would add the memory of the checks.
    counted = samples[:1] if row.quantity == "peak_mb" else samples
    return Spread(tuple(sample[row.quantity] for sample in counted))


def _best(showings: list[Showing], row: Row) -> Showing:
    """The one that is hardest on Troth, or one that failed, since that might have been."""
    if failed := [showing for showing in showings if showing.figure is None]:
        return failed[0]
    if row.quantity == "seconds":  # The others lost the first round, and were dropped.
        rounds = max(len(showing.figure.values) for showing in showings)
        showings = [showing for showing in showings if len(showing.figure.values) == rounds]
    return min(showings, key=lambda showing: (showing.ratio or showing.figure).median)


def _reaches(showing: Showing | None, target: float) -> bool | None:
    return showing and showing.ratio and showing.ratio.median >= target
