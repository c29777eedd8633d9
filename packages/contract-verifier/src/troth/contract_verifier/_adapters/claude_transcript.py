"""Reads a Claude Code transcript while the session is still writing it."""

import re
from pathlib import Path

import msgspec

from troth.contract_verifier._logs import stories_in
from troth.contract_verifier._logs.shapes import peek, peek_text
from troth.contract_verifier._objection import OPENING
from troth.contract_verifier._sources.any import read_file
from troth.contract_verifier._story import Story, Unfinished

_AGENT_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_FEEDBACK = re.compile(r"\s*(?:<system-reminder>\s*)?(?:Subagent)?Stop hook")
_NO_REQUEST = ("<task-notification>", "<system-reminder>")


class Transcript(msgspec.Struct, frozen=True):
    """A session, and its latest turn: all that followed the user's last request.

    Attributes:
        objections: The hook's, from every turn. The latest turn has the last `blocks` of them.
    """

    session: Story
    turn: Story
    objections: tuple[str, ...]
    blocks: int


def read_transcript(path: Path) -> Transcript:
    lines: list[bytes] = []
    objections: list[str] = []
    turn_start = blocks = 0
    is_subagent: bool | None = None
    for line in _whole_lines(path):
        row = _decoded(line)
        if peek(row, "type") == "user":
            is_aside = bool(peek(row, "isSidechain"))
            is_subagent = is_aside if is_subagent is None else is_subagent
            words = _words(row) if is_aside == is_subagent else None
            if words is None:
                lines += _steps_of_subagent(path, row)
            elif _FEEDBACK.match(words):
                if OPENING in words:
                    objections.append(words)
                    blocks += 1
            elif _is_request(row, words):
                turn_start, blocks = len(lines), 0
        lines.append(line)
    session = _story(lines, path)
    return Transcript(session, _story(lines[turn_start:], path), tuple(objections), blocks)


def _whole_lines(path: Path) -> list[bytes]:
    *lines, last = read_file(path).removeprefix(b"\xef\xbb\xbf").split(b"\n")
    return lines if _decoded(last) is None else [*lines, last]


def _decoded(line: bytes) -> object:
    """The importer reports a broken line, so here it is merely passed over."""
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return None


def _words(row: object) -> str | None:
    """None for a tool's result."""
    content = peek(row, "message", "content")
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    if any(peek(block, "type") == "tool_result" for block in content):
        return None
    texts = [peek_text(block, "text") for block in content]
    return next((text for text in texts if not text.startswith(_NO_REQUEST)), "".join(texts))


def _is_request(row: object, words: str) -> bool:
    is_aside = peek(row, "isMeta") or peek(row, "isCompactSummary")
    return not (is_aside or words.lstrip().startswith(_NO_REQUEST))


def _steps_of_subagent(path: Path, row: object) -> list[bytes]:
    """They lie in a file of their own, and belong just before the subagent's result."""
    agent = peek_text(row, "toolUseResult", "agentId")
    if peek(row, "toolUseResult", "status") != "completed" or not _AGENT_ID.fullmatch(agent):
        return []
    file = path.parent / path.stem / "subagents" / f"agent-{agent}.jsonl"
    return _whole_lines(file) if file.is_file() else []


def _story(lines: list[bytes], path: Path) -> Story:
    if not any(map(bytes.strip, lines)):
        return Story(str(path), (), Unfinished("has not been written down"))
    return stories_in(b"\n".join([*lines, b""]), str(path))[-1]
