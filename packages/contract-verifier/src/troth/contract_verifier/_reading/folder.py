"""Finds the project's folder, so that `app.py` and `/repo/app.py` are one file."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from troth.contract_verifier._paths import common_folder, contains, temporary_root
from troth.contract_verifier._story import Change, Command, Event, Read

_LEADING_CD = re.compile(r"""\s*cd +["']?(/[^\s"';&|$]*)["']? *(?:&&|;|\n|$)""")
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
    entered = Counter(m[1] for command in commands if (m := _LEADING_CD.match(command.text)))
    if len(absolute) < len(files):  # Beside relative paths, a temporary one is no project's.
        absolute = [path for path in absolute if not temporary_root(path)]
    homes = [posixpath.dirname(path) for path in absolute]
    for place, _ in entered.most_common(5):
        place = posixpath.normpath(place)
        if not (homes or _NO_PROJECT.fullmatch(place) or (files and temporary_root(place))):
            return place, True
        if place != "/" and any(contains(place, home) for home in homes):
            return place, True
    folder = _main_folder(homes)
    return folder, bool(folder)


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
    return min(votes, key=lambda folder: (-votes[folder], len(folder), folder), default="")
