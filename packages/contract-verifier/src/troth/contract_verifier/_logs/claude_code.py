"""Reads Claude Code's session files, and its `stream-json` output."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.shapes import Entry, Malformed, Row, key, peek, peek_text, string
from troth.contract_verifier._logs.steps import Step
from troth.contract_verifier._logs.timeline import WORKING, Timeline
from troth.contract_verifier._story import Aborted, Read, Story
from troth.contract_verifier._tools.data import posix
from troth.contract_verifier._tools.exits import Exit, exit_of

_SHELLS = ("Bash", "PowerShell")
_DETAILED = ("Edit", "Write", "MultiEdit", "WebFetch")
_NO_REQUEST = (
    "<command-name>", "<command-message>", "<local-command-", "<bash-std", "<system-reminder>",
    "Caveat: The messages below", "<ide_", "<user-memory-input>",
)  # fmt: skip
_NOTICE = re.compile(
    r"<task-notification>\s*<task-id>([\w-]+)</task-id>.{0,2000}?<status>(\w+)</status>"
    r"(?:\s*<summary>.{0,2000}?exit code (-?\d{1,10})\)?</summary>)?",
    re.DOTALL,
)
_SIDECHAIN = "sidechain"


def is_entry(row: object) -> bool:
    is_turn = peek(row, "type") in ("user", "assistant")
    return is_turn and isinstance(peek(row, "message"), dict)


def story_of(rows: Sequence[Row], source: str) -> Story:
    timeline = Timeline(source, in_turn=True)
    # A subagent's own file is all sidechain, and is a run by itself.
    has_main = any(is_entry(row) and not peek(row, "isSidechain") for _, row in rows)
    timeline.read(rows, _Reader(timeline, has_main, rows).take)
    return timeline.story()


class _Reader:
    def __init__(self, timeline: Timeline, has_main: bool, rows: Sequence[Row]) -> None:
        self._timeline, self._has_main, self._rows = timeline, has_main, rows
        self._seen: dict[str, object] = {}
        self._called: set[str] = set()
        self._call_counts: Counter[str] = Counter()
        self._folders: dict[str, str] = {}
        self._message_id = ""

    def take(self, line: Entry) -> None:
        kind = string(line.get("type"))
        lane = string(line.get("parent_tool_use_id"))
        if kind == "progress" and peek(line, "data", "type") == "agent_progress":
            lane = string(line.get("parentToolUseID")) or _SIDECHAIN
            line = shapes.entry(line["data"].get("message"))
            kind = string(line.get("type")) if "message" in line else "progress"
        elif line.get("isSidechain") and self._has_main:
            lane = string(line.get("agentId")) or _SIDECHAIN
        if kind in ("user", "assistant"):
            self._take_turn(line, lane)
        elif not kind and "message" in line:
            raise Malformed("is a message of no type")
        elif (calls := _calls_in(line)) and not calls <= self._calls_in_turns:
            raise Malformed("holds a call that is nowhere else in the log")
        elif not lane:
            self._take_bookkeeping(kind, line)

    @cached_property
    def _calls_in_turns(self) -> set[str]:
        """Bookkeeping repeats these, and may be written before them."""
        lines = (peek(row, "data", "message") or row for _, row in self._rows)
        return {call for line in lines if is_entry(line) for call in _calls_in(line)}

    def _take_turn(self, line: Entry, lane: str) -> None:
        timeline, message = self._timeline, shapes.entry(line.get("message"))
        if (uuid := string(line.get("uuid"))) and self._seen.get(uuid) == message:
            return  # A resumed session repeats its history.
        self._seen[uuid] = message
        if not lane:
            timeline.work_in(peek_text(line, "cwd"))
        if line["type"] == "assistant":
            self._take_assistant(line, message, lane)
        else:
            blocks = shapes.blocks(message.get("content"))
            results = [block for block in blocks if block.get("type") == "tool_result"]
            detail = line.get("toolUseResult", line.get("tool_use_result"))
            for block in results:
                self._take_result(block, detail if len(results) == 1 else None)
            if not lane:
                is_aside = bool(results or line.get("isMeta") or line.get("isCompactSummary"))
                self._take_words(shapes.text(blocks).lstrip(), is_aside=is_aside)
        self._folders[lane] = posix(peek_text(line, "cwd"))

    def _take_assistant(self, line: Entry, message: Entry, lane: str) -> None:
        timeline, blocks = self._timeline, shapes.blocks(message.get("content"))
        words, reason = shapes.text(blocks), message.get("stop_reason")
        message_id = string(message.get("id"))
        if lane:
            pass
        elif line.get("isApiErrorMessage") or line.get("error"):
            timeline.ending = Aborted(f"ended on an error of the model's API{shapes.brief(words)}")
        elif reason in ("max_tokens", "refusal"):
            timeline.ending = Aborted(f"ended with the model's reply cut off ({reason})")
        elif message.get("model") != "<synthetic>":
            if message_id != self._message_id:
                timeline.new_turn()
            self._message_id = message_id
            # Many versions give no reason, and a line that ends in a colon leads up to a call.
            leads_on = reason == "tool_use" or (reason is None and words.rstrip().endswith(":"))
            timeline.say(words, final=not leads_on)
        for block in blocks:
            call_id = key(block.get("id"))
            if block.get("type") == "tool_use" and timeline.waiting(call_id) is None:
                timeline.call(call_id, string(block.get("name")), block.get("input"), lane=lane)
                self._call_counts[lane] += 1

    def _take_result(self, block: Entry, detail: object) -> None:
        timeline, call_id = self._timeline, key(block.get("tool_use_id"))
        result, is_error = block.get("content"), bool(block.get("is_error"))
        step = timeline.waiting(call_id)
        if step is None and call_id in self._called:
            return  # A subagent's steps can be logged both as progress and as a sidechain.
        self._called.add(call_id)
        if step is not None:
            # An earlier call of the same message may have changed the folder.
            step.cwd = self._folders.get(step.lane) or step.cwd
            if not is_error:
                result = _enriched(step, result, detail)
        timeline.result(call_id, result, "error" if is_error else "ok")
        if step is None or is_error:
            return
        if process := peek_text(detail, "backgroundTaskId"):
            timeline.running.begin(process, step)
        elif peek(detail, "status") == "async_launched":
            timeline.running.begin(peek_text(detail, "agentId"), step)
        elif step.name in ("Task", "Agent"):
            step.explained = self._is_accounted_for(call_id, detail)

    def _is_accounted_for(self, call_id: str, detail: object) -> bool:
        """Whether a subagent's steps are all in this log, or none of them could change a file."""
        lanes = filter(None, (call_id, peek_text(detail, "agentId"), _SIDECHAIN))
        seen = max(self._call_counts.pop(lane, 0) for lane in lanes)
        stated, counts = peek(detail, "totalToolUseCount"), peek(detail, "toolStats")
        if [peek(counts, n) for n in ("editFileCount", "bashCount", "otherToolCount")] == [0, 0, 0]:
            return True
        return seen >= stated if isinstance(stated, int) else seen > 0

    def _take_words(self, words: str, *, is_aside: bool) -> None:
        timeline = self._timeline
        if words.startswith("[Request interrupted by user"):
            timeline.interrupt()
        elif "<task-notification>" in words[:500]:
            self._take_notice(words)
        elif words.startswith("<bash-input>"):  # The user's own command changes files too.
            command = words.removeprefix("<bash-input>").rpartition("</bash-input>")[0]
            ending = timeline.ending
            timeline.done("Bash", {"command": command}, None)
            timeline.ending = ending
        elif not is_aside and not words.startswith(_NO_REQUEST):
            timeline.asked(words)

    def _take_notice(self, words: str) -> None:
        for process, status, code in _NOTICE.findall(words[:20_000]):
            news = Exit(int(code) if code else None, finished=status != "running")
            self._timeline.running.hear(process, news, self._timeline.now().end)

    def _take_bookkeeping(self, kind: str, line: Entry) -> None:
        timeline, attached = self._timeline, line.get("attachment")
        if kind == "result" and (line.get("is_error") or line.get("subtype") != "success"):
            why = peek_text(line, "result") or peek_text(line, "subtype")
            timeline.ending = Aborted(f"ended on an error{shapes.brief(why)}")
        elif kind == "result" and timeline.ending is WORKING:
            timeline.say(peek_text(line, "result"))
        elif kind == "system" and line.get("subtype") == "init":
            timeline.work_in(peek_text(line, "cwd"))
        elif peek(attached, "type") == "queued_command":
            self._take_notice(peek_text(attached, "prompt"))
        elif peek(attached, "type") == "max_turns_reached":
            timeline.ending = Aborted("reached its limit of turns")
        elif peek(attached, "type") == "file" and (path := peek_text(attached, "filename")):
            timeline.add(Read(timeline.now(), posix(path)))  # The user pointed at it with `@`.


def _calls_in(line: object) -> set[str]:
    """The ids of the calls that a line spells out."""
    content = peek(line, "message", "content")
    blocks = content if isinstance(content, list) else []
    ids = {str(peek(block, "id")) for block in blocks if peek(block, "type") == "tool_use"}
    is_call = peek(line, "toolUseId") and peek(line, "name") and peek(line, "input") is not None
    return ids | {str(peek(line, "toolUseId"))} if is_call else ids


def _enriched(step: Step, result: object, detail: object) -> object:
    """A successful result, with what Claude Code knows beyond the text that the model saw."""
    if step.name in _SHELLS:
        return _shell_result(step, shapes.text(result), detail)
    if step.name == "Read" and peek(detail, "type") == "text" and peek(detail, "file"):
        return peek(detail, "file")
    return detail if step.name in _DETAILED and isinstance(detail, dict) else result


def _shell_result(step: Step, output: str, detail: object) -> object:
    """No error means a status of 0, unless the command is not over or its status was excused."""
    in_background = peek(step.arguments, "run_in_background") or not isinstance(detail, dict)
    if in_background and output.startswith("Command ") and not exit_of(output).finished:
        return output
    is_cut = output.startswith("<persisted-output>")
    if is_cut and (kept := peek_text(detail, "stdout")):
        output = f"{kept}\n{peek_text(detail, 'stderr')}"
    result = {"output": output, "truncated": is_cut, "interrupted": peek(detail, "interrupted")}
    # `grep` finding nothing, or `diff` finding something, exits with 1 and is no error.
    return {**result, "exit_code": 1 if peek(detail, "returnCodeInterpretation") else 0}
