import time

import pytest

from troth.core.stores import open_store


@pytest.fixture
async def store(any_url):
    yield (opened := open_store(any_url))
    await opened.aclose()


@pytest.fixture
def clock(monkeypatch):
    """`clock(seconds)` moves the time of day on."""
    real, skipped = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(skipped))
    return skipped.append
