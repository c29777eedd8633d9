"""The faults themselves. Each waits until it has something to hit, and notes what it hit."""

import asyncio
import contextlib
import signal
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field

from local_servers.private import PrivatePostgres, PrivateTemporal

from .ledger import Entry, Ledger
from .plan import Fault
from .rulings import Operator
from .traffic import Traffic
from .waiting import until
from .witness import Lease, Witness
from .workers import Worker, Workers

_WORST_POINTS = frozenset({"in quote", "before charge", "after charge"})
_STARTS_AT_ONCE = 3
_SIGNAL_SECONDS = 0.5  # For a worker to notice SIGTERM while its calls are still held.


@dataclass
class Hit:
    fault: Fault
    target: str
    owned: set[Lease] = field(default_factory=set)
    held: list[Entry] = field(default_factory=list)
    fenced_writes: int = 0
    starts_while_down: int = 0
    answers_while_down: int = 0
    exit_status: int | None = None
    is_over: bool = False


@dataclass
class Stage:
    """All that a fault acts on or watches. `controls` has one thread, for the servers."""

    postgres: PrivatePostgres
    temporal: PrivateTemporal
    controls: Executor
    workers: Workers
    traffic: Traffic
    operator: Operator
    ledger: Ledger
    witness: Witness
    hits: list[Hit] = field(default_factory=list)

    async def control(self, action: Callable[[], None]) -> None:
        await asyncio.wrap_future(self.controls.submit(action))


async def strike(stage: Stage, fault: Fault) -> None:
    worker = stage.workers.slots[fault.slot]
    is_of_server = fault.kind in ("postgres", "temporal")
    stage.hits.append(hit := Hit(fault, "server" if is_of_server else worker.name))
    match fault.kind:
        case "kill":
            await _kill(stage, hit, worker)
        case "freeze":
            await _freeze(stage, hit, worker)
        case "terminate":
            await _terminate(stage, hit, worker)
        case "postgres":
            await _crash(stage, hit, stage.postgres)
        case "temporal":
            await _crash(stage, hit, stage.temporal)
    hit.is_over = True


async def _kill(stage: Stage, hit: Hit, worker: Worker) -> None:
    async with _holding(stage, hit, [worker]):
        worker.process.kill()
        await until(lambda: not worker.is_alive)
    hit.owned = await _owned_by(stage, [worker])
    async with _meanwhile(stage, hit.fault):
        await stage.workers.fill(hit.fault.slot)


async def _terminate(stage: Stage, hit: Hit, worker: Worker) -> None:
    async with _holding(stage, hit, [worker]):
        hit.owned = await _owned_by(stage, [worker])
        worker.process.terminate()
        await asyncio.sleep(_SIGNAL_SECONDS)
    async with _meanwhile(stage, hit.fault):
        await until(lambda: not worker.is_alive)
        hit.exit_status = worker.process.returncode
        await stage.workers.fill(hit.fault.slot)


async def _freeze(stage: Stage, hit: Hit, worker: Worker) -> None:
    ledger, witness = stage.ledger, stage.witness

    def held_at(point: str) -> str:
        return next(entry.run for entry in hit.held if entry.name == point)

    def is_overtaken() -> bool:
        """Its next moves: to repeat a charge, to make one in doubt, and to report one too late."""
        ledger.refresh()
        paused = stage.operator.waiting | {ruling.run for ruling in stage.operator.rulings}
        is_in_doubt = held_at("before charge") in stage.operator.waiting
        is_in_doubt &= held_at("after charge") in paused
        return is_in_doubt and bool(ledger.effects(held_at("in quote"), "charge"))

    def has_let_go() -> bool:
        ledger.refresh()
        return not any(ledger.is_inside(entry.run, [worker.name]) for entry in hit.held)

    async with _holding(stage, hit, [worker]):
        worker.process.send_signal(signal.SIGSTOP)
        hit.owned = await _owned_by(stage, [worker])
        fenced_before = (await witness.fenced_writers()).count(worker.name)
        async with _meanwhile(stage, hit.fault):
            await until(is_overtaken)
    worker.process.send_signal(signal.SIGCONT)
    await until(has_let_go)
    hit.fenced_writes = (await witness.fenced_writers()).count(worker.name) - fenced_before


async def _crash(stage: Stage, hit: Hit, server: PrivatePostgres | PrivateTemporal) -> None:
    traffic, workers = stage.traffic, list(stage.workers.slots.values())
    traffic.may_answer.clear()
    async with _holding(stage, hit, workers, also=lambda: bool(traffic.unanswered)):
        hit.owned = await _owned_by(stage, workers)
        if server is stage.postgres:  # So that the crash is likely to lose committed records.
            traffic.start()
            await stage.witness.until_unsynced()
        await stage.control(server.crash)
    calls = {("answer", run) for run in traffic.unanswered}
    calls |= {("start", traffic.start()) for _ in range(_STARTS_AT_ONCE)}
    earlier = set(traffic.sent)
    traffic.may_answer.set()
    async with _meanwhile(stage, hit.fault):
        await asyncio.sleep(hit.fault.seconds_down)
        # Without Postgres a call can only wait. Without Temporal it must succeed, and then the
        # workers have to find its run by themselves.
        counted = traffic.sent if server is stage.postgres else traffic.returned
        await until(lambda: calls <= counted)
        verbs = [verb for verb, _ in counted & (traffic.sent - earlier)]
        hit.starts_while_down, hit.answers_while_down = verbs.count("start"), verbs.count("answer")
        await stage.control(server.start)


@contextlib.asynccontextmanager
async def _holding(
    stage: Stage, hit: Hit, workers: Sequence[Worker], also: Callable[[], bool] = lambda: True
) -> AsyncIterator[None]:
    """Start runs until these workers hold one at each of the worst points."""
    ledger, since = stage.ledger, time.time()

    def is_set() -> bool:
        ledger.refresh()
        hit.held = [entry for entry in ledger.held if entry.at >= since]
        return {entry.name for entry in hit.held} >= _WORST_POINTS and also()

    for worker in workers:
        worker.hold.touch()
    await until(is_set, at_most=1)
    while not is_set():
        for _ in range(_STARTS_AT_ONCE):
            stage.traffic.start()
        await until(is_set, at_most=1)
    yield
    is_set()  # For the runs that were held since.
    for worker in workers:
        worker.hold.unlink()


@contextlib.asynccontextmanager
async def _meanwhile(stage: Stage, fault: Fault) -> AsyncIterator[None]:
    starting = asyncio.create_task(stage.traffic.start_up_to(fault.until))
    try:
        yield
    finally:
        starting.cancel()


async def _owned_by(stage: Stage, workers: Sequence[Worker]) -> set[Lease]:
    names = {worker.name for worker in workers}
    return {lease for lease, who in (await stage.witness.owned()).items() if who in names}
