"""Queries and upkeep, with few runs in the store and then with a million more."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable

from benchmarks.fleet import work
from benchmarks.fleet.client import check, each
from benchmarks.fleet.servers import Servers, sql
from benchmarks.report import cell, table
from troth.core import Runner, step
from troth.core.stores import Store, copy_runs, open_store, prune_runs

_DAY = 86_400
_PAGE = 100
# Spread over the last day, each with the records of the run called "pattern".
_FILL_RUNS = """INSERT INTO troth.runs (id, workflow, status, length, epoch, created_at, updated_at)
    SELECT md5(n::text), 'filler', status,
        length, epoch, at, at
    FROM troth.runs, generate_series(%s::integer, 1, -1) n,
        LATERAL (SELECT now() - interval '1 day' * (n / %s::float8) AS at) times
    WHERE id = 'pattern'"""
_FILL_RECORDS = """INSERT INTO troth.records SELECT number, position, crc32, body
    FROM troth.runs, troth.records
    WHERE workflow = 'filler' AND run = (SELECT number FROM troth.runs WHERE id = 'pattern')
    ORDER BY number, position"""
_AGE = """UPDATE troth.runs SET created_at = created_at - interval '30 days',
    updated_at = updated_at - interval '30 days' WHERE workflow = %s"""


def report(servers: Servers, *, runs: int = 2000, filler: int = 1_000_000) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, url = f"sqlite:///{folder}/runs.db", servers.database()
        few, many = asyncio.run(_both(source, url, runs, filler))
    rows = [[name, *map(cell, (few[name], many[name], many[name] / few[name]))] for name in few]
    return (
        f"{table(['In the store', f'{runs:,} runs', f'And {filler:,} more', 'Ratio'], rows)}\n\n"
        f"The {runs:,} are that agent's, run on SQLite, copied, and dated a month back. The others "
        "are filled in by SQL over the last day, each with the records of a trivial run. A time is "
        "a median, with the data in the system's cache."
    )


async def _both(source_url: str, url: str, runs: int, filler: int) -> list[dict[str, float]]:
    source, store = open_store(source_url), open_store(url)
    try:
        async with Runner(source) as runner:

            async def run(number: int) -> None:
                task = work.Task(number)
                result = await runner.run(work.agent, task.prompt)
                check("The agent's answer", result.output, task.answer)

            await each(run, range(runs), at_once=50)
        async with Runner(store) as runner:
            await runner.run(work.trivial, 0, run_id="pattern")
        few = await _measure(source, store, url, runs)
        sql(url, _FILL_RUNS, filler, filler)
        sql(url, _FILL_RECORDS)
        for statement in ("VACUUM ANALYZE", "CHECKPOINT"):  # Or the server does so meanwhile.
            sql(url, statement)
        many = await _measure(source, store, url, runs)
        left = sql(url, "SELECT count(*) FROM troth.runs WHERE workflow = 'filler'")
        check("The number of recent runs that pruning has left", left, filler)
        return [few, many]
    finally:
        await source.aclose()
        await store.aclose()


async def _measure(source: Store, store: Store, url: str, runs: int) -> dict[str, float]:
    start = time.perf_counter()
    check("The number of copied runs", (await copy_runs(source, store)).copied, runs)
    copying = time.perf_counter() - start
    sql(url, _AGE, work.agent.name)
    sql(url, "ANALYZE troth.runs")
    async with Runner(store) as runner:
        figures = await _queries(runner, store, min(runs, _PAGE))
        figures["A step, ms"] = await _step_ms(runner)
    start = time.perf_counter()
    check("The number of pruned runs", (await prune_runs(store, older_than=7 * _DAY))["done"], runs)
    pruning = time.perf_counter() - start
    return figures | {"`copy_runs`, runs/s": runs / copying, "`prune_runs`, runs/s": runs / pruning}


async def _queries(runner: Runner, store: Store, page: int) -> dict[str, float]:
    def oldest_workflow():
        return store.list_runs(status=None, limit=page, before=None, workflow=work.agent.name)

    async def agents_calls():
        return (await runner.journal(old)).top_calls

    old = (await oldest_workflow())[0].id
    queries = {
        f"List the newest {page}": (lambda: runner.list(limit=page), page),
        "List a page of the oldest": (lambda: runner.list(limit=page, before=old), page - 1),
        "List those done": (lambda: runner.list(status="done", limit=page), page),
        "List those running, of which there are none": (lambda: runner.list(status="running"), 0),
        "List by a workflow that has only old runs": (oldest_workflow, page),
        "Read an agent's journal": (agents_calls, 1),
    }
    return {f"{name}, ms": await _median_ms(name, *query) for name, query in queries.items()}


async def _median_ms(name: str, query: Callable[[], Awaitable[list]], least: int) -> float:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        found = len(await query())
        times.append((time.perf_counter() - start) * 1000)
        check(f"Whether {name!r} finds {least}", found >= least if least else not found, True)
    return statistics.median(times)


async def _step_ms(runner: Runner, steps: int = 100) -> float:
    times, add_one = [], step(work.trivial)

    async def count_up(count: int) -> int:
        while count < steps:
            start, count = time.perf_counter(), await add_one(count)
            times.append((time.perf_counter() - start) * 1000)
        return count

    check("The count", (await runner.run(count_up, 0)).output, steps)
    return statistics.median(times)
