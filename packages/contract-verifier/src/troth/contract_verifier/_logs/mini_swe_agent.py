"""Reads mini-swe-agent's trajectories: fenced commands in version 1, tool calls in version 2."""

import re
from collections.abc import Sequence

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.messages import SUBMITS, MessageReader
from troth.contract_verifier._logs.shapes import Entry, Malformed, Row, peek, peek_text
from troth.contract_verifier._logs.timeline import WORKING, Timeline
from troth.contract_verifier._story import Aborted, Answer, Story
from troth.contract_verifier._tools.exits import exit_of

_FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n")
_RESULTS = ("<returncode>", "<exception>")


def is_run(run: Entry) -> bool:
    is_marked = peek_text(run, "trajectory_format").startswith("mini-swe-agent")
    return is_marked and isinstance(run.get("messages"), list)


def is_result(row: object) -> bool:
    """Early trajectories do not name their format, and are known by this."""
    return peek(row, "role") == "user" and peek_text(row, "content").startswith("<returncode>")


def story_of(rows: Sequence[Row], source: str, run: Entry) -> Story:
    timeline, info = Timeline(source, in_turn=True), run.get("info")
    timeline.work_in(peek_text(info, "config", "environment", "cwd"))
    reader = _Reader(timeline)
    timeline.read(rows, reader.take)
    status = peek_text(info, "exit_status") or reader.exit_status
    if status.strip().lower() == "submitted" or (not status and reader.has_submitted):
        timeline.ending = Answer(peek_text(info, "submission").strip() or reader.words)
    elif status:
        timeline.ending = Aborted(f"ended without submitting{shapes.brief(status)}")
    elif isinstance(timeline.ending, Answer):
        timeline.ending = WORKING
    return timeline.story()


class _Reader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._with_tools = timeline, MessageReader(timeline)
        self.words, self.exit_status, self.has_submitted = "", "", False

    def take(self, message: Entry) -> None:
        timeline, role = self._timeline, message.get("role")
        if role == "exit":
            self.exit_status = peek_text(message, "extra", "exit_status")
        elif message.get("object") == "response":
            for item in shapes.entries(message.get("output")):
                self._with_tools.take(item)
        elif role == "assistant" and not message.get("tool_calls"):
            self.words = shapes.text(message.get("content"))
            timeline.new_turn()
            commands = _commands(message, self.words)
            self.has_submitted = len(commands) == 1 and bool(SUBMITS.match(commands[0]))
            if len(commands) == 1:  # A message with several runs none.
                timeline.call("", "bash", {"command": commands[0]})
        elif role == "user":
            self._take_reply(shapes.text(message.get("content")), message.get("extra"))
        else:
            if role == "assistant":
                self.words = shapes.text(message.get("content")) or self.words
            self._with_tools.take(message)

    def _take_reply(self, said: str, extra: object) -> None:
        timeline, step = self._timeline, self._timeline.waiting("")
        if step is None:
            if said.startswith(_RESULTS):
                raise Malformed("has a result whose command is not in the log")
            timeline.requests.append(said)
        elif peek(extra, "returncode") is not None and peek(extra, "raw_output") is not None:
            code, output = peek(extra, "returncode"), peek(extra, "raw_output")
            timeline.result("", {"output": output, "exit_code": code})
        elif said.startswith("Command not executed"):
            timeline.result("", said, "denied")
        elif self.has_submitted or (ended := exit_of(said)).code is not None or not ended.finished:
            timeline.result("", said)
        else:  # A complaint or a limit, which does not show whether the command ran.
            timeline.result("", None, "unfinished")


def _commands(message: Entry, words: str) -> list[str]:
    if (actions := peek(message, "extra", "actions")) is not None:
        return [shapes.string(action.get("command")) for action in shapes.entries(actions)]
    commands, position = [], 0
    while fence := _FENCE.search(words, position):
        if (end := words.find("\n```", fence.end())) < 0:
            break
        commands.append(words[fence.end() : end].strip())
        position = end + 4
    return commands
