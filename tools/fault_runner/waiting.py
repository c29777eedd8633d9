"""Waiting for what another process does. The scenario's deadline ends any wait that is in vain."""

import asyncio
import math
import time
from collections.abc import Callable

POLL_SECONDS = 0.1


async def until(condition: Callable[[], object], *, at_most: float = math.inf) -> None:
    deadline = time.monotonic() + at_most
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)
