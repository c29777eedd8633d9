"""`toolkits` and `mcp`."""

from collections.abc import Iterable
from typing import Any

from troth.core import Tool
from troth.serve._specs.building.code import function_at
from troth.serve._specs.building.resources import Resources
from troth.serve._specs.format.source import Part
from troth.toolkits import MCP, SQL, Brave, Files, SearXNG, Shell, Toolkit, Web


def toolkit_of(name: str, part: Part) -> Iterable[Tool]:
    options = part.others("only", "root", "cwd", "sources", "search")
    with part.blamed():
        match name:
            case "files":
                return _only(Files(part.main("root").path, **options), part)
            case "shell":
                return Shell(part.main("cwd").path, **options)
            case "sql":
                sources = [source.path for source in part.main("sources").each()]
                return _only(SQL(*sources, **options), part)
        for key in part.options("allowed_domains", "blocked_domains"):
            options[key] = part[key].listed()
        return () if part.value is False else _only(Web(_search(part["search"]), **options), part)


def server_of(name: str, part: Part, resources: Resources) -> Iterable[Tool]:
    options = part.others("only", "command", "args", "cwd", "url", "prefix")
    options["prefix"] = name if part.get("prefix", True) else None
    with part.blamed():
        if "url" in part:
            server = MCP.http(part.get("url"), **options)
        else:
            cwd = part["cwd"].path if "cwd" in part else part.folder
            server = MCP.stdio(*_command(part), cwd=cwd, **options)
        return _only(resources.enter(server), part)


def _command(server: Part) -> list[str]:
    program, *arguments = (*server["command"].each(), *server["args"].each())
    if " " in program.text and not program.path.exists():
        raise program.fault("A command is not split. Write it as a list: [python, server.py].")
    is_path = "/" in program.text or "\\" in program.text
    return [str(program.path) if is_path else program.text, *(word.text for word in arguments)]


def _only(toolkit: Toolkit, part: Part) -> list[Tool]:
    with part["only"].blamed():
        return list(toolkit.only(*part["only"].listed()) if "only" in part else toolkit)


def _search(part: Part) -> Any:
    if "searxng" in part:
        return SearXNG(part.get("searxng"))
    if "brave" in part:
        return Brave(**part.get("brave"))
    return function_at(part["python"]) if "python" in part else None
