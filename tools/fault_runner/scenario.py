"""Sets the stage, plays the plan on it, and clears it away."""

import asyncio
import contextlib
import functools
import shutil
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from local_servers import processes
from local_servers.private import PrivatePostgres, PrivateTemporal

from troth.temporal import Fleet

from . import inquest
from .interrupts import Interrupts
from .ledger import Ledger
from .plan import CLIENTS, WORKERS, Fault
from .report import Report
from .rulings import Operator
from .strikes import Stage, strike
from .traffic import Traffic
from .waiting import until
from .witness import Witness
from .workers import Workers, store_url
from .workload import graph


@dataclass(frozen=True, kw_only=True)
class Scenario:
    seed: int
    runs: int
    faults: Sequence[Fault]
    fencing: bool
    deadline_seconds: float
    keep_logs_in: Path | None


def run(scenario: Scenario) -> Report:
    """Raises `KeyboardInterrupt` for a signal, once all is cleared away."""
    with Interrupts() as interrupts, contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="troth-faults-")))
        if scenario.keep_logs_in is not None:
            stack.callback(shutil.copytree, folder, scenario.keep_logs_in, dirs_exist_ok=True)
        # The longest delay leaves a crash the most commits to lose.
        postgres = stack.enter_context(PrivatePostgres(wal_writer_delay="10s"))
        temporal = stack.enter_context(PrivateTemporal())
        controls = stack.enter_context(ThreadPoolExecutor(1))
        workers = stack.enter_context(Workers(folder, temporal.address, postgres.url))
        ledger, witness = Ledger(folder), Witness(postgres.url)
        operator = Operator(ledger, workers.living)
        clients = [
            Fleet(graph, temporal=temporal.address, store=store_url(postgres.url, f"client-{n}"))
            for n in range(CLIENTS)
        ]
        traffic = Traffic(scenario.seed, clients, operator)
        stage = Stage(postgres, temporal, controls, workers, traffic, operator, ledger, witness)
        return interrupts.run(lambda: _perform(scenario, stage, clients))


async def _perform(scenario: Scenario, stage: Stage, clients: Sequence[Fleet]) -> Report:
    async with contextlib.AsyncExitStack() as stack:
        for client in clients:
            await (await stack.enter_async_context(client)).connect()
        await stage.witness.install()
        if not scenario.fencing:
            await stage.witness.remove_fence()
        await asyncio.gather(*map(stage.workers.fill, range(WORKERS)))
        began = time.monotonic()
        try:
            async with asyncio.timeout(scenario.deadline_seconds):
                stopped_early = await _play(scenario, stage)
        except TimeoutError:
            stopped_early = inquest.DEADLINE
        finally:
            await stage.traffic.aclose()
        for server in (stage.postgres, stage.temporal):
            await stage.control(functools.partial(_start_if_down, server))
        return await inquest.report_on(
            stage,
            seed=scenario.seed,
            fencing=scenario.fencing,
            seconds=time.monotonic() - began,
            stopped_early=stopped_early,
        )


async def _play(scenario: Scenario, stage: Stage) -> str | None:
    """Gives the reason if it stops early. After a repeat it must, as that run may never end."""
    traffic = stage.traffic
    for number, fault in enumerate(scenario.faults, 1):
        await traffic.start_up_to(fault.at)
        processes.say(f"Fault {number} of {len(scenario.faults)}, at run {fault.at}: {fault.kind}")
        await strike(stage, fault)
        stage.ledger.refresh()
        if stage.ledger.has_repeated_effect():
            return inquest.REPEAT
    await traffic.start_up_to(scenario.runs)
    processes.say("Waiting for the last runs.")
    await until(lambda: not traffic.under_way)
    return None


def _start_if_down(server: PrivatePostgres | PrivateTemporal) -> None:
    if processes.running(server.folder) is None:
        server.start()
