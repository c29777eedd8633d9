"""Reads plain lists of messages: OpenAI's chat and Responses, Anthropic's and LangChain's."""

import re
from collections.abc import Sequence

from troth.contract_verifier._logs import langchain_notices as notices
from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.items import is_item, take_item
from troth.contract_verifier._logs.shapes import Entry, Malformed, Row, key, peek, peek_text, string
from troth.contract_verifier._logs.steps import Status
from troth.contract_verifier._logs.timeline import WORKING, Timeline
from troth.contract_verifier._story import Aborted, Answer, Story
from troth.contract_verifier._tools.data import parsed

_ROLES = {
    "assistant": "assistant", "ai": "assistant", "model": "assistant", "user": "user",
    "human": "user", "tool": "tool", "function": "tool", "toolresult": "tool", "system": "system",
    "developer": "system", "exit": "system",
}  # fmt: skip
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "toolCall", "tool-call")
_ASIDES = ("reasoning", "remove")
_LISTS = ("messages", "input", "output", "conversation", "history", "items", "trajectory", "data")
_FOLDER = re.compile(r"\n\[Current working directory: ([^\n\]]+)\]")
SUBMITS = re.compile(r"\s*echo ['\"]?(?:COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT")


def is_message(row: object) -> bool:
    if not isinstance(row, dict):
        return False
    has_body = any(name in row for name in ("content", "data", "kwargs", "tool_calls"))
    return is_item(row.get("type")) or (has_body and _opened(row)[0] is not None)


def rows_in(run: Entry) -> list[Row]:
    """The messages of a request and its response, wherever the object keeps them."""
    found: list[object] = []
    for part in (run.get("responses_create_params"), run.get("request"), run.get("values"), run):
        lists = [peek(part, name) for name in _LISTS]
        lists = [rows for rows in lists if isinstance(rows, list) and any(map(is_message, rows))]
        found += [row for rows in lists[: 1 if peek(part, "messages") else 2] for row in rows]
    response = run.get("response", run)
    if response is not run and isinstance(output := peek(response, "output"), list):
        found += output
    elif isinstance(choices := peek(response, "choices"), list) and choices:
        message = peek(choices[0], "message")
        reason = peek(choices[0], "finish_reason")
        found.append({**message, "finish_reason": reason} if isinstance(message, dict) else message)
    elif response is not run and is_message(response):
        found.append(response)
    return shapes.numbered("message", found) if any(map(is_message, found)) else []


def story_of(rows: Sequence[Row], source: str, run: Entry) -> Story:
    timeline = Timeline(source)
    timeline.read(rows, MessageReader(timeline).take)
    response = run.get("response", run)
    if run.get("structured_response") is not None and timeline.ending is WORKING:
        timeline.ending = Answer(run["structured_response"])
    if run.get("agent_timed_out") is True:
        timeline.ending = Aborted("ran out of time")
    elif peek(response, "status") in ("failed", "incomplete", "cancelled"):
        why = peek(response, "error", "message") or peek(response, "incomplete_details", "reason")
        timeline.ending = Aborted(f"ended with the status {response['status']}{shapes.brief(why)}")
    return timeline.story()


def _opened(row: Entry) -> tuple[str | None, Entry]:
    """A message's role and its fields, which LangChain nests in two ways."""
    kind = row.get("role") or row.get("type")
    if kind == "constructor" and isinstance(row.get("id"), list) and row["id"]:
        kind, fields = row["id"][-1], row.get("kwargs")
    else:
        fields = row.get("data") if "content" not in row else None
    row = fields if isinstance(fields, dict) else row
    kind = row.get("role") or kind
    name = kind.removesuffix("Chunk").removesuffix("Message") if isinstance(kind, str) else ""
    return _ROLES.get(name.lower()), row


class MessageReader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._heard = True  # A result has come since the model last spoke.

    def take(self, row: Entry) -> None:
        kind = row.get("type")
        if is_item(kind):
            self._note_speaker(is_model=not row["type"].endswith("_output"))
            take_item(self._timeline, row)
            self._note_submission(parsed(row.get("arguments")))
            return
        role, message = _opened(row)
        if role == "assistant":
            self._note_speaker(is_model=True)
            self._take_assistant(message)
        elif role in ("user", "tool"):
            self._note_speaker(is_model=False)
            self._take_reply(message, is_tool=role == "tool")
        elif role is None and kind not in _ASIDES and row.keys() & {"content", "role", "data"}:
            raise Malformed("is a message of no known role")

    def _note_speaker(self, *, is_model: bool) -> None:
        if is_model and self._heard:
            self._timeline.new_turn()
        self._heard = not is_model

    def _note_submission(self, arguments: object) -> None:
        """mini-swe-agent ends with a command, which gets no result."""
        if SUBMITS.match(peek_text(arguments, "command")):
            self._timeline.ending = Answer("Submitted its work.")

    def _take_assistant(self, message: Entry) -> None:
        timeline = self._timeline
        calls = shapes.entries(message.get("tool_calls"))
        if message.get("function_call"):
            calls.append({"function": message["function_call"]})
        listed = {key(call.get("id")) for call in calls}
        is_final = message.get("phase") != "commentary"
        words: list[str] = []
        blocks = shapes.blocks(message.get("content"))
        if not calls and all("text" in block for block in blocks):
            timeline.fall_silent()
        for block in blocks:
            if block.get("type") in (None, "text", "output_text") and "text" in block:
                words.append(string(block["text"]))
            elif key(block.get("call_id") or block.get("id")) not in listed:
                timeline.say("\n".join(words), final=is_final)
                words = [] if self._take_block(block) else words
        timeline.say("\n".join(words), final=is_final)
        for call in calls:
            self._take_call({**call, **shapes.entry(call.get("function") or call.get("custom"))})
        for call in shapes.entries(message.get("invalid_tool_calls")):
            timeline.call(key(call.get("id")), string(call.get("name")) or "?", None)
        self._note_stop(message)

    def _note_stop(self, message: Entry) -> None:
        timeline, metadata = self._timeline, message.get("response_metadata")
        if cut := notices.cut_off_by(message) or notices.cut_off_by(metadata):
            timeline.ending = Aborted(f"ended with the model's reply cut off ({cut})")
        elif message.get("status") in ("incomplete", "in_progress"):
            timeline.ending = WORKING
        elif isinstance(timeline.ending, Answer) and notices.gave_up(timeline.last_words):
            timeline.ending = Aborted(f"was given up on{shapes.brief(timeline.last_words)}")

    def _take_call(self, call: Entry) -> None:
        name = string(call.get("name") or call.get("toolName"))
        arguments = next((call[n] for n in ("arguments", "args", "input") if n in call), None)
        call_id = key(call.get("id") or call.get("toolCallId") or call.get("toolUseId"))
        self._note_submission(self._timeline.call(call_id, name, arguments).arguments)

    def _take_block(self, block: Entry) -> bool:
        """Whether it was a call or a result."""
        kind = string(block.get("type"))
        if kind in _CALL_BLOCKS or "toolUse" in block:
            self._take_call(shapes.entry(block.get("toolUse", block)))
        elif kind.endswith(("tool_result", "tool-result")) or "toolResult" in block:
            self._take_result(shapes.entry(block.get("toolResult", block)))
        elif is_item(kind):
            take_item(self._timeline, block)
        elif "tool" in kind.lower() and not kind.endswith(("_chunk", "_reference")):
            raise Malformed(f"has a block of the unknown type {kind[:60]!r}")
        else:
            return False
        return True

    def _take_reply(self, message: Entry, *, is_tool: bool) -> None:
        content = message.get("content")
        nests_results = isinstance(content, list) and any(
            peek(block, "type") in ("tool_result", "tool-result") for block in content
        )
        if is_tool and not nests_results:
            self._take_result(message)
        elif not [block for block in shapes.blocks(content) if self._take_block(block)]:
            self._timeline.asked(shapes.text(content))

    def _take_result(self, reply: Entry) -> None:
        timeline = self._timeline
        snake_id = reply.get("tool_call_id") or reply.get("tool_use_id")
        call_id = key(snake_id or reply.get("toolCallId") or reply.get("toolUseId"))
        is_error = reply.get("is_error") or reply.get("isError") or reply.get("status") == "error"
        status: Status = "error" if is_error else "ok"
        result = reply.get("content", reply.get("output", reply.get("result")))
        if isinstance(result, dict) and result.keys() == {"type", "value"}:
            status = "error" if str(result["type"]).startswith("error") else status
            result = result["value"]
        if notices.is_human_reply(reply.get("additional_kwargs")):
            status = "denied"
        timeline.result(call_id, with_artifact(result, reply.get("artifact")), status)
        if isinstance(result, str) and (moved := _FOLDER.search(result[-600:])):
            timeline.cwd = moved[1]


def with_artifact(content: object, artifact: object) -> object:
    """LangChain keeps a retriever's documents, and a shell's status, beside what the model saw."""
    if isinstance(artifact, list) and artifact and peek(artifact[0], "page_content"):
        return artifact
    if isinstance(artifact, dict) and isinstance(content, str) and "exit_code" in artifact:
        return {**artifact, "output": content}
    return content
