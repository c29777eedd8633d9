"""`tools`, `toolkits`, `mcp` and `documents`, gathered as one agent's tools."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from troth.core import Tool, tool
from troth.core.loading import load_module
from troth.serve._specs.building.code import object_at, wrong_kind
from troth.serve._specs.building.limits import tool_limits
from troth.serve._specs.building.resources import Resources
from troth.serve._specs.format.source import Part


def tools_of(agent: Part, resources: Resources) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    lines: dict[str, int] = {}
    for part, group in _groups(agent, resources):
        for item in group:
            if item.name in tools:
                raise part.fault(
                    f"Line {lines[item.name]} gives a tool named {item.name!r} too. Remove one, "
                    "or rename it with `name`."
                )
            tools[item.name], lines[item.name] = item, part.source.line_of(part.route)
    return tools


def _groups(agent: Part, resources: Resources) -> Iterator[tuple[Part, Iterable[Tool]]]:
    for entry in agent["tools"].each():
        with entry.blamed():
            named = _with_options(entry, _named(entry.main("use")))
        _check_set_once(entry, [agent["limits"]["tools"][one.name] for one in named])
        yield entry, named
    if agent.options("toolkits", "mcp"):
        from troth.serve._specs.building.toolkits import server_of, toolkit_of

        yield from ((kit, toolkit_of(name, kit)) for name, kit in agent["toolkits"].items())
        yield from ((one, server_of(name, one, resources)) for name, one in agent["mcp"].items())
    if "documents" in agent:
        from troth.serve._specs.building.documents import search_tool

        yield agent["documents"], [search_tool(agent["documents"], resources)]


def _check_set_once(entry: Part, limits: list[Part]) -> None:
    for other in limits:
        keys = ["max_tries"] if isinstance(other.value, int) else other.others()
        if twice := entry.options(*keys):
            line = entry.source.line_of(other.route)
            raise entry[next(iter(twice))].fault(f"Line {line} sets this too. Keep one of them.")


def _named(use: Part) -> list[Any]:
    name = use.value.rpartition(":")[2]
    if name != use.value and not {"/", "\\"} & set(name):  # The colon of a Windows drive.
        return list(_flattened(use, object_at(use)))
    from troth.toolkits import load_tools

    if use.path.is_dir():
        return list(load_tools(use.path))
    if not use.path.is_file() and not use.value.lower().endswith(".py") and "." not in use.value:
        raise use.fault(
            f"Expected FILE.py:NAME, a file or a folder; got {use.shown}. Ready tools, such as "
            "`web`, go under `toolkits`."
        )
    # As the module that FILE.py:NAME gives, so that the file runs once.
    return list(load_tools(load_module(use.value, folder=use.folder)))


def _flattened(use: Part, found: Any) -> Iterator[Any]:
    if hasattr(type(found), "as_tool"):
        yield found.as_tool()
    elif callable(found):
        yield found
    elif isinstance(found, Iterable) and not isinstance(found, str | bytes | dict):
        for item in found:
            yield from _flattened(use, item)
    else:
        raise wrong_kind(use, found, "a function, a tool, a toolkit or an agent")


def _with_options(entry: Part, found: list[Any]) -> list[Tool]:
    for key in entry.options("name", "description") if len(found) > 1 else ():
        raise entry[key].fault(f"This is for one tool, and `use` gives {len(found)}.")
    options = entry.options("name", "description", "retry")
    marks = entry.options("idempotent", "polling")  # `tool` would only ever turn these on.
    return [limited(replace(tool(item, **options), **marks), entry) for item in found]


def limited(item: Tool, limits: Part) -> Tool:
    """With these limits in place of its own and the agent's."""
    return tool(item, timeout=limits.get("timeout"), middleware=tool_limits(limits))
