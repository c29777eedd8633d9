import asyncio
import time

import pytest


@pytest.fixture
def clock(monkeypatch):
    """The time of day stands still, and `clock(seconds)` moves it."""
    moves = [1_000_000.0]
    monkeypatch.setattr(time, "time", lambda: sum(moves))
    return moves.append


@pytest.fixture
def waits(monkeypatch):
    """The seconds that were asked of `asyncio.sleep`, which now takes no time."""
    asked, real = [], asyncio.sleep

    async def sleep(seconds):
        if seconds != 0:
            asked.append(seconds + 0)
        await real(0)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return asked
