"""Reads OpenHands' events: those with `action` or `observation`, and the newer SDK's."""

import re
from collections.abc import Sequence

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.shapes import Entry, Row, key, peek, peek_text, string
from troth.contract_verifier._logs.steps import TERMINAL, Status, Step
from troth.contract_verifier._logs.timeline import Timeline
from troth.contract_verifier._story import Aborted, Answer, Story, Unfinished
from troth.contract_verifier._tools.data import parsed, whole_number
from troth.contract_verifier._tools.exits import Exit

_NAMES = {
    "run": "execute_bash",
    "run_ipython": "execute_ipython_cell",
    "write": "write_file",
    "browse": "browse",
    "delegate": "delegate",
}
_NO_CALL = (
    "system", "recall", "think", "change_agent_state", "null", "condensation", "task_tracking",
    "condensation_request", "add_task", "modify_task", "init", "initialize", "loop_recovery",
)  # fmt: skip
_CHATTER = ("thought", "confirmation_state", "security_risk", "hidden", "kind", "blocking")
_SHELLS = ("execute_bash", "terminal", "bash")
_GOTO = re.compile(r"\s*goto\(['\"]([^'\"]+)['\"]\)\s*(?:noop\(\d*\)\s*)?$")
_UPLOADED = re.compile(r"<uploaded_files>\s*(/\S+)\s*</uploaded_files>")
_EDITOR_CALL = re.compile(r"\s*print\(file_editor\(\*\*(\{.*\})\)\)\s*$", re.DOTALL)


def is_entry(row: object) -> bool:
    if not isinstance(row, dict):
        return False
    is_old = any(
        isinstance(row.get(name), str) and detail in row
        for name, detail in (
            ("action", "args"),
            ("observation", "extras"),
            ("observation", "cause"),
        )
    )
    return is_old or row.get("kind") in ("ActionEvent", "ObservationEvent", "MessageEvent")


def rows_in(run: Entry) -> list[Row]:
    for name in ("history", "events", "items", "trajectory"):
        if isinstance(listed := run.get(name), list):
            # Early evaluation output pairs each action with its observation.
            events = [e for row in listed for e in (row if isinstance(row, list) else [row])]
            if any(map(is_entry, events)):
                return shapes.numbered("event", events)
    return []


def story_of(rows: Sequence[Row], source: str, run: Entry) -> Story:
    timeline = Timeline(source, in_turn=True)
    timeline.read(rows, _Reader(timeline).take)
    if run.get("error"):
        timeline.ending = _stopped(run["error"])
    return timeline.story()


def _stopped(error: object) -> Aborted:
    is_limit = isinstance(error, str) and re.search("maximum|MaxIter", error[:200])
    return Aborted(("reached a limit" if is_limit else "ended on an error") + shapes.brief(error))


class _Reader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._keys: dict[str, str] = {}  # An action's id, by its own and by its tool call's.
        self._skipped: set[str] = set()
        self._latest = ""

    def take(self, event: Entry) -> None:
        if "kind" in event:
            self._take_new(event)
        elif "action" in event:
            self._take_action(string(event["action"]), event)
        elif "observation" in event:
            self._take_observation(string(event["observation"]), event)
        elif "args" in event or "extras" in event:
            raise shapes.Malformed("is neither an action nor an observation")

    def _take_message(self, words: str, speaker: object) -> None:
        if speaker == "agent":
            self._timeline.say(words)
        elif speaker == "user":
            self._timeline.asked(words)
            if uploaded := _UPLOADED.match(words):
                self._timeline.work_in(uploaded[1])

    def _take_action(self, action: str, event: Entry) -> None:
        timeline, args, event_id = (
            self._timeline,
            shapes.entry(event.get("args")),
            key(event.get("id")),
        )
        self._latest = event_id
        if action in _NO_CALL or action in ("message", "reject", "finish"):
            self._skipped.add(event_id)
        if action == "message":
            self._take_message(string(args.get("content")), event.get("source"))
        elif action == "reject":
            timeline.ending = Aborted("ended with the agent declining the task")
        elif action == "finish":
            said = [
                args.get("final_thought"),
                peek(args, "outputs", "content"),
                args.get("thought"),
            ]
            words = next((each for each in said if each), event.get("message"))
            timeline.done("finish", {**args, "message": string(words)}, None)
        elif action not in _NO_CALL and timeline.waiting(event_id or "\0") is None:
            timeline.call(event_id, *_as_call(action, args))

    def _take_observation(self, kind: str, event: Entry) -> None:
        timeline, extras = self._timeline, shapes.entry(event.get("extras"))
        cause = self._latest if event.get("cause") is None else key(event["cause"])
        step, content = timeline.waiting(cause), string(event.get("content"))
        if kind == "agent_state_changed":
            self._take_state(extras.get("agent_state"), extras.get("reason"))
        elif kind in _NO_CALL or (step is None and (kind == "error" or cause in self._skipped)):
            return
        elif kind == "user_rejected":
            timeline.result(cause, content, "denied")
        elif kind == "run" and step is not None:
            self._take_screen(
                cause, step, content, {**extras, **shapes.entry(extras.get("metadata"))}
            )
        elif kind == "browse":
            result = {"url": extras.get("url"), "content": content}
            timeline.result(cause, result, "error" if extras.get("error") else "ok")
        else:
            said = peek_text(extras, "formatted_output_and_error") or content
            has_failed = kind == "error" or said.startswith("ERROR:")
            timeline.result(cause, said, "error" if has_failed else "ok")

    def _take_state(self, state: object, reason: object) -> None:
        if state == "error":
            self._timeline.ending = _stopped(reason)
        elif state == "stopped" and not isinstance(self._timeline.ending, Answer | Aborted):
            self._timeline.ending = Aborted("was stopped")

    def _take_screen(self, cause: str, step: Step, output: str, facts: Entry) -> None:
        """There is one terminal. A command that outlasts its call is waited for by later calls."""
        timeline, code = self._timeline, whole_number(facts.get("exit_code"))
        typed, step.cwd = peek_text(step.arguments, "command"), timeline.cwd
        is_poll = peek(step.arguments, "is_input") in (True, "true") or not typed.strip()
        was_skipped = "is NOT executed" in peek_text(facts, "suffix")
        timeline.result(cause, {"output": output, "exit_code": code})
        if is_poll or was_skipped or typed.strip() in ("C-c", "C-z", "ctrl+c"):
            step.explained = was_skipped or len(typed.strip()) <= 3 or not is_poll
            news = Exit(code, output, finished=code != -1)
            timeline.running.hear(TERMINAL, news, step.end, typed.replace("ctrl+", "C-"))
        else:
            timeline.running.hear(TERMINAL, Exit(), step.start - 0.5)
            if code == -1:
                timeline.running.begin(TERMINAL, step, output)
        timeline.cwd = peek_text(facts, "working_dir") or timeline.cwd

    def _take_new(self, event: Entry) -> None:
        timeline, call_id = self._timeline, key(event.get("tool_call_id"))
        cause = key(event.get("action_id")) or self._keys.get(call_id, call_id)
        match string(event["kind"]):
            case "ActionEvent":
                self._keys[call_id] = event_id = key(event.get("id")) or call_id
                call = event.get("tool_call")
                given = peek(call, "arguments") or peek(call, "function", "arguments")
                arguments = _without_chatter(shapes.entry(event.get("action"))) or given
                timeline.call(event_id, string(event.get("tool_name")), arguments)
            case "ObservationEvent":
                self._take_new_observation(cause, shapes.entry(event.get("observation")))
            case "UserRejectObservation":
                timeline.result(cause, event.get("rejection_reason"), "denied")
            case "AgentErrorEvent" if timeline.waiting(cause):
                timeline.result(cause, event.get("error"), "error")
            case "MessageEvent":
                words = shapes.text(peek(event, "llm_message", "content"))
                self._take_message(words, event.get("source"))
            case "ConversationErrorEvent":
                timeline.ending = _stopped(f"{event.get('code')}: {event.get('detail')}")
            case "PauseEvent" if not isinstance(timeline.ending, Answer):
                timeline.ending = Unfinished("is paused")

    def _take_new_observation(self, cause: str, seen: Entry) -> None:
        timeline, step = self._timeline, self._timeline.waiting(cause)
        said = shapes.text(seen.get("content")) or peek_text(seen, "output")
        status: Status = "error" if seen.get("is_error") or seen.get("error") else "ok"
        facts = {**shapes.entry(seen.get("metadata"))}
        if seen.get("exit_code") is not None:
            facts["exit_code"] = seen["exit_code"]
        if step is not None and step.name in _SHELLS and "exit_code" in facts:
            self._take_screen(cause, step, said, facts)
        elif status == "ok" and isinstance(seen.get("old_content"), str):
            timeline.result(cause, {"message": said, "old_content": seen["old_content"]})
        else:
            timeline.result(cause, said or seen.get("error"), status)


def _without_chatter(args: Entry) -> Entry:
    return {name: value for name, value in args.items() if name not in _CHATTER}


def _as_call(action: str, args: Entry) -> tuple[str, object]:
    """The tool that the model called, which the action is only a translation of."""
    code = peek_text(args, "translated_ipython_code") or peek_text(args, "code")
    if (editor := _EDITOR_CALL.match(code)) and isinstance(given := parsed(editor[1]), dict):
        return "str_replace_editor", given
    if action == "read":
        is_part = args.get("start") not in (None, 0) or args.get("end") not in (None, -1)
        lines = [args.get("start"), args.get("end")] if is_part else args.get("view_range")
        arguments = {"command": "view", "path": args.get("path"), "view_range": lines}
        return "str_replace_editor", arguments
    if action == "edit":
        names = ("command", "path", "file_text", "old_str", "new_str", "insert_line")
        if args.get("command"):
            return "str_replace_editor", {name: args.get(name) for name in names}
        return "edit_file", {"path": args.get("path"), "draft": args.get("content")}
    if action == "browse_interactive" and (goto := _GOTO.match(peek_text(args, "browser_actions"))):
        return "browse", {"url": goto[1]}
    if action == "call_tool_mcp":
        return string(args.get("name")), args.get("arguments")
    return _NAMES.get(action, action), _without_chatter(args)
