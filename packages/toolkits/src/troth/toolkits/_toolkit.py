"""What every toolkit shares: being a group of tools, and the checks on its options."""

import copy
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from troth.core import Middleware, Tool, stable, tool
from troth.core.diagnostics import choices_hint
from troth.core.errors import DefinitionError


@stable
class Toolkit:
    """A group of tools, which goes in an agent's `tools`. Each is `kit.name`, or `kit["name"]`."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools: dict[str, Tool] = {}
        for item in tools:
            if not isinstance(item, Tool):
                raise DefinitionError(f"A toolkit holds tools. Make one of {item!r} with `tool`.")
            if self._tools.setdefault(item.name, item) is not item:
                raise DefinitionError(f"Two tools are named {item.name!r}. Rename one.")

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __getitem__(self, name: str) -> Tool:
        if name not in self._tools:
            hint = choices_hint(name, self._tools)
            raise DefinitionError(f"This {type(self).__name__} has no tool {name!r}. {hint}")
        return self._tools[name]

    def __getattr__(self, name: str) -> Tool:
        if name not in (tools := vars(self).get("_tools", {})):
            raise AttributeError(f"This {type(self).__name__} has no tool {name!r}.")
        found: Tool = tools[name]
        return found

    def __setattr__(self, name: str, value: object) -> None:
        if isinstance(value, Tool) and name in vars(self).get("_tools", {}):
            self._tools = self._tools | {name: value}  # Or agents would get the unguarded tool.
        else:
            super().__setattr__(name, value)

    def only(self, *names: str) -> Self:
        """A copy with just these tools."""
        return self._with({name: self[name] for name in names})

    def with_middleware(
        self, *middleware: Middleware, on: str | Iterable[str] | None = None
    ) -> Self:
        """A copy in which the tools named by `on`, or else all, have this middleware too."""
        names = self._tools if on is None else [on] if isinstance(on, str) else on
        return self._with(self._tools | {n: tool(self[n], middleware=middleware) for n in names})

    def _with(self, tools: dict[str, Tool]) -> Self:
        changed = copy.copy(self)
        changed._tools = tools
        return changed


def existing_folder(option: str, given: str | os.PathLike[str]) -> Path:
    # An empty string is more often an unset variable than a wish for the current folder.
    if not isinstance(given, str | os.PathLike) or given == "":
        raise DefinitionError(f"{option} must be a folder's path, such as '.'; got {given!r}.")
    folder = Path(os.path.realpath(os.path.expanduser(given)))
    if not folder.is_dir():
        raise DefinitionError(f"{option} must be a folder, and {folder} is none. Create it first.")
    return folder


def check_flag(option: str, given: object) -> None:
    if not isinstance(given, bool):
        raise DefinitionError(f"{option} must be True or False; got {given!r}.")


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, TypeError):
        raise DefinitionError(
            f"legacy_encoding must name a text encoding, such as 'cp1251'; got {name!r}."
        ) from None
