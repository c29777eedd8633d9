"""Reads Codex CLI's rollout files, and the events of `codex exec --json`."""

from collections.abc import Sequence

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.items import is_item, take_item
from troth.contract_verifier._logs.shapes import Entry, Malformed, Row, key, peek, peek_text, string
from troth.contract_verifier._logs.timeline import Timeline
from troth.contract_verifier._story import Aborted, Change, Story
from troth.contract_verifier._tools.data import located, whole_number
from troth.contract_verifier._tools.exits import Exit

_ROLLOUT = ("session_meta", "response_item", "event_msg", "turn_context")
_NO_REQUEST = ("<environment_context>", "<turn_aborted>", "<subagent_notification>", "# AGENTS.md")


def is_entry(row: object) -> bool:
    kind = peek(row, "type")
    in_rollout = kind in _ROLLOUT and isinstance(peek(row, "payload"), dict)
    return in_rollout or kind in ("thread.started", "turn.started", "item.completed")


def story_of(rows: Sequence[Row], source: str) -> Story:
    timeline = Timeline(source)
    timeline.read(rows, _Reader(timeline).take)
    return timeline.story()


class _Reader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._called: set[str] = set()
        self._heard = False

    def take(self, line: Entry) -> None:
        kind, payload = string(line.get("type")), shapes.entry(line.get("payload"))
        if kind == "response_item":
            self._take_item(payload)
        elif kind == "event_msg":
            self._take_event(payload)
        elif kind in ("session_meta", "turn_context"):
            self._timeline.work_in(peek_text(payload, "cwd"))
        elif kind in ("item.started", "item.completed"):
            self._take_streamed(shapes.entry(line.get("item")), is_over=kind == "item.completed")
        elif kind == "turn.failed":
            self._abort("ended on an error", peek(line, "error", "message"))
        elif is_item(payload.get("type")):
            raise Malformed("has a call in a line of no known type")

    def _abort(self, how: str, detail: object) -> None:
        self._timeline.new_turn()
        self._timeline.ending = Aborted(how + shapes.brief(detail))

    def _take_item(self, item: Entry) -> None:
        timeline, kind = self._timeline, string(item.get("type"))
        if is_item(kind):
            call_id, is_output = key(item.get("call_id")), kind.endswith("_output")
            if self._heard and not is_output:
                timeline.new_turn()
            self._heard = is_output
            self._called.add(call_id)
            take_item(timeline, item)
            # Shell calls of one message run side by side, but a patch waits its turn.
            if item.get("name") == "apply_patch" and (step := timeline.waiting(call_id)):
                step.alone = True
        elif item.get("role") == "assistant":
            timeline.say(shapes.text(item.get("content")), final=item.get("phase") != "commentary")
        elif item.get("role") == "user":
            words = shapes.text(item.get("content")).lstrip()
            if not words.startswith(_NO_REQUEST):
                timeline.asked(words)

    def _take_event(self, event: Entry) -> None:
        timeline = self._timeline
        match event.get("type"):
            case "turn_aborted":
                timeline.interrupt()
            case "error":
                self._abort("ended on an error", event.get("message"))
            case "task_complete" | "turn_complete" if not isinstance(timeline.ending, Aborted):
                timeline.say(peek_text(event, "last_agent_message"))
            case "exec_command_end":
                self._take_exit(event)

    def _take_exit(self, event: Entry) -> None:
        """Some versions log how each process ended, even one that the agent never asked about."""
        timeline, code = self._timeline, whole_number(event.get("exit_code"))
        process, output = key(event.get("process_id")), peek_text(event, "aggregated_output")
        if process in timeline.running:
            timeline.running.forget_output(process)
            timeline.running.hear(process, Exit(code, output), timeline.now().end)
        elif key(event.get("call_id")) not in self._called:  # The user's own, or a script's.
            arguments = {"command": event.get("command"), "workdir": event.get("cwd")}
            ending = timeline.ending
            timeline.done("shell", arguments, {"output": output, "exit_code": code})
            timeline.ending = ending

    def _take_streamed(self, item: Entry, *, is_over: bool) -> None:
        timeline, item_id = self._timeline, key(item.get("id"))
        kind, has_failed = item.get("type"), item.get("status") == "failed"
        if kind in ("command_execution", "mcp_tool_call"):
            is_shell = kind == "command_execution"
            if timeline.waiting(item_id) is None:
                arguments = {"command": item.get("command")} if is_shell else item.get("arguments")
                timeline.call(item_id, "shell" if is_shell else string(item.get("tool")), arguments)
            if is_over and item.get("status") == "declined":
                timeline.result(item_id, None, "denied")
            elif is_over and is_shell:
                code = -1 if item.get("exit_code") is None else item["exit_code"]
                output = item.get("aggregated_output")
                timeline.result(item_id, {"output": output, "exit_code": code})
            elif is_over:
                timeline.result(item_id, item.get("result"), "error" if has_failed else "ok")
        elif kind == "agent_message" and is_over:
            timeline.say(string(item.get("text")))
        elif kind == "file_change" and is_over and not has_failed:
            timeline.done("apply_patch", item.get("changes"), None).explained = True
            for change in shapes.entries(item.get("changes")):
                path, how = located(string(change.get("path")), timeline.cwd), change.get("kind")
                when = timeline.now()
                if how in ("add", "delete"):
                    timeline.add(Change(when, path, "create" if how == "add" else "delete"))
                else:
                    timeline.add(Change(when, path))
