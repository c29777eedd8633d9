"""Middleware that hands a BLOCKED verdict back to the agent."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from troth.contract_verifier._contracts.contract import ExecutionContract, require_contract
from troth.contract_verifier._contracts.stored import as_recorded, record_once
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._judge import judge
from troth.contract_verifier._objection import objection, require_max_blocks
from troth.contract_verifier._recording.masking import masked_data
from troth.contract_verifier._sources.journal import story_of
from troth.contract_verifier._story import Answer
from troth.core import Middleware, current, stable
from troth.core.kernel import record_value
from troth.core.models import ModelRequest, Reply

_RECORD_NAME = "gate objection"  # Stored in journals: renaming it would reset their counts.
_PARTS_OF_A_RUN = ("agent", "tool", "step", "node", "graph")


@stable
class Gate(Middleware):
    """Sends an agent back to work while its final answer would be BLOCKED.

    After `max_blocks` objections in a run, counted across resumes, the answer goes through
    whatever its verdict. So call `verify` on the finished run too.

    A gate on the agent or team that is the run records its contract in the journal, and
    `verify` then needs none. One on a sub-agent does so only with `whole_run`, since a contract
    for a part of the work could pass a run whose other parts went wrong.
    """

    def __init__(
        self, contract: ExecutionContract, /, *, max_blocks: int = 3, whole_run: bool = False
    ) -> None:
        if type(contract).__name__ == "Run":
            raise VerifierError(
                "This Gate is for Troth's own agents, and takes a contract. For a recorded run, "
                "import Gate from troth.contract_verifier.langgraph, .langchain or .adk."
            )
        require_contract(contract)
        require_max_blocks(max_blocks)
        self.contract, self.max_blocks = contract, max_blocks
        self.whole_run = whole_run
        self._stored = as_recorded(contract)

    async def on_model(
        self, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[Reply]]
    ) -> Reply:
        self._record_contract()  # Now, so that a run that never gives an answer has it too.
        return await proceed(request)

    async def on_answer(self, answer: Any) -> str | None:
        self._record_contract()
        journal = current().journal

        def decide() -> str | None:
            earlier = [text for text in journal.values_named(_RECORD_NAME) if text]
            if (blocks_left := self.max_blocks - len(earlier)) <= 0:
                return None
            story = replace(story_of(journal), ending=Answer(masked_data(answer)))
            return objection(judge(story, self.contract), earlier, blocks_left)

        return record_value(_RECORD_NAME, decide)

    def _record_contract(self) -> None:
        if self.whole_run or not _is_in_a_part():
            record_once(self._stored)


def _is_in_a_part() -> bool:
    calls, key = current().journal.calls, current().call_key
    while key and calls[key].kind not in _PARTS_OF_A_RUN:
        key = calls[key].parent_key
    return bool(key)
