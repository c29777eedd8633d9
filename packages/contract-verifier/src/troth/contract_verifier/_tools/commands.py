"""The command that a shell, check or code tool ran."""

import re
import shlex

from msgspec.structs import replace

from troth.contract_verifier._checks.runners import Table
from troth.contract_verifier._shell.steps import steps_run
from troth.contract_verifier._shell.syntax import Unreadable
from troth.contract_verifier._story import Change, Command, Effect
from troth.contract_verifier._tools.call import Call
from troth.contract_verifier._tools.data import located, posix
from troth.contract_verifier._tools.exits import Exit, exit_of
from troth.contract_verifier._tools.names import COMMAND_KEYS, own_name
from troth.contract_verifier._tools.reports import reported_code

_FOLDER_KEYS = ("workdir", "cwd", "workingdirectory", "workingdir", "directory", "dirpath")
_BACKGROUND_KEYS = ("runinbackground", "background", "isbackground")
_NOT_SELECTING = {
    *_FOLDER_KEYS, "timeout", "timeoutms", "timeoutseconds", "description", "explanation",
    "reason", "verbose", "summary", "securityrisk",
}  # fmt: skip
_MAX_SPLIT = 10_000  # The time that `shlex` takes grows with the square of a word's length.
_SHELLS = re.compile(r"(?:.*/)?(?:ba|z|da)?sh")
_ESCAPES_PYTHON = re.compile(
    r"^[ \t]*(?:!|%%?(?:writefile|bash|sh|run)\b)|\b(?:file_editor|(?:edit|create|append|write)"
    r"_file\w*|insert_content_at_line|patch)\(",
    re.MULTILINE,
)


def shell_effects(call: Call) -> list[Effect]:
    text = _command_line(call)
    if call.meaning and call.meaning.command:
        text = _with_arguments(call.meaning.command, call)
    if call.given.flag("isinput", "restart"):
        return typed_effects(call)
    if text is None:
        return [_unseen(call)] if call.given.values else []
    # A bare number or `false` may be what the command printed, but no test runner prints one.
    is_status = isinstance(call.data, int) and _ends_with_runner(call, text)
    return [_command(call, text, _exit(call, text, call.data if is_status else None))]


def check_effects(call: Call) -> list[Effect]:
    fixed = call.meaning.command if call.meaning else None
    chosen = call.given.texts(*COMMAND_KEYS) and not fixed and _command_line(call)
    text = chosen or _with_arguments(fixed or shlex.quote(own_name(call.use.name)), call)
    # What a check tool spells is its own report, which cannot be said of any command's output.
    ended = _exit(call, text, call.result if chosen else call.data)
    if ended.code is None and call.use.status == "error" and not ended.timed_out:
        ended = replace(ended, code=1, finished=True)  # Such a tool raises when its check fails.
    elif ended.finished:
        ended = replace(ended, code=reported_code(call.data, ended.code))
    # A tool's name does not vouch for a command that the agent chose.
    return [replace(_command(call, text, ended), is_check=bool(call.meaning or not chosen))]


def code_effects(call: Call) -> list[Effect]:
    code = "\n".join(call.subjects("code", "script", "source", "query", "input", "command"))
    language = (call.given.text("language", "lang") or "").lower()
    lines = [line.strip() for line in code.splitlines() if line.strip()]
    if not lines:
        return [_unseen(call)]
    if language in ("bash", "sh", "shell"):
        return [_command(call, code, _exit(call, code))]
    if all(line.startswith("!") for line in lines) or lines[0] in ("%%bash", "%%sh"):
        text = "\n".join(line.removeprefix("!") for line in lines if not line.startswith("%%"))
        return [_command(call, text, replace(_exit(call, text), code=None))]
    marker = "EOF"
    while marker in lines:
        marker += str(len(marker))
    is_node = language in ("javascript", "js", "typescript") or "js_" in call.use.name
    text = f"{'node' if is_node else 'python'} - <<'{marker}'\n{code}\n{marker}"
    command = _command(call, text, _exit(call, text))
    return [command, _unseen(call, edits=True)] if _ESCAPES_PYTHON.search(code) else [command]


def typed_effects(call: Call) -> list[Effect]:
    """Text that is typed into a running program, which may be a shell."""
    typed = (call.given.text("chars", "input", "command") or "").strip()
    return [_unseen(call)] if len(typed) > 3 else []


def _unseen(call: Call, *, edits: bool = False) -> Change:
    doubt = Change(call.use.when, None, "write", certain=False, by=call.use.name)
    return doubt if edits else replace(doubt, cause="unseen")


def _ends_with_runner(call: Call, text: str) -> bool:
    try:
        steps = steps_run(Command(call.use.when, text, None), "")
    except Unreadable:
        return False
    return bool(steps) and Table(()).call_of(steps[-1].program) is not None


def _exit(call: Call, text: str, data: object = None) -> Exit:
    """`data` is the result, where it is known to be no printed text."""
    ended = exit_of(call.result if data is None else data, text, errored=call.use.status == "error")
    waits = call.given.get("blocking") is not False and not call.given.flag(*_BACKGROUND_KEYS)
    if call.use.status == "unfinished" or not waits:
        return replace(ended, code=None, finished=False)
    return ended


def _command(call: Call, text: str, ended: Exit) -> Command:
    folder, cwd = call.given.text(*_FOLDER_KEYS), call.use.cwd
    cwd = located(folder, cwd) if folder else cwd and posix(cwd)
    return Command(call.use.when, text, ended.code, ended.output, cwd, ended.finished, ended.cut)


def _command_line(call: Call) -> str | None:
    words = call.subjects(*COMMAND_KEYS, "argv", "script", "args", "input", "code")
    if not words:
        return None
    if call.given.texts("commands") == words:
        return "\n".join(words)
    if len(words) > 1:
        is_script = len(words) == 3 and _SHELLS.fullmatch(words[0]) and words[1] in ("-c", "-lc")
        return words[2] if is_script else shlex.join(words)
    rest = call.given.get("args", "arguments")
    if isinstance(rest, list) and rest != words:
        return " ".join([words[0], *(shlex.quote(str(word)) for word in rest)])
    return words[0]


def _with_arguments(command: str, call: Call) -> str:
    is_text = isinstance(call.arguments, str)
    words = [command]
    for key, value in {"args": call.arguments}.items() if is_text else call.given.values.items():
        if key in _NOT_SELECTING or value is False:
            continue
        for item in value if isinstance(value, list) else [value]:
            if item is True:
                words.append(shlex.quote(f"--{key}"))
            elif isinstance(item, str) and key.endswith(("args", "arguments", "options", "flags")):
                words += map(shlex.quote, _split(item))
            elif isinstance(item, str | int | float) and item != "":
                words.append(shlex.quote(str(item)))
    return " ".join(words)


def _split(words: str) -> list[str]:
    try:
        return shlex.split(words) if len(words) <= _MAX_SPLIT else [words]
    except ValueError:
        return [words]
