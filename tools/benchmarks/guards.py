"""Times an agent's turn with guards, beside the same turn without. The model is scripted."""

import asyncio
import gc
import statistics
import sys
import tempfile
import time

from benchmarks.report import machine
from benchmarks.work import Script, Turns
from troth import tool_guard as g
from troth.core import Agent, Middleware, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

_ROUNDS = 61
_WORK = Turns()
_AMPLE = 1_000_000  # So that every guard does its work, and none refuses a call.
_DEFAULTS = "`default_guards()`"
_SETTINGS = {
    "Memory store": ("async", False),
    "Memory store, sync tool": ("sync", False),
    "SQLite": ("async", True),
}


def _guards() -> dict[str, list[Middleware]]:
    return {
        "Nothing (the noise)": [],
        _DEFAULTS: g.default_guards(_AMPLE),
        "`MaxTries`": [g.MaxTries(_AMPLE)],
        '`MaxTries(count="failures")`': [g.MaxTries(count="failures")],
        "`Timeout`": [g.Timeout(60)],
        "`Policy`": [g.Policy(deny=g.Rule("add", {"a": lambda a: a < 0}))],
        "`Checks` with both masks": [g.Checks(tool_results=[g.mask_secrets, g.mask_personal_data])],
        "`CircuitBreaker`": [g.CircuitBreaker()],
        "`RateLimit`": [g.RateLimit(_AMPLE)],
    }


def report() -> str:
    columns = [asyncio.run(_column(name)) for name in _SETTINGS]
    rows = [["Guards", *_SETTINGS], ["---"] * (1 + len(_SETTINGS))]
    rows += [[name, *(column[name] for column in columns)] for name in columns[0]]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", machine()])


async def _column(setting: str) -> dict[str, str]:
    print(setting, file=sys.stderr)
    style, on_disk = _SETTINGS[setting]
    bare: list[float] = []
    cells = {}
    for name, guards in _guards().items():
        with tempfile.TemporaryDirectory() as folder:
            async with Runner(f"sqlite:///{folder}/runs.db" if on_disk else "memory:") as runner:
                pairs = [await _pair(runner, style, guards, n % 2 == 0) for n in range(_ROUNDS)]
        bare += (without for without, _ in pairs)
        cells[name] = f"{statistics.median(after / before for before, after in pairs) - 1:+.0%}"
    return {"A turn without, µs": f"{statistics.median(bare) / _WORK.turns * 1e6:,.0f}", **cells}


async def _pair(
    runner: Runner, style: str, guards: list[Middleware], flip: bool
) -> tuple[float, float]:
    """Back to back and in either order, since the machine's speed drifts."""
    first = await _seconds(runner, style, guards if flip else [])
    second = await _seconds(runner, style, [] if flip else guards)
    return (second, first) if flip else (first, second)


async def _seconds(runner: Runner, style: str, guards: list[Middleware]) -> float:
    script = Script(_WORK)

    def turn(_):
        call = script.next_call()
        return ToolCall("add", call[1], call[0]) if call else Script.ANSWER

    agent = Agent(ScriptedModel(turn), tools=[script.tool((style,))], middleware=guards)
    gc.collect(1)
    start = time.perf_counter()
    result = await runner.run(agent, "Add.")
    seconds = time.perf_counter() - start
    if (result.output, script.tool_saw) != (Script.ANSWER, list(range(_WORK.turns))):
        sys.exit(f"The agent should have made every call, and ended as {result}.")
    return seconds
