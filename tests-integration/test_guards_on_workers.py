"""A worker that stops at any commit leaves the guards' counts as they would have been."""

import asyncio
import itertools

import pytest

from troth.core import Agent
from troth.core.models import ToolCall, ToolResult
from troth.core.scheduling import RunQueue
from troth.core.stores import MemoryStore
from troth.core.testing import ScriptedModel
from troth.tool_guard import MaxTries, RateLimit


class Stopping(MemoryStore):
    def __init__(self, at):
        super().__init__()
        self.left, self.leave = at, asyncio.Event()

    async def append(self, *args, **options):
        self.left -= 1
        if self.left == 0:
            self.leave.set()
        for _ in range(3):
            await asyncio.sleep(0)
        await super().append(*args, **options)


def script(request):
    is_over = isinstance(request.messages[-1], ToolResult)
    return "Paid." if is_over else [ToolCall("pay", {"order": n}) for n in range(3)]


@pytest.mark.parametrize(
    "guard", [lambda: MaxTries(2, count="failures"), lambda: RateLimit(3, per=3600, max_wait=0)]
)
async def test_no_call_is_refused_because_of_a_deploy(guard):
    paid = []

    async def pay(order: int) -> None:
        paid.append(order)

    for at in itertools.count(1):
        paid.clear()
        agent = Agent(ScriptedModel(script), tools=[pay], middleware=[guard()])
        await (queue := RunQueue(store := Stopping(at), agent)).add("Pay.", run_id="r")
        for leave in (store.leave, asyncio.Event()):
            journal, _ = await queue.advance("r", deps=None, longest_sleep=10, leave=leave)
        assert (journal.standing, sorted(paid)) == ("done", [0, 1, 2])
        if store.left > 0:
            break
    assert at > 5
