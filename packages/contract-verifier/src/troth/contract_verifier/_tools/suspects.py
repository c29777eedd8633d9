"""What a tool that is not known may have done, going by its name and arguments."""

import re

from msgspec.structs import replace

from troth.contract_verifier._story import Change, Effect
from troth.contract_verifier._tools.call import Call
from troth.contract_verifier._tools.data import located, objects_in, texts_in
from troth.contract_verifier._tools.names import (
    COMMAND_KEYS,
    CONTENT_KEYS,
    PATH_KEYS,
    WRITING_WORDS,
    words_of,
)

_FILE_WORDS = {
    "file", "files", "source", "code", "module", "notebook", "dir", "directory", "repo", "patch",
    "diff", "edit", "edits", "git",
}  # fmt: skip
# As often said of records and uploads as of files, so they need more to go on.
_PUTTING_WORDS = {
    "store", "put", "set", "add", "upload", "commit", "persist", "inject", "prepend", "substitute",
    "swap", "implement", "make", "copy", "emit", "amend", "alter", "mutate", "transform",
}  # fmt: skip
_TALKING_WORDS = {"comment", "issue", "ticket", "message", "email", "review", "memory", "answer"}
_LOOKING_WORDS = {"read", "get", "list", "view", "show", "search", "find", "check", "count"}
_GIT_WORDS = {"checkout", "reset", "stash", "merge", "rebase", "pull", "revert", "switch", "clean"}
_CODE_KEYS = ("code", "source", "newcode", "newsource", "sourcecode", "newbody", "implementation")
_SOURCE_PATH = re.compile(
    r"(?!\w+://)[\w./\\:~@+-]{0,300}(?:\w\.(?:py[ix]?|ipynb|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?"
    r"|scala|rb|php|cs|fs|swift|dart|exs?|lua|[ch](?:pp|xx)?|cc|sh|sql|s?css|html|toml|ya?ml|json"
    r"|ini|cfg|xml|gradle)|Makefile|Dockerfile)",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"^[ \t]*+(?:(?:export|async|pub|public|private|static) ){0,3}(?:(?:def|func|function"
    r"|fn) \w+ ?[(<]"
    r"|class \w+(?:[:(]| \{| extends)|(?:const|let|var) \w+ ?[:=]|from [\w.]+ import "
    r"|#include ?[<\"]"
    r"|import [\w.]+;?$|return [^\n]{0,200}?[-+*/(\[;]|@@ -\d|[^\n]{1,200}\) ?\{$)",
    re.MULTILINE,
)
_HEAD = 4000


def suspected_effects(call: Call) -> list[Effect]:
    use, given = call.use, call.given
    doubt = Change(use.when, None, "write", certain=False, by=use.name)
    texts = texts_in(call.arguments)
    sources = [text for text in texts if _SOURCE_PATH.fullmatch(text)]
    if _may_write(call, texts, sources):
        paths = dict.fromkeys([*given.texts(*PATH_KEYS), *sources])
        return [replace(doubt, path=located(path, use.cwd)) for path in paths] or [doubt]
    return [replace(doubt, cause="unseen")] if given.texts(*COMMAND_KEYS, "script") else []


def _may_write(call: Call, texts: list[str], sources: list[str]) -> bool:
    words, given = words_of(call.use.name), call.given
    has_path, writes = bool(given.texts(*PATH_KEYS)), bool(words & WRITING_WORDS)
    if (writes and (has_path or words & _FILE_WORDS)) or ("git" in words and words & _GIT_WORDS):
        return True
    if words & _LOOKING_WORDS and not writes:
        return False
    if given.text("patch", "diff") or (has_path and given.text(*CONTENT_KEYS[:9]) is not None):
        return True
    if words & _TALKING_WORDS:
        return False
    if writes or words & _PUTTING_WORDS:
        has_more = writes or len(texts) > len(sources)
        return bool(sources and has_more) or _carries_code(call, texts)
    return bool(sources) and _carries_code(call, texts)


def _carries_code(call: Call, texts: list[str]) -> bool:
    named = (one.text(key) or "" for one in objects_in(call.arguments) for key in _CODE_KEYS)
    has_syntax = any(mark in text for text in named if "://" not in text[:10] for mark in "=({\n")
    return has_syntax or any(_CODE.search(text[:_HEAD]) for text in texts)
