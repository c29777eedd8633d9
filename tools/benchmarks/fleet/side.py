"""What each library's process does for the `steps` part. A run counts up, one to a step."""

import asyncio
import json
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol


class Side(Protocol):
    async def count(self, run_id: str, steps: int) -> int:
        """One run's result."""

    async def stored(self, run_id: str) -> list[int]:
        """Each step's result, read back from the database."""


async def seconds_for(side: Side, runs: int, steps: int) -> float:
    ids, start = [uuid.uuid4().hex for _ in range(runs)], time.perf_counter()
    counts = await asyncio.gather(*(side.count(id, steps) for id in ids))
    seconds = time.perf_counter() - start
    if counts != [steps] * runs:
        raise RuntimeError(f"Each run should count to {steps}, and they gave {set(counts)}.")
    for run_id in ids:
        if (found := await side.stored(run_id)) != list(range(1, steps + 1)):
            raise RuntimeError(f"A run of {steps} steps has stored {found}.")
    return seconds


def serve(opened: Callable[..., AbstractAsyncContextManager[Side]]) -> None:
    async def answer() -> None:
        async with opened(**json.loads(sys.stdin.readline())) as side:
            print("null", flush=True)
            while line := await asyncio.to_thread(sys.stdin.readline):
                print(await seconds_for(side, *json.loads(line)), flush=True)

    asyncio.run(answer())
