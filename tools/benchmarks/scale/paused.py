"""Listing and resuming in a SQLite store that holds very many paused runs."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import expect
from benchmarks.scale.finding import Finding, in_new_process, milliseconds, under
from troth.core import Runner, ask

_AT_ONCE = 500
_PAGE = 100
_TRIES_A_ROUND = 4


async def _approval(number: int) -> str:
    return f"{number} {await ask('Go on?')}"


def findings(folder: Path, rounds: int, size: int = 100_000) -> Iterator[Finding]:
    store = f"sqlite:///{folder}/runs.db"
    newest_first, questions = asyncio.run(_fill(store, size))
    step = size // (rounds * _TRIES_A_ROUND)
    chosen = {number: questions[number] for number in range(0, size, max(step, 1))}
    for label, times in in_new_process(_measure, store, newest_first, chosen).items():
        yield under(f"{label}, among {size:,} paused runs", times, 50, "ms")


async def _fill(store: str, size: int) -> tuple[list[str], list[str]]:
    """The runs' ids as they are listed, and each run's question."""
    questions = []
    async with Runner(store) as runner:
        for first in range(0, size, _AT_ONCE):
            numbers = range(first, min(first + _AT_ONCE, size))
            runs = (runner.run(_approval, number, run_id=str(number)) for number in numbers)
            questions += (result.pending[0].id for result in await asyncio.gather(*runs))
        ids = [run.id for run in await runner.list(status="paused", limit=size + 1)]
    expect("the paused runs", sorted(map(int, ids)), [*range(size)])
    return ids, questions


def _measure(store: str, ids: list[str], questions: dict[int, str]) -> dict[str, list[float]]:
    deep = len(ids) - min(_PAGE, len(ids) // 2)
    pages = {
        "List the first page": ({}, ids[:_PAGE]),
        "List the last page": ({"before": ids[deep - 1]}, ids[deep:]),
        "List a page by status": ({"status": "paused"}, ids[:_PAGE]),
        "List a status that no run has": ({"status": "failed"}, []),
    }
    times: dict[str, list[float]] = {label: [] for label in [*pages, "Resume one"]}

    async def measure() -> None:
        async with Runner(store) as runner:
            for label, (options, expected) in list(pages.items()) * len(questions):
                with milliseconds(times[label]):
                    page = await runner.list(limit=_PAGE, **options)
                expect("the page", [run.id for run in page], expected)
            for number, question in questions.items():
                with milliseconds(times["Resume one"]):
                    result = await runner.resume(_approval, str(number), answers={question: "yes"})
                expect("the output", result.output, f"{number} yes")

    asyncio.run(measure())
    return times
