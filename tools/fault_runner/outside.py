"""The world outside, as the workload sees it in a worker: slow, and with no memory of repeats.

The runner can have a worker hold one run at each point below, so that a fault is sure to find runs
at the worst moments. All other runs are wherever they happen to be.
"""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from troth.core import current

from . import ledger

FOLDER_VARIABLE, WORKER_VARIABLE = "FAULTS_FOLDER", "FAULTS_WORKER"
_POLL_SECONDS = 0.02
_occupied: set[tuple[int, str]] = set()


def hold_file(folder: Path, worker: str) -> Path:
    return folder / f"{worker}.hold"


async def repeatable_call(name: str, seconds: float) -> None:
    _note("call", name, receipt=current().idempotency_key)
    await _point(f"in {name}", seconds)


async def effect(name: str, value: object, seconds: float) -> str:
    """Its receipt is random, so a run can only report it by having kept the real one."""
    await _point(f"before {name}", seconds / 2)
    _note("effect", name, value, receipt := os.urandom(6).hex())
    await _point(f"after {name}", seconds / 2)
    return receipt


@contextlib.contextmanager
def presence(node: str) -> Iterator[None]:
    """Put it around a node, since a step is recorded as started before its body can say so."""
    _note("entered", node)
    try:
        yield
    finally:
        _note("left", node)


async def _point(name: str, seconds: float) -> None:
    await asyncio.sleep(seconds)
    if (hold := _present_hold()) is not None and (hold, name) not in _occupied:
        _occupied.add((hold, name))
        _note("held", name)
        while _present_hold() == hold:
            await asyncio.sleep(_POLL_SECONDS)


def _present_hold() -> int | None:
    """Known by its time, as a busy worker can miss the gap between two."""
    try:
        return hold_file(*_whereabouts()).stat().st_mtime_ns
    except FileNotFoundError:
        return None


def _note(event: ledger.Event, name: str, value: object = None, receipt: str = "") -> None:
    folder, worker = _whereabouts()
    ledger.append(folder, ledger.Entry(current().run_id, event, name, value, receipt, worker))


def _whereabouts() -> tuple[Path, str]:
    return Path(os.environ[FOLDER_VARIABLE]), os.environ[WORKER_VARIABLE]
