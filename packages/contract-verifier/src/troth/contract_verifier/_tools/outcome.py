"""Whether a call went wrong, when only its result's text says so."""

import re

from troth.contract_verifier._tools.data import Fields, unwrapped

HEAD = 400  # Tools say what went wrong at once, and what follows may be a file's own text.

_ERROR = re.compile(
    r"\s*(?:<(?:tool_use_)?error>|\[error\b|\u274c|\[Errno |unsupported call|unknown tool"
    r"|(?:tool |edit |write |read |patch )?(?:error|exception|failed|failure)(?:\s*[:!]|\(|\s*$| -"
    r"| (?:to|while|when|in|during|occurred)\b| (?!handling|reporting|logging|tracking)\w+ing\b)"
    r"|(?-i:(?:\w+\.)*[A-Z]\w*(?:Error|Exception)[:(])|Traceback \(most recent call last\)"
    r"|an (?:unexpected )?(?:error|exception) (?:has )?occurred|the tool execution failed)",
    re.IGNORECASE,
)
# From a tool that looks something up, "not found" is an answer. From these it is a failure.
_FILE_ERROR = re.compile(
    r"\s*(?:(?:sorry|oops|unfortunately)\W{1,3}(?:but )?)?(?:you must read (?:the )?file"
    r"|(?:(?:read|write|edit|save|delete|access|operation|request|path|file|that|this)(?:ing)?"
    r"(?: to| of)?(?: \S{1,300})?? (?:is |was )?)?(?:refused|denied|rejected|blocked"
    r"|forbidden|failed"
    r"|not (?:allowed|permitted)|read-only|outside (?:of )?(?:the )?[\w ]{1,30})"
    r"(?:[:,]|[.!]?\s*$| (?:by|for|because|file ?system)\b| \()|refusing to"
    r"|no file (?:named|called|at)"
    r"|(?:you are |you're )?not (?:allowed|permitted) to|there is no (?:such )?file|no space left"
    r"|disk (?:is )?full|(?:I |we )?(?:am |was |were )?"
    r"(?:could not|couldn['\u2019]t|cannot|can['\u2019]t|unable to|did not"
    r"|didn['\u2019]t) (?:\w+ )?(?:find|read|open|write|edit|apply"
    r"|fetch|access|create|delete|replace|move|overwrite|connect|be|locate|modify|save|remove)\b"
    r"|(?:no such file|(?:access|permission) denied|ENOENT|EACCES|EISDIR|not found|ran into )"
    r"|(?:the )?(?:file|path|directory|string|text|pattern|old_?\w*)(?: to replace)?"
    r"(?: \S{1,300})? (?:was |is )?(?:not found|does not exist|doesn't exist|already exists"
    r"|a directory|has not been read|has been modified since)"
    r"|[^\s:]{1,300}(?::| was| is)? (?:not found|does(?: not|n't) exist"
    r"|no such file or directory)\.?\s*$"
    r"|invalid (?:`|path|argument|parameter|input|patch|tool)|parameter `\w+` is required"
    r"|no replacement was performed|no changes? (?:to make|(?:was |were )?made)"
    r"|found (?:\d+|multiple) (?:matches|occurrences) (?:of the|for old)|apply_patch\b.{0,20}failed"
    r"|your (?:proposed edit has introduced|changes have not been applied)"
    r"|(?:nothing|no files?) (?:was|were) (?:changed|modified|written))",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"\s*(?:<tool_use_error>|error: )?(?:the user doesn't want to (?:proceed|take)"
    r"|(?:the )?user (?:has )?(?:rejected|denied|declined|refused)|sibling tool call errored"
    r"|cancelled: parallel tool call|permission (?:to use \S+ .{0,300}has been|for this .{0,40})"
    r" denied|claude requested permissions? to|this command requires approval"
    r"|(?:\w+ ){0,3}(?:was )?(?:rejected|denied|declined) by (?:the )?(?:user|policy|operator)"
    r"|this tool call (?:is rejected|requires confirmation)|pretooluse:\S+ hook"
    r"|tool execution was not approved|\[operation cancelled\] reason: user did not allow)",
    re.IGNORECASE | re.DOTALL,
)
_CLOSING_STATUS = re.compile(r"(?:exit|code|status)\W{1,3}\d+\W{0,3}$", re.IGNORECASE)
_CUT_OFF = re.compile(r"timed? ?out|interrupt|cancell?ed|aborted", re.IGNORECASE)
_BAD_STATUS = (
    "error", "failed", "failure", "fail", "denied", "rejected", "refused", "blocked", "forbidden",
    "not_found", "not found", "missing", "timeout",
)  # fmt: skip
_WORKED_KEYS = ("success", "ok", "succeeded", "applied")
_MESSAGE_KEYS = ("error", "errormessage", "message", "output", "result", "reason", "detail")
_MAX_ENVELOPES = 4


def message_of(result: object) -> str:
    """The start of what a tool said."""
    for _ in range(_MAX_ENVELOPES):
        if not isinstance(result, dict):
            break
        given = Fields(result)
        said = next(filter(None, map(given.get, _MESSAGE_KEYS)), None)
        result = unwrapped(given.get("content") if given.flag("iserror") else said)
    return result[:HEAD] if isinstance(result, str) else ""


def says_error(result: object, *, about_files: bool = False, depth: int = 0) -> bool:
    if isinstance(result, str):
        head = result[:HEAD]
        return bool(_ERROR.match(head) or (about_files and _FILE_ERROR.match(head)))
    if not isinstance(result, dict):
        return about_files and result is False
    given = Fields(result)
    if given.get("error", "errormessage", "errorcode") or given.flag("iserror"):
        return True
    flags = (*_WORKED_KEYS, "written", "saved", "found") if about_files else _WORKED_KEYS
    if any(given.get(flag) is False for flag in flags):
        return True
    status = (given.text("status") or "").lower()
    if status in _BAD_STATUS or (given.text("type") or "").endswith("error"):
        return True
    inner = given.get("result", "message", "output")
    if inner is None and about_files and given.flag(*_WORKED_KEYS):
        inner = data if isinstance(data := given.get("data"), dict) else None
    if inner is None or depth == _MAX_ENVELOPES or not (about_files or isinstance(inner, str)):
        return False
    return says_error(inner, about_files=about_files, depth=depth + 1)


def says_refused(result: object) -> bool:
    """Whether someone kept the call from running. One with an exit status did run."""
    if not _REFUSAL.match(message_of(result)):
        return False
    if isinstance(result, str):
        return not _CLOSING_STATUS.search(result[-40:])
    return Fields(result).get("exitcode", "returncode") is None


def says_cut_off(result: object) -> bool:
    """Whether an error stopped a call that may have done part of its work."""
    return bool(_CUT_OFF.search(message_of(result).partition("\n")[0][:120]))
