"""Goes on with the runs that a server left unfinished, by a crash or a shutdown."""

import asyncio
import logging
import time

from troth.core.errors import RunNotFound, StoreError, TrothError
from troth.core.journal import Status
from troth.core.stores import run_pages
from troth.serve._errors import Refused
from troth.serve._service.service import RUN_PREFIX, Service

_SWEEP_SECONDS = 30.0  # Another server on the same store may die at any time.
_FULL_SECONDS = 0.5
_MOST_FRUITLESS = 3
_LOG = logging.getLogger("troth.serve")


class Recovery:
    """It takes only runs that a server started: one that a person interrupted stays so."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._left_alone: set[str] = set()

    async def keep_sweeping(self) -> None:
        swept_at = 0.0
        while not self._service.has_workers:
            started = time.time()
            try:
                await self._sweep("interrupted", since=0.0)
                # A paused run may have been given its last answer by other means.
                await self._sweep("paused", since=swept_at - 1)
                if not swept_at:
                    await self._warn_of_queued_runs()
                swept_at = started
            except TrothError as error:
                _LOG.warning("Unfinished runs could not be listed: %s", error)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _warn_of_queued_runs(self) -> None:
        for status in ("queued", "sleeping"):
            if await self._service.listed(status, 1, None):
                _LOG.warning(
                    "There are %s runs, which wait for a worker. Without one, resume each.", status
                )

    async def _sweep(self, status: Status, *, since: float) -> None:
        service = self._service
        found = [
            info.id
            async for page in run_pages(
                service.store, status=status, workflow=service.workflow.name
            )
            for info in page
            if info.updated_at >= since
        ]
        for run_id in reversed(found):
            if run_id.startswith(RUN_PREFIX) and run_id not in self._left_alone:
                while not await self._has_dealt_with(run_id):
                    await asyncio.sleep(_FULL_SECONDS)

    async def _has_dealt_with(self, run_id: str) -> bool:
        try:
            journal = await self._service.journal(run_id)
            if journal.fruitless_resumes >= _MOST_FRUITLESS:
                # It may be what brings the server down.
                self._leave(run_id, f"its last {_MOST_FRUITLESS} resumes finished no call")
            else:
                await self._service.nudge(journal)
        except Refused as refusal:
            return refusal.status != 429
        except RunNotFound:
            pass
        except StoreError as error:
            _LOG.warning("Run %s could not be resumed yet: %s", run_id, error)
        except TrothError as error:
            self._leave(run_id, str(error))
        return True

    def _leave(self, run_id: str, reason: str) -> None:
        self._left_alone.add(run_id)
        _LOG.warning("Run %s is left for you to resume or cancel: %s", run_id, reason)
