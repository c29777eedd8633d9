"""Reads LangChain's messages, states and documents."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)
from langgraph.types import Command

from troth.contract_verifier._logs import langchain_notices as notices
from troth.contract_verifier._objection import OPENING

_OUTCOME_KEYS = ("exit_code", "returncode", "status_code", "timed_out")


def field_of(state: object, name: str) -> Any:
    return state.get(name) if isinstance(state, Mapping) else getattr(state, name, None)


def messages_in(value: object) -> list[BaseMessage]:
    """Those of a state, an update, a `Command` or a list of any of these."""
    if isinstance(value, BaseMessage):
        return [value]
    if isinstance(value, Command):
        return messages_in(value.update)
    if isinstance(value, list | tuple):
        return [message for item in value for message in messages_in(item)]
    if isinstance(value, Mapping) and "role" in value:
        try:
            return convert_to_messages([dict(value)])
        except (ValueError, KeyError, TypeError, NotImplementedError):
            return []
    held = field_of(value, "messages")
    return messages_in(held) if isinstance(held, list | tuple | BaseMessage | Mapping) else []


def unanswered(messages: Sequence[BaseMessage]) -> tuple[list[ToolCall], bool]:
    """The model's latest calls that have no result, and whether the talk has moved on."""
    answered, moved_on = set(), False
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            return [call for call in message.tool_calls if call["id"] not in answered], moved_on
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        moved_on = moved_on or isinstance(message, HumanMessage)
    return [], False


def calls_sent(inputs: object) -> list[Any]:
    """A node that is reached by `Send` gets calls in place of the state."""
    sent = inputs if isinstance(inputs, list) else [field_of(inputs, "tool_call")]
    return [one for one in sent if isinstance(one, dict) and one.keys() >= {"id", "name", "args"}]


def result_batches(messages: Sequence[BaseMessage]) -> Iterator[list[ToolMessage]]:
    """The results that lie between one model turn and the next. A reused id means the last."""
    latest: dict[str | None, ToolMessage | None] = {}
    batches: list[list[ToolMessage]] = [[]]
    for message in messages:
        if isinstance(message, AIMessage):
            latest |= dict.fromkeys(call["id"] for call in message.tool_calls)
            batches.append([])
        elif isinstance(message, ToolMessage):
            latest[message.tool_call_id] = message
            batches[-1].append(message)
    for batch in batches:
        yield [message for message in batch if latest[message.tool_call_id] is message]


def result_of(message: ToolMessage) -> object:
    """The model never sees an artifact, but an exit status is often kept there."""
    artifact = message.artifact if isinstance(message.artifact, Mapping) else {}
    outcome = {key: artifact[key] for key in _OUTCOME_KEYS if artifact.get(key) is not None}
    return {"content": message.content, **outcome} if outcome else message.content


def sources_of(documents: object, fallback: str) -> list[str]:
    return [
        str(one.metadata.get("source") or one.metadata.get("url") or one.id or "").strip()
        or fallback
        for one in (documents if isinstance(documents, list | tuple) else ())
        if isinstance(one, Document) and one.page_content.strip()
    ]


def answer_of(output: object, *, direct: bool = False) -> object:
    """What a chain or graph ended with. With `direct`, a tool's result can be the answer."""
    if not (messages := messages_in(output)):
        if isinstance(output, Mapping):
            return output.get("structured_response") or output.get("output") or output.get("answer")
        return output if isinstance(output, str) or hasattr(type(output), "model_dump") else None
    last = messages[-1]
    if isinstance(last, HumanMessage) or unanswered(messages)[0]:
        return None
    if (structured := field_of(output, "structured_response")) is not None:
        return structured
    if isinstance(last, AIMessage):
        return None if _is_cut_short(last) else str(last.text)
    is_result = isinstance(last, ToolMessage) and last.status != "error"
    return last.content if direct and is_result else None


def _is_cut_short(reply: AIMessage) -> bool:
    return notices.gave_up(reply.text) or bool(notices.cut_off_by(reply.response_metadata))


def objections_in(messages: Sequence[BaseMessage]) -> tuple[list[str], int]:
    """A gate's messages, and how many of them came since the user last spoke."""
    texts: list[str] = []
    this_turn = 0
    for message in messages:
        if isinstance(message, HumanMessage) and message.text.startswith(OPENING):
            texts.append(str(message.text))
            this_turn += 1
        elif isinstance(message, HumanMessage):
            this_turn = 0
    return texts, this_turn
