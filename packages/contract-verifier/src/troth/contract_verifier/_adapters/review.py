"""The decision that every framework's gate makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._objection import objection, require_max_blocks
from troth.contract_verifier._recording.run import Run
from troth.contract_verifier._verdict import Verdict
from troth.contract_verifier._verify import verify

VERDICT_KEY = "troth_verdict"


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

    def verdict(self, answer: object, conversation: Callable[[], object]) -> Verdict:
        if isinstance(self.standard, Run):
            return self.standard.verdict(answer)
        return verify(conversation(), self.standard)

    def objection(self, verdict: Verdict, earlier: Sequence[str], this_turn: int) -> str | None:
        return turn_objection(verdict, earlier, self.max_blocks - this_turn)


def turn_objection(verdict: Verdict, earlier: Sequence[str], blocks_left: int) -> str | None:
    """Earlier turns use up no blocks, but what cannot be cured is still said only once."""
    return objection(verdict, earlier, len(earlier) + blocks_left)
