"""Times one runtime on one piece of work, and checks that it did the work."""

import asyncio
import contextlib
import gc
import re
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from benchmarks.work import NO_STORE, FanOut, Import, Loop, Script, Turns, Variant, Work

_SAMPLING_SECONDS = 0.3
_TIMED_IMPORT = """\
import os, sys, time
started = time.perf_counter()
{statement}
seconds = time.perf_counter() - started
caches = [getattr(vars(each).get("__spec__"), "cached", None) for each in [*sys.modules.values()]]
print(seconds, sum(not os.path.exists(cache) for cache in caches if cache))
"""

Sample = dict[str, float]


class WrongResult(Exception):
    """A runtime did not do the work, so its time means nothing."""


def warm_up(peer: ModuleType, work: Work, variant: Variant, folder: Path) -> None:
    """Does a little of the work, so that late imports and the writing of bytecode are over."""
    match work:
        case Loop():
            work = replace(work, steps=3, runs=min(work.runs, 3))
        case FanOut():
            work = FanOut(3)
    asyncio.run(sample(peer, work, variant, folder))


def typical_sample(peer: ModuleType, work: Work, variant: Variant, folder: Path) -> Sample:
    """The median time of a moment's samples. The least would favour who fits in the most."""

    async def samples() -> list[Sample]:
        taken, deadline = [], time.perf_counter() + _SAMPLING_SECONDS
        while not taken or time.perf_counter() < deadline:
            taken.append(await sample(peer, work, variant, folder))
        return taken

    gc.collect()
    taken = asyncio.run(samples())
    return taken[0] | {"seconds": statistics.median(each["seconds"] for each in taken)}


async def sample(peer: ModuleType, work: Work, variant: Variant, folder: Path) -> Sample:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        database = Path(scratch, "runs.db").resolve()
        match work:
            case Import():
                return {"seconds": _import(peer.IMPORT)}
            case Loop():
                return await _loop(peer, work, variant, database)
            case FanOut():
                return {"seconds": await _fan_out(peer, work, variant, database)}
            case Turns():
                return {"seconds": await _turns(peer, work, variant)}


def _import(statement: str) -> float:
    program = _TIMED_IMPORT.format(statement=statement)
    seconds, uncompiled = subprocess.check_output([sys.executable, "-c", program]).split()[-2:]
    expect("the number of modules with no bytecode on disk", int(uncompiled), 0)
    return float(seconds)


async def _loop(peer: ModuleType, work: Loop, variant: Variant, database: Path) -> Sample:
    async with peer.loop(work, variant, database) as prepared:
        seconds, results = await _timed(
            lambda: asyncio.gather(*(prepared.run() for _ in range(work.runs)))
        )
        figures = {"seconds": seconds, "peak_mb": _peak_mb()}
        notes = [work.note(count) for count in range(work.steps)] if work.note_bytes else []
        expect("the final states", results, [(work.steps, notes)] * work.runs)
        if work.store != "none" and NO_STORE not in variant:
            counts = sorted([*range(1, work.steps + 1)] * work.runs)
            expect("the stored steps", sorted(await prepared.stored()), counts)
    if work.on_disk:
        figures["database_mb"] = _checked_size(database, work) / 1e6
    return figures


async def _fan_out(peer: ModuleType, work: FanOut, variant: Variant, database: Path) -> float:
    async with peer.fan_out(work, variant, database) as prepared:
        seconds, numbers = await _timed(prepared.run)
        expect("the branches", sorted(numbers), [*range(work.branches)])
        if prepared.stored:
            expect("the stored branches", sorted(await prepared.stored()), sorted(numbers))
    return seconds


async def _turns(peer: ModuleType, work: Turns, variant: Variant) -> float:
    script = Script(work)
    async with peer.agent(script, variant) as prepared:
        seconds, answer = await _timed(prepared.run)
        expect("the answer", answer, Script.ANSWER)
        expect("the tool's calls", script.tool_saw, [*range(work.turns)])
        if prepared.stored:
            kinds = ["model", "tool"] * work.turns + ["model"]
            expect("the stored calls", await prepared.stored(), kinds)
    return seconds


def _checked_size(database: Path, work: Loop) -> int:
    with contextlib.closing(sqlite3.connect(database)) as db:
        expect("the journal mode", db.execute("PRAGMA journal_mode").fetchone(), ("wal",))
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    size, notes = database.stat().st_size, work.steps * work.runs * work.note_bytes
    if size < notes:
        raise WrongResult(f"A database of {size:,} bytes cannot hold {notes:,} bytes of notes.")
    return size


def _peak_mb() -> float:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return status_mb("VmHWM")  # There, ru_maxrss starts at the parent's.


def status_mb(field: str) -> float:
    """One of Linux's figures for the memory of this process."""
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024e-6


async def _timed(run: Callable[[], Awaitable[Any]]) -> tuple[float, Any]:
    gc.collect(1)  # A full collection would empty the caches of whoever imports the most.
    started = time.perf_counter()
    result = await run()
    return time.perf_counter() - started, result


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise WrongResult(f"Expected {what} to be {expected!r:.200}; got {found!r:.200}.")
