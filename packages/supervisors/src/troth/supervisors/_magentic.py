"""The orchestrator of Magentic-One (Fourney et al., 2024, arXiv:2411.04468, section 4.1)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Annotated, Any, ClassVar

import msgspec

from troth.core import stable
from troth.core.diagnostics import check_count
from troth.core.errors import MemberFailed, Stalled
from troth.core.teams import Team, Turn


class TaskLedger(msgspec.Struct, frozen=True, kw_only=True):
    verified_facts: Annotated[tuple[str, ...], "Given in the task, or confirmed since."] = ()
    facts_to_look_up: tuple[str, ...] = ()
    facts_to_derive: Annotated[tuple[str, ...], "By reasoning or computing."] = ()
    educated_guesses: Annotated[tuple[str, ...], "From memory, and not checked."] = ()
    plan: Annotated[tuple[str, ...], msgspec.Meta(min_length=1), "Steps, and who takes each."]


class Revision(msgspec.Struct, frozen=True):
    reflection: Annotated[str, "What went wrong, what was learned, and what will be different."]
    ledger: TaskLedger


class ProgressLedger(msgspec.Struct, frozen=True, kw_only=True):
    reason: str = ""
    request_satisfied: bool
    in_loop: bool = False
    making_progress: bool = True
    agent: Annotated[str | None, "Who speaks next."] = None
    instruction: str | None = None


@stable
@dataclass(frozen=True, kw_only=True)
class Magentic:
    """An outer loop keeps the task ledger, and an inner one the progress ledger.

    A round is one member's turn or one new plan. The team may not end on a failed turn.

    Attributes:
        max_stalls: The highest stall count at which work goes on. Above it, the lead replans.
        max_replans: After this many, a further stall ends the run with the status `stalled`.
    """

    max_stalls: int = 2
    max_replans: int = 2

    max_rounds: ClassVar[int] = 20
    prompts: ClassVar[Mapping[str, str]] = MappingProxyType(
        {
            "task_ledger": (
                "Before any work, set down what is known and what is not. Then make a short "
                "plan for this team. Not every member has to be used."
            ),
            "progress_ledger": (
                "Judge the work so far. The request is not satisfied if the last turn failed. A "
                "team that has just begun is making progress. Unless the request is satisfied, "
                "choose who speaks next, and tell them what to do."
            ),
            "replan": (
                "The team is stuck. Find the cause, and write a new ledger whose plan avoids it. "
                "The team will see only that ledger, so put in it all that has been found or done."
            ),
        }
    )

    def __post_init__(self) -> None:
        check_count("max_stalls", self.max_stalls, least=0)
        check_count("max_replans", self.max_replans, least=0)

    async def __call__(self, team: Team) -> Any:
        prompts = team.prompts
        ledger = await team.decide(TaskLedger, prompts["task_ledger"], name="task ledger", sees=[])
        work, replans = _Work(team), 0
        while not await work.until_done_or_stuck(ledger, self.max_stalls):
            if replans == self.max_replans:
                raise Stalled(
                    f"The team is still stuck after max_replans={replans}. {work.obstacle()} To "
                    "go on, raise that and resume."
                )
            team.next_round()
            shown, replans = work.context(ledger), replans + 1
            revision = await team.decide(Revision, prompts["replan"], name="replan", sees=shown)
            ledger = revision.ledger
        return await team.conclude(sees=[_as_text(ledger), *team.turns])


class _Work:
    """The inner loop."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._cleared = 0  # Turns under earlier plans, which nobody is shown.
        self._failure: MemberFailed | None = None
        self._reason = ""

    def context(self, ledger: TaskLedger) -> Sequence[Turn | str]:
        return [_as_text(ledger), *self._team.turns[self._cleared :]]

    def obstacle(self) -> str:
        return str(self._failure or f"Its lead says: {self._reason}")

    async def until_done_or_stuck(self, ledger: TaskLedger, max_stalls: int) -> bool:
        team, stalls = self._team, 0
        # A failure that no turn has made good stays in sight, as the team may not end on it.
        self._cleared = len(team.turns) - (self._failure is not None)
        while True:
            shown, prompt = self.context(ledger), team.prompts["progress_ledger"]
            progress = await team.decide(
                ProgressLedger, prompt, name="progress ledger", sees=shown, check=_is_whole
            )
            if progress.request_satisfied:
                if self._failure is not None:
                    raise self._failure
                return True
            # The paper is silent on recovery. In its authors' code, a good step takes one off.
            stuck = progress.in_loop or not progress.making_progress
            stalls, self._reason = max(0, stalls + (1 if stuck else -1)), progress.reason
            await team.note("stall count", stalls)
            if stalls > max_stalls:
                return False
            team.next_round()
            try:
                await team.assign(progress.agent or "", progress.instruction or "", sees=shown)
                self._failure = None
            except MemberFailed as error:
                self._failure = error


def _is_whole(progress: ProgressLedger) -> None:
    has_next_step = progress.agent and (progress.instruction or "").strip()
    if not (progress.request_satisfied or has_next_step):
        raise ValueError("The request is not satisfied, so give an agent and an instruction.")


def _as_text(ledger: TaskLedger) -> str:
    sections = [
        f"{name.replace('_', ' ').capitalize()}:" + "".join(f"\n- {item}" for item in items)
        for name, items in msgspec.structs.asdict(ledger).items()
        if items
    ]
    return "\n\n".join(["The task ledger.", *sections])
