"""Variables that a command sets itself. Any other stands for something unknown."""

import re
from collections.abc import Iterable, Mapping

from troth.contract_verifier._paths import UNKNOWN

Variables = Mapping[str, str]

TEMPORARY = "/tmp/mktemp."  # How a name that `mktemp` made begins.
# A word holds a variable's name between two of these, until the walk reaches it.
QUOTED, BARE = "\ue000", "\ue001"
_REFERENCE = re.compile(f"([{QUOTED}{BARE}])(\\w+)\\1")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_LONGEST_VALUE = 500  # Each `a=$a$a` doubles a value.


def expand(word: str, variables: Variables, cwd: str) -> str:
    def value(found: re.Match[str]) -> str:
        text = variables.get(found[2], UNKNOWN)
        if found[2] not in variables and found[2] in ("PWD", "TMPDIR"):
            text = "/tmp" if found[2] == "TMPDIR" else cwd if cwd.startswith("/") else UNKNOWN
        splits = found[1] == BARE and " " in text and not _ASSIGNMENT.match(word)
        return UNKNOWN if splits else text

    return _REFERENCE.sub(value, word) if QUOTED in word or BARE in word else word


def expand_all(words: list[str], variables: Variables, cwd: str) -> list[str]:
    if all(map(str.isascii, words)):
        return words
    expanded = []
    for word in words:
        whole = _REFERENCE.fullmatch(word)
        if whole and whole[1] == BARE and whole[2] in variables:
            expanded += variables[whole[2]].split()
        else:
            expanded.append(expand(word, variables, cwd))
    return expanded


def assigned(variables: Variables, words: Iterable[str]) -> Variables:
    """The variables after `export`, or after a line of assignments."""
    changed = dict(variables)
    for word in words:
        found = _ASSIGNMENT.fullmatch(word)
        if word.startswith(("-", "IFS=")) or UNKNOWN in word.partition("=")[0]:
            return {}
        if found:
            is_plain = not found[2] and len(found[3]) <= _LONGEST_VALUE
            changed[found[1]] = found[3] if is_plain else UNKNOWN
    return changed


def agreed(one: Variables, other: Variables) -> Variables:
    """What is known where the routes through two states meet."""
    if one is other:
        return one
    return {k: one[k] if one.get(k) == other.get(k) else UNKNOWN for k in {*one, *other}}
