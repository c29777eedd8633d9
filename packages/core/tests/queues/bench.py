"""What stands in for a scheduler."""

import asyncio

from troth.core.journal import Journal
from troth.core.scheduling import RunQueue


class Bench:
    """One run, and a worker that takes a turn at it when told."""

    def __init__(self, store, flow):
        self.store, self.queue, self.leave = store, RunQueue(store, flow), asyncio.Event()

    async def start(self, input=None, **options):
        await self.queue.add(input, run_id="r", **options)
        return await self.turn()

    async def turn(self, longest_sleep=10) -> Journal:
        options = {"deps": None, "longest_sleep": longest_sleep, "leave": self.leave}
        journal = (await self.queue.advance("r", **options)).journal
        assert (await self.store.info("r")).status == journal.standing
        return journal
