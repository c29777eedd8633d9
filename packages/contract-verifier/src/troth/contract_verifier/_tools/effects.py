"""What a call of a tool did. Every source's calls are read here, so that all are judged alike."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from troth.contract_verifier._story import Change, Effect, ToolUse
from troth.contract_verifier._tools import commands, edits, reads, web
from troth.contract_verifier._tools.aftermath import changed_nothing
from troth.contract_verifier._tools.call import Call
from troth.contract_verifier._tools.data import Fields, parsed, squashed, unwrapped
from troth.contract_verifier._tools.exits import exit_of
from troth.contract_verifier._tools.meaning import Kind, ToolMeaning
from troth.contract_verifier._tools.names import Job, job_of, own_name, words_of
from troth.contract_verifier._tools.outcome import says_error, says_refused
from troth.contract_verifier._tools.returned import returned
from troth.contract_verifier._tools.suspects import suspected_effects

_KINDS: dict[Job | None, Kind] = {
    "read": "read", "grep": "search", "write": "write", "create": "write", "append": "write",
    "move": "write", "copy": "write", "edit": "edit", "undo": "edit", "patch": "edit",
    "delete": "delete", "shell": "shell", "input": "shell", "code": "shell", "check": "check",
    "fetch": "fetch", "websearch": "search", "retrieve": "search", "ignore": "ignore",
}  # fmt: skip
_USUAL_JOBS: dict[Kind, Job] = {
    "read": "read", "write": "write", "edit": "edit", "delete": "delete", "shell": "shell",
    "check": "check", "fetch": "fetch", "search": "retrieve", "ignore": "ignore",
}  # fmt: skip
_READ_ONLY_AGENTS = ("explore", "explorer", "plan", "claudecodeguide")


class Explanation(NamedTuple):
    """What a call did, or may have done.

    Attributes:
        kind: None for a tool that may do anything, for all that is known of it.
        failed: The tool itself went wrong. A refusal is no failure, nor is a command's status.
    """

    kind: Kind | None
    effects: list[Effect]
    failed: bool


def explain(use: ToolUse, meanings: Mapping[str, ToolMeaning]) -> Explanation:
    """The user's `meanings` win over well-known names."""
    call, job = _understood(use, meanings)
    kind = _KINDS.get(job)
    if _was_refused(call):
        return Explanation(kind, [], False)
    if kind in ("shell", "check"):
        return Explanation(kind, _numbered(_ran(call, job)), _shell_broke(call))
    errored = _errored(call, job)
    return Explanation(kind, _numbered(_did(call, job, errored=errored)), errored)


def _numbered(effects: list[Effect]) -> list[Effect]:
    for part, effect in enumerate(effects[1:], 1):
        effects[part] = replace(effect, when=replace(effect.when, part=effect.when.part + part))
    return effects


def _was_refused(call: Call) -> bool:
    return call.use.status == "denied" or says_refused(call.result)


def _shell_broke(call: Call) -> bool:
    is_marked = call.use.status == "error"
    if not is_marked and (call.use.status != "ok" or not says_error(call.data)):
        return False
    ended = exit_of(call.result, errored=is_marked)
    return ended.code is None and not ended.finished


def _understood(use: ToolUse, meanings: Mapping[str, ToolMeaning]) -> tuple[Call, Job | None]:
    data = parsed(use.arguments)
    arguments = data if isinstance(data, dict) else use.arguments
    if isinstance(arguments, list):
        arguments = {"args": arguments}
    given, meaning = Fields(arguments), _meaning(use.name, meanings)
    job = job_of(use.name, arguments, given)
    if job == "editor":
        job = edits.editor_job(given)
        if meaning and meaning.kind in ("edit", "write"):  # Its subcommands say more.
            meaning = ToolMeaning(_KINDS[job], meaning.argument)
    if meaning and _KINDS.get(job) != meaning.kind:
        is_web = meaning.kind == "search" and "web" in words_of(use.name)
        job = "websearch" if is_web else _USUAL_JOBS[meaning.kind]
    result = unwrapped(use.result)
    return Call(use, arguments, given, result, returned(result), meaning), job


def _meaning(name: str, meanings: Mapping[str, ToolMeaning]) -> ToolMeaning | None:
    if not meanings or name in meanings:
        return meanings.get(name)
    spellings = (squashed(name), squashed(own_name(name)))
    return next((meaning for key, meaning in meanings.items() if squashed(key) in spellings), None)


def _errored(call: Call, job: Job | None) -> bool:
    if call.use.status != "ok":
        return call.use.status == "error"
    if job == "read":
        return reads.read_failed(call)
    if job == "patch" and exit_of(call.result).code:  # Codex runs its patches as a command.
        return True
    if job in ("fetch", "websearch", "retrieve") and web.says_unreachable(call.data):
        return True
    about_files = _KINDS.get(job) in ("write", "edit", "delete", "fetch") or job == "grep"
    return says_error(call.data, about_files=about_files)


def _ran(call: Call, job: Job | None) -> list[Effect]:
    match job:
        case "check":
            return commands.check_effects(call)
        case "code":
            return commands.code_effects(call)
        case "input":
            return commands.typed_effects(call)
    return commands.shell_effects(call)


def _did(call: Call, job: Job | None, *, errored: bool) -> list[Effect]:
    match job:
        case "ignore":
            return []
        case "fetch":
            return web.fetch_effects(call, errored=errored)
        case "subagent":
            return _delegated(call)
    is_open = call.use.status == "unfinished"
    if job in ("read", "grep", "websearch", "retrieve"):
        return [] if errored or is_open else _seen(call, job)
    if errored and changed_nothing(call):
        return []
    if job is None:
        return suspected_effects(call)
    changes = edits.changes_of(call, job)
    if errored or is_open:
        return [replace(change, certain=False, by=call.use.name) for change in changes]
    return [*changes]


def _seen(call: Call, job: Job) -> list[Effect]:
    if job == "read":
        return reads.read_effects(call)
    if job == "grep":
        return reads.grep_effects(call)
    return web.search_effects(call, gives_text=job == "retrieve")


def _delegated(call: Call) -> list[Effect]:
    """A subagent whose steps are not on record may have edited anything."""
    role = squashed(call.given.text("subagenttype", "agenttype", "agent") or "")
    if role in _READ_ONLY_AGENTS or call.given.flag("readonly"):
        return []
    return [Change(call.use.when, None, "write", certain=False, by=call.use.name)]
