"""Reads the Agent Trajectory Interchange Format, with Terminus's terminal screens."""

import re
from collections import deque

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.shapes import Entry, key, peek, peek_text, string
from troth.contract_verifier._logs.steps import Step
from troth.contract_verifier._logs.timeline import Timeline
from troth.contract_verifier._story import Change, Story, Unfinished

_IN_TURN = ("terminus", "claude", "openhands", "mini-swe", "swe-agent")
_PROMPT = re.compile(r"^(?:\([\w.-]{1,60}\) )?[\w.-]{1,60}@[\w.-]{1,80}:([^\n#$]{1,300})[#$]", re.M)
_HEADING = re.compile(r"(?:New Terminal Output|Current Terminal Screen):\n")
_KEY = re.compile(r"C-\w|Enter|Escape|Up|Down|\w?")
_ECHO_LENGTH = 40  # Longer lines may be wrapped.


def is_run(run: Entry) -> bool:
    is_marked = peek_text(run, "schema_version").upper().startswith("ATIF")
    return is_marked and isinstance(run.get("steps"), list)


def story_of(run: Entry, source: str) -> Story:
    agent = peek_text(run, "agent", "name").lower()
    timeline = Timeline(source, in_turn=agent.startswith(_IN_TURN))
    timeline.work_in(peek_text(run, "agent", "extra", "cwd"))
    if peek(run, "agent", "extra", "continuation_index") or re.search(
        r"-cont-\d+$", peek_text(run, "session_id")
    ):
        timeline.gap("This file continues a run whose earlier steps are in another file.")
    timeline.read(shapes.numbered("entry", run["steps"]), _Reader(timeline).take)
    if sequel := peek_text(run, "continued_trajectory_ref"):
        timeline.gap(f"The run goes on in {sequel[:200]}.")
        timeline.ending = Unfinished("goes on in another file")
    return timeline.story()


class _Reader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._printing: Step | None = None  # The command whose prompt has not come back.

    def take(self, step: Entry) -> None:
        timeline, speaker = self._timeline, string(step.get("source"))
        calls = shapes.entries(step.get("tool_calls"))
        results = shapes.entries(shapes.entry(step.get("observation")).get("results"))
        if speaker == "user" and not calls:
            timeline.asked(shapes.text(step.get("message")))
        if speaker != "agent" and not calls:
            return
        timeline.new_turn()
        timeline.cwd = peek_text(step, "extra", "cwd") or timeline.cwd
        timeline.say(shapes.text(step.get("message")), final=not results)
        if any(call.get("function_name") == "bash_command" for call in calls):
            self._take_typing(calls, "\n".join(shapes.text(r.get("content")) for r in results))
        elif calls:
            self._take_calls(calls, results, step)
        elif any(_HEADING.search(peek_text(r, "content")[:200]) for r in results):
            self._take_typing([], "\n".join(peek_text(r, "content") for r in results))
        elif any(peek_text(r, "content").startswith("<returncode>") for r in results):
            raise shapes.Malformed("has a result whose call is not in the log")

    def _take_calls(self, calls: list[Entry], results: list[Entry], step: Entry) -> None:
        timeline = self._timeline
        ids = [key(call.get("tool_call_id")) for call in calls]
        for call_id, call in zip(ids, calls, strict=True):
            timeline.call(call_id, string(call.get("function_name")), call.get("arguments"))
        named = {key(result.get("source_call_id")) for result in results} - {""}
        unnamed = deque(call_id for call_id in ids if call_id not in named)
        for result in results:
            if not (call_id := key(result.get("source_call_id"))):
                if not unnamed:
                    continue
                call_id = unnamed.popleft()
            marks = [peek(result, "extra", name) for name in ("is_error", "tool_result_is_error")]
            marks.append(len(calls) == 1 and peek(step, "extra", "tool_result_is_error"))
            timeline.result(call_id, result.get("content"), "error" if any(marks) else "ok")
            if result.get("subagent_trajectory_ref"):
                timeline.add(Change(timeline.now(), None, "write", certain=False, by="a subagent"))

    def _take_typing(self, calls: list[Entry], screen: str) -> None:
        """Each command's output lies between its echo and the next prompt."""
        timeline = self._timeline
        before, *parts = _PROMPT.split(_HEADING.split(screen, maxsplit=1)[-1])
        shown = deque(zip(parts[::2], parts[1::2], strict=True))
        if self._printing is not None and "Current Terminal Screen:" not in screen[:200]:
            self._printing.shown.append(before)
        if shown:
            self._printing = None
        for call in calls:
            name, arguments = string(call.get("function_name")), call.get("arguments")
            typed = peek_text(arguments, "keystrokes").strip()
            if name != "bash_command":
                timeline.done(name, arguments, None)
            elif not _KEY.fullmatch(typed):
                self._take_command(typed, shown)

    def _take_command(self, typed: str, shown: deque[tuple[str, str]]) -> None:
        timeline, lines = self._timeline, typed.split("\n")
        echo = lines[0][:_ECHO_LENGTH].strip()
        # A screen may begin with commands of earlier steps.
        skipped = next(
            (n for n, (_, text) in zip(range(50), shown, strict=False) if echo in text[:200]), None
        )
        output = None
        if skipped is not None:
            for _ in range(skipped):
                shown.popleft()
            folder, output = shown.popleft()
            timeline.cwd = folder if folder.startswith("/") else timeline.cwd
            output = _without_echo(output, lines[0])
            # Each further line of the keystrokes may have had a prompt of its own.
            later = {line[:_ECHO_LENGTH].strip() for line in lines[1:]} - {""}
            while shown and (first := shown[0][1].partition("\n")[0])[1:41].strip() in later:
                output += _without_echo(shown.popleft()[1], first)
        step = timeline.done("bash_command", {"command": typed}, {"exit_code": None})
        step.shown = [output or ""]
        self._printing = step if output is not None and not shown else None


def _without_echo(text: str, first_line: str) -> str:
    """The echo may be wrapped, and a heredoc's lines follow it, each after `> `."""
    rows, taken, index = text.split("\n"), 0, 0
    while index < len(rows) and taken < len(first_line.strip()):
        taken += len(rows[index].lstrip() if index == 0 else rows[index]) + (index > 0)
        index += 1
    while index < len(rows) and "<<" in first_line and rows[index].startswith(">"):
        index += 1
    return "\n".join(rows[index:])
