"""Record and gate an agent from LangChain's `create_agent`. Needs the `langchain` extra."""

from typing import Annotated, Any, NotRequired

import anyio

from troth.contract_verifier._adapters.extras import needing
from troth.contract_verifier._adapters.review import VERDICT_KEY, Review
from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._recording.run import Run
from troth.core import beta

with needing("langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, hook_config
    from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr

    from troth.contract_verifier._adapters.langchain_recorder import Recorder
    from troth.contract_verifier._adapters.langchain_review import reviewed

__all__ = ["Gate", "Recorder"]


class _GateState(AgentState[Any]):
    troth_verdict: NotRequired[Annotated[dict[str, Any] | None, OmitFromInput]]
    # Kept apart from the messages, because other middleware may summarise those away.
    troth_blocks: NotRequired[Annotated[int, PrivateStateAttr]]


@beta
class Gate(AgentMiddleware[_GateState, Any, Any]):
    """Sends the agent back to work while its answer would be BLOCKED.

    After `max_blocks` objections in one turn of the user's, the answer goes through. So read
    `result["troth_verdict"]`, which holds the verdict as `Verdict.to_dict` gives it.

    Args:
        standard: A contract judges the agent's messages. A run judges what its `Recorder` saw.
    """

    state_schema = _GateState

    def __init__(self, standard: ExecutionContract | Run, /, *, max_blocks: int = 3) -> None:
        super().__init__()
        self._review = Review(standard, max_blocks)

    def before_agent(self, state: _GateState, runtime: Any) -> dict[str, Any]:
        return {VERDICT_KEY: None, "troth_blocks": 0}

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _GateState, runtime: Any) -> dict[str, Any]:
        blocks = state.get("troth_blocks", 0)
        update = reviewed(self._review, state, blocks)
        if "messages" in update:
            update |= {"jump_to": "model", "troth_blocks": blocks + 1}
        return update

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: _GateState, runtime: Any) -> dict[str, Any]:
        return await anyio.to_thread.run_sync(self.after_agent, state, runtime)
