"""The memory of a process that finishes very many runs through one Runner on SQLite."""

import asyncio
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from benchmarks.measure import expect, status_mb
from benchmarks.scale.finding import Finding, in_new_process
from troth.core import START, AgentGraph, Runner, step

_AT_ONCE = 100
_FLAT_MB = 2.0  # A leak of 25 bytes a run would exceed this in 90,000 runs.


class _State(TypedDict):
    number: int


@step(idempotent=True)
async def _double(number: int) -> int:
    return 2 * number


async def _node(state):
    return {"number": await _double(state["number"])}


def findings(folder: Path, rounds: int, size: int = 100_000) -> Iterator[Finding]:
    if sys.platform != "linux":
        raise OSError("This part reads memory from /proc. Run it on Linux.")
    marks = [size // 10, size // 2, size]
    rss = in_new_process(_rss_at, f"sqlite:///{folder}/runs.db", marks)
    yield Finding(
        f"RSS after {marks[0]:,}, {marks[1]:,} and {marks[2]:,} finished runs",
        f"{rss[0]:.1f}, {rss[1]:.1f} and {rss[2]:.1f} MB",
        f"grows by under {_FLAT_MB:g} MB",
        max(rss) - rss[0] < _FLAT_MB,
    )


def _rss_at(store: str, marks: list[int]) -> list[float]:
    graph = AgentGraph(_State).add_node("double", _node).add_edge(START, "double")

    async def finish(runner: Runner, numbers: range) -> None:
        results = await asyncio.gather(*(runner.run(graph, {"number": n}) for n in numbers))
        expect("the outputs", [r.output for r in results], [{"number": 2 * n} for n in numbers])

    async def measure() -> list[float]:
        rss = []
        async with Runner(store) as runner:
            for start, end in zip([0, *marks], marks, strict=False):
                for first in range(start, end, _AT_ONCE):
                    await finish(runner, range(first, min(first + _AT_ONCE, end)))
                rss.append(status_mb("VmRSS"))
        return rss

    return asyncio.run(measure())
