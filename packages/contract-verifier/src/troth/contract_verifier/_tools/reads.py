"""The files that a reading or searching tool showed."""

import posixpath
import re

from troth.contract_verifier._story import Effect, Read
from troth.contract_verifier._tools.call import Call
from troth.contract_verifier._tools.data import Fields, located, squashed
from troth.contract_verifier._tools.names import PATH_KEYS
from troth.contract_verifier._tools.outcome import HEAD, says_error
from troth.contract_verifier._tools.returned import is_nothing

_TEXT_KEYS = ("content", "contents", "text", "filecontent", "output", "result", "data")
_ENVELOPE_KEYS = {
    *_TEXT_KEYS, *PATH_KEYS, "error", "errormessage", "status", "success", "ok", "message", "size",
    "totallines", "filesize", "truncated", "isbinary", "isimage", "hint", "similarfiles", "lines",
    "encoding", "exists", "found", "reason", "detail", "code",
}  # fmt: skip
_NOT_A_RANGE = {*PATH_KEYS, "command", "explanation", "securityrisk", "summary", "encoding", "name"}
_LISTING = re.compile(
    r"\s*(?:Here's the files and directories|<path>[^\n]*</path>\n<type>directory|\[(?:DIR|FILE)\] "
    r"|Directory listing|Listed \d+ item)"
)
_OPENING = re.compile(
    r"Here's the result of running `cat -n` on [^\n]*\n|<path>[^\n]*</path>\n<type>file</type>\n"
    r"<content>\n|<file>\n"
)
_CLOSING = re.compile(r"\n*(?:\(End of file - total \d+ lines\)\s*)?</(?:content|file)>\s*\Z")
_FIRST_NUMBER = re.compile(r" *0*(\d{1,9})(\t|\u2192|: |\| |\||:)")
_PART_ONLY = re.compile(
    r"truncated|clipped|abbreviated|elided|omitted|more lines|lines? \d+ ?(?:-|to|of) ?\d+"
    r"|use offset|\.\.\.\s*\Z|\u2026\s*\Z|too (?:large|long)|cut off",
    re.IGNORECASE,
)
_MATCH = re.compile(
    r"^((?:[A-Z]:\\)?[^\s:][^:\n]{0,300}):(\d{1,9}:|\n\s+(?:Line )?\d{1,9}:|.)", re.MULTILINE
)
_GEMINI_MATCH = re.compile(r"^File: (.{1,300})\nL\d+:", re.MULTILINE)
_FILE_NAME = re.compile(r"[^\s(){}=,;'\"]*\w\.[A-Za-z]\w{0,9}")
_NOTHING = re.compile(r"\s*\[?(?:no (?:matches|files|results)|found \d+ files?\b|$)", re.IGNORECASE)


def read_failed(call: Call) -> bool:
    """A file's own text can look like an error, but is seldom as short as one."""
    shown = _payload(call)
    if is_nothing(call.use.result) or (isinstance(shown, dict) and _holds_no_file(shown)):
        return True
    is_long = isinstance(shown, str) and shown.count("\n", 0, 5000) > 20
    return says_error(shown, about_files=True) and not (
        is_long and not str(shown).startswith(("ERROR:\n", "Trace"))
    )


def read_effects(call: Call) -> list[Effect]:
    paths, shown, when = call.paths(), _payload(call), call.use.when
    if isinstance(shown, dict):
        given = Fields(shown)
        if given.get("entries") is not None:
            return []
        shown = None if given.flag("truncated") else given.text(*_TEXT_KEYS)
        if (count := given.number("numlines")) is not None:  # Claude Code counts what it shows.
            is_whole = count == given.number("totallines")
            return [Read(when, path, text=shown if is_whole else None) for path in paths[:1]]
    if isinstance(shown, str) and _LISTING.match(shown[:HEAD]):
        return []
    if len(paths) != 1:
        missing = shown if isinstance(shown, str) else ""
        return [Read(when, path) for path in paths if f"{path}: Error" not in missing]
    whole = isinstance(shown, str) and not _asks_for_part(call)
    return [Read(when, paths[0], text=_whole_text(str(shown)) if whole else None)]


def grep_effects(call: Call) -> list[Effect]:
    """A search that shows lines of a file is a read of it."""
    mode = call.given.text("outputmode") or "content"
    data, asked = call.data, call.given.text(*PATH_KEYS)
    if mode != "content":
        return []
    names: list[str] = []
    if isinstance(data, dict):
        given = Fields(data)
        data = given.get("matches", "results", *_TEXT_KEYS)
    if isinstance(data, list):
        rows = [Fields(row) for row in data]
        names = [r.text(*PATH_KEYS) or "" for r in rows if r.text("content", "text", "line")]
        data = "\n".join(row for row in data if isinstance(row, str))
    if isinstance(data, str) and not _NOTHING.match(data[:100]):
        name = posixpath.basename(asked or "")[-200:]
        if asked and _FILE_NAME.fullmatch(name) and f"{name}/" not in data[:1000]:
            names = [] if data.strip().endswith(name) else [asked]
        if not names:
            names = _GEMINI_MATCH.findall(data) or _matched_files(data)
    paths = dict.fromkeys(located(name, call.use.cwd) for name in dict.fromkeys(names) if name)
    return [Read(call.use.when, path) for path in paths]


def _matched_files(text: str) -> list[str]:
    return [
        name
        for name, after in _MATCH.findall(text)
        if (len(after) > 1 and not name.lstrip().isdecimal()) or _FILE_NAME.fullmatch(name)
    ]


def _holds_no_file(envelope: dict[object, object]) -> bool:
    texts = [value for key, value in envelope.items() if key in ("content", "contents", "text")]
    return Fields(envelope).get("exists") is False or (texts == [None] and len(envelope) <= 2)


def _payload(call: Call) -> object:
    """Text that spells a tool's envelope is opened. Other JSON is the file's own."""
    result, data = call.result, call.data
    if not isinstance(result, str) or data is result or data is False:
        return data
    if not isinstance(data, dict):
        return data if isinstance(data, str) and result.startswith('{"result"') else result
    keys = {squashed(key) for key in data if isinstance(key, str)}
    is_printed = not result.lstrip().startswith(('{"', "{\n", "{\r", "{ "))
    has_flag = not keys.isdisjoint(("ok", "success", "exists", "found"))
    is_foreign = has_flag and not any("json" in path[-6:].lower() for path in call.paths())
    is_envelope = keys <= _ENVELOPE_KEYS or is_foreign or (is_printed and "error" in keys)
    return data if keys and is_envelope else result


def _asks_for_part(call: Call) -> bool:
    own = squashed(call.meaning.argument or "") if call.meaning else ""
    extra = [v for k, v in call.given.values.items() if k not in _NOT_A_RANGE and k != own]
    return len(call.given.values) > 1 and any(value not in (False, "", []) for value in extra)


def _whole_text(shown: str) -> str | None:
    """None where the tool may have left something out."""
    if opening := _OPENING.match(shown[:HEAD]):
        shown = shown[opening.end() :]
        if closing := _CLOSING.search(shown, max(0, len(shown) - 100)):
            shown = shown[: closing.start()]
    if shown.rstrip().endswith("</system-reminder>"):
        shown = shown.rpartition("<system-reminder>")[0].rstrip("\n")
    first, last = shown[:200].partition("\n")[0], shown[-300:].rstrip().rpartition("\n")[2]
    if _PART_ONLY.search(last) or _PART_ONLY.search(first) or "truncated" in shown:
        return None
    # A round size is the mark of a limit that the tool did not mention.
    lines = shown.removesuffix("\n").split("\n")
    if not shown or len(lines) % 50 == 0 or len(shown) % 500 == 0 or len(shown) % 1024 == 0:
        return None
    numbered = _FIRST_NUMBER.match(first)
    return _without_numbers(lines, numbered[2]) if numbered else shown


def _without_numbers(lines: list[str], mark: str) -> str | None:
    rows = [line.partition(mark) for line in lines]
    for expected, (number, _, _) in enumerate(rows, 1):
        if number.strip(" :|").lstrip("0") != str(expected):
            return None
    return "\n".join([text for _, _, text in rows]).removesuffix("\n") + "\n"
