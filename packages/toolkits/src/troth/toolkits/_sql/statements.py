"""The little that is done with the text of SQL. None of it decides what is allowed."""

import re

from troth.toolkits._errors import ToolkitError

_MAX_CHARS = 1_000_000
_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_TOKEN = re.compile(
    rf"""{_COMMENT}|'[^']*'?|`[^`]*`?|\[[^\]]*\]?|"(?P<name>(?:[^"]|"")*+)"|\w+|\S""", re.DOTALL
)
_TRIGGER = re.compile(r"(?:explain (?:query plan )?)?create (?:temp(?:orary)? )?trigger\b")


def split(sql: str) -> list[tuple[str, str]]:
    """Each statement as it was written, and with its double-quoted names in backticks.

    SQLite takes a misspelt "name" for a string, so that its sum is 0. In backticks it is an error.
    """
    if len(sql) > _MAX_CHARS:
        raise ToolkitError(f"The SQL is over {_MAX_CHARS:,} characters. Send less at a time.")
    if "\0" in sql:
        raise ToolkitError("The SQL holds a NUL character. Remove it, or write char(0).")
    statements, start = [], 0
    words: list[str] = []
    for token in _TOKEN.finditer(sql):
        if token[0] == ";" and not _is_inside_trigger(words):
            if words:
                statements.append(sql[start : token.start()])
            start, words = token.end(), []
        elif not token[0].startswith(("--", "/*")):
            words.append(token[0].lower())
    if words:
        statements.append(sql[start:])
    if not statements:
        raise ToolkitError("The SQL is empty. Give a statement.")
    return [(text, _TOKEN.sub(_in_backticks, text)) for text in statements]


def only_explains(sql: str) -> bool:
    words = (token[0] for token in _TOKEN.finditer(sql) if not token[0].startswith(("--", "/*")))
    return next(words).lower() == "explain"


def _is_inside_trigger(words: list[str]) -> bool:
    return bool(_TRIGGER.match(" ".join(words[:6]))) and words[-2:] != [";", "end"]


def _in_backticks(token: re.Match[str]) -> str:
    if token["name"] is None:
        return token[0]
    return "`" + token["name"].replace('""', '"').replace("`", "``") + "`"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def unique(name: str, taken: set[str]) -> str:
    """The name, numbered if SQL could not tell it from one in `taken`, which it then joins."""
    free, number = name, 1
    while free.lower() in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free.lower())
    return free
