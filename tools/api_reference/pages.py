"""One page for each public module, and their index."""

from collections.abc import Iterator
from pathlib import Path

import griffe

from api_reference.entries import Exported, entry_of

_INTRODUCTION = """# API reference

`tools/reference` makes these pages from the docstrings, whose examples run as tests. Only the \
names listed here are public. [Stability](../guarantees.md#stability) explains their marks.

| Module | What it holds |
|---|---|
"""


def pages_of(root: Path) -> dict[str, str]:
    sources = sorted(root.glob("packages/*/src"))
    troth = griffe.load(
        "troth", search_paths=sources, allow_inspection=False, try_relative_path=False
    )
    assert isinstance(troth, griffe.Module)
    modules = sorted(_public(troth), key=lambda module: module.path)
    paths = (module[name].canonical_path for module in modules for name in _exports(module))
    exported = {path: troth[path.removeprefix("troth.")] for path in paths}
    rows = (f"| [`{one.path}`]({one.path}.md) | {_summary(one)} |\n" for one in modules)
    pages = {f"{module.path}.md": _page(module, exported) for module in modules}
    return pages | {"README.md": _INTRODUCTION + "".join(rows)}


def _public(parent: griffe.Module) -> Iterator[griffe.Module]:
    for name, member in parent.members.items():
        if isinstance(member, griffe.Module) and not name.startswith("_"):
            yield member
            yield from _public(member)


def _exports(module: griffe.Module) -> list[str]:
    return sorted(map(str, module.exports or ()), key=str.lower)


def _summary(module: griffe.Module) -> str:
    return " ".join(module.docstring.value.partition("\n\n")[0].split()) if module.docstring else ""


def _page(module: griffe.Module, exported: Exported) -> str:
    names = _exports(module)
    entries = (entry_of(module[name], exported) for name in names)
    return "\n\n".join([f"# `{module.path}`", _summary(module), *entries]) + "\n"
