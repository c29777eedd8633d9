"""The decision that every framework's gate makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._objection import objection, require_max_blocks
from troth.contract_verifier._recording.run import Run, require_run
from troth.contract_verifier._stored import records as r
from troth.contract_verifier._verdict import Verdict
from troth.contract_verifier._verify import verify

VERDICT_KEY = "troth_verdict"
_STEPS = (
    r.ModelCalled, r.ToolStarted, r.ToolCalled, r.FileRead, r.FileChanged, r.CommandRun, r.Fetched,
    r.Retrieved,
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Review:
    standard: ExecutionContract | Run
    max_blocks: int

    def __post_init__(self) -> None:
        if not isinstance(self.standard, ExecutionContract | Run):
            raise VerifierError(
                "A gate takes a contract, such as `ExecutionContract.code_change(goal=…)`, or a "
                f"run from `Harness.start_run`; got {type(self.standard).__name__}."
            )
        require_max_blocks(self.max_blocks)

    def verdict(
        self, answer: object, conversation: Callable[[], object], has_calls: bool
    ) -> Verdict:
        """`has_calls` says that the conversation shows a call of a tool."""
        if not isinstance(self.standard, Run):
            return verify(conversation(), self.standard)
        if has_calls and not _has_steps(self.standard):
            raise VerifierError(
                "The agent has called tools, but the gate's run has no record of any call, "
                "so there is nothing to judge. Add `Recorder(run)` to the callbacks "
                "(in ADK, to the app's plugins), or give the gate a contract in place of the run."
            )
        return self.standard.judge(answer)

    def objection(self, verdict: Verdict, earlier: Sequence[str], this_turn: int) -> str | None:
        return objection(verdict, earlier, self.max_blocks - this_turn)


def _has_steps(run: Run) -> bool:
    """Tools that record their own steps need no recorder."""
    entries = require_run(run).file.entries
    return any(isinstance(one, _STEPS) and one.origin == "reported" for _, one in entries)
