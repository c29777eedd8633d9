"""Takes runs from a store, advances them, and gives them back."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any, Literal

from troth.core._journal.journal import Journal
from troth.core._journal.records import decode_journal
from troth.core._kernel.policy import check_name
from troth.core._kernel.run import Run
from troth.core._runner.active import ActiveRuns
from troth.core._runner.advance import Advance, commit
from troth.core._runner.options import check_choice
from troth.core._runner.parking import Parking, ParkingLot
from troth.core._runner.result import Result
from troth.core._runner.workflow import Workflow
from troth.core._stores.protocol import Lease, Store
from troth.core.errors import RunBusy

_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.01, 0.25


class Owner:
    def __init__(
        self, store: Store, durability: Literal["default", "full"], parking: Parking
    ) -> None:
        check_choice("durability", durability, ["default", "full"])
        self.parking = ParkingLot(parking)
        self._store = store
        self._always_sync = durability == "full"
        self._active = ActiveRuns(store)

    def new_run(self, lease: Lease, journal: Journal) -> Run:
        return Run(self._store, lease, journal, always_sync=self._always_sync)

    async def acquire(self, run_id: str, *, patience: float, cancel: bool = False) -> Lease:
        """Raises `RunBusy` if another owner keeps the run for over `patience` seconds."""
        check_name("A run id", run_id)
        deadline, wait = time.monotonic() + patience, _FIRST_WAIT_SECONDS
        while True:
            try:
                return await self._store.acquire(run_id)
            except RunBusy:
                if time.monotonic() >= deadline:
                    raise
                if cancel and not self._active.cancel(run_id):
                    await self._store.request_cancel(run_id)
                await asyncio.sleep(wait := min(2 * wait, _LONGEST_WAIT_SECONDS))

    @contextlib.asynccontextmanager
    async def owning(
        self, run_id: str, *, patience: float = 0.0, cancel: bool = False
    ) -> AsyncIterator[Run]:
        lease = await self.acquire(run_id, patience=patience, cancel=cancel)
        try:
            yield self.new_run(lease, await read_journal(self._store, run_id))
        finally:
            await self._store.release(lease)

    async def advance(
        self, run: Run, flow: Workflow, input: Any, *, sync_first: bool = False
    ) -> Result:
        result = None
        try:
            with self._active.holding(run):
                await commit(run, sync=sync_first)
                result = await Advance(run, flow, input).until_stopped()
                return result
        finally:
            await self.parking.keep(run, paused=result is not None and result.status == "paused")

    async def aclose(self) -> None:
        await self.parking.aclose()
        await self._active.aclose()


async def read_journal(store: Store, run_id: str) -> Journal:
    check_name("A run id", run_id)
    return Journal(run_id, decode_journal(run_id, await store.read(run_id)))
