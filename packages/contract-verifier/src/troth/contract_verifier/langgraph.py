"""Record and gate a graph that you build with LangGraph. Needs the `langgraph` extra."""

from typing import Any

from troth.contract_verifier._adapters.extras import needing
from troth.contract_verifier._adapters.review import Review
from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._objection import OPENING
from troth.contract_verifier._recording.run import Run
from troth.core import beta

with needing("langgraph"):
    from langchain_core.messages import HumanMessage
    from langgraph.channels import LastValue
    from langgraph.graph import END, StateGraph

    from troth.contract_verifier._adapters.langchain_messages import messages_in
    from troth.contract_verifier._adapters.langchain_recorder import Recorder
    from troth.contract_verifier._adapters.langchain_review import reviewed

__all__ = ["Gate", "Recorder"]


@beta
class Gate:
    """A node that answers a BLOCKED verdict with a message that says what to do.

    After `max_blocks` of them since the user last spoke, the answer goes through. A state that
    has the key `troth_verdict` gets the latest verdict there, as `Verdict.to_dict` gives it.

    Args:
        standard: A contract judges the state's `messages`. A run judges what its `Recorder` saw.
    """

    def __init__(self, standard: ExecutionContract | Run, /, *, max_blocks: int = 3) -> None:
        self._review = Review(standard, max_blocks)

    def __call__(self, state: Any) -> dict[str, Any]:
        return reviewed(self._review, state)

    @staticmethod
    def sent_back(state: Any) -> bool:
        """Whether the gate has just objected. Route by this after the node."""
        last = messages_in(state)[-1]
        return isinstance(last, HumanMessage) and last.text.startswith(OPENING)

    def add_to(
        self,
        graph: StateGraph[Any, Any, Any, Any],
        *,
        back_to: str,
        then: str = END,
        name: str = "gate",
    ) -> None:
        """Add the node, and its edges to `back_to` and `then`. Lead final answers to `name`."""
        if not isinstance(graph, StateGraph):
            raise VerifierError(
                f"Expected a StateGraph that is not yet compiled; got {type(graph).__name__}. "
                "For `create_agent`, use `troth.contract_verifier.langchain.Gate`."
            )
        if isinstance(graph.channels.get("messages"), LastValue | None):
            raise VerifierError(
                "A gate adds to the state's `messages`, so that key needs a reducer. "
                "Build the graph on `MessagesState`."
            )
        graph.add_node(name, self)
        graph.add_conditional_edges(name, self.sent_back, {True: back_to, False: then})
