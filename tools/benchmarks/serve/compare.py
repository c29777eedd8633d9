"""Many streams at once, readers that stall, and memory over many runs."""

import asyncio
import contextlib
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from importlib.metadata import version

from benchmarks.environment import python_with
from benchmarks.peers.langgraph import INSTALL
from benchmarks.report import cell, machine, table
from benchmarks.serve import client
from benchmarks.serve.process import Server, serving
from benchmarks.serve.work import Script

TROTH = [sys.executable, "-m", "troth.cli", "serve", "benchmarks.serve.agent:agent", "--port", "0"]
_OTHERS = ["-m", "benchmarks.serve.others"]
_ROUNDS = 3
_PIECES, _GAP_MS = 50, 40

Ask = Callable[[int, Script], Awaitable[client.Heard]]


def report() -> Iterator[str]:
    web = [f"{name}=={version(name)}" for name in ("starlette", "uvicorn", "httptools")]
    python = str(python_with("langgraph-served", *INSTALL, *web))
    yield crowd_table(python, 500)
    yield stalled_table(100)
    yield memory_table(20_000)
    yield f"{', '.join([*INSTALL, *web])}. {machine()}"


def crowd_table(python: str, runs: int) -> str:
    sides = {
        "Troth, events": (TROTH, client.by_events),
        "Troth, OpenAI": (TROTH, client.by_chat),
        "LangGraph": ([python, *_OTHERS, "langgraph"], client.by_chat),
        "Starlette alone": ([python, *_OTHERS, "bare"], client.by_chat),
    }
    rounds = [{name: crowd(*side, runs) for name, side in sides.items()} for _ in range(_ROUNDS)]
    rows = []
    for figure in rounds[0]["LangGraph"]:
        summary = sum if figure.startswith("Streams") else statistics.median
        found = {name: summary([one[name][figure] for one in rounds]) for name in sides}
        ratio = "" if summary is sum else cell(found["Troth, OpenAI"] / found["LangGraph"])
        rows.append(
            [figure, *(str(v) if summary is sum else cell(v) for v in found.values()), ratio]
        )
    return table([f"{runs} runs at once", *sides, "Troth, OpenAI ÷ LangGraph"], rows)


def crowd(command: list[str], ask: Ask, runs: int, gap_ms: int = _GAP_MS) -> dict[str, float]:
    with serving(command) as server:
        asyncio.run(ask(server.port, Script(1)))
        figures = asyncio.run(_at_once(server, ask, Script(_PIECES, gap_ms, together=runs)))
        if command is TROTH and server.runs_done() != runs + 1:
            sys.exit(f"Only {server.runs_done() - 1} of {runs} runs are stored as done.")
        return figures | {"Peak memory, MB": server.megabytes("VmHWM")}


async def _at_once(server: Server, ask: Ask, script: Script) -> dict[str, float]:
    start, cpu = time.perf_counter(), server.cpu_seconds()
    async with asyncio.timeout(300):
        heard = await asyncio.gather(*(ask(server.port, script) for _ in range(script.together)))
    seconds = time.perf_counter() - start
    delays = statistics.quantiles([delay for one in heard for delay in one.delays], n=100)
    return {
        "Streams lost or incomplete": sum(not one.is_whole(script) for one in heard),
        "All done, s": seconds,
        "A piece's delay, median ms": delays[49] * 1000,
        "A piece's delay, p99 ms": delays[98] * 1000,
        "Server CPU a run, ms": (server.cpu_seconds() - cpu) / script.together * 1000,
    }


def stalled_table(runs: int) -> str:
    rounds = [[beside_a_flood(runs, stalled) for stalled in (0, 50)] for _ in range(_ROUNDS)]
    rows = []
    for figure in rounds[0][0]:
        without, beside = (statistics.median(one[at][figure] for one in rounds) for at in (0, 1))
        rows.append([figure, cell(without), cell(beside), cell(beside / without)])
    return table(
        [f"{runs} runs beside a 10 MB stream", "No reader stalls", "50 stall", "Ratio"], rows
    )


def beside_a_flood(runs: int, stalled: int, pieces: int = 1000) -> dict[str, float]:
    flood, usual = Script(pieces, 2, padding=10_000), Script(_PIECES, _GAP_MS, together=runs)

    async def measure(server: Server) -> dict[str, float]:
        start, run_id = time.perf_counter(), await client.start(server.port, flood)

        async def read_the_flood() -> float:
            if not (await client.follow(server.port, run_id)).is_whole(flood):
                sys.exit("The reader that kept up did not get the whole stream.")
            return time.perf_counter() - start

        with contextlib.ExitStack() as stack:
            for _ in range(stalled):
                stack.enter_context(client.stalled_reader(server.port, run_id))
            others, seconds = await asyncio.gather(
                _at_once(server, client.by_events, usual), read_the_flood()
            )
        if others.pop("Streams lost or incomplete"):
            sys.exit("A stream beside the stalled ones was lost.")
        del others["Server CPU a run, ms"]
        memory = server.megabytes("VmHWM")
        return others | {
            "The 10 MB, to a reader that keeps up, s": seconds,
            "Peak memory, MB": memory,
        }

    with serving(TROTH) as server:
        return asyncio.run(measure(server))


def memory_table(runs: int, marks: int = 10) -> str:
    script, step = Script(5), runs // marks

    async def some_runs(server: Server) -> None:
        turns = iter(range(step))

        async def one_client() -> None:
            for turn in turns:
                ask = client.by_chat if turn % 2 else client.by_events
                if not (await ask(server.port, script)).is_whole(script):
                    sys.exit("A stream was lost.")

        await asyncio.gather(*(one_client() for _ in range(32)))

    with serving(TROTH) as server:
        start, memory = time.perf_counter(), []
        for _ in range(marks):
            asyncio.run(some_runs(server))
            memory.append(f"{server.megabytes():.1f}")
        rate = server.runs_done() / (time.perf_counter() - start)
        if server.runs_done() != runs:
            sys.exit(f"Only {server.runs_done()} of {runs} runs are stored as done.")
    heads = ["After runs", *(f"{step * mark:,}" for mark in range(1, marks + 1))]
    return f"{table(heads, [['Resident, MB', *memory]])}\n\n{rate:,.0f} runs a second."
