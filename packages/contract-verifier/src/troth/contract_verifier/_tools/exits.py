"""Takes a shell tool's result apart: how the command ended, and what it printed."""

import re

from msgspec import Struct
from msgspec.structs import replace

from troth.contract_verifier._tools.data import Fields, objects_in, texts_in, unwrapped
from troth.contract_verifier._tools.names import COMMAND_KEYS
from troth.contract_verifier._tools.outcome import says_cut_off
from troth.contract_verifier._tools.returned import returned

_EDGE = 1500  # Envelopes are looked for only this near to either end of the text.
_CODE_KEYS = ("exitcode", "returncode", "exitstatus", "rc", "retcode", "exit")
_OUTPUT_KEYS = (
    "stdout", "output", "aggregatedoutput", "outputhead", "outputtail", "content", "result",
    "text", "logs", "out", "summary", "message", "stderr", "err", "error", "errormessage",
)  # fmt: skip
# The streams, and the labels that describe a call without having been printed by it.
_KNOWN_KEYS = {
    *_OUTPUT_KEYS, *COMMAND_KEYS, *_CODE_KEYS, "args", "argv", "code", "script", "status", "state",
    "type", "id", "name", "cwd", "workdir", "workingdir", "directory", "path", "description",
}  # fmt: skip
_STATUS = (
    r"(?:(?:the )?(?:command|process|script|program) )?(?:(?:completed|finished|failed|succeeded"
    r"|exited|ended|returned)(?: successfully)? (?:with )?(?:non-zero )?(?:exit |return )?"
    r"(?:code|status)|exit[ _]?(?:code|status)|return[ _]?code|exited(?: with)?|exit|rc)"
    r" ?[:=]? ?(-?\d{1,10})\b"
)
_LEADING = re.compile(
    rf"\s*(?:(?:error|(?:command )?(?:failed|succeeded)|success|ok):? )?[\[(<]?{_STATUS}"
    r"(?:[\])>]|[.:,;]|[ \t]*(?=\n|$)| \([a-z ]+\)| (?=std|out))"
    r"[.:]?[ \t]*\n?(?:\s*(?:(?:command |code )?output|stdout):[ \t]*\n?)?",
    re.IGNORECASE,
)
_TRAILING = re.compile(rf"(?:^|(?<=\n)|(?=[\[(]))[\[(<]?{_STATUS}\.?[\])>]?\s*\Z", re.IGNORECASE)
_RAISED = re.compile(r"returned non-zero exit status (\d{1,3})|Exit code: (\d{1,3})\nOutput:")
_TAGGED = re.compile(
    r"\s*(?:<exception>.*?</exception>\s*)?<returncode>(-?\d{1,10})</returncode>\s*", re.DOTALL
)
_CODEX = re.compile(
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines|Command): [^\n]*\n"
    r"|(?:Process exited with code|Exit code:) (?P<code>-?\d{1,10})\n"
    r"|Process running with session ID (?P<session>\d{1,18})\n){2,6}Output:\n?"
)
_OPENHANDS = re.compile(
    r"(?:\n?\[(?:The command completed with exit code (-?\d{1,10})\.[^\n]*"
    r"|(?:Current working directory|Python interpreter): [^\n]*"
    r"|Command finished with exit code (-?\d{1,10}))\]){1,4}\s*\Z"
)
_GEMINI = re.compile(
    r"\nExit Code: (-?\d{1,10}|\(none\))(?:\n(?:Signal|Background PIDs|Process Group PGID)"
    r": [^\n]*){1,3}\s*\Z"
)
_STILL_RUNNING = re.compile(
    r"\s*(?:<\w+>|error: |\[)?(?:(?:the )?command (?:is )?(?:still )?running in (?:the )?background"
    r"|command (?:did not complete|exceeded) .{0,120}background"
    r"|command was manually backgrounded|(?:the )?command (?:has )?timed out|timed out\b"
    r"|command is still running|the command has no new output after|command aborted"
    r"|(?:bash|shell) tool terminated command|command was (?:automatically )?cancelled"
    r"|aborted by user|request interrupted by user|user aborted the command"
    r"|the (?:last )?command .{0,600}(?:timed out and has been killed|was cancelled because))",
    re.IGNORECASE,
)
_CUT_MARKS = (" truncated", "[Truncated", "[truncated", " characters cut]", "<response clipped>")


class Exit(Struct, frozen=True):
    """How a command ended. `session` names a process that a later call can ask about."""

    code: int | None = None
    output: str | None = None
    finished: bool = True
    cut: bool = False
    timed_out: bool = False
    session: str | None = None


def exit_of(result: object, command: str = "", *, errored: bool = False) -> Exit:
    """`errored` means that the source marks the call as failed, which no printed 0 can undo."""
    data = returned(result)
    if isinstance(data, str) or not isinstance(result, str):
        result = data
    if isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
        ended = _of_several([_of_object(item, command) for item in data], result)
    elif isinstance(data, dict) and (data is result or _spells_envelope(str(result), data)):
        ended = _of_object(data, command)
    elif isinstance(result, str):
        ended = _of_text(result, command)
    elif isinstance(result, list | tuple):
        ended = _of_text("\n".join(texts_in(result)), command)
    else:  # `True` may say no more than that the command was started.
        ended = Exit(1 if result is False else result if type(result) is int else None)
    if errored and not ended.code:
        raised = _RAISED.search((ended.output or "")[:_EDGE])
        code = (raised and int(raised[1] or raised[2])) or None
        timed_out = ended.timed_out or says_cut_off(result)
        ended = replace(ended, code=code, finished=code is not None, timed_out=timed_out)
    if ended.output and not ended.cut and any(mark in ended.output for mark in _CUT_MARKS):
        return replace(ended, cut=True)
    return ended


def _spells_envelope(text: str, data: object) -> bool:
    """A program ends what it prints with a newline, and a framework does not."""
    inner = () if text.endswith("\n") else objects_in(data)[1:]
    return _is_envelope(Fields(data)) or any(
        one.number(*_CODE_KEYS) is not None and _output_in([one]) is not None for one in inner
    )


def _is_envelope(given: Fields) -> bool:
    """JSON that a program printed is its output, and no report on it."""
    has_code = given.get(*_CODE_KEYS) is not None or isinstance(given.get("metadata"), dict)
    has_output = given.text(*_OUTPUT_KEYS) is not None or given.get("args") is not None
    streams = ("stdout", "stderr", "output", "out", "report")
    return (has_code and has_output) or given.text(*streams) is not None


def _of_several(ends: list[Exit], result: object) -> Exit:
    """One call that ran several commands. Its status is 0 only if each of theirs is."""
    codes = [end.code for end in ends]
    if all(code is None for code in codes) and isinstance(result, str):
        return Exit(output=result)
    code = codes[-1] if codes[-1] or not any(codes) else None
    output = "\n".join(end.output or "" for end in ends)
    return Exit(code, output, all(end.finished for end in ends), any(end.cut for end in ends))


def _of_object(data: object, command: str) -> Exit:
    """An envelope can lie inside another, whose success is only that of the call."""
    objects = objects_in(data)
    given, inner = objects[0], Fields(objects[0].get("metadata", "outcome"))
    code, output = _code_in(objects), _output_in(objects)
    state = (given.text("status") or inner.text("type") or "").lower()
    states = {state, *((one.text("status") or "").lower() for one in objects[1:])}
    timed_out = any(one.flag("timedout", "timeout", "interrupted") for one in objects)
    timed_out = timed_out or not states.isdisjoint(("timeout", "killed"))
    # A field for the status that is left empty says that any status in the text was printed.
    has_field = isinstance(data, dict) and "exit_code" in data
    if code is None and output is not None and not has_field:
        ended = _of_text(output, command)
    else:
        ended = Exit(code, output)
    cut = ended.cut or any(one.flag("truncated") or one.get("outputhead") for one in objects)
    if timed_out or code == -1 or not states.isdisjoint(("running", "in_progress", "pending")):
        return Exit(None, ended.output, finished=False, cut=cut, timed_out=timed_out)
    if not ended.code and code is None and _reports_error(given, state):
        return Exit(None, ended.output, finished=False, cut=cut)
    if not ended.code and any(one.get("success", "ok") is False for one in objects):
        ended = replace(ended, code=1)
    return replace(ended, cut=cut) if cut else ended


def _code_in(objects: list[Fields]) -> int | None:
    """Where several disagree, 0 loses. A plain `code` or `status` may be HTTP's."""
    codes = [code for one in objects if (code := one.number(*_CODE_KEYS)) is not None]
    if not codes:
        ran = objects if len(objects) == 1 else filter(_is_envelope, objects)
        plain = (one.number("code", "status") for one in ran)
        codes = [code for code in plain if code is not None and code != 200]
    return next(filter(None, codes), codes[0] if codes else None)


def _output_in(objects: list[Fields]) -> str | None:
    """Every text, with the usual streams last, where a runner's summary is looked for."""
    fields = [one.values for one in objects]
    others = [v for one in fields for k, v in one.items() if k not in _KNOWN_KEYS]
    streams = [unwrapped(one[key]) for one in fields for key in _OUTPUT_KEYS if key in one]
    texts = dict.fromkeys(t for t in map(_as_text, (*others, *streams)) if t is not None)
    return "\n".join(filter(None, texts)) if texts else None


def _as_text(value: object) -> str | None:
    if isinstance(value, list | tuple):
        return "\n".join(line for line in value if isinstance(line, str)) or None
    return value if isinstance(value, str) else None


def _reports_error(given: Fields, state: str) -> bool:
    only_error = given.get("error") and given.text("stdout", "output") is None
    return bool(only_error or given.flag("iserror") or state == "error")


def _of_text(text: str, command: str) -> Exit:
    """Where two statuses disagree, the command itself printed the 0."""
    in_words = _of_prose(text, command)
    ended = _of_envelope(text) or in_words
    return in_words if ended.code == 0 and in_words.code else ended


def _of_envelope(text: str) -> Exit | None:
    head, tail_start = text[:_EDGE], max(0, len(text) - _EDGE)
    if found := _CODEX.match(head):
        code = int(found["code"]) if found["code"] else None
        return Exit(code, text[found.end() :], code is not None, session=found["session"])
    if found := _TAGGED.match(head):
        return _tagged(int(found[1]), text[found.end() :])
    last_lines = text[tail_start:].rstrip().rsplit("\n", 4)[-4:]
    if _STILL_RUNNING.match(head) or any(map(_STILL_RUNNING.match, _notes(last_lines))):
        return Exit(None, text, finished=False, timed_out=True)
    if text.endswith(("]", "]\n")) and (found := _OPENHANDS.search(text, tail_start)):
        stated = found[2] or found[1]
        code = int(stated) if stated and stated != "-1" else None
        return Exit(code, text[: found.start()], finished=stated != "-1")
    if found := _GEMINI.search(text, tail_start):
        code = None if found[1] == "(none)" else int(found[1])
        body = text[: found.start()].removesuffix("\nError: (none)")
        shown = re.split(r"^(?:Output|Stdout): ", body, maxsplit=1, flags=re.MULTILINE)[-1]
        return Exit(code, shown, finished=code is not None)
    return None


def _notes(last_lines: list[str]) -> list[str]:
    """The closing lines that a tool, and not the command, may have written."""
    in_tags = last_lines[-1].startswith("</") or last_lines[-1].endswith("]")
    return last_lines if in_tags else last_lines[-1:]


def _tagged(code: int, body: str) -> Exit:
    cut = not body.startswith("<output>") and "<output_head>" in body
    if cut:
        body = body.partition("<output_head>")[2]
        body = re.sub(r"</output_head>.{0,300}?<output_tail>", "\n", body, count=1, flags=re.DOTALL)
    output = body.removeprefix("<output>").removeprefix("\n").rstrip()
    output = output.removesuffix("</output>").removesuffix("</output_tail>")
    return Exit(None if code == -1 else code, output, finished=code != -1, cut=cut)


def _of_prose(text: str, command: str) -> Exit:
    """A status in words, at either end."""
    body = text.removesuffix("\n[Output was truncated due to size limits]")
    leading = _LEADING.match(body[:200])
    start = leading.end() if leading else 0
    ends_in_number = body[-100:].rstrip(" \t\r\n.])>")[-1:].isdecimal()
    trailing = _TRAILING.search(body, max(start, len(body) - 100)) if ends_in_number else None
    if trailing and not trailing[0].startswith(("[", "(")) and _echoes_status(command):
        trailing = None
    codes = [int(found[1]) for found in (leading, trailing) if found]
    end = trailing.start() if trailing else len(body)
    code = next((code for code in codes if code), codes[0] if codes else None)
    return Exit(code, body[start:end], cut=len(body) < len(text))


def _echoes_status(command: str) -> bool:
    return "$?" in command or "PIPESTATUS" in command
