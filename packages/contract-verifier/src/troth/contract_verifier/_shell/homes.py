"""The names by which a command finds the project's folder or the user's, wherever it starts."""

import re

SOME_HOME = "/~"  # Stands for the user's folder when the story never spells it out.
_HOME = re.compile(rf"(?:/root|/(?:home|Users)/[\w.-]+|{SOME_HOME})(?=/|$)")
_PLAIN_PATH = re.compile(r"[\w./~@+-]+")
_TOP_LEVEL = re.compile(r"""(\bcd +|-C +|\w=)("?)(?:\$\(|`)git rev-parse --show-toplevel[)`]""")
_FROM_HOME = re.compile(r"""(\bcd +"?)(?:~|\$HOME|\$\{HOME\})(/[\w./@+-]++)""")


def spelt_out(command: str, folder: str) -> str:
    """`command`, with a path in place of each such name that `folder` explains."""
    if not ("--show-toplevel" in command or "cd " in command):
        return command
    head, mark, document = command.partition("<<")
    if "--show-toplevel" in head:
        head = _TOP_LEVEL.sub(lambda found: _top_level(found, folder), head, count=20)
    if ("~/" in head or "HOME" in head) and _PLAIN_PATH.fullmatch(folder):
        head = _FROM_HOME.sub(lambda found: _from_home(found, folder), head, count=20)
    return head + mark + document


def _top_level(found: re.Match[str], folder: str) -> str:
    before, quote = found.groups()
    if folder.startswith("/") and not re.search(r"""["'$`\\]""", folder):
        return f"{before}{quote}{folder}" if quote else f'{before}"{folder}"'
    # With no folder on record, paths start from where the commands do.
    is_first_move = (
        not folder and before.startswith("cd") and "cd " not in found.string[: found.start()]
    )
    return f"{before}{quote}." if is_first_move else found[0]


def _from_home(found: re.Match[str], folder: str) -> str:
    before, path = found.groups()
    if home := _HOME.match(folder):
        return f"{before}{home[0]}{path}"
    return f"{before}{folder}" if folder.endswith(path.rstrip("/")) else found[0]
