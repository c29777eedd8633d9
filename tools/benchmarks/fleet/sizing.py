"""What one run of a typical agent costs a fleet."""

import asyncio
import statistics
import time

from benchmarks.fleet.client import Staffed, check, each, staffed
from benchmarks.fleet.servers import Servers, sql
from benchmarks.fleet.work import TEXT_BYTES, TOOL_CALLS, Task
from benchmarks.report import cell, table

_AT_ONCE = 50
_STORED = """SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
    WHERE relnamespace = 'troth'::regnamespace AND relkind = 'r'"""
_JOURNALS = "SELECT sum(length(body))::float8 FROM troth.records"
_LOGGED = "SELECT (pg_current_wal_insert_lsn() - '0/0')::float8"


def costs(servers: Servers, *, runs: int = 300, trivial_runs: int = 15) -> str:
    figures = asyncio.run(_costs(servers, runs)) | asyncio.run(_latency(servers, trivial_runs))
    rows = [[name, cell(figure)] for name, figure in figures.items()]
    return (
        f"{table(['One worker', 'Measured'], rows)}\n\nOver {runs:,} runs, {_AT_ONCE} at a time, "
        f"of an agent on an instant, scripted model. Each has a prompt, {TOOL_CALLS + 1} model "
        f"calls and {TOOL_CALLS} calls of a tool that is not idempotent, all with {TEXT_BYTES:,} "
        "bytes of text."
    )


async def _costs(servers: Servers, runs: int) -> dict[str, float]:
    sizes = {"Journal": _JOURNALS, "Tables and indexes": _STORED, "WAL": _LOGGED}
    async with staffed(servers, "agent") as staff:
        await _finish_all(staff, range(-min(runs, _AT_ONCE), 0))
        before = {name: sql(staff.url, query) for name, query in sizes.items()}
        used = await staff.used_by(_finish_all(staff, range(runs)))
        grown = {name: sql(staff.url, query) - before[name] for name, query in sizes.items()}
    return {
        "Runs a second, flat out": runs / used.seconds,
        "Cores in use meanwhile": sum(used.cpu_seconds.values()) / used.seconds,
        "Cores idle meanwhile": used.idle_cores,
        **{f"{name}, CPU ms a run": cpu / runs * 1000 for name, cpu in used.cpu_seconds.items()},
        **{f"{name}, KB a run": size / runs / 1000 for name, size in grown.items()},
    }


async def _latency(servers: Servers, runs: int) -> dict[str, float]:
    times = []
    async with staffed(servers, "trivial") as staff:
        await staff.run(0)
        for number in range(runs):
            await asyncio.sleep(0.3)  # Until Temporal is done with the run before.
            start = time.perf_counter()
            check("A trivial run's result", (await staff.run(number)).output, number + 1)
            times.append((time.perf_counter() - start) * 1000)
    label = "A trivial run on an idle fleet, from start to result"
    return {
        f"{label}, median ms": statistics.median(times),
        f"{label}, most ms": max(times),
    }


def histories(servers: Servers) -> str:
    async def measure(staff: Staffed, task: Task) -> list[str]:
        run_id = await _finish(staff, task)
        while not (ids := await _workflows_of(staff, run_id)):
            await asyncio.sleep(0.1)  # Temporal lists a workflow a moment after it starts.
        await (handle := staff.temporal.get_workflow_handle(ids[0])).result()
        events = (await handle.fetch_history()).events
        records = (await staff.fleet.runner.journal(run_id)).records
        return [f"{n:,}" for n in (len(events), sum(e.ByteSize() for e in events), len(records))]

    async def rows() -> list[list[str]]:
        tasks = {"With no pause": Task(1), "With one pause": Task(2, pause=True)}
        async with staffed(servers, "agent") as staff, asyncio.timeout(60):
            return [[name, *await measure(staff, task)] for name, task in tasks.items()]

    heads = ["One such run", "Temporal's events", "Their bytes", "Journal records"]
    return table(heads, asyncio.run(rows()))


async def _workflows_of(staff: Staffed, run_id: str) -> list[str]:
    recent = staff.temporal.list_workflows(limit=10)
    return [workflow.id async for workflow in recent if workflow.id.endswith(run_id)]


def memory(
    servers: Servers, *, together: int = 100, paused: tuple[int, ...] = (250, 500, 750, 1000)
) -> str:
    async def measure() -> dict[str, float]:
        async with staffed(servers, "agent", slots=together) as staff:
            (worker,) = staff.workers
            await _finish(staff, Task(0))
            figures = {"Idle": worker.megabytes()}
            await asyncio.gather(
                *(_finish(staff, Task(number, together=together)) for number in range(together))
            )
            figures[f"Peak, {together} runs under way"] = worker.megabytes("VmHWM")
            for had, count in zip((0, *paused), paused, strict=False):
                prompts = (Task(number, pause=True).prompt for number in range(had, count))
                await each(lambda prompt: staff.run(prompt, "paused"), prompts, at_once=_AT_ONCE)
                figures[f"{count:,} paused"] = worker.megabytes()
            stored = await staff.fleet.runner.list(status="paused", limit=paused[-1] + 1)
            check("The number of paused runs", len(stored), paused[-1])
            return figures

    figures = asyncio.run(measure())
    return table(["One worker", *figures], [["Resident, MB", *map(cell, figures.values())]])


async def _finish_all(staff: Staffed, numbers: range) -> None:
    await each(lambda number: _finish(staff, Task(number)), numbers, at_once=_AT_ONCE)


async def _finish(staff: Staffed, task: Task) -> str:
    result = await staff.run(task.prompt, "paused" if task.pause else "done")
    if task.pause:
        await asyncio.sleep(0.5)  # A person answers after Temporal has set its timer.
        await staff.fleet.answer(result.run_id, {result.pending[0].id: "yes"})
        result = await staff.result(result.run_id)
    check("The agent's answer", result.output, task.answer)
    return result.run_id
