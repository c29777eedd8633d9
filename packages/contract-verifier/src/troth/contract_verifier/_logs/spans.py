"""Takes the spans out of an OpenTelemetry export, and says what each is."""

import math
import re
from dataclasses import dataclass, field

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.shapes import Entry, key, peek, peek_text, string
from troth.contract_verifier._tools.data import parsed

_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_FLAT_REPLY = re.compile(
    r"(?:gen_ai\.completion\.0|llm\.output_messages\.0\.message)\."
    r"(?:(?:contents\.\d+\.message_content\.text|content)"
    r"|tool_calls\.(\d+)\.(?:tool_call\.)?(?:function\.)?(id|name|arguments))$"
)
_MAX_VALUE_DEPTH = 20


@dataclass(slots=True)
class Span:
    """`error` is None unless the span's status is an error."""

    trace: str
    id: str
    parent: str
    name: str
    start: float
    end: float
    error: str | None
    attributes: Entry
    events: list[Entry]

    def get(self, *names: str) -> object:
        return next((self.attributes[name] for name in names if name in self.attributes), None)

    @property
    def kind(self) -> str:
        return str(self.get("openinference.span.kind", "traceloop.span.kind") or "").upper()

    @property
    def tool(self) -> str | None:
        is_tool = self.get("gen_ai.operation.name") == "execute_tool" or self.kind == "TOOL"
        if self.kind == "RETRIEVER":
            return "retriever"
        if not is_tool and not self.name.startswith("execute_tool "):
            return None
        name = self.get("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
        return name if isinstance(name, str) and name else self.name.removeprefix("execute_tool ")

    @property
    def is_model(self) -> bool:
        marks = ("gcp.vertex.agent.llm_response", "llm.request.type", "gen_ai.completion.0.role")
        return self.tool is None and (
            self.kind == "LLM"
            or self.get("gen_ai.operation.name") in _MODEL_OPERATIONS
            or self.get(*marks, "gen_ai.completion.0.content") is not None
            or (self.get("gen_ai.request.model") is not None and "agent" not in self.name)
        )


@dataclass(slots=True)
class Reply:
    """What a model said. Each call has `id`, `name` and `arguments`."""

    words: str = ""
    calls: list[Entry] = field(default_factory=list)


def is_export(row: object) -> bool:
    return any(
        isinstance(peek(row, n), list) for n in ("resourceSpans", "resource_spans", "batches")
    )


def raw_spans(export: Entry) -> list[object]:
    resources = export.get("resourceSpans") or export.get("resource_spans") or export.get("batches")
    return [
        span
        for resource in shapes.entries(resources)
        for name in ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
        for scope in shapes.entries(resource.get(name))
        for span in shapes.items(scope.get("spans"))
    ]


def span_of(raw: Entry) -> Span:
    start = _time(raw.get("startTimeUnixNano", raw.get("start_time_unix_nano")))
    end = _time(raw.get("endTimeUnixNano", raw.get("end_time_unix_nano")))
    if start is None:
        raise shapes.Malformed("has no start time")
    has_failed = peek(raw, "status", "code") in (2, "STATUS_CODE_ERROR", "ERROR")
    return Span(
        trace=key(raw.get("traceId", raw.get("trace_id"))),
        id=key(raw.get("spanId", raw.get("span_id"))),
        parent=key(raw.get("parentSpanId", raw.get("parent_span_id"))),
        name=string(raw.get("name")),
        start=start,
        end=max(end, start) if end else math.inf,
        error=peek_text(raw, "status", "message") if has_failed else None,
        attributes=_attributes(raw.get("attributes")),
        events=shapes.entries(raw.get("events")),
    )


def _time(value: object) -> float | None:
    """Kept whole where it can be, since a float drops the last digits of a time in nanoseconds."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 30:
        return int(value)
    return value if isinstance(value, int | float) and 0 <= value < 1e30 else None


def _attributes(listed: object, depth: int = 0) -> Entry:
    if isinstance(listed, dict):
        return listed
    return {string(a.get("key")): _value(a.get("value"), depth) for a in shapes.entries(listed)}


def _value(typed: object, depth: int) -> object:
    if not isinstance(typed, dict):
        return typed
    if depth > _MAX_VALUE_DEPTH:
        raise shapes.Malformed("has an attribute that is nested too deeply")
    for name, value in typed.items():
        if name in ("arrayValue", "array_value"):
            return [_value(item, depth + 1) for item in shapes.items(peek(value, "values"))]
        if name in ("kvlistValue", "kvlist_value"):
            return _attributes(peek(value, "values"), depth + 1)
        return value
    return None


def reply_of(span: Span) -> Reply | None:
    """None if the span was recorded without its content."""
    for attributes in (span.attributes, *(_attributes(e.get("attributes")) for e in span.events)):
        if isinstance(messages := parsed(attributes.get("gen_ai.output.messages")), list):
            return _from_parts(
                [part for m in messages[-1:] for part in shapes.entries(peek(m, "parts"))]
            )
    if reply := _from_flat_keys(span.attributes):
        return reply
    if parts := peek(parsed(span.get("gcp.vertex.agent.llm_response")), "content", "parts"):
        return _from_parts(shapes.entries(parts))
    for event in span.events:
        if event.get("name") == "gen_ai.choice":
            return _from_message(parsed(_attributes(event.get("attributes")).get("message")))
    output = parsed(span.get("output.value", "gen_ai.completion"))
    if isinstance(choices := peek(output, "choices"), list) and choices:
        return _from_message(peek(choices[0], "message"))
    return Reply(output) if isinstance(output, str) and output else None


def _from_parts(parts: list[Entry]) -> Reply:
    reply = Reply()
    for part in parts:
        if call := shapes.entry(part.get("function_call") or part.get("functionCall")):
            reply.calls.append({**call, "arguments": call.get("args")})
        elif part.get("type") == "tool_call":
            reply.calls.append(part)
        elif part.get("type") in (None, "text") and not part.get("thought"):
            reply.words += string(part.get("text") or part.get("content"))
    return reply


def _from_message(message: object) -> Reply:
    if not isinstance(message, dict):
        return Reply(shapes.text(message))
    calls = shapes.entries(message.get("tool_calls"))
    flat = [{**call, **shapes.entry(call.get("function"))} for call in calls]
    return Reply(shapes.text(message.get("content")), flat)


def _from_flat_keys(attributes: Entry) -> Reply | None:
    words = []
    calls: dict[str, Entry] = {}
    for name, value in attributes.items():
        if found := _FLAT_REPLY.match(name):
            if found[1] is None:
                words.append(string(value))
            else:
                calls.setdefault(found[1], {})[found[2]] = value
    return Reply("".join(words), list(calls.values())) if words or calls else None
