"""A fleet with workers of its own, and the load that this process puts on it."""

import asyncio
import contextlib
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from temporalio.client import Client

from benchmarks.fleet import work
from benchmarks.fleet.process import Child, child, cpu_seconds, idle_seconds
from benchmarks.fleet.servers import Servers
from troth.core import Result
from troth.temporal import Fleet

T = TypeVar("T")
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Used:
    seconds: float
    cpu_seconds: dict[str, float]
    idle_cores: float


@dataclass(frozen=True)
class Staffed:
    fleet: Fleet
    temporal: Client
    url: str
    workers: list[Child]
    server_pids: dict[str, int]

    async def run(self, input: Any, status: str = "done") -> Result:
        return await self.result(await self.fleet.start(input), status)

    async def result(self, run_id: str, status: str = "done") -> Result:
        result = await self.fleet.result(run_id, timeout=_PATIENCE_SECONDS)
        if result.status != status:
            sys.exit(f"A run should be {status}, and is {result.status}: {result.error}")
        return result

    async def used_by(self, load: Awaitable[object]) -> Used:
        before, idle, start = self._cpu_seconds(), idle_seconds(), time.perf_counter()
        await load
        seconds, after = time.perf_counter() - start, self._cpu_seconds()
        cpu = {name: after[name] - before[name] for name in after}
        return Used(seconds, cpu, (idle_seconds() - idle) / seconds)

    def _cpu_seconds(self) -> dict[str, float]:
        workers = sum(cpu_seconds({str(w.pid): w.pid for w in self.workers}).values())
        return {"Workers": workers, "Client": time.process_time(), **cpu_seconds(self.server_pids)}


@contextlib.asynccontextmanager
async def staffed(
    servers: Servers, target: str, *, workers: int = 1, slots: int = 100
) -> AsyncIterator[Staffed]:
    """On a new database. `target` is a name in `work`."""
    url, temporal = servers.database(), await servers.client()
    setup = {"target": target, "temporal": servers.temporal.address, "store": url, "slots": slots}
    with contextlib.ExitStack() as stack:
        children = [stack.enter_context(child("worker", setup)) for _ in range(workers)]
        async with Fleet(getattr(work, target), temporal=temporal, store=url) as fleet:
            yield Staffed(fleet, temporal, url, children, servers.pids())


async def each(do: Callable[[T], Awaitable[object]], items: Iterable[T], *, at_once: int) -> None:
    left = iter(items)

    async def one_by_one() -> None:
        for item in left:
            await do(item)

    await asyncio.gather(*(one_by_one() for _ in range(at_once)))


def check(what: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"{what} should be {expected!r:.200}, and is {found!r:.200}.")
