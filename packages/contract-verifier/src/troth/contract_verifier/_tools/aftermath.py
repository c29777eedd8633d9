"""Whether a writing tool that reported an error left its files as they were."""

import posixpath
import re

from troth.contract_verifier._tools.call import Call
from troth.contract_verifier._tools.data import objects_in
from troth.contract_verifier._tools.outcome import message_of

_DONE_KEYS = ("written", "saved", "applied", "changed", "modified", "created", "byteswritten")
# File names and quoted passages can hold any word.
_QUOTED = re.compile(r"`[^`\n]*`|(?<![\w(])'[^'\n]*'|(?<![\w(])\"[^\"\n]*\"|[\w-]*+[/.][\w./-]*\w")
_SOME_DONE = re.compile(
    r"(?<!not )(?<!not been )(?<!not be )(?<!nothing was )(?<!no files were )(?<!no changes were )"
    r"\b(?:wrote|written|saved|applied)\b|partial|hunks? failed|after (?:writ|sav|edit)"
    r"|timed? ?out|interrupt|cancell?ed|aborted",
    re.IGNORECASE,
)
_NONE_DONE = re.compile(
    r"<tool_use_error>|your proposed edit has introduced|no replacement was performed"
    r"|\b(?:no (?:changes?|edits?|files?)|nothing) (?:\w+ ){0,2}(?:made|make|changed|modified"
    r"|written|applied)|\bnot (?:been )?(?:applied|written|saved|changed|modified)|unchanged"
    r"|rolled back|reverted|verification failed|validation error|error invoking tool",
    re.IGNORECASE,
)
_LATER_STEP = re.compile(
    r"\b(?:(?:re)?format(?:ter|ting)|to format|\w*lint\w*|flake8|black|ruff|prettier|gofmt|mypy"
    r"|compil\w+|reload\w*|command not found|module|import\w*|syntax ?error|git)\b",
    re.IGNORECASE,
)
_MISSING = re.compile(r"(?:No such file or directory|Permission denied): \\?'([^'\n]*?)\\?'")
_NEVER_BEGAN = re.compile(
    r"not ?found|no such|(?:not|n't) (?:\w+ )?(?:exist|match|appear|occur|apply|contain"
    r"|find|locate)"
    r"|no (?:\w+ )?(?:match|occurrence)|(?:failed|unable) to (?:find|match|locate|read|parse patch)"
    r"|\b(?:multiple|\d+|several|many) (?:\w+ )?(?:matches|occurrences|times|places)|not unique"
    r"|ambiguous|more than once|identical|(?:are|is) (?:exactly )?the same|must be different"
    r"|denied|refused|rejected|declined|blocked|forbidden|not (?:allowed|permitted)|read-only"
    r"|outside|escapes|PermissionError|EACCES|EPERM|ENOENT|EISDIR|a ?directory|already exists"
    r"|FileExists|(?:not|n't) (?:been |yet )?read|must (?:first )?read"
    r"|read (?:\w+ ){1,2}(?:first|before)"
    r"|(?:modified|changed) since|invalid (?!syntax)|\b(?:is|are) required"
    r"|required (?:\w+ )?(?:arg|param)"
    r"|missing|mandatory|unexpected keyword|not a valid|unknown tool|unsupported call|usage: "
    r"|not an absolute|_line must|out of range|no file (?:is )?open|no edit history"
    r"|not in (?:the )?file",
    re.IGNORECASE,
)


def changed_nothing(call: Call) -> bool:
    """Only if the error plainly says so, since a tool can save a file and then complain."""
    told = [one.get(*_DONE_KEYS) for one in objects_in(call.data)]
    if any(told):
        return False
    said = message_of(call.data)
    words = _QUOTED.sub("_", "\n".join(said.lstrip().split("\n", 2)[:2]))
    opening = words.removeprefix("ERROR:\n").partition("\n")[0]
    if _SOME_DONE.search(opening):
        return False
    if False in told or _NONE_DONE.search(words):
        return True
    if _LATER_STEP.search(opening) or _misses_another_file(said, call):
        return False
    return bool(_NEVER_BEGAN.search(words))


def _misses_another_file(said: str, call: Call) -> bool:
    """As when the formatter that runs after the write is not installed."""
    missing, paths = _MISSING.search(said), call.paths()
    name = posixpath.basename(missing[1].replace("\\", "/")) if missing else ""
    return bool(name and paths) and not any(name in path.split("/") for path in paths)
