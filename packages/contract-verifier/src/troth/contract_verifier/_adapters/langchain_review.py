"""Judges the state of a LangGraph graph at its gate."""

import json
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from troth.contract_verifier._adapters import langchain_messages as read
from troth.contract_verifier._adapters.review import VERDICT_KEY, Review
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._recording.masking import masked_data


def reviewed(review: Review, state: object, blocks: int | None = None) -> dict[str, Any]:
    """The update to make. Without `blocks`, this turn's are counted in the messages."""
    if not (messages := read.messages_in(state)):
        raise VerifierError(
            "A gate reads the conversation from the state's `messages`, and found none there. "
            "Build the graph on `MessagesState`."
        )
    answer = read.answer_of(state, direct=True)

    def conversation() -> object:
        if answer is None or isinstance(messages[-1], AIMessage):
            return messages
        text = answer if isinstance(answer, str) else json.dumps(masked_data(answer))
        return [*messages, AIMessage(text)]

    has_calls = any(isinstance(one, AIMessage) and one.tool_calls for one in messages)
    verdict = review.verdict(answer, conversation, has_calls)
    update: dict[str, Any] = {VERDICT_KEY: verdict.to_dict()}
    earlier, counted = read.objections_in(messages)
    # Providers refuse a user's message that follows a call without a result.
    if read.unanswered(messages)[0]:
        return update
    if text := review.objection(verdict, earlier, counted if blocks is None else blocks):
        update["messages"] = [HumanMessage(text)]
        if read.field_of(state, "structured_response") is not None:
            update["structured_response"] = None
    return update
