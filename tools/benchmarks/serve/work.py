"""What every server's model does. The prompt is a `Script`, as text."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import NamedTuple


class Script(NamedTuple):
    """One tool call, and then a reply in pieces.

    Attributes:
        together: No reply starts until this many runs with this script have got that far.
        padding: Letters added to each piece.
    """

    pieces: int
    gap_ms: int = 0
    together: int = 1
    padding: int = 0

    def __str__(self) -> str:
        return " ".join(map(str, self))


_GATES: dict[str, asyncio.Barrier] = {}


async def look_up(order: int) -> str:
    """Look up an order."""
    return f"Order {order} has shipped."


async def pieces_for(prompt: str) -> AsyncIterator[str]:
    """Each piece has its number and the time, by a clock that all processes share."""
    script = Script(*map(int, prompt.split()))
    if script.together > 1:
        await _GATES.setdefault(prompt, asyncio.Barrier(script.together)).wait()
    for number in range(script.pieces):
        await asyncio.sleep(script.gap_ms / 1000)
        yield f"<{number}@{time.monotonic():.4f}>{'x' * script.padding} "
