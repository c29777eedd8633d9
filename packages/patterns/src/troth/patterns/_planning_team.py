"""What the patterns that plan first have in common."""

from typing import ClassVar

from troth.core.errors import DefinitionError
from troth.core.teams import PlanAndExecute, Team, TeamAgent, TeamResult


class PlanningTeam(TeamAgent[TeamResult]):
    """A subclass calls `_plan_with` before `TeamAgent.__init__`, which reads the prompts."""

    _lead_prompt: ClassVar[str]

    async def work(self, team: Team) -> TeamResult:
        return team.result(await self._plan(team))

    def default_prompts(self) -> dict[str, str]:
        return {**super().default_prompts(), **self._plan.prompts, "lead": self._lead_prompt}

    def _plan_with(self, given: PlanAndExecute | None, default: PlanAndExecute) -> None:
        if not isinstance(given, PlanAndExecute | None):
            raise DefinitionError(f"`plan` takes options, as `PlanAndExecute(…)`; got {given!r}.")
        self._plan = given or default
