"""A service whose runs are advanced by workers elsewhere, and never by this process."""

from collections.abc import Mapping
from typing import Any, Protocol

from troth.core import Budget
from troth.core.journal import Journal
from troth.core.kernel import Workflow
from troth.core.stores import Store
from troth.serve._errors import ServeError
from troth.serve._service.limits import ServerLimits
from troth.serve._service.live import shutting_down
from troth.serve._service.service import Service, Start


class Scheduler(Protocol):
    """What a server needs of a `troth.temporal.Fleet`."""

    workflow: Workflow
    store: Store

    async def start(
        self, input: Any, *, run_id: str | None, conversation: str | None
    ) -> object: ...

    async def answer(self, run_id: str, answers: Mapping[str, Any]) -> None: ...

    async def resume(self, run_id: str, *, budget: Budget | None, retry: bool) -> None: ...

    async def cancel(self, run_id: str) -> object: ...


class FleetService(Service):
    has_workers = True

    def __init__(self, target: Any, fleet: Scheduler, limits: ServerLimits) -> None:
        if not isinstance(getattr(fleet, "workflow", None), Workflow):
            raise ServeError("`fleet` takes a troth.temporal.Fleet, and not its address.")
        super().__init__(target, fleet.store, None, limits)
        if (theirs := fleet.workflow.name) != (ours := self.workflow.name):
            raise ServeError(f"The fleet runs {theirs!r}, and this app serves {ours!r}. Use one.")
        self._fleet = fleet

    async def answer(self, run_id: str, answers: Mapping[str, Any]) -> None:
        await self.journal(run_id)
        await self._fleet.answer(run_id, answers)
        self.live.wake(run_id)

    async def resume(self, journal: Journal, **options: Any) -> None:
        await self._fleet.resume(journal.run_id, **options)
        self.live.wake(journal.run_id)

    async def cancel(self, run_id: str) -> None:
        await self.journal(run_id)
        await self._fleet.cancel(run_id)
        self.live.wake(run_id)

    async def _launch(self, start: Start) -> None:
        if self.live.is_draining:
            raise shutting_down()
        await self._begin_turn(start)
        await self._fleet.start(start.loaded, run_id=start.id, conversation=start.conversation)
