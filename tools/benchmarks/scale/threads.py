"""One Runner shared by 16 threads. Each run pauses once, and its answer is its own."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measure import expect
from benchmarks.scale.finding import Finding
from troth.core import Result, Runner, ask, current, step

_THREADS = 16


@step
async def _square(number: int) -> int:
    current().deps.append(number)
    return number * number


@step
def _negate(number: int) -> int:
    return -number


async def _workflow(number: int) -> list[int]:
    return [await _square(number), await ask("Which?", expect=int), await _negate(number)]


def _answers(paused: Result, number: int) -> dict[str, int]:
    return {paused.pending[0].id: number + 1}


def _by_run_sync(runner: Runner, numbers: range, squared: list[int]) -> list[Result]:
    def finish(number: int) -> Result:
        paused = runner.run_sync(_workflow, number, deps=squared)
        answers = _answers(paused, number)
        return runner.resume_sync(_workflow, paused.run_id, answers=answers, deps=squared)

    return [finish(number) for number in numbers]


def _by_own_loop(runner: Runner, numbers: range, squared: list[int]) -> list[Result]:
    async def finish(number: int) -> Result:
        paused = await runner.run(_workflow, number, deps=squared)
        answers = _answers(paused, number)
        return await runner.resume(_workflow, paused.run_id, answers=answers, deps=squared)

    async def finish_all() -> list[Result]:
        return await asyncio.gather(*map(finish, numbers))

    return asyncio.run(finish_all())


def findings(folder: Path, rounds: int, size: int = 50) -> Iterator[Finding]:
    """`size` is the runs of each thread."""
    for way, drive in {"`run_sync`": _by_run_sync, "an event loop each": _by_own_loop}.items():
        stores = {"memory": "memory:", "SQLite": f"sqlite:///{folder}/{drive.__name__}.db"}
        for name, store in stores.items():
            with Runner(store) as runner:
                right = _right_runs(runner, drive, size)
            label = f"One Runner, {_THREADS} threads, {way}, {name}"
            total = _THREADS * size
            expect("the runs that were right", right, total)
            yield Finding(label, f"{right:,} of {total:,} runs right", "all", right == total)


def _right_runs(runner: Runner, drive, size: int) -> int:
    squared: list[int] = []
    together, numbers = threading.Barrier(_THREADS), range(_THREADS * size)

    def share(thread: int) -> list[Result]:
        together.wait()
        return drive(runner, numbers[thread * size : (thread + 1) * size], squared)

    with ThreadPoolExecutor(_THREADS) as pool:
        results = [result for part in pool.map(share, range(_THREADS)) for result in part]
    expect("the steps that ran, once each,", sorted(squared), [*numbers])
    done = {run.id for run in runner.list_sync(status="done", limit=len(numbers))}
    return sum(
        result.run_id in done and result.output == [n * n, n + 1, -n]
        for n, result in zip(numbers, results, strict=True)
    )
