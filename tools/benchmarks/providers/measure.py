"""Prints the CPU seconds of one client's case. It imports nothing that a client would.

Usage: python -m benchmarks.providers.measure troth|sdk API CASE SERVER_URL
"""

import gc
import importlib
import sys
from time import process_time

from benchmarks.providers import clients, work

_SAMPLES = 3
_CALLS_IN_A_SAMPLE = 100


def cpu_seconds(client: str, api: str, case: str, url: str) -> float:
    started = process_time()
    importlib.import_module("troth.providers" if client == "troth" else work.SDKS[api][1])
    if case == "import":
        return process_time() - started
    import asyncio

    async def run() -> float:
        call = getattr(clients, client)(api, case, f"{url}/{api}/{case}")
        _check(case, [await call()])
        if case == "first":
            return process_time() - started
        return min([await _sample(case, call) for _ in range(_SAMPLES)])

    return asyncio.run(run())


async def _sample(case: str, call: clients.Call) -> float:
    calls = 1 if case in work.EVENTS else _CALLS_IN_A_SAMPLE
    gc.collect()
    started = process_time()
    results = [await call() for _ in range(calls)]
    seconds = process_time() - started
    _check(case, results)
    return seconds / calls


def _check(case: str, results: list[tuple[str, int]]) -> None:
    pieces = work.pieces(case)
    if wrong := set(results) - {("".join(pieces), len(pieces))}:
        sys.exit(f"The text or its count of tokens is wrong: {wrong!r:.200}")


if __name__ == "__main__":
    print(cpu_seconds(*sys.argv[1:]))
