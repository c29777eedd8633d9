"""`Team`: one run of a team, as its strategy sees it. It holds no logic of resuming."""

import asyncio
import dataclasses
import functools
import operator
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from troth.core._agent.agent import Agent
from troth.core._agent.loop import Loop
from troth.core._agent.toolbox import INHERITED
from troth.core._agent.unusable import fail_until_retried
from troth.core._kernel.calls import call, known_causes
from troth.core._kernel.policy import CallSpec, Storage
from troth.core._kernel.scope import current_scope
from troth.core._models.messages import AssistantMessage, Message, UserMessage
from troth.core._stability import stable
from troth.core._teams.briefing import Briefing, Shown, as_news
from troth.core._teams.costs import costs_of
from troth.core._teams.decisions import Decision, codec_for, known_name
from troth.core._teams.failed_turns import DECLINED, why_it_stands
from troth.core._teams.results import TeamResult, Turn, caveats_of
from troth.core._tracebacks import told_to_a_model
from troth.core._values.fields import name_of
from troth.core._values.plain import as_text, canonical, displayable
from troth.core._wording import shorten
from troth.core.errors import GaveUp, LimitReached, MemberFailed, UsageError

if TYPE_CHECKING:
    from troth.core._teams.team_agent import TeamAgent

T = TypeVar("T")
_MAX_ERROR_CHARS = 2000
_DECIDED = AssistantMessage("I will answer when I am asked for the final answer.")


class _Place(NamedTuple):
    """Where a turn is in the team's order. Each act of the main line begins a stage."""

    stage: int
    number_in_branch: int
    branch: tuple[int, ...]

    def is_before(self, stage: int, branch: tuple[int, ...]) -> bool:
        return self.stage < stage or all(map(operator.eq, self.branch, branch))


@dataclasses.dataclass(frozen=True, slots=True)
class _Work:
    place: _Place
    turn: Turn
    output: Any = None
    failed_calls: tuple[str, ...] = ()
    stands: MemberFailed | None = None  # A failure that may not be worked around.


@stable
class Team:
    """What a strategy works with. A strategy is `async def strategy(team)`, giving the answer.

    Decisions and turns are recorded, so a strategy is plain code and a resume repeats neither.
    Its methods may be called from `parallel` branches, and not from inside a step. In a branch,
    give `sees`: the default includes whatever the other branches happen to have finished.

    Attributes:
        task: The text of the prompt's last message.
        members: What the lead is told of each member, by name.
        prompts: The prompts in force, by name.
        round: The number of the current round, or 0 before the first.
    """

    def __init__(self, agent: "TeamAgent", messages: Sequence[Message]) -> None:
        self._agent, self._frame = agent, current_scope("A team").frame
        self._briefing = Briefing.of(messages, agent.prompts, agent.name)
        self.task, self.prompts = self._briefing.task.text, agent.prompts
        self.members: Mapping[str, str] = agent.roster()
        self.round, self.max_rounds = 0, agent.max_rounds
        self._lead = _briefed(agent.lead, self.prompts["lead"], self.members)
        self._lead_saw = self._briefing.with_task()
        self._lead_heard = self._briefing.with_task()  # The same, without its decisions.
        self._caveats: list[str] = []
        self._work: list[_Work] = []
        self._untold: list[_Work] = []
        self._stage = 0
        self._begun: Counter[tuple[int, ...]] = Counter()

    @property
    def turns(self) -> tuple[Turn, ...]:
        """The members' work so far, failures included. Timing never changes its order."""
        return _in_order(self._work)

    def next_round(self) -> None:
        """Begin a round. With none left, the run stops with the status `limit`."""
        self._next_stage()
        if self.round >= self.max_rounds:
            error = self.turns[-1].error if self._work else None
            last = f" Its last turn failed with {shorten(error)}" if error else ""
            raise LimitReached(
                f"Team {self._agent.name!r} did not finish within max_rounds={self.round}. Raise "
                f"that and resume, or see in the journal what it kept doing.{last}"
            )
        self.round += 1

    async def decide(
        self,
        output: type[T],
        prompt: str,
        *,
        name: str | None = None,
        sees: Sequence[Shown] | None = None,
        check: Callable[[T], T | None] | None = None,
        is_answer: bool = False,
    ) -> T:
        """Ask the lead for a typed decision. A field called `agent` can only name a member.

        One that does not fit is sent back. After the lead's `max_repairs`, the run fails.

        Args:
            name: Its name in the journal. The default is the type's.
            sees: Turns and texts to show after the task. By default the lead sees every turn,
                note and earlier decision.
            check: Raises `ValueError` to send the decision back, or returns a corrected one.
            is_answer: Whether the lead's output checks and gates judge it, as a final answer.
        """
        codec = codec_for(cast(Any, output))

        async def ask(messages: Sequence[Message]) -> Any:
            decision = Decision(codec, list(self.members), check)
            loop = Loop(self._decider, decision, INHERITED.get(), is_final=is_answer)
            return (await loop.converse(messages))[0]

        return cast(T, await self._ask_lead(name or name_of(output), codec, prompt, sees, ask))

    async def conclude(self, *, sees: Sequence[Shown] | None = None) -> Any:
        """Have the lead write the final answer, from the turns and notes or from `sees`."""

        async def ask(messages: Sequence[Message]) -> Any:
            # Shown its decisions, a small model would answer in their form.
            shown = [*self._lead_heard, messages[-1]] if sees is None else messages
            return (await self._lead._loop_here().converse(shown))[0]

        codec = self._lead._output_codec
        return await self._ask_lead("answer", codec, self.prompts["conclude"], sees, ask)

    async def assign(
        self, agent: str, instruction: str = "", *, sees: Sequence[Shown] | None = None
    ) -> Turn:
        """Have a member take a turn. Raises `MemberFailed`; the turn is then kept as a failure.

        If the turn had run a step or tool that is not idempotent, or a person declined its plan,
        catching the error is no way around it: the team's next act, or its end, raises it again.

        Args:
            instruction: Without one, the member is given the task as its own.
            sees: Turns and texts to show beside the task. The default is every turn so far.
        """
        if not (isinstance(agent, str) and isinstance(instruction, str)):
            got = f"{type(agent).__name__} and {type(instruction).__name__}"
            raise UsageError(
                f"`assign` takes a member's name and an instruction, as text; got {got}."
            )
        shown, place = self.turns if sees is None else sees, self._next_place()
        # Neither what it sees nor a prompt is part of the identity, so both can change in a pause.
        identity = canonical(self._briefing.without_prompt(instruction))
        chosen = known_name(agent, self.members or self._agent.members)
        with self._agent.engage(chosen, self) as name:
            member, briefing = self._agent.members[name], self._briefing
            if instruction:
                messages = briefing.for_member(name, instruction, shown)
            else:
                messages = briefing.with_task(shown)
            # Turns that begin together are all engaged before one ends, live and on a replay.
            await asyncio.sleep(0)
            work = functools.partial(self._agent._take_turn, member, messages)
            try:
                output = (await member._recorded(work, identity, canonical(instruction))).output
            except Exception as error:
                raise self._failure(place, name, instruction, error) from error
        text = as_text(member._handed_on(output))
        caveats = output.caveats if isinstance(output, TeamResult) else ()
        turn = Turn(agent=name, instruction=instruction, text=text, caveats=caveats)
        return self._keep(_Work(place, turn, output))

    def output_of(self, turn: Turn) -> Any:
        """A turn's output in the member's own type."""
        for work in self._work:
            if work.turn is turn:
                return work.output
        raise UsageError("That turn is not this run's. Give one from `assign` or `turns`.")

    async def note(self, name: str, value: Any) -> None:
        """Put a fact in the journal, where a trace shows it, and tell the lead."""

        async def body() -> Any:
            return displayable(value)

        self._next_stage()
        await call(CallSpec(kind="note", name=name, effect="none"), body, identity=self._history())
        self._tell_lead([UserMessage(f"{name}: {as_text(value)}")])

    def add_caveat(self, text: str) -> None:
        """Add a sentence to the result's `caveats`."""
        self._caveats.append(text)

    async def give_up(self, reason: str) -> None:
        """Fail with `GaveUp`. If the run is resumed with `retry=True`, this returns instead."""
        await self._end("give up", reason.strip() or "it gave no reason.")

    def result(self, answer: Any) -> TeamResult:
        """The answer, with the turns and the bill so far, as the agent's `result_type`."""
        calls, lead = self._frame.run.journal.calls_in(self._frame.key), self._lead
        members = self._agent.members.items()
        sharing = [name for name, one in members if getattr(one, "model", None) is lead.model]
        name = self._agent.name if lead.name == Agent.name else lead.name
        return (self._agent.result_type or TeamResult)(
            answer=answer,
            caveats=(*caveats_of(self.turns, is_done=answer is not None), *self._caveats),
            turns=self.turns,
            rounds=self.round,
            costs=costs_of(calls, name, lead.model, sharing),
        )

    @functools.cached_property
    def _decider(self) -> Agent:
        return dataclasses.replace(self._lead, tools=(), tool_choice="auto")

    async def _declined(self) -> None:
        await self._end(DECLINED, "the user declined its plan.")

    async def _end(self, name: str, why: str) -> None:
        self._next_stage()
        error = GaveUp(f"Team {self._agent.name!r} gave up: {why}")
        await fail_until_retried(error, kind="ending", name=name)
        self._tell_lead([UserMessage(self.prompts["retry"])])

    async def _ask_lead(
        self,
        name: str,
        codec: Storage,
        prompt: str,
        sees: Sequence[Shown] | None,
        ask: Callable[[Sequence[Message]], Awaitable[Any]],
    ) -> Any:
        self._next_stage()
        self._tell_lead([])
        known = self._lead_saw if sees is None else self._briefing.with_task(sees)
        messages = [*known, question := UserMessage(prompt)]
        spec = CallSpec(kind="decision", name=name, effect="none", output=codec)
        value = await call(spec, lambda: ask(messages), identity=self._history())
        if sees is None:
            self._lead_saw += [question, AssistantMessage(as_text(value))]
            self._lead_heard.append(_DECIDED)
        return value

    def _tell_lead(self, more: Sequence[Message]) -> None:
        self._lead_saw += (news := [*as_news(_in_order(self._untold)), *more])
        self._lead_heard += news
        self._untold = []

    def _history(self) -> bytes:
        """Once a retry has changed a failure, what was decided about it is void."""
        return canonical([(work.failed_calls, work.turn.error) for work in self._failed()])

    def _failed(self) -> list[_Work]:
        """Without those of branches that may still be running, as timing decides what is known."""
        here = self._branch()
        known = (work for work in self._work if work.place.is_before(self._stage, here))
        return sorted((w for w in known if w.turn.error is not None), key=lambda w: w.place)

    def _branch(self) -> tuple[int, ...]:
        scope = current_scope("A team")
        if scope.frame is not self._frame:
            raise UsageError(
                "Use a `Team` from its strategy or from `parallel` branches, not from inside a "
                "step or a tool. A resume skips those, and the team would lose their turns."
            )
        return scope.path

    def _next_stage(self) -> None:
        if not self._branch():
            self._stage += 1
            self._begun.clear()
        self._raise_what_stands()

    def _raise_what_stands(self) -> None:
        for work in self._failed():
            if work.stands is not None:
                raise work.stands

    def _next_place(self) -> _Place:
        """Turns in parallel branches are ordered by branch, whichever began or ended first."""
        self._next_stage()
        branch = self._branch()
        self._begun[branch] += 1
        return _Place(self._stage, self._begun[branch], branch)

    def _keep(self, work: _Work) -> Turn:
        self._work.append(work)
        self._untold.append(work)
        return work.turn

    def _failure(
        self, place: _Place, name: str, instruction: str, error: Exception
    ) -> MemberFailed:
        why = shorten(told_to_a_model(error).removesuffix(": "), _MAX_ERROR_CHARS)
        run = self._frame.run
        keys = known_causes(run, error)
        obstacle = why_it_stands([run.journal.calls[key] for key in keys])
        text = f"Member {name!r} of team {self._agent.name!r} failed with {why}"
        failure = MemberFailed(f"{text}\n{obstacle}" if obstacle else text)
        turn = Turn(agent=name, instruction=instruction, error=why)
        self._keep(_Work(place, turn, failed_calls=keys, stands=failure if obstacle else None))
        return failure


def _in_order(work: Sequence[_Work]) -> tuple[Turn, ...]:
    return tuple(item.turn for item in sorted(work, key=lambda item: item.place))


def _briefed(lead: Agent, role: str, members: Mapping[str, str]) -> Agent:
    roster = "".join(f"\n- {name}: {about}".removesuffix(": ") for name, about in members.items())
    instructions = "\n\n".join(filter(None, [lead.instructions, role + roster]))
    return dataclasses.replace(lead, instructions=instructions)
