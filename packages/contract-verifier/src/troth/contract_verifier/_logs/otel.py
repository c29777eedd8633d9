"""Reads OpenTelemetry traces, in the GenAI conventions and in OpenInference's."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.shapes import Entry, Row, key, string
from troth.contract_verifier._logs.spans import Reply, Span, raw_spans, reply_of, span_of
from troth.contract_verifier._logs.timeline import Timeline, ends_run
from troth.contract_verifier._story import Aborted, Gap, Story, Unfinished
from troth.contract_verifier._tools.data import parsed

_ARGUMENTS = (
    "gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "gen_ai.tool.arguments",
    "gen_ai.tool.input", "tool_arguments", "tool.arguments", "input.value",
    "traceloop.entity.input",
)  # fmt: skip
_RESULTS = (
    "gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "gen_ai.tool.result",
    "gen_ai.tool.output", "tool_response", "tool.result", "output.value", "traceloop.entity.output",
)  # fmt: skip
_MERGED = ("(merged tools)", "(merged)")  # ADK adds one span for all of a turn's responses.


def stories_of(rows: Sequence[Row], source: str) -> list[Story]:
    """One for each conversation, or else for each trace, that has a model or a tool in it."""
    loose = Timeline(source)
    raw: list[object] = []
    spans: list[Span] = []
    loose.read(rows, lambda export: raw.extend(raw_spans(export)))
    loose.read(shapes.numbered("span", raw), lambda span: spans.append(span_of(span)))
    gaps = [event.what for event in loose.story().events if isinstance(event, Gap)]
    talks = {s.trace: t for s in spans if (t := s.get("gen_ai.conversation.id", "session.id"))}
    runs: dict[str, list[Span]] = {}
    for span in sorted(spans, key=lambda span: span.start):
        runs.setdefault(str(talks.get(span.trace, span.trace)), []).append(span)
    runs = {name: run for name, run in runs.items() if any(s.tool or s.is_model for s in run)}
    return [
        _Reader(run, source if len(runs) == 1 else f"{source}#{name}").story(gaps)
        for name, run in runs.items()
    ]


def _ancestors(spans: Sequence[Span], by_id: dict[str, Span]) -> set[str]:
    found: set[str] = set()
    for span in spans:
        parent = span.parent
        while parent in by_id and parent not in found:
            found.add(parent)
            parent = by_id[parent].parent
    return found


def _where(span: Span) -> str:
    return f"span {span.id[:40] or span.name[:60]}"


class _Reader:
    def __init__(self, spans: list[Span], source: str) -> None:
        self._timeline = Timeline(source)
        by_id = {span.id: span for span in spans if span.id}
        self._spans = spans = [span for span in spans if by_id.get(span.id, span) is span]
        tools = [span for span in spans if span.tool and span.tool not in _MERGED]
        # Two instrumentations may each record a call, one inside the other.
        doubled = {s.parent for s in tools if s.parent in by_id and by_id[s.parent].tool == s.tool}
        self._tools = [span for span in tools if span.id not in doubled]
        self._delegating = _ancestors([span for span in spans if span.is_model], by_id)
        self._replies: dict[int, Reply] = {}
        for span in filter(lambda span: span.is_model, spans):
            self._within(span, self._note_reply)
        # A model's span without content says nothing when the one around or inside it has that.
        wrappers = _ancestors([span for span in spans if id(span) in self._replies], by_id)
        inner = {span.id for span in spans if id(span) in self._replies}
        self._models = [
            span
            for span in spans
            if span.is_model
            and (id(span) in self._replies or not (span.id in wrappers or span.parent in inner))
        ]
        self._asked = {str(c.get("id")): c for r in self._replies.values() for c in r.calls}
        self._unclaimed = Counter(span.tool for span in self._tools)
        self._requested: set[str] = set()

    def _note_reply(self, span: Span) -> None:
        if (reply := reply_of(span)) is not None:
            self._replies[id(span)] = reply

    def _within(self, span: Span, take: Callable[[Span], None]) -> None:
        self._timeline.read([(_where(span), {})], lambda _: take(span))

    def story(self, gaps: list[str]) -> Story:
        timeline = self._timeline
        for what in gaps:
            timeline.gap(what)
        # At one instant a span's end comes before another's start, but after its own.
        moments = [(s.start, 1, n, 0, s, self._begin) for n, s in enumerate(self._tools)]
        moments += [
            (s.end, int(s.end == s.start), n, 1, s, self._end) for n, s in enumerate(self._tools)
        ]
        moments += [(s.start, 2, n, 0, s, self._speak) for n, s in enumerate(self._models)]
        for time, *_, span, take in sorted(moments, key=lambda moment: moment[:4]):
            if time < math.inf:
                self._within(span, take)
        self._note_ending()
        return timeline.story()

    def _begin(self, span: Span) -> None:
        name, arguments = span.tool or "", _arguments(span)
        if arguments is None:
            arguments = self._asked.get(str(span.get("gen_ai.tool.call.id")), {}).get("arguments")
        step = self._timeline.call(str(id(span)), name, arguments)
        step.explained = span.id in self._delegating
        if arguments is None:
            self._timeline.gap(
                f"The trace was recorded without the arguments of {name[:100]} ({_where(span)})."
            )

    def _end(self, span: Span) -> None:
        result = _documents(span) or _result(span)
        if span.error is None:
            self._timeline.result(str(id(span)), result)
        else:
            self._timeline.result(str(id(span)), result or span.error, "error")

    def _speak(self, span: Span) -> None:
        timeline, reply = self._timeline, self._replies.get(id(span))
        if span.error is not None:
            timeline.ending = Aborted(f"ended on an error of the model{shapes.brief(span.error)}")
        elif reply is None:
            timeline.ending = Unfinished("ends on a reply whose text the trace does not hold")
        else:
            timeline.say(reply.words, final=not reply.calls)
            for call in reply.calls:
                self._request(call)

    def _request(self, call: Entry) -> None:
        """A call that the model asked for. Only a tool's span shows that it ran."""
        name, call_id = string(call.get("name")), key(call.get("id"))
        mark = call_id or f"{name} {call.get('arguments')}"
        is_repeat = mark in self._requested
        self._requested.add(mark)
        if is_repeat:
            return
        if self._unclaimed[name] > 0:
            self._unclaimed[name] -= 1
            return
        step = self._timeline.done(name, call.get("arguments"), None, "unfinished")
        step.end = self._timeline.now().end
        if not ends_run(name):
            self._timeline.gap(
                f"The model asked for {name[:100]} ({self._timeline.where}), and no span shows "
                "whether it ran."
            )

    def _note_ending(self) -> None:
        """An agent's own span knows of an error or an answer that no model's span shows."""
        timeline, ids = self._timeline, {span.id for span in self._spans}
        roots = [s for s in self._spans if s.parent not in ids and not s.tool and not s.is_model]
        root = max(roots, key=lambda span: span.end, default=None)
        if root is None or any(span.start > root.end for span in self._tools):
            return
        if root.error is not None:
            timeline.ending = Aborted(f"ended on an error{shapes.brief(root.error)}")
        elif isinstance(timeline.ending, Unfinished) and root.end < math.inf:
            self._within(root, self._note_reply)
            if (reply := self._replies.get(id(root))) and not reply.calls:
                timeline.say(reply.words)


def _arguments(span: Span) -> object:
    """Some instrumentations record a Python call: `args` and `kwargs`, or `inputs`."""
    arguments = span.get(*_ARGUMENTS)
    data = parsed(arguments)
    if isinstance(data, dict) and "input_str" in data:
        return data.get("inputs") or data["input_str"]
    if isinstance(data, dict) and isinstance(data.get("kwargs"), dict):
        positional = shapes.items(data.get("args"))
        return data["kwargs"] or (positional[0] if len(positional) == 1 else positional)
    return arguments


def _result(span: Span) -> object:
    result = span.get(*_RESULTS)
    data = parsed(result)
    message = data.get("data", data) if isinstance(data, dict) else None
    if isinstance(message, dict) and "tool_call_id" in message:  # LangChain's `ToolMessage`.
        content = message.get("content")
        return {"error": content} if message.get("status") == "error" else content
    if isinstance(data, dict) and data.keys() >= {"name", "response"}:  # ADK's function response.
        return data["response"]
    return data if "gcp.vertex.agent.tool_response" in span.attributes else result


def _documents(span: Span) -> list[Entry]:
    documents: dict[str, Entry] = {}
    for name, value in span.attributes.items() if span.kind == "RETRIEVER" else ():
        number, _, part = name.removeprefix("retrieval.documents.").partition(".document.")
        if part:
            documents.setdefault(number, {})[part] = parsed(value) if part == "metadata" else value
    return list(documents.values())
