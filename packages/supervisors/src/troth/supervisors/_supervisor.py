"""`SupervisorAgent`: a lead, its members and a strategy."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Self

from troth.core import Agent, stable
from troth.core.diagnostics import choices_hint
from troth.core.errors import DefinitionError, UsageError
from troth.core.models import Model
from troth.core.teams import PlanAndExecute, Team, TeamAgent, TeamResult, Turn
from troth.supervisors._dynamic import Dynamic
from troth.supervisors._magentic import Magentic
from troth.supervisors._round_robin import RoundRobin
from troth.supervisors._split import ModelSplit

Strategy = Callable[[Team], Awaitable[Any]]

_STRATEGIES: dict[str, Callable[[], Strategy]] = {
    "plan_and_execute": PlanAndExecute,
    "round_robin": RoundRobin,
    "dynamic": Dynamic,
    "magentic": Magentic,
}
_ROUNDS_OF_OWN_STRATEGY = 10


@stable
class SupervisorAgent(TeamAgent[TeamResult]):
    """A team that runs wherever an `Agent` does. Its output is a `TeamResult`.

    >>> from troth.core.testing import ScriptedModel
    >>> lead = ScriptedModel(['{"subtasks": [{"id": 1, "instruction": "Greet."}]}', "It said hi."])
    >>> team = SupervisorAgent(lead, agents=[Agent(ScriptedModel(["Hi."]), name="greeter")])
    >>> team.run_sync("Greet me.").output.answer
    'It said hi.'

    Args:
        model: The lead. As an `Agent`, it can have instructions, middleware and a typed `output`.
        agents: Agents, teams, patterns, and functions of one text. Each needs its own name.
        strategy: `"plan_and_execute"`, `"round_robin"`, `"dynamic"` or `"magentic"`; one with
            options, such as `PlanAndExecute(approve=True)`; or an async function of a `Team`.
        max_rounds: When they run out, the status is `limit`. The default is the strategy's.
        prompts: Replacements for some of those in the attribute `prompts`.
    """

    def __init__(
        self,
        model: Model | Agent | ModelSplit,
        agents: Iterable[Callable[..., Any]],
        *,
        strategy: str | Strategy = "plan_and_execute",
        max_rounds: int | None = None,
        name: str = "supervisor",
        description: str = "",
        prompts: Mapping[str, str] | None = None,
        version: str | None = None,
    ) -> None:
        self._strategy = _as_strategy(strategy)
        self._split = model if isinstance(model, ModelSplit) else None
        if max_rounds is None:
            max_rounds = getattr(self._strategy, "max_rounds", _ROUNDS_OF_OWN_STRATEGY)
        super().__init__(
            model.planner if isinstance(model, ModelSplit) else model,
            agents,
            name=name,
            max_rounds=max_rounds,
            description=description,
            prompts=prompts,
            version=version,
        )
        if not self.members:
            raise DefinitionError(f"Supervisor {name!r} has no agents. Give it at least one.")
        if self._split is not None:
            self._hand_to_executor(self._split)

    async def work(self, team: Team) -> TeamResult:
        answer = await self._strategy(team)
        if self.output is str and isinstance(answer, Turn | TeamResult):
            raise UsageError(
                f"A strategy must return the answer, of type str, and returned a "
                f"{type(answer).__name__}. Return a turn's `text`, or `await team.conclude()`."
            )
        return team.result(answer)

    def default_prompts(self) -> dict[str, str]:
        return super().default_prompts() | dict(getattr(self._strategy, "prompts", {}))

    def with_model(self, model: Model) -> Self:
        """A copy whose lead and members all call this model, unless it has a split of its own."""
        return self if self._split else super().with_model(model)

    def _hand_to_executor(self, split: ModelSplit) -> None:
        for name in split.keep:
            if name not in self.members:
                hint = choices_hint(name, self.members)
                raise DefinitionError(f"ModelSplit keeps {name!r}, which is no member. {hint}")
        self.members = {
            name: member if name in split.keep else member.with_model(split.executor)
            for name, member in self.members.items()
        }


def _as_strategy(given: str | Strategy) -> Strategy:
    if isinstance(given, str):
        if (known := _STRATEGIES.get("_".join(given.lower().replace("-", " ").split()))) is None:
            hint = choices_hint(given, _STRATEGIES)
            raise DefinitionError(f"There is no strategy {given!r}. {hint}")
        return known()
    if isinstance(given, type):
        raise DefinitionError(f"Give an instance of the strategy: `{given.__name__}()`.")
    if not _can_lead(given):
        raise DefinitionError(
            f"A strategy is one of {', '.join(_STRATEGIES)}, or an `async def strategy(team)`; "
            f"got {given!r}."
        )
    return given


def _can_lead(strategy: Strategy) -> bool:
    try:
        inspect.signature(strategy).bind("team")
    except (TypeError, ValueError):
        return False
    return any(map(inspect.iscoroutinefunction, [strategy, type(strategy).__call__]))
