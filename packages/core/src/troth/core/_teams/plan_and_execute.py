"""The strategy of planning first, which a supervisor and two patterns share."""

import asyncio
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, Literal

import msgspec

from troth.core._kernel.asks import ask
from troth.core._kernel.parallel import parallel
from troth.core._kernel.policy import check_count
from troth.core._stability import stable
from troth.core._teams.plans import Plan, Subtask, refuse_renumbered, sound, still_to_do
from troth.core._teams.results import Turn
from troth.core._teams.team import Team
from troth.core._wording import shorten
from troth.core.errors import DefinitionError, InvalidValue, MemberFailed

_APPROVAL = 'Carry out this plan? Answer yes, no, {"reject": "REASON"} or an edited plan.'


class _Rejection(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    reject: str


class _Edit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # Stricter than `Plan`, or a payload sent back with "reject" added would be carried out.
    subtasks: tuple[Subtask, ...]


@stable
@dataclass(frozen=True, kw_only=True)
class PlanAndExecute:
    """The lead writes a `Plan`, and members carry it out. A round is one plan.

    A subtask sees the results that it depends on. After a failure the lead plans the rest again;
    with no round left or nothing new to try, that failure fails the team.

    Attributes:
        concurrency: Above 1, a subtask starts as soon as those that it depends on have ended.
        approve: Whether a person approves, rejects or edits each plan first.
    """

    concurrency: int = 1
    approve: bool = False
    max_subtasks: int = 20

    max_rounds: ClassVar[int] = 3
    prompts: ClassVar[Mapping[str, str]] = MappingProxyType(
        {
            "plan": (
                "Plan the task in as few subtasks as it needs, numbered from 1. An agent sees "
                "only the task, its instruction and the results that it depends on."
            ),
            "replan": (
                "Plan all that is left, in another way. Repeat, word for word, the subtasks that "
                "are not started and still needed. Give new ids to new work, which may depend "
                "on finished subtasks. If there is no other way, give no subtasks."
            ),
        }
    )

    def __post_init__(self) -> None:
        check_count("concurrency", self.concurrency)
        check_count("max_subtasks", self.max_subtasks)
        if not isinstance(self.approve, bool):
            raise DefinitionError(f"approve must be True or False; got {self.approve!r}.")

    async def __call__(self, team: Team) -> Any:
        progress, failure = _Progress(self, team), None
        while True:
            if failure is not None and team.round == team.max_rounds:
                raise failure
            team.next_round()
            plan = await progress.next_plan(may_be_empty=failure is not None)
            if failure is not None and not progress.left_of(plan):
                raise failure
            if (agreed := await progress.approved(plan) if self.approve else plan) is None:
                continue
            try:
                await progress.carry_out(agreed)
            except MemberFailed as error:
                failure = error
                await team.note("subtasks", progress.state())
            else:
                await progress.report_dropped()
                return await team.conclude()


class _Progress:
    """What has been finished, through all the plans of one run."""

    def __init__(self, options: PlanAndExecute, team: Team) -> None:
        self._options, self._team = options, team
        self._finished: dict[int, Subtask] = {}
        self._not_started: list[Subtask] = []
        self._results: dict[int, Turn] = {}

    def state(self) -> dict[str, list[int]]:
        not_started = sorted({subtask.id for subtask in self._not_started})
        return {"finished": sorted(self._finished), "not started": not_started}

    async def report_dropped(self) -> None:
        if dropped := [subtask.instruction for subtask in self._not_started]:
            await self._team.note("planned earlier, and then changed or left out", dropped)
        for text in dropped:
            self._team.add_caveat(f"A later plan changed or left out a subtask: {shorten(text)}")

    def left_of(self, plan: Plan) -> list[Subtask]:
        return still_to_do(plan, self._finished)

    async def next_plan(self, *, may_be_empty: bool) -> Plan:
        prompt = self._team.prompts["replan" if may_be_empty else "plan"]
        check = functools.partial(self._sound, may_be_empty=may_be_empty)
        return await self._team.decide(Plan, prompt, name="plan", check=check)

    async def approved(self, plan: Plan) -> Plan | None:
        """The plan to carry out, or None if a person wants another."""
        prompt, expect = _APPROVAL, Literal["yes", "no"] | bool | _Rejection | _Edit
        while isinstance(answer := await ask(prompt, plan, expect=expect), _Edit):
            try:
                edited = self._sound(Plan(answer.subtasks), may_be_empty=False)
            except InvalidValue as error:
                prompt = f"That edit cannot be used. {error} {_APPROVAL}"
            else:
                await self._team.note("plan as edited by the user", edited)
                return edited
        if isinstance(answer, _Rejection):
            await self._team.note("plan rejected by the user", answer.reject)
        elif answer in ("yes", True):
            return plan
        else:
            await self._team._declined()
        return None

    async def carry_out(self, plan: Plan) -> None:
        subtasks, limit = self.left_of(plan), self._options.concurrency
        ended = {subtask.id: asyncio.Event() for subtask in subtasks}
        for id in ended:
            self._finished.pop(id, None)
        planned = {subtask.instruction for subtask in subtasks}
        left_out = (old for old in self._not_started if old.instruction not in planned)
        self._not_started = [*left_out, *subtasks]
        slots = asyncio.Semaphore(limit)

        async def branch(subtask: Subtask, before: Sequence[Subtask]) -> None:
            # One branch each whatever the limit, so that it can change during a pause.
            waits = [s.id for s in before if limit == 1 or s.id in subtask.depends_on]
            try:
                for id in waits:
                    await ended[id].wait()
                if all(id in self._finished for id in waits):  # Or else one failed or paused.
                    async with slots:
                        await self._do(subtask)
            finally:
                ended[subtask.id].set()

        await parallel(
            *(functools.partial(branch, s, subtasks[:place]) for place, s in enumerate(subtasks))
        )

    async def _do(self, subtask: Subtask) -> None:
        self._not_started.remove(subtask)
        needed = [self._results[id] for id in subtask.depends_on]
        turn = await self._team.assign(subtask.agent, subtask.instruction, sees=needed)
        self._finished[subtask.id], self._results[subtask.id] = subtask, turn

    def _sound(self, plan: Plan, *, may_be_empty: bool) -> Plan:
        plan = sound(plan, self._team.members, self._finished, self._options.max_subtasks)
        refuse_renumbered(plan, self._finished)
        if not (may_be_empty or self.left_of(plan)):
            raise InvalidValue("The plan needs at least one subtask that is not finished.")
        return plan
