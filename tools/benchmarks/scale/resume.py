"""Resuming one long run from SQLite, in a process that has never seen it."""

import asyncio
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypedDict

from benchmarks.measure import expect
from benchmarks.scale.finding import Finding, in_new_process, under
from troth.core import START, AgentGraph, Runner, ask, step

_RUN = "long"
# Given the size, and a list that is told of each body that runs: the workflow and its input.
_Build = Callable[[int, list[int]], tuple[Any, Any]]


class _State(TypedDict, total=False):
    count: int
    answer: str


def _graph(size: int, ran: list[int]) -> tuple[Any, Any]:
    async def tick(state):
        ran.append(state["count"])
        return {"count": state["count"] + 1}

    async def approve(_):
        return {"answer": await ask("Go on?")}

    graph = AgentGraph(_State, max_steps=size + 2)
    graph.add_node("tick", tick).add_node("approve", approve).add_edge(START, "tick")
    graph.add_router("tick", lambda state: "tick" if state["count"] < size else "approve")
    return graph, {"count": 0}


def _function(size: int, ran: list[int]) -> tuple[Any, Any]:
    @step(idempotent=True)
    async def tick(count: int) -> int:
        ran.append(count)
        return count + 1

    async def counter(count: int) -> _State:
        while count < size:
            count = await tick(count)
        return {"count": count, "answer": await ask("Go on?")}

    return counter, 0


def findings(folder: Path, rounds: int, size: int = 100_000) -> Iterator[Finding]:
    for label, build in {"node visits": _graph, "`@step` calls": _function}.items():
        paused, copy = folder / build.__name__, folder / "copy"
        paused.mkdir()
        question, times = asyncio.run(_pause(build, size, paused)), []
        for _ in range(rounds):
            shutil.copytree(paused, copy)
            times.append(in_new_process(_seconds_to_resume, build, size, copy, question))
            shutil.rmtree(copy)
        yield under(f"Resume after {size:,} {label}, in a new process", times, 2, "s")


async def _pause(build: _Build, size: int, folder: Path) -> str:
    ran: list[int] = []
    async with Runner(f"sqlite:///{folder}/runs.db") as runner:
        result = await runner.run(*build(size, ran), run_id=_RUN)
    expect("the status and the steps", (result.status, len(ran)), ("paused", size))
    return result.pending[0].id


def _seconds_to_resume(build: _Build, size: int, folder: Path, question: str) -> float:
    """From opening the store until the run is done."""
    ran: list[int] = []
    workflow, _ = build(size, ran)

    async def resume() -> float:
        started = time.perf_counter()
        async with Runner(f"sqlite:///{folder}/runs.db") as runner:
            result = await runner.resume(workflow, _RUN, answers={question: "yes"})
            seconds = time.perf_counter() - started
        expect("the output", result.output, {"count": size, "answer": "yes"})
        expect("the steps that ran again", ran, [])
        return seconds

    return asyncio.run(resume())
