"""Tells a run's records as the events that clients follow."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from troth.core import journal as j
from troth.serve._service import views

# The position of the record in the journal, and then a count of the pieces of text since.
EventId = tuple[int, int]
BEFORE_ALL: EventId = (-1, 0)

_LONGEST_VALUE = 32 * 1024
_KINDS = {
    "node": "node",
    "graph": "step",
    "step": "step",
    "agent": "agent",
    "tool": "tool",
    "tool_request": "tool",
}
# What a model says to middleware, or to a tool, is not said to the user.
_BACKSTAGE = frozenset({"model_request", "tool_request", "guard", "answer_check"})

Data = dict[str, Any]


@dataclass(frozen=True)
class Event:
    id: EventId
    data: Data

    @property
    def type(self) -> str:
        return str(self.data["type"])

    @functools.cached_property
    def frame(self) -> bytes:
        """As a server-sent event. It is made once, however many read it."""
        position, piece = self.id
        id = f"{position}.{piece}" if piece else position
        return f"id: {id}\nevent: {self.type}\ndata: ".encode() + _json(self.data) + b"\n\n"


class Narrator:
    """Is given each record in turn. An event depends only on the records up to its own."""

    def __init__(self, run_id: str, started: j.RunStarted) -> None:
        self.opening = Event((0, 0), {"type": "started", "run_id": run_id, "input": started.input})
        self._journal = j.Journal(run_id, [started])
        self._pieces = 0
        self._tool_calls: dict[str, list[Data]] = {}  # Those of each scope's latest reply.

    def tell(self, item: j.Record | j.TextDelta) -> Event | None:
        if isinstance(item, j.TextDelta):
            self._pieces += 1
            data = self._said("text", self._journal.calls.get(item.key), item.text)
        else:
            self._journal.apply(item)
            self._pieces, data = 0, self._told(item)
        return Event((len(self._journal.records) - 1, self._pieces), data) if data else None

    def _told(self, record: j.Record) -> Data | None:
        journal = self._journal
        match record:
            case j.RunResumed():
                return {"type": "resumed"}
            case j.RunQueued():
                return {"type": "queued", "wake_at": views.wake_at(journal)}
            case j.RunStopped():
                return stopped_data(journal, record.output)
            case j.CallStarted():
                return self._started(journal.calls[record.key])
            case j.CallFinished():
                return self._finished(journal.calls[record.key])
            case j.CallFailed():
                return self._failed(journal.calls[record.key], record.failure)
            case j.CallSuspended() if record.waits:
                return self._about("call_waiting", journal.calls[record.key])
            case j.Asked():
                asker = self._nearest_shown(record.scope.partition("~")[0])
                question = views.question_view(journal, record)
                return {"type": "asked", "question": question, "key": asker}
            case j.Answered():
                return {"type": "answered", "id": record.id, "answer": record.answer}
        return None

    def _started(self, call: j.Call) -> Data | None:
        if call.kind == "model":
            # An empty message takes back the text of an attempt that came to nothing.
            reply = self._reply_of(call)
            is_again = call.entries > 1 or (reply is not None and len(reply.children) > 1)
            return self._said("message", call, "") if is_again else None
        if (data := self._about("call_started", call)) is None:
            return None
        data["parent"] = self._nearest_shown(call.parent_key)
        if call.kind == "tool_request":
            data |= {"arguments": _shown(self._arguments(call)), "agent": call.input.get("agent")}
        elif call.kind == "tool":
            data |= {"arguments": _shown(call.input), "agent": None}
        return data

    def _finished(self, call: j.Call) -> Data | None:
        if call.kind in ("model", "model_request"):
            if self._reply_of(call) is not call:
                return None
            message = call.output["message"]
            self._tool_calls[call.scope] = message.get("tool_calls", [])
            return self._said("message", call, message.get("text", ""))
        if call.kind == "tool_request" and call.output.get("is_error"):
            refuser = call.output.get("refused_by") or None
            error = _shown(call.output["text"])
            return self._about("call_failed", call, error=error, refused_by=refuser)
        data = self._about("call_finished", call)
        return data and data | {"output": _shown(_result_of(call))}

    def _failed(self, call: j.Call, failure: j.Failure) -> Data | None:
        error = _shown(f"{failure.type_name}: {failure.message}")
        return self._about("call_failed", call, error=error, refused_by=None)

    def _about(self, type: str, call: j.Call, **more: Any) -> Data | None:
        if not self._is_shown(call):
            return None
        return {"type": type, "key": call.key, "kind": _KINDS[call.kind], "name": call.name, **more}

    def _said(self, type: str, call: j.Call | None, text: str) -> Data | None:
        if call is None or (reply := self._reply_of(call)) is None:
            return None
        if self._is_structured(call):  # JSON for code to read, such as a lead's decision.
            text = ""
        if type == "text" and not text:
            return None
        agent = reply.name if reply.kind == "model_request" else None
        return {"type": type, "key": reply.key, "agent": agent, "text": text}

    def _reply_of(self, call: j.Call) -> j.Call | None:
        """The call whose result is the message: for an agent, what its middleware lets out."""
        if call.kind == "model_request":
            return call
        enclosing = list(self._lineage(call.parent_key))
        if enclosing and enclosing[0].kind == "model_request":
            return enclosing[0]
        return None if any(outer.kind in _BACKSTAGE for outer in enclosing) else call

    def _is_structured(self, call: j.Call) -> bool:
        attempts = [inner for inner in (call, *call.children) if inner.kind == "model"]
        setting = self._journal.content[attempts[-1].input["setting"]] if attempts else {}
        return setting.get("output_schema") is not None

    def _arguments(self, request: j.Call) -> Any:
        """A request does not store its arguments, as the reply before it has them."""
        id = request.input.get("id", "")
        for scope in (request.scope, request.scope.rpartition("~")[0]):
            asked = self._tool_calls.get(scope, [])
            found = [call for call in asked if call.get("id") == id]
            # Where a server gave no usable ids, the agent's own end with the call's place.
            found = found or [call for at, call in enumerate(asked) if id.endswith(f"_{at}")]
            if found:
                return found[0].get("arguments", {})
        return None

    def _is_shown(self, call: j.Call) -> bool:
        """An agent's tool is shown once, as the request that encloses its attempts."""
        if call.kind != "tool":
            return call.kind in _KINDS
        outer = next((c for c in self._lineage(call.parent_key) if c.kind in _KINDS), None)
        return outer is None or outer.kind != "tool_request"

    def _nearest_shown(self, key: str | None) -> str | None:
        return next((call.key for call in self._lineage(key) if self._is_shown(call)), None)

    def _lineage(self, key: str | None) -> Iterator[j.Call]:
        while key:
            call = self._journal.calls[key]
            yield call
            key = call.parent_key


def stopped_data(journal: j.Journal, output: Any) -> Data:
    stopped = journal.stopped
    assert stopped is not None
    has_output = stopped.status == "done" and (output is not None or not stopped.output_omitted)
    return {
        "type": "stopped",
        "status": stopped.status,
        "text": views.text_of(journal, output) if has_output else None,
        "error": views.error_view(stopped.failure),
        "usage": views.usage_view(journal),
    }


def _result_of(call: j.Call) -> Any:
    match call.kind, call.output:
        case "tool_request", {"text": text}:
            return text
        case "agent", {"answer": answer}:
            return answer
        case "node", [update]:
            return update
    return call.output


def _shown(value: Any) -> Any:
    """A call's value with its secrets masked, and as the start of its text if it is large."""
    if len(encoded := _json(value)) <= _LONGEST_VALUE:
        return j.masked_copy(value, by_shape=True)
    text = value if isinstance(value, str) else encoded.decode()
    # Masked before the cut, which could leave a part of a secret that no pattern knows.
    return j.masked_copy(text[: 2 * _LONGEST_VALUE])[:_LONGEST_VALUE] + "…"


_json = msgspec.json.Encoder().encode
