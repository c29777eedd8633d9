"""Middleware that hands a BLOCKED verdict back to the agent."""

from typing import Any

from msgspec.structs import replace

from troth.contract_verifier._contracts.contract import ExecutionContract, require_contract
from troth.contract_verifier._judge import judge
from troth.contract_verifier._objection import objection, require_max_blocks
from troth.contract_verifier._recording.masking import masked_data
from troth.contract_verifier._sources.journal import story_of
from troth.contract_verifier._story import Answer
from troth.core import Middleware, beta, current
from troth.core.kernel import record_value

_RECORD_NAME = "gate objection"  # Stored in journals: renaming it would reset their counts.


@beta
class Gate(Middleware):
    """Sends an agent back to work while its final answer would be BLOCKED.

    After `max_blocks` objections in a run, counted across resumes, the answer goes through
    whatever its verdict. So call `verify` on the finished run too.
    """

    def __init__(self, contract: ExecutionContract, max_blocks: int = 3) -> None:
        require_contract(contract)
        require_max_blocks(max_blocks)
        self.contract, self.max_blocks = contract, max_blocks

    async def on_answer(self, answer: Any) -> str | None:
        journal = current().journal

        def decide() -> str | None:
            earlier = [text for text in journal.values_named(_RECORD_NAME) if text]
            if (blocks_left := self.max_blocks - len(earlier)) <= 0:
                return None
            story = replace(story_of(journal), ending=Answer(masked_data(answer)))
            return objection(judge(story, self.contract), earlier, blocks_left)

        return record_value(_RECORD_NAME, decide)
