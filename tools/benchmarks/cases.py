"""The cases, the rows that each one reports, and Troth's targets."""

from dataclasses import dataclass
from typing import Literal

from benchmarks.work import FanOut, Import, Loop, Turns, Variant, Work


@dataclass(frozen=True)
class Row:
    """A quantity for Troth and the peers, shown multiplied by `scale`. Lower is better.

    Attributes:
        work: What Troth does, in this `style`. The peers do the same, or else `peers_work`.
        over_best: The least that the best peer's figure ÷ Troth's may be.
        over_langgraph: The same for LangGraph, at its best or `as_shipped`.
        at_most: The most that Troth's own quantity may be.
        rival: The one peer that `over_best` is about, if it is not simply the best.
    """

    label: str
    unit: str
    work: Work
    peers_work: Work | None = None
    style: Variant = ("async",)
    quantity: Literal["seconds", "peak_mb", "database_mb"] = "seconds"
    scale: float = 1.0
    over_best: float | None = None
    over_langgraph: float | None = None
    at_most: float | None = None
    rival: str | None = None
    as_shipped: bool = False

    @property
    def their_work(self) -> Work:
        return self.peers_work or self.work

    @property
    def has_target(self) -> bool:
        return any((self.over_best, self.over_langgraph, self.at_most))


def _step(label: str, own: str, theirs: str, **options) -> Row:
    work = Loop(own)
    return Row(f"Step, {label}", "µs", work, Loop(theirs), scale=1e6 / work.steps, **options)


def _at_once(label: str, own: str, theirs: str, unit: str = "s", **options) -> Row:
    works = (Loop(store, steps=10, runs=1000, wait_seconds=0.01) for store in (own, theirs))
    return Row(f"1,000 runs at once, {label}", unit, *works, **options)


def _growth(label: str, unit: str, own: str = "sqlite", **options) -> Row:
    works = (Loop(store, note_bytes=1024) for store in (own, "sqlite-full"))
    return Row(f"1,000 steps of 1 KB, {label}", unit, *works, **options)


def _turn(label: str, **options) -> Row:
    return Row(f"Agent turn, {label}", "µs", Turns(), scale=1e6 / Turns().turns, **options)


def _targets(over_best: float, over_langgraph: float) -> dict[str, float]:
    return {"over_best": over_best, "over_langgraph": over_langgraph}


# The rows of one case are measured together, and work that several of them name is done once.
CASES: dict[str, tuple[Row, ...]] = {
    "step-memory": (
        _step("memory store", "memory", "memory", **_targets(1.5, 15)),
        _step("memory store, Troth with sync nodes", "memory", "memory", style=("sync",)),
        _step("memory store, peers with no store", "memory", "none"),
    ),
    "step-sqlite": (
        _step("SQLite, full", "sqlite-full", "sqlite-full", **_targets(1, 3)),
        _step("SQLite, default", "sqlite", "sqlite-full", **_targets(3, 10)),
        _step("SQLite, default, peers at NORMAL", "sqlite", "sqlite"),
    ),
    "growth": (
        _growth("time", "s", over_best=4),
        _growth("time, Troth at full", "s", "sqlite-full"),
        _growth(
            "size", "MB", quantity="database_mb", at_most=2, over_langgraph=250, as_shipped=True
        ),
    ),
    "fan-out": (
        Row(
            "Fan-out of 1,000, each branch",
            "µs",
            FanOut(),
            scale=1e6 / FanOut().branches,
            **_targets(1.5, 8),
        ),
    ),
    "agent": (
        _turn("journaled", **_targets(1, 30)),
        _turn("Troth with a sync tool", style=("sync",)),
    ),
    "at-once-memory": (
        _at_once("memory", "memory", "memory", **_targets(1.5, 20)),
        _at_once("memory, peak RSS", "memory", "memory", "MB", quantity="peak_mb"),
    ),
    "at-once-sqlite": (
        _at_once("SQLite", "sqlite", "sqlite-full", **_targets(4, 40)),
        _at_once("SQLite, peers at NORMAL", "sqlite", "sqlite"),
        _at_once("SQLite, Troth at full", "sqlite-full", "sqlite-full"),
        _at_once("SQLite, peak RSS", "sqlite", "sqlite-full", "MB", quantity="peak_mb"),
    ),
    "import": (Row("Import", "ms", Import(), scale=1e3, rival="burr", **_targets(0.5, 4)),),
}
