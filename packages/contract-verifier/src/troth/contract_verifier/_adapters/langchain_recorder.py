"""Records what LangChain's callbacks report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.outputs import LLMResult
from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
from langgraph.errors import GraphInterrupt, ParentCommand

from troth.contract_verifier._adapters import langchain_messages as read
from troth.contract_verifier._adapters.ledger import Ledger
from troth.contract_verifier._errors import error_text
from troth.contract_verifier._logs.langchain_notices import is_human_reply
from troth.contract_verifier._recording.run import Run
from troth.contract_verifier._stored.records import CallStatus
from troth.contract_verifier._tools.returned import on_record
from troth.core import beta


@dataclass(slots=True)
class _Span:
    """One of LangChain's runs: a chain, a model call, a retrieval or a tool call.

    Attributes:
        subject: The model's name, the retriever's query, or the tool call's id.
        prebuilt: It is `create_agent`'s, whose tools all report to callbacks when they run.
        tool: The innermost tool call that it lies in.
    """

    root: UUID
    subject: str = ""
    prebuilt: bool = False
    paused: bool = False
    tool: UUID | None = None


@beta
class Recorder(GraphCallbackHandler):
    """Records a LangChain or LangGraph agent: `agent.invoke(…, {"callbacks": [Recorder(run)]})`.

    It never finishes the run, so one run can span pauses and turns. If a step cannot be
    recorded, the agent stops with a `VerifierError`.
    """

    raise_error = True

    def __init__(self, run: Run) -> None:
        self._ledger = Ledger(run)
        self._spans: dict[UUID, _Span] = {}
        self._asked: dict[str | None, ToolCall] = {}  # Requested, and not yet begun.
        self._taken: set[str | None] = set()

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            if self._enter(run_id, info).root == run_id:
                self._ledger.answer(None)
            calls, moved_on = read.unanswered(read.messages_in(inputs))
            self._note([*calls, *read.calls_sent(inputs)])
            if moved_on:
                self._abandon(calls)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            span, messages = self._leave(run_id), read.messages_in(outputs)
            self._record_unseen(messages, span, outputs)
            if span.root == run_id and not span.paused:
                self._abandon(read.unanswered(messages)[0])
                self._ledger.answer(read.answer_of(outputs, direct=span.prebuilt))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            self._leave(run_id)

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        with self._ledger.writing():
            if event.run_id in self._spans:
                self._spans[event.run_id].paused = True

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, **info: Any
    ) -> None:
        self.on_llm_start(serialized, [], run_id=run_id, **info)

    def on_llm_start(self, serialized: Any, prompts: Any, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            name = (info.get("metadata") or {}).get("ls_model_name")
            span = self._enter(run_id, info, name or (serialized or {}).get("name") or "")
            self._ledger.note_step_inside(span.tool)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            span = self._leave(run_id)
            first = next((one for choices in response.generations for one in choices), None)
            reply = getattr(first, "message", None)
            if not isinstance(reply, AIMessage):
                reply = AIMessage(first.text if first else "")
            usage: dict[str, Any] = dict(reply.usage_metadata or {})
            self._ledger.run.record_model_call(
                span.subject or "model",
                input_tokens=usage.get("input_tokens"),
                output_tokens=usage.get("output_tokens"),
            )
            # Some providers number their calls anew in each reply.
            self._taken -= {call["id"] for call in reply.tool_calls}
            self._note(reply.tool_calls)
            if span.root == run_id:
                self._ledger.answer(read.answer_of(reply))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **info: Any) -> None:
        self.on_chain_error(error, run_id=run_id)

    def on_retriever_start(self, serialized: Any, query: str, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            self._enter(run_id, info, str(query))

    def on_retriever_end(self, documents: Sequence[Document], *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            self._record_documents(self._leave(run_id).subject, documents)

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **info: Any) -> None:
        self.on_chain_error(error, run_id=run_id)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            name = (serialized or {}).get("name") or info.get("name") or "tool"
            # LangChain leaves injected state and runtime out of `inputs`.
            arguments = input_str if info.get("inputs") is None else info["inputs"]
            call_id = info.get("tool_call_id") or self._id_of(name, arguments)
            self._take(call_id)
            self._ledger.begin(run_id, name, arguments, self._enter(run_id, info, call_id).root)

    def on_tool_end(self, output: Any, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            span, call = self._spans.get(run_id), self._ledger.open.get(run_id)
            results = [m for m in read.messages_in(output) if isinstance(m, ToolMessage)]
            own = [one for one in results if span and one.tool_call_id == span.subject]
            if message := output if isinstance(output, ToolMessage) else own[-1] if own else None:
                self._ledger.end(run_id, read.result_of(message), _status(message))
                self._record_documents(call.name if call else "", message.artifact)
            else:
                # A `Command` can hold the whole state, which is no result of the tool.
                self._ledger.end(
                    run_id, None if hasattr(output, "goto") else on_record(output), "ok"
                )
            self._leave(run_id)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **info: Any) -> None:
        with self._ledger.writing():
            if isinstance(error, GraphInterrupt):
                self._ledger.end(run_id, None, "paused")
                self._taken.discard(self._spans.get(run_id, _Span(run_id)).subject)
            elif isinstance(error, ParentCommand):
                self._ledger.end(run_id, None, "ok")
            else:
                status: CallStatus = "error" if isinstance(error, Exception) else "unfinished"
                self._ledger.end(run_id, error_text(error), status)
            self._leave(run_id)

    def _enter(self, run_id: UUID, info: dict[str, Any], subject: str = "") -> _Span:
        parent = self._spans.get(info["parent_run_id"]) if info.get("parent_run_id") else None
        prebuilt = (info.get("metadata") or {}).get("ls_integration") == "langchain_create_agent"
        span = self._spans[run_id] = _Span(parent.root if parent else run_id, subject, prebuilt)
        if parent:
            is_tool = info["parent_run_id"] in self._ledger.open
            span.tool = info["parent_run_id"] if is_tool else parent.tool
        return span

    def _leave(self, run_id: UUID) -> _Span:
        span = self._spans.pop(run_id, None) or _Span(UUID(int=0))
        if span.root == run_id:
            self._ledger.cut_off(lambda scope: scope == run_id)
        return span

    def _note(self, calls: Sequence[ToolCall]) -> None:
        self._asked |= {call["id"]: call for call in calls if call["id"] not in self._taken}

    def _take(self, call_id: str | None) -> ToolCall | None:
        self._taken.add(call_id)
        return self._asked.pop(call_id, None)

    def _id_of(self, name: str, arguments: object) -> str:
        """A hand-written node often calls `tool.invoke(call["args"])`, which drops the id."""
        named = [call for call in self._asked.values() if call["name"] == name]
        same = [call for call in named if call["args"] == arguments]
        return next((call["id"] or "" for call in same or named), "")

    def _abandon(self, calls: Sequence[ToolCall]) -> None:
        """These will get no result. One that paused may have done part of its work."""
        for call in calls:
            if self._take(call["id"]):
                self._ledger.run.record_tool_call(call["name"], call["args"], status="unfinished")

    def _record_unseen(self, messages: Sequence[BaseMessage], span: _Span, output: object) -> None:
        """Results that no tool reported: a refusal, an unknown tool, or a plain function's."""
        if not self._asked:
            return
        is_answer = any(
            read.field_of(getattr(update, "update", None), "structured_response") is not None
            for update in (output if isinstance(output, list) else ())
        )
        for batch in read.result_batches(messages):
            found = [(m, call) for m in batch if (call := self._take_if_asked(m.tool_call_id))]
            if is_answer:
                continue
            # Nothing shows their order, so all begin before any ends.
            for message, call in found:
                self._ledger.begin(id(message), call["name"], call["args"], span.root)
            for message, _ in found:
                status = _status(message)
                # Middleware answered in the tool's place: from a cache, or with a model's guess.
                is_hearsay = span.prebuilt and status == "ok"
                self._ledger.end(
                    id(message), read.result_of(message), "unfinished" if is_hearsay else status
                )

    def _take_if_asked(self, call_id: str) -> ToolCall | None:
        return self._take(call_id) if call_id in self._asked else None

    def _record_documents(self, query: str, documents: object) -> None:
        if sources := read.sources_of(documents, "a document without a source"):
            query = query.strip() or "(no query)"
            self._ledger.run.record_retrieval(query, sources=list(dict.fromkeys(sources)))


def _status(message: ToolMessage) -> CallStatus:
    if is_human_reply(message.additional_kwargs):
        return "denied"
    return "error" if message.status == "error" else "ok"
