"""How throughput grows with workers, when steps wait."""

import asyncio
import os

from benchmarks.fleet import work
from benchmarks.fleet.client import Used, check, each, staffed
from benchmarks.fleet.servers import Servers
from benchmarks.report import cell, table


def report(
    servers: Servers,
    *,
    most_workers: int = 3,
    slots: int = 8,
    waves: int = 6,
    wait_seconds: float = work.WAIT_SECONDS,
) -> str:
    rows, rates = [], []
    for workers in range(1, most_workers + 1):
        runs = workers * slots * waves
        used = asyncio.run(_measure(servers, workers, slots, runs, wait_seconds))
        rates.append(rate := runs / used.seconds)
        possible = workers * slots / (work.WAITS * wait_seconds)
        figures = [cell(rate), cell(rate * work.WAITS), cell(rate / rates[0])]
        cores = [f"{cpu / used.seconds:.2f}" for cpu in used.cpu_seconds.values()]
        rows.append(
            [str(workers), *figures, f"{rate / possible:.0%}", *cores, f"{used.idle_cores:.2f}"]
        )
    heads = [f"Workers of {slots} slots", "Runs/s", "Steps/s", "÷ one worker", "Slots in a step"]
    heads += [f"{name}, cores" for name in [*used.cpu_seconds, "Idle"]]
    return (
        f"{table(heads, rows)}\n\nA run is {work.WAITS} steps that wait {wait_seconds * 1000:g} "
        f"ms, and each slot gets {waves} runs. The machine has {os.cpu_count()} cores."
    )


async def _measure(servers: Servers, workers: int, slots: int, runs: int, seconds: float) -> Used:
    async with staffed(servers, "waiting", workers=workers, slots=slots) as staff:
        pids = set()

        async def run(seconds: float) -> None:
            steps, pid = (await staff.run(seconds)).output
            check("The number of a run's steps", steps, work.WAITS)
            pids.add(pid)

        # Twice as many as there are slots, so that a free slot always finds a run in the queue.
        at_once = 2 * workers * slots
        await each(run, [seconds / 10] * at_once, at_once=at_once)
        pids.clear()
        used = await staff.used_by(each(run, [seconds] * runs, at_once=at_once))
        check("The workers that took runs", pids, {worker.pid for worker in staff.workers})
        return used
