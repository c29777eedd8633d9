"""Reads Google ADK's sessions, in snake_case or camelCase, and Gemini's lists of contents."""

from collections.abc import Sequence

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.shapes import Entry, Row, key, peek, peek_text, string
from troth.contract_verifier._logs.timeline import WORKING, Timeline
from troth.contract_verifier._story import Aborted, Answer, Story, Unfinished
from troth.contract_verifier._tools.data import unwrapped

_ASKING = ("adk_request_confirmation", "adk_request_credential", "adk_request_input")
_CODE = "\0code"


def is_entry(row: object) -> bool:
    if not isinstance(row, dict):
        return False
    is_event = "author" in row and (
        "invocation_id" in row or "invocationId" in row or peek(row, "content", "parts") is not None
    )
    return is_event or (row.get("role") in ("user", "model") and "parts" in row)


def rows_in(run: Entry) -> list[Row]:
    for name in ("events", "contents", "history"):
        if isinstance(listed := run.get(name), list) and any(map(is_entry, listed)):
            return shapes.numbered("event", listed)
    return []


def story_of(rows: Sequence[Row], source: str) -> Story:
    timeline = Timeline(source)
    timeline.read(rows, _Reader(timeline).take)
    return timeline.story()


def _either(data: Entry, snake: str) -> object:
    first, *others = snake.split("_")
    value = data.get(snake)
    return data.get(first + "".join(map(str.title, others))) if value is None else value


class _Reader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._ids: dict[str, list[str]] = {}  # By tool, for responses that carry no id.

    def take(self, event: Entry) -> None:
        timeline = self._timeline
        if event.get("partial") or peek(event, "options", "partial"):
            timeline.ending = WORKING
            return
        content = event if "parts" in event else shapes.entry(event.get("content"))
        parts = shapes.entries(content.get("parts"))
        words = "".join(string(part.get("text")) for part in parts if not part.get("thought"))
        if event.get("author", content.get("role")) == "user" and words:
            timeline.asked(words)
        elif [part.get("text") for part in parts] == [""]:
            timeline.fall_silent()
        else:
            timeline.say(words)
        if any(_either(part, "function_call") for part in parts):
            timeline.new_turn()
        for part in parts:
            self._take_part(part, event)
        self._take_grounding(_either(event, "grounding_metadata"))
        if code := _either(event, "error_code") or _either(event, "error_message"):
            why = _either(event, "error_message") or code
            timeline.ending = Aborted(f"ended on an error of the model{shapes.brief(why)}")
        elif event.get("interrupted"):
            timeline.ending = Aborted("was interrupted")

    def _take_part(self, part: Entry, event: Entry) -> None:
        timeline = self._timeline
        if call := shapes.entry(_either(part, "function_call")):
            name, call_id = string(call.get("name")), key(call.get("id"))
            if name in _ASKING:
                timeline.ending = Unfinished("is waiting for an answer from the user")
            else:
                timeline.call(call_id or name, name, call.get("args"))
                self._ids.setdefault(name, []).append(call_id or name)
        elif reply := shapes.entry(_either(part, "function_response")):
            self._take_response(reply, event)
        elif code := shapes.entry(_either(part, "executable_code")):
            timeline.call(_CODE, "code_execution", {"code": code.get("code")})
        elif outcome := shapes.entry(_either(part, "code_execution_result")):
            is_ok = outcome.get("outcome") == "OUTCOME_OK"
            timeline.result(_CODE, outcome.get("output"), "ok" if is_ok else "error")

    def _take_response(self, reply: Entry, event: Entry) -> None:
        timeline, name, call_id = self._timeline, string(reply.get("name")), key(reply.get("id"))
        if name in _ASKING:
            return
        ids = self._ids.get(name, [])
        if not call_id or timeline.waiting(name):
            while len(ids) > 1 and timeline.waiting(ids[0]) is None:
                del ids[0]
            call_id = ids[0] if ids else name
        step = timeline.result(call_id, reply.get("response"))
        actions = shapes.entry(event.get("actions") or event.get("options"))
        if step and step.status == "ok" and _either(actions, "skip_summarization"):
            # No model speaks after such a response, so it ends the turn.
            only_steers = actions.get("escalate") or name.startswith("transfer_to")
            response = unwrapped(reply.get("response"))
            timeline.ending = Answer(timeline.last_words if only_steers else response)

    def _take_grounding(self, grounding: object) -> None:
        """The model's own search leaves no call, only a list of what it found."""
        if not isinstance(grounding, dict) or not (found := _either(grounding, "grounding_chunks")):
            return
        ending = self._timeline.ending
        links = [{"url": peek_text(chunk, "web", "uri")} for chunk in shapes.items(found)]
        queries = _either(grounding, "web_search_queries")
        self._timeline.done("google_search", {"queries": queries}, links)
        self._timeline.ending = ending
