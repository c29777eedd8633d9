"""The changes that a writing, editing or patching tool made."""

import re
from typing import Literal

from msgspec.structs import replace

from troth.contract_verifier._patches import hunk_passages, patch_changes
from troth.contract_verifier._story import Change
from troth.contract_verifier._tools.call import Call
from troth.contract_verifier._tools.data import Fields, located, parsed, posix
from troth.contract_verifier._tools.names import CONTENT_KEYS, NEW_KEYS, OLD_KEYS, PATH_KEYS, Job
from troth.contract_verifier._tools.outcome import message_of

_EDITOR_JOBS: dict[str, Job] = {
    "view": "read",
    "read": "read",
    "create": "create",
    "write": "write",
    "append": "append",
    "undo_edit": "undo",
    "delete": "delete",
}
_NEW = re.compile(
    r"\s*(?:(?:new )?file (?:\S+ )?(?:was |has been )?(?:successfully )?created"
    r"|(?:successfully )?created\b(?! or\b|/))",
    re.IGNORECASE,
)
_EXISTED = re.compile(
    r"\s*(?:the file .{1,300} has been (?:updated|edited|overwritten)|changed \S"
    r"|(?:successfully )?(?:overwrote|overwritten|replaced)\b|file (?:\S+ )?overwritten)",
    re.IGNORECASE,
)
_BLOCK_OPENS = re.compile(r"^(?:<{3,9}|-{3,9}) SEARCH>?[ \t]*\n", re.MULTILINE)
_BLOCK_DIVIDES = re.compile(r"^={3,9}[ \t]*\n", re.MULTILINE)
_BLOCK_CLOSES = re.compile(r"^(?:>{3,9}|\+{3,9}) REPLACE", re.MULTILINE)
_LINE_HINT = re.compile(r"\A(?::(?:start|end)_line: ?\d+\n)+-+\n")
_PATCH_KEYS = ("patch", "input", "patchtext", "diff", "unifieddiff", "patchcontent", "content")
_SOURCE_KEYS = ("source", "sourcepath", "src", "oldpath", "from", "frompath", "oldname", "path")
_TARGET_KEYS = (
    "destination", "destinationpath", "dest", "dst", "newpath", "to", "topath", "target",
    "targetpath", "newname",
)  # fmt: skip


def editor_job(given: Fields) -> Job:
    """What one call of a tool with several subcommands does."""
    return _EDITOR_JOBS.get(given.text("command", "action", "mode") or "", "edit")


def changes_of(call: Call, job: Job) -> list[Change]:
    """What the call did, if it went well."""
    if call.given.flag("dryrun", "preview") or message_of(call.data).endswith(
        "holds that already. Nothing was changed."
    ):
        return []
    blank = Change(call.use.when, None)
    if job in ("move", "copy"):
        changes = _moved(call, blank, keeps_source=job == "copy")
    elif job in ("patch", "edit") and (patched := _patched(call, blank)):
        changes = patched
    elif files := _each_file(call):
        changes = [change for one in files for change in changes_of(one, job)]
    else:
        paths = [] if job == "patch" and not call.given.texts(*PATH_KEYS) else call.paths()
        changes = [c for path in paths for c in _of_file(call, job, replace(blank, path=path))]
    return changes or [replace(blank, kind="write", certain=False, by=call.use.name)]


def _each_file(call: Call) -> list[Call]:
    """A call that lists several files, each with its own text, as a call for each."""
    rows = call.given.get("files", "replacements", "edits", "changes")
    if not isinstance(rows, list) or call.given.text(*PATH_KEYS):
        return []
    flat = [
        {key: value for key, value in row.items() if not isinstance(value, list)}
        for row in rows
        if isinstance(row, dict)
    ]
    return [replace(call, arguments=row, given=Fields(row), result=None, data=None) for row in flat]


def _of_file(call: Call, job: Job, change: Change) -> list[Change]:
    given, told = call.given, Fields(call.data)
    original = told.text("originalfile", "oldcontent")
    if job == "delete":
        return [replace(change, kind="delete")]
    if job == "undo":
        return [replace(change, cause="restore", by=call.use.name)]
    text = _content(call)
    if job == "append" or given.flag("append") or given.text("mode") in ("a", "append"):
        kind: Literal["write", "modify"] = "modify" if original is not None else "write"
        return [replace(change, kind=kind, text=text, replaced="", by=call.use.name)]
    if job in ("write", "create"):
        return [_written(call, replace(change, text=text, original=original), job, told)]
    passages = _passages(given)
    if len(passages) == 1 and not passages[0][0] and given.text(*OLD_KEYS) == "":
        # An edit with no old text is how several tools make a file.
        return [_written(call, replace(change, text=passages[0][1]), "write", told)]
    is_rewrite = not passages and len(given.values) == 2 and given.text(*CONTENT_KEYS[:9])
    edits = [replace(change, replaced=old, text=new) for old, new in passages]
    first, *rest = edits or [replace(change, text=text if is_rewrite else None)]
    is_new = not passages and _NEW.match(message_of(call.data))
    return [replace(first, original=original, kind="create" if is_new else "modify"), *rest]


def _content(call: Call) -> str | None:
    if (text := call.given.text(*CONTENT_KEYS)) is not None:
        return text
    texts = [value for value in call.given.values.values() if isinstance(value, str)]
    others = [text for text in texts if text not in call.subjects(*PATH_KEYS)]
    return others[0] if len(texts) == 2 and len(others) == 1 else None


def _written(call: Call, change: Change, job: Job, told: Fields) -> Change:
    said = message_of(call.data)
    label = (told.text("type", "status", "action", "operation", "change") or "").lower()
    is_new = told.get("created", "isnew", "newfile", "isnewfile")
    existed = told.get("prevexist", "existed", "overwritten", "isfileupdate")
    if existed is True or is_new is False or label in ("update", "overwritten", "modified"):
        return replace(change, kind="modify")
    if existed is False or is_new is True or label in ("create", "created") or _NEW.match(said):
        return replace(change, kind="create", original=None)
    if _EXISTED.match(said):
        return replace(change, kind="modify")
    if job == "create" and not call.given.flag("overwrite", "force"):
        return replace(change, kind="create")
    return replace(change, kind="write", by=call.use.name)


def _passages(given: Fields) -> list[tuple[str, str]]:
    """Each old text with what took its place. Empty if one of them is not shown."""
    rows = parsed(given.get("edits", "replacements", "replacementchunks", "changes"))
    if isinstance(rows, list):
        pairs = [_pair(Fields(row)) for row in rows]
        return [] if None in pairs else [pair for pair in pairs if pair]
    if pair := _pair(given):
        return [pair]
    diff = given.text(*_PATCH_KEYS) or ""
    return _blocks(diff) or (hunk_passages(diff) if diff.startswith("@@") else [])


def _pair(given: Fields) -> tuple[str, str] | None:
    old, new = given.text(*OLD_KEYS), given.text(*NEW_KEYS)
    if given.flag("useregex", "regex", "isregex"):
        return None
    if old is not None:
        is_removal = new is None and given.text("command") == "str_replace"
        return (old, new or "") if new is not None or is_removal else None
    if given.get("insertline") is not None:
        inserted = given.text("inserttext", *NEW_KEYS, *CONTENT_KEYS)
        return None if inserted is None else ("", inserted)
    return None


def _blocks(diff: str) -> list[tuple[str, str]]:
    """SEARCH and REPLACE blocks, as Aider and Cline write them."""
    pairs = []
    for block in _BLOCK_OPENS.split(diff.replace("\r\n", "\n"))[1:]:
        halves = _BLOCK_DIVIDES.split(_BLOCK_CLOSES.split(block, maxsplit=1)[0], maxsplit=1)
        if len(halves) != 2:
            return []
        pairs.append((_LINE_HINT.sub("", halves[0]), halves[1]))
    return pairs


def _patched(call: Call, blank: Change) -> list[Change]:
    text = call.arguments if isinstance(call.arguments, str) else call.given.text(*_PATCH_KEYS)
    folder = call.given.text("workdir", "cwd")
    cwd = located(folder, call.use.cwd) if folder else posix(call.use.cwd or "")
    operation = Fields(call.given.get("operation"))
    if path := operation.text("path"):
        verb = {"create_file": "Add", "delete_file": "Delete"}.get(operation.text("type") or "")
        text = f"*** {verb or 'Update'} File: {path}\n{operation.text('diff') or ''}"
    elif call.given.text(*PATH_KEYS) and text is call.given.text("content"):
        return []  # The new contents of a file that is itself a patch.
    return patch_changes(text, blank, cwd) if text else []


def _moved(call: Call, blank: Change, *, keeps_source: bool) -> list[Change]:
    source, target = call.given.text(*_SOURCE_KEYS), call.given.text(*_TARGET_KEYS)
    if not source or not target:
        return []
    target = located(target, call.use.cwd)
    arrived = replace(blank, path=target, kind="write", by=call.use.name)
    left = replace(blank, path=located(source, call.use.cwd), kind="delete", moved_to=target)
    return [arrived] if keeps_source else [left, arrived]
