"""Finds the runs that were queued while Temporal was down, or by a client that then died."""

import asyncio
import contextlib
import logging
import time
from typing import NoReturn

from troth.core import Runner
from troth.core.errors import FormatTooNew, RunNotFound, StoreDamaged, TrothError
from troth.core.kernel import SharedValues
from troth.core.stores import Store
from troth.temporal._link import SPACE, Link

_SWEEP_SECONDS = 10.0
_GRACE_SECONDS = 10.0  # For the client's own word to arrive.
_PAGE = 100
_LOG = logging.getLogger("troth.temporal")


class Sweeper:
    def __init__(self, link: Link, store: Store) -> None:
        self._link, self._store = link, store
        self._turns = SharedValues(store, SPACE, ttl=_SWEEP_SECONDS * 0.9)
        self._before: str | None = None

    async def keep_sweeping(self) -> NoReturn:
        while True:
            try:
                if await self._is_our_turn():
                    await self.sweep(time.time() - _GRACE_SECONDS)
            except TrothError as error:
                _LOG.warning("Queued runs could not be checked: %s", error)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def sweep(self, queued_before: float) -> None:
        """A backlog that Temporal knows of is checked a page at a time, so it adds little load."""
        has_found = True
        while has_found:
            before, self._before = self._before, None
            try:
                page = await self._store.list_runs(
                    status="queued",
                    limit=_PAGE,
                    before=before,
                    workflow=self._link.workflow,
                    updated_before=queued_before,
                )
            except RunNotFound:
                continue
            has_found = any([await self._was_lost(run.id) for run in page])
            if len(page) < _PAGE:
                return
            self._before = page[-1].id

    async def _is_our_turn(self) -> bool:
        key = f"swept {self._link.workflow}"
        return await self._turns.update(key, lambda taken: (True, taken is None))

    async def _was_lost(self, run_id: str) -> bool:
        if await self._link.is_on_its_way(run_id):
            return False
        with contextlib.suppress(RunNotFound, StoreDamaged, FormatTooNew):
            journal = await Runner(self._store).journal(run_id)
            if journal.standing == "queued":
                await self._link.wake(journal)
                return True
        return False
