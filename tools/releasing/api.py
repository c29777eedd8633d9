"""Fails on a change that breaks the public API of the last release.

The baseline is a committed file, so the check needs no tags and no history. It has a stub for each
public module, and a list of other promises.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import griffe
from packaging.version import Version

from . import api_python
from .api_fronts import REQUIRED
from .programs import ReleaseError, refuse, run

BASELINE = Path("tools/releasing/released_api.txt")
Sections = dict[str, str]
_ACCEPT = "`tools/release api --accept`"


def describe(root: Path, version: Version, other_facts: Iterable[str] = ()) -> Sections:
    modules = api_python.public_modules(root)
    facts = {*other_facts, *(fact for name in modules for fact in api_python.facts_of(name))}
    stubs = {name: api_python.stub_of(name) for name in modules}
    return {"release": str(version), **stubs, "promises": "\n".join(sorted(facts))}


def check(root: Path, now: Sections) -> str:
    released = _read(root)
    if released is None or released["release"] != now["release"]:
        raise ReleaseError(f"{BASELINE} is not that of {now['release']}. Run {_ACCEPT}.")
    if found := list(breaks(released, now)):
        refuse([*found, f"These break {now['release']}. Restore them, or see docs/releasing.md."])
    return f"{len(now) - 2} modules, the commands and the routes keep to {now['release']}"


def accept(root: Path, now: Sections) -> str:
    """Once a version is tagged, no later one may break it."""
    released, found = _read(root), []
    if released is not None:
        found, old = list(breaks(released, now)), released["release"]
        if found and run("git", "tag", "--list", f"v{old}", cwd=root):
            refuse([*found, f"These break v{old}. Restore them, and mark them @deprecated."])
    text = "".join(f"\n[{name}]\n{body}\n" for name, body in now.items())
    (root / BASELINE).write_text(f"# Written by {_ACCEPT}.\n{text}", "utf-8", newline="\n")
    return "\n".join([f"wrote {BASELINE}, with {len(found)} breaking changes", *found])


def breaks(old: Sections, new: Sections) -> Iterator[str]:
    for name in sorted(old.keys() - {"release", "promises"}):
        if name not in new:
            yield f"{name}: The module was removed"
            continue
        before, after = _module(name, old[name]), _module(name, new[name])
        for one in griffe.find_breaking_changes(before, after):
            parameters = [v for v in (one.old_value, one.new_value) if type(v) is griffe.Parameter]
            which = f"({parameters[0].name})" if parameters else ""
            yield f"{one.obj.path}{which}: {one.kind.value}"
        yield from _changed_awaits(before, after)
    yield from broken_promises(old["promises"].splitlines(), new["promises"].splitlines())


def broken_promises(old: Iterable[str], new: Iterable[str]) -> Iterator[str]:
    before, after = (
        {line.removesuffix(REQUIRED): line.endswith(REQUIRED) for line in lines}
        for lines in (old, new)
    )
    yield from (f"{promise}: No longer so" for promise in before if promise not in after)
    for promise, is_required in after.items():
        if is_required and not before.get(promise) and promise.partition(" :: ")[0] in before:
            yield f"{promise}: Now required"


def _changed_awaits(old: griffe.Object, new: griffe.Object) -> Iterator[str]:
    for name in sorted(old.members.keys() & new.members.keys()):
        before, after = old[name], new[name]
        if ("async" in before.labels) != ("async" in after.labels):
            yield f"{before.path}: It changed between sync and async"
        yield from _changed_awaits(before, after)


def _module(name: str, stub: str) -> griffe.Module:
    return griffe.visit(name, Path(f"{name}.pyi"), stub)


def _read(root: Path) -> Sections | None:
    if not (root / BASELINE).exists():
        return None
    _, *parts = re.split(r"^\[(.+)\]$", (root / BASELINE).read_text("utf-8-sig"), flags=re.M)
    return {name: body.strip() for name, body in zip(parts[::2], parts[1::2], strict=True)}
