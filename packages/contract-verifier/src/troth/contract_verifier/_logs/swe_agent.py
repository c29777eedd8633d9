"""Reads SWE-agent's trajectories, where every action is a command line."""

import re

from troth.contract_verifier._logs import shapes
from troth.contract_verifier._logs.shapes import Entry, peek, peek_text, string
from troth.contract_verifier._logs.timeline import WORKING, Timeline
from troth.contract_verifier._story import Aborted, Answer, Ending, Story
from troth.contract_verifier._tools.data import located, parsed

_WORD = re.compile(r"""[ \t]*((?:'[^']*+'|"(?:[^"\\]++|\\.)*+"|\\.|[^\s'"\\;&|])++)""", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPED = re.compile(r'\\([\\"$`])')
_SHOWN_FILE = re.compile(r"\[File: ([^\n]{1,1000}?) \(\d+ lines total\)\]")
_LINE_EDIT = re.compile(r"edit +(\d+)[: ](\d+)[^\n]*\n(.*)\nend_of_edit", re.DOTALL)
_REJECTED = re.compile(
    r"\s*(?:Your proposed edit has introduced|Your edit was not applied|No file (?:is )?open"
    r"|Usage: |Error|(?:start|end)_line must|File \S+ (?:not found|does not exist)|No matches found"
    r"|(?:The )?(?:search )?(?:string|text) .{0,2000}?(?:was )?not found|No replacement was)",
    re.IGNORECASE | re.DOTALL,
)
_NEVER_RAN = re.compile(
    r"\s*(?:Your bash command contained syntax errors|Operation '.{0,300}' is not supported)"
)
_VIEWERS = ("open", "goto", "scroll_up", "scroll_down", "filemap", "search_file")
_OWN_TOOLS = (
    *_VIEWERS,
    "create",
    "edit",
    "insert",
    "str_replace_editor",
    "find_file",
    "search_dir",
)


def is_run(run: Entry) -> bool:
    steps = run.get("trajectory")
    return isinstance(steps, list) and (
        any(peek(step, "action") is not None and "observation" in step for step in steps)
        or ("info" in run and "history" in run)
    )


def story_of(run: Entry, source: str) -> Story:
    """Only the task is taken from `history`, because it can hold a demonstration."""
    timeline = Timeline(source, in_turn=True)
    reader = _Reader(timeline)
    timeline.read(shapes.numbered("entry", run["trajectory"]), reader.take)
    history = run["history"] if isinstance(run.get("history"), list) else []
    prompts = (m for m in history if peek(m, "role") == "user" and not peek(m, "is_demo"))
    timeline.requests.append(str(peek(next(prompts, None), "content") or ""))
    timeline.ending = _ending(run.get("info"), reader.thought)
    return timeline.story()


def _ending(info: object, thought: str) -> Ending:
    status = peek_text(info, "exit_status").strip().lower()
    if status == "submitted":
        return Answer(thought.strip() or peek_text(info, "submission"))
    if status.startswith("submitted"):
        cause = status.removeprefix("submitted").strip(" ()")
        return Aborted(f"was stopped, and its work was submitted for it{shapes.brief(cause)}")
    return Aborted(f"ended without submitting{shapes.brief(status)}") if status else WORKING


class _Reader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self.thought = timeline, ""
        self._open_file: str | None = None
        self._is_blank = False  # The open file was just created.

    def take(self, step: Entry) -> None:
        timeline = self._timeline
        action, seen = string(step.get("action")).strip(), string(step.get("observation"))
        seen = seen.replace("\r\n", "\n")
        self.thought = peek_text(step, "thought") or self.thought
        # Early versions give the state as text, and as it was before the action.
        state = step.get("state")
        if isinstance(state, str) or timeline.cwd is None:
            self._take_state(parsed(state))
        if action and not _NEVER_RAN.match(seen[:400]):
            self._take_action(action, seen)
        if isinstance(state, dict):
            self._take_state(state)

    def _take_state(self, state: object) -> None:
        self._timeline.work_in(peek_text(state, "working_dir"))
        if (path := peek_text(state, "open_file")) not in ("", "n/a"):
            self._open_file = path

    def _take_action(self, action: str, seen: str) -> None:
        timeline, name = self._timeline, action.split(maxsplit=1)[0]
        rest = action
        words: list[str] = []
        if name == "submit":
            timeline.done("submit", {}, None)
            return
        if name in _OWN_TOOLS:
            if edit := _LINE_EDIT.match(action):
                rest = action[edit.end() :]
            else:
                (_, *words), rest = _words(action)
            if shown := _SHOWN_FILE.search(seen[:1500]):
                self._open_file = shown[1]
            tool, arguments = self._as_call(name, words, edit)
            is_rejected = name != "str_replace_editor" and _REJECTED.match(seen[:2500])
            timeline.done(tool, arguments, seen, "error" if is_rejected else "ok")
            if not is_rejected and name in ("create", "edit", "insert", "open"):
                self._is_blank = name == "create"
        if rest := rest.lstrip(" \t\n;&"):
            timed_out = (
                "EXECUTION TIMED OUT" in seen[-200:] or "was cancelled because" in seen[:2000]
            )
            command = "cat " + rest if rest.startswith("|") else rest
            step = timeline.done("bash", {"command": command}, seen)
            # SWE-agent records no status, so one in the text is only something that was printed.
            step.result = {"output": seen, "exit_code": None, "timed_out": timed_out}

    def _as_call(
        self, name: str, words: list[str], edit: re.Match[str] | None
    ) -> tuple[str, Entry]:
        path = self._open_file
        if name == "str_replace_editor":
            return name, _editor_arguments(words)
        if name in ("open", "create", "filemap") and words:
            path = located(words[0], self._timeline.cwd)
        elif name == "search_file" and len(words) > 1:
            path = words[1]
        if name in _VIEWERS:
            return "open_file", {"path": path, "window": name}
        if name == "create":
            return "create_file", {"path": path, "content": ""}
        if name == "insert" and words:
            return "edit_file", {"path": path, "insert_line": 0, "new_str": words[0]}
        if edit and self._is_blank:
            return "edit_file", {"path": path, "insert_line": 0, "new_str": edit[3] + "\n"}
        if edit:
            return "edit_file", {"path": path, "lines": f"{edit[1]}:{edit[2]}", "with": edit[3]}
        if name == "edit" and len(words) > 1:
            return "edit_file", {"path": path, "old_str": words[0], "new_str": words[1]}
        return ("edit_file", {"path": path}) if name in ("edit", "insert") else (name, {})


def _editor_arguments(words: list[str]) -> Entry:
    arguments: Entry = dict(zip(("command", "path"), words, strict=False))
    options = iter(words[2:])
    for word in options:
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            arguments[name] = value if has_value else next(options, "")
    return arguments


def _words(line: str) -> tuple[list[str], str]:
    """The words of the first command, and the rest. `shlex` is too slow for whole files."""
    words, position = [], 0
    while found := _WORD.match(line, position):
        if found[1] != "\\\n":
            words.append(_QUOTED.sub(_unquoted, found[1]))
        position = found.end()
    return words, line[position:]


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or found[3] or _ESCAPED.sub(r"\1", found[2] or "")
