"""Which of a module's tools are its own, and where it defines them."""

import ast
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from troth.core import Tool
from troth.core.errors import DefinitionError, UsageError
from troth.toolkits._toolkit import Toolkit


class Definition(NamedTuple):
    tool: Tool
    place: str


def definitions_in(module: ModuleType) -> Iterator[Definition]:
    """Going by the source, since `tool(os.getcwd)` is defined here and its function is not."""
    values, file = dict(vars(module)), getattr(module, "__file__", None)
    found = {name: v for name, v in values.items() if isinstance(v, Tool | Toolkit)}
    if not found:
        return
    own, imported = _bindings(file, is_package="__path__" in values)
    if "__all__" in values:
        names = [name for name in found if name in values["__all__"]]
    else:
        is_unclear = "*" in imported
        names = [n for n in found if n in own or not (is_unclear or n in imported)]
        names = [name for name in names if not name.startswith("_")]
    for name in names:
        line = own.get(name) or imported.get(name)
        place = f"{file or module.__name__}{f', line {line}' if line else ''}"
        try:
            tools = [value] if isinstance(value := found[name], Tool) else list(value)
        except UsageError as error:
            raise DefinitionError(f"Cannot load {name!r} from {place}. {error}") from error
        yield from (Definition(tool, place) for tool in tools)


def _bindings(file: str | None, *, is_package: bool) -> tuple[dict[str, int], dict[str, int]]:
    """The lines of the names that a module assigns, and of those that it imports."""
    own: dict[str, int] = {}
    imported: dict[str, int] = {}
    for node in _top_level(_parsed(file)):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                own[node.name] = node.lineno
            case ast.Name(ctx=ast.Store()):
                own[node.id] = node.lineno
            case ast.ImportFrom():
                # An `__init__.py` that imports from its own files is publishing them.
                lines = own if is_package and node.level == 1 else imported
                lines.update((alias.asname or alias.name, alias.lineno) for alias in node.names)
    return own, imported


def _parsed(file: str | None) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # The import gave them already.
            return ast.parse(Path(file).read_bytes() if file else "")
    except (OSError, SyntaxError, ValueError):  # A module that came from no source file.
        return ast.parse("")


def _top_level(tree: ast.Module) -> Iterator[ast.AST]:
    waiting: list[ast.AST] = [tree]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(
            node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.comprehension
        ):
            waiting.extend(reversed(list(ast.iter_child_nodes(node))))
