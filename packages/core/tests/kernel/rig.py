"""Ways to stop a run at a chosen point, and to see what reaches its store."""

import asyncio
import json

import pytest

from troth.core.kernel import CallSpec, call
from troth.core.stores import MemoryStore


class WatchedStore(MemoryStore):
    """`before_append` is given the types of the records, and may wait or raise."""

    def __init__(self, before_append=None):
        super().__init__()
        self.before_append = before_append
        self.appends, self.statuses = [], []

    async def append(self, lease, position, entries, *, status, sync):
        types = [json.loads(entry)["type"] for entry in entries]
        if self.before_append is not None:
            await self.before_append(types)
        await super().append(lease, position, entries, status=status, sync=sync)
        self.appends.append(" ".join(types) + " SYNC" * sync)
        self.statuses.append(status)


async def turns(count=20):
    """Let every task that is ready go as far as it can."""
    for _ in range(count):
        await asyncio.sleep(0)


async def forever():
    await asyncio.Event().wait()


async def nothing():
    return None


async def cut_off(running, when: asyncio.Event):
    """End a run as a crash would."""
    task = asyncio.create_task(running)
    await when.wait()
    when.clear()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


def recorded(name, body=nothing, *, kind="step", effect="none", **options):
    return call(CallSpec(kind=kind, name=name, effect=effect, **options), body)


async def answered(runner, flow, paused, answer="yes", **options):
    answers = {question.id: answer for question in paused.pending}
    return await runner.resume(flow, paused.run_id, answers=answers, **options)


async def to_the_end(runner, flow, **options):
    result = await runner.run(flow, run_id="r", **options)
    while result.pending:
        result = await answered(runner, flow, result)
    return result


def of_type(journal, kind):
    return [record for record in journal.records if type(record) is kind]
