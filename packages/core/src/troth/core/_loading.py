"""From `file.py:object` to the object, for commands and for files that name users' code."""

import functools
import importlib
import importlib.machinery
import importlib.util
import inspect
import itertools
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from troth.core._stability import beta
from troth.core._wording import choices_hint
from troth.core.errors import UsageError

_LOADERS = "troth.loaders"  # Entry points, each named after a file suffix.
_SPEC_SUFFIXES = ("yaml", "yml")


@beta
def load_object(
    reference: str, *, folder: str | os.PathLike[str] = "", default: str = "", factory: bool = False
) -> Any:
    """Also takes `package.module:object`, and dots in the object's name. It runs the module.

    The path of a spec gives what its loader makes of it, which the caller then closes.

    Args:
        folder: Where a relative path or a module's name is looked for.
        default: The object's name, if the reference has none.
        factory: Whether a function or a class that needs no arguments stands for what it makes.

    Raises:
        UsageError: If the module's own code failed, that error is its `__cause__`.
    """
    if is_document(reference):
        return _from_document(os.path.join(folder, reference))
    source, _, name = reference.rpartition(":")
    if is_document(source) and os.path.isfile(os.path.join(folder, source)):
        raise UsageError(f"A spec describes one thing. Write {source} without {':' + name!r}.")
    if not source or "/" in name or "\\" in name:  # The colon of a Windows drive.
        source, name = reference, default
    module = load_module(source, folder=folder)
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        fault = f"{source} has no {name!r}" if name else "Name the object to run"
        offered = ", ".join(f"{source}:{found}" for found in _runnable_names(module)[:12])
        advice = f"Try {offered}." if offered else "It defines no graph, agent or function."
        advice = f"Define it, or write {source}:NAME." if default else advice
        hint = choices_hint(name, (known for known in vars(module) if not known.startswith("_")))
        advice = f"{hint} {advice}" if hint.startswith("Did you mean") else advice
        raise UsageError(f"{fault}. {advice}") from None
    return _made_by(found, reference) if factory else found


def _made_by(found: Any, reference: str) -> Any:
    inner = inspect.unwrap(found.func if isinstance(found, functools.partial) else found)
    if not (inspect.isroutine(inner) or inspect.isclass(inner)):
        return found
    try:
        inspect.signature(found).bind()
    except (TypeError, ValueError):
        return found
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(test(inner) for test in lazy):
        raise UsageError(f"{reference} is async or yields. Name an object, or a plain function.")
    try:
        made = found()
    except (Exception, SystemExit) as error:
        raise UsageError(f"Calling {reference} failed: {type(error).__name__}: {error}") from error
    if made is None:
        raise UsageError(f"{reference} gave None. Return the object that it makes.")
    return made


@beta
def is_document(reference: str) -> bool:
    """Whether `load_object` takes this for a spec's path, and not for Python code."""
    return _suffix(reference) in _SPEC_SUFFIXES


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].removeprefix(".").lower()


def _from_document(path: str) -> Any:
    from importlib.metadata import entry_points

    for loader in entry_points(group=_LOADERS, name=_suffix(path)):
        return loader.load()(path)
    raise UsageError(
        f"{path} is a spec, and troth-serve, which reads them, is not installed. "
        "In a clone of Troth, run: pip install ."
    )


@beta
def load_module(source: str, *, folder: str | os.PathLike[str] = "") -> ModuleType:
    """The module of a file's path or a dotted name, as `load_object` finds it. It runs once."""
    path = os.path.join(folder, source)
    is_file = source.lower().endswith(".py") or os.path.isfile(path)
    is_file |= not all(part.isidentifier() for part in source.split("."))
    if is_file and not os.path.isfile(path):
        raise UsageError(f"There is no file {path!r}. Write it as FILE.py:OBJECT.")
    try:
        if is_file:
            return _from_file(Path(path).resolve())
        _search_first(os.path.abspath(folder))
        return importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise UsageError(f"Loading {source} failed: {type(error).__name__}: {error}") from error


def _search_first(folder: str) -> None:
    if sys.path[:1] != [folder]:
        sys.path.insert(0, folder)


@functools.cache
def _from_file(path: Path) -> ModuleType:
    """Under the name that its neighbours would import it by, unless that is taken."""
    _search_first(str(path.parent))
    packages = list(itertools.takewhile(lambda p: (p / "__init__.py").is_file(), path.parents))
    parts = [*(package.name for package in reversed(packages)), path.stem]
    if packages and path.suffix == ".py" and all(part.isidentifier() for part in parts):
        _search_first(str(packages[-1].parent))
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    name = path.stem
    if (loaded := sys.modules.get(name)) and getattr(loaded, "__file__", None) == str(path):
        return loaded
    if loaded or name in sys.stdlib_module_names:
        name = f"troth_target_{name}"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)  # Or the next try would be given its half-run remains.
        raise
    return module


def _runnable_names(module: ModuleType) -> list[str]:
    def is_runnable(value: Any) -> bool:
        if inspect.isfunction(value):
            return value.__module__ == module.__name__
        return hasattr(type(value), "as_workflow")

    public = {n: value for n, value in vars(module).items() if not n.startswith("_")}
    names = [name for name, value in public.items() if is_runnable(value)]
    return sorted(names, key=lambda name: inspect.isfunction(public[name]))  # Helpers come last.
