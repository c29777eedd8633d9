"""The operator, who rules on calls whose outcome is unknown by looking at the ledger."""

import asyncio
from collections.abc import Callable, Collection
from typing import NamedTuple

from .ledger import Ledger
from .waiting import POLL_SECONDS


class Ruling(NamedTuple):
    run: str
    effect: str
    has_happened: bool
    had_to_wait: bool  # It had not happened at the first look, and its former owner could act.

    @property
    def came_late(self) -> bool:
        """Whether "retry" at the first look would have made the effect happen twice."""
        return self.has_happened and self.had_to_wait


class Operator:
    def __init__(self, ledger: Ledger, living: Callable[[], Collection[str]]) -> None:
        self._ledger, self._living = ledger, living
        self.rulings: list[Ruling] = []
        self.waiting: set[str] = set()

    async def rule(self, run: str, effect: str) -> object:
        """The answer to give.

        The fence stops records, and not a call that has begun. So "retry" waits until each former
        owner is dead or has left the run's nodes. One refused write does not show that, as a
        parallel branch may still be on its way to its effect.
        """
        had_to_wait = False
        while True:
            living = self._living()  # First, or one could act and die between the two looks.
            self._ledger.refresh()
            happened = self._ledger.effects(run, effect)
            if happened or not self._ledger.is_inside(run, living):
                self.waiting.discard(run)
                self.rulings.append(Ruling(run, effect, bool(happened), had_to_wait))
                return {"result": happened[0].receipt} if happened else "retry"
            had_to_wait = True
            self.waiting.add(run)
            await asyncio.sleep(POLL_SECONDS)
