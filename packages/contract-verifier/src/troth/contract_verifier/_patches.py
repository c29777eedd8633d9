"""Reads patches: the `*** Begin Patch` kind, and unified diffs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from troth.contract_verifier._paths import resolve
from troth.contract_verifier._story import Change

_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: *+(.*\S)")
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_GIT_NAMES = re.compile(r'diff --git "?(?:a/)?(.{1,1000}?)"? "?(?:b/)?\1"?$')
_KINDS: dict[str, Literal["create", "modify", "delete"]] = {
    "Add": "create",
    "Update": "modify",
    "Delete": "delete",
}


@dataclass(slots=True)
class _Section:
    """One file's part of a patch. Each line of a hunk keeps its leading mark."""

    path: str = ""
    kind: Literal["create", "modify", "delete"] = "modify"
    moved_to: str | None = None
    hunks: list[list[str]] = field(default_factory=list)


def patch_changes(text: str, template: Change, cwd: str) -> list[Change]:
    """What a patch does, as copies of `template`: one for each hunk. Empty if it names no file."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    is_envelope = any(_FILE.match(line.lstrip("\t")) for line in lines[:20])
    sections = _envelope(lines) if is_envelope else _unified(lines)
    return [
        change
        for section in sections
        if section.path
        for change in _changes(section, replace(template, path=resolve(section.path, cwd)), cwd)
    ]


def hunk_passages(text: str) -> list[tuple[str, str]]:
    """The old and new passages of hunks that come without a file's header."""
    lines = ["*** Update File: _", *text.replace("\r\n", "\n").removesuffix("\n").split("\n")]
    return [_passage(hunk) for hunk in _envelope(lines)[0].hunks if hunk]


def _changes(section: _Section, template: Change, cwd: str) -> Iterator[Change]:
    passages = [_passage(hunk) for hunk in section.hunks if hunk]
    if section.kind == "delete":
        yield replace(template, kind="delete")
    elif section.kind == "create":
        yield replace(template, kind="create", text="".join(new for _, new in passages))
    else:
        for old, new in passages:
            yield replace(template, kind="modify", replaced=old, text=new)
        if section.moved_to and (target := resolve(section.moved_to, cwd)) != template.path:
            yield replace(template, kind="delete", moved_to=target)
            yield replace(template, path=target, kind="create")
        elif not passages:
            yield replace(template, kind="modify")


def _passage(hunk: list[str]) -> tuple[str, str]:
    old = "".join(f"{line[1:]}\n" for line in hunk if not line.startswith("+"))
    new = "".join(f"{line[1:]}\n" for line in hunk if not line.startswith("-"))
    return old, new


def _envelope(lines: Sequence[str]) -> list[_Section]:
    sections = [_Section()]
    for line in lines:
        section = sections[-1]
        if found := _FILE.match(line.lstrip("\t")):
            sections.append(_Section(found[2], _KINDS[found[1]], hunks=[[]]))
        elif line.startswith("*** Move to:"):
            section.moved_to = line.partition(":")[2].strip()
        elif line.startswith("*** End Patch"):
            sections.append(_Section())
        elif line.startswith("@@"):
            section.hunks.append([])
        elif section.hunks and line[:1] in " +-":
            section.hunks[-1].append(line)
    return sections[1:]


def _unified(lines: Sequence[str]) -> list[_Section]:
    sections, index = [_Section()], 0
    headed = False  # `diff --git` has opened the section, so `---` does not open another.
    while index < len(lines):
        line, section = lines[index], sections[-1]
        index += 1
        if line.startswith("diff --git "):
            same = _GIT_NAMES.match(line)
            sections.append(_Section(same[1] if same else ""))
            headed = True
        elif _opens_file(lines, index - 1):
            if not headed:
                sections.append(section := _Section())
            _name(section, line[4:], lines[index][4:])
            index, headed = index + 1, False
        elif line.startswith("@@"):
            end = _hunk_end(lines, index, line)
            section.hunks.append([row for row in lines[index:end] if not row.startswith("\\")])
            index = end
        elif headed:
            _git_header(section, line)
    return sections


def _opens_file(lines: Sequence[str], index: int) -> bool:
    following = lines[index + 1] if index + 1 < len(lines) else ""
    return lines[index].startswith("--- ") and following.startswith("+++ ")


def _hunk_end(lines: Sequence[str], index: int, header: str) -> int:
    """Models miscount lines, so the counts only tell a removed `-- x` from a file's header."""
    counts = _HUNK.match(header)
    old_left = int(counts[1] or 1) if counts else 0
    while index < len(lines) and lines[index][:1] in " +-\\":
        if _opens_file(lines, index):
            hunk_follows = index + 2 < len(lines) and lines[index + 2].startswith("@@")
            if old_left <= 0 or hunk_follows:
                break
        if old_left <= 0 and counts and lines[index] == "-- ":  # A mailed patch's signature.
            break
        old_left -= not lines[index].startswith(("+", "\\"))
        index += 1
    return index


def _git_header(section: _Section, line: str) -> None:
    if line.startswith("new file mode"):
        section.kind = "create"
    elif line.startswith("deleted file mode"):
        section.kind = "delete"
    elif line.startswith("rename from "):
        section.path = line.removeprefix("rename from ").strip('"')
    elif line.startswith("rename to "):
        section.moved_to = line.removeprefix("rename to ").strip('"')
    elif line.startswith("copy to "):
        section.path, section.kind = line.removeprefix("copy to ").strip('"'), "create"


def _name(section: _Section, old: str, new: str) -> None:
    old, new = (name.partition("\t")[0].strip().strip('"') for name in (old, new))
    if all(name.startswith(("a/", "b/")) or name == "/dev/null" for name in (old, new)) and (
        old != new
    ):
        old, new = (name if name == "/dev/null" else name[2:] for name in (old, new))
    if old == "/dev/null":
        section.path, section.kind = new, "create"
    elif new == "/dev/null":
        section.path, section.kind = old, "delete"
    else:
        section.path = old if section.moved_to else new
