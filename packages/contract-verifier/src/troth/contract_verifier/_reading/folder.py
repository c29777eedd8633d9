"""Finds the project's folder, so that `app.py` and `/repo/app.py` are one file."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from troth.contract_verifier._paths import common_folder, contains, temporary_root
from troth.contract_verifier._shell.homes import SOME_HOME
from troth.contract_verifier._story import Change, Command, Event, Read

_LEADING_CD = re.compile(
    r"""\s*+(?:\S{0,20}sh -\w*c ["'])?\(?cd +["']?(~?/[^\s"';&|$]*)["']? *(?:&&|;|\n|$)"""
)
_PATH = re.compile(r"""(?<![^\s"'])(?!s/)[\w./-]++(?![^\s"';&|)])""")
_NOT_ITS_OWN = re.compile(r"/(?:site-packages|node_modules)/|^/(?:etc|dev|usr/(?:local/)?lib)/")
_AT_THE_TOP = re.compile(r"README.*|pyproject\.toml|package\.json|go\.mod|Cargo\.toml|pom\.xml")
_TESTS = re.compile(r"(/.+?)/tests?(?:/|$)")
_COMMAND_START = 300
_NO_PROJECT = re.compile(r"(?:/private)?(?:/var)?/(?:tmp|etc|dev|proc|)")


def working_folder(events: Sequence[Event], named: str | None) -> tuple[str, bool]:
    """The folder, and whether it is a guess."""
    if named and named.startswith("/"):
        return common_folder([named]), False
    commands = [event for event in events if isinstance(event, Command)]
    if folder := _main_folder([command.cwd or "" for command in commands]):
        return folder, True
    files = {e.path for e in events if isinstance(e, Read | Change) and e.path}
    absolute = [path for path in files if path.startswith("/")]
    if folder := _shared_by_spellings(absolute, files):
        return folder, True
    moves = [m[1] for command in commands if (m := _LEADING_CD.match(command.text))]
    entered = Counter(SOME_HOME + place[1:] if place[0] == "~" else place for place in moves)
    is_blank = not absolute
    if len(absolute) < len(files):  # Beside relative paths, a temporary one is no project's.
        absolute = [path for path in absolute if not temporary_root(path)]
    homes = [posixpath.dirname(path) for path in absolute]
    for place, visits in entered.most_common(5):
        place = posixpath.normpath(place)
        # A temporary folder that the run did more with than enter is one that it made.
        is_made = temporary_root(place) and not (
            is_blank and sum(command.text.count(place) for command in commands) == visits
        )
        if not (homes or _NO_PROJECT.fullmatch(place) or (files and is_made)):
            return place, True
        if place != "/" and any(contains(place, home) for home in homes):
            return place, True
    folder = _shown_by_commands(commands, files) or _main_folder(homes)
    return folder, bool(folder)


def _shown_by_commands(commands: list[Command], files: set[str]) -> str:
    """The same search among the paths in commands, or else the folder above their tests."""
    named: set[str] = set()
    for text in {command.text[:_COMMAND_START].partition("\n")[0] for command in commands}:
        words = {word for word in _PATH.findall(text) if "." in word[1:] or "/" in word}
        rooted = {word for word in words if word.startswith("/")}
        names = {posixpath.basename(word) for word in rooted}
        # After a `cd` paths start elsewhere, and `cp /old/a.py a.py` names two files.
        if "cd " not in text and names.isdisjoint(map(posixpath.basename, words - rooted)):
            named |= words
    absolute = [p for p in named | files if p.startswith("/") and not _NOT_ITS_OWN.search(p)]
    if folder := _shared_by_spellings(absolute, named | files):
        return "" if _NO_PROJECT.fullmatch(folder) and not files <= {*absolute} else folder
    if any(path.startswith("/") for path in files):
        return ""
    is_rooted = named == {*absolute} and not any("cd " in command.text for command in commands)
    if is_rooted and not files:  # With nothing else in sight, a temporary folder is the project.
        roots = {temporary_root(posixpath.dirname(path)) for path in absolute}
        if len(roots) == 1 and min(roots):
            return roots.pop()
    above = {found[1] for path in absolute if (found := _TESTS.match(path))}
    return above.pop() if len(above) == 1 and not temporary_root(min(above)) else ""


def _main_folder(folders: list[str]) -> str:
    """What the folders of the busiest tree have in common. Temporary ones come last."""
    trees: dict[str, list[str]] = {}
    for folder in folders:
        if folder.startswith("/"):
            root = temporary_root(folder) or "/" + folder.split("/")[1]
            trees.setdefault(root, []).append(folder)

    def rank(root: str) -> tuple[bool, bool, int, str]:
        return not _NO_PROJECT.fullmatch(root), not temporary_root(root), len(trees[root]), root

    return common_folder(list(set(trees[max(trees, key=rank)]))) if trees else ""


def _shared_by_spellings(absolute: list[str], files: set[str]) -> str:
    """What has to go in front of the relative paths to make them absolute ones of the story."""
    relative = {posixpath.normpath(path) for path in files if not path.startswith("/")}
    votes: Counter[str] = Counter()
    for path in absolute if relative else ():
        parts = path.split("/")[:50]
        cuts = (cut for cut in range(2, len(parts)) if "/".join(parts[cut:]) in relative)
        votes.update("/".join(parts[:cut]) for cut in cuts)
    best = min(votes, key=lambda folder: (-votes[folder], len(folder), folder), default="")
    # One shared name may be chance, where a README or a manifest puts the project higher up.
    tops = {top for top, name in map(posixpath.split, absolute) if _AT_THE_TOP.fullmatch(name)}
    higher = [top for top in tops if contains(top, best) and top != "/"]
    return max(higher, key=len) if higher and votes[best] == 1 else best
