"""From a source to its modules, and from those to one toolkit."""

import importlib
import os
from pathlib import Path
from types import ModuleType

from troth.core import stable
from troth.core.errors import DefinitionError
from troth.toolkits._loader.definitions import Definition, definitions_in
from troth.toolkits._loader.failures import import_failure
from troth.toolkits._loader.importing import module_name, private_package
from troth.toolkits._loader.walk import Walk, is_source, real
from troth.toolkits._toolkit import Toolkit

_Loaded = tuple[list[ModuleType], list[Path]]  # The modules, and the links that lead out.


@stable
def load_tools(source: str | os.PathLike[str] | ModuleType) -> Toolkit:
    """The tools and toolkits that a folder, a `.py` file, a module or a dotted name defines.

    It runs no file from outside a folder, and leaves `sys.path` alone. It is no sandbox: what it
    loads is ordinary Python, which can do all that you can. As with `import`, a file runs once in
    a process. Raises `DefinitionError` if a file fails, two tools share a name, or there are none.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     code = "from troth.core import tool; greet = tool(lambda: 'Hi', name='greet')"
    ...     _ = Path(folder, "greetings.py").write_text(code)
    ...     [tool.name for tool in load_tools(folder)]
    ['greet']
    """
    modules, outside = _load(source)
    found: dict[str, Definition] = {}
    for new in (one for module in modules for one in definitions_in(module)):
        if (first := found.setdefault(new.tool.name, new)).tool is not new.tool:
            raise DefinitionError(
                f"Two tools are named {new.tool.name!r}: at {first.place}, and at {new.place}. "
                "Give one another `name=`, or hide it by starting its variable's name with '_'."
            )
    if not found:
        links = f" Links that lead out were skipped: {', '.join(map(str, outside[:10]))}."
        raise DefinitionError(
            f"There are no tools in {getattr(source, '__name__', source)}. Mark a function with "
            "`@tool`. Tests, and names that start with '_' or '.', are skipped, and an imported "
            f"tool counts only if `__all__` lists it.{links if outside else ''}"
        )
    return Toolkit(definition.tool for definition in found.values())


def _load(source: object) -> _Loaded:
    if isinstance(source, ModuleType):
        return _with_submodules(source)
    if not isinstance(source, str | os.PathLike) or source == "":
        raise DefinitionError(
            f"load_tools takes a folder, a .py file, a module or a dotted name; got {source!r}."
        )
    given = os.path.expanduser(source)
    if os.path.isdir(given):
        return _in_folder(real(given), private_package(real(given), runs_init=True))
    if os.path.isfile(given) and is_source(file := real(given)):
        # The folder's `__init__.py` may start a whole application.
        package = private_package(file.parent, runs_init=file.name == "__init__.py")
        return [_imported(package, file.parent, Path(file.name))], []
    is_dotted = isinstance(source, str) and all(part.isidentifier() for part in source.split("."))
    if is_dotted and not is_source(Path(given)) and (module := _named(given)):
        return _with_submodules(module)
    raise DefinitionError(
        f"{os.fspath(source)!r} is no folder, .py file or module. Check the spelling. "
        f"A relative path starts at {os.getcwd()}."
    )


def _named(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            return None
        raise import_failure(error, None, name) from error


def _with_submodules(module: ModuleType) -> _Loaded:
    """Under their own names, so that the program and the toolkit share one copy of each."""
    modules: list[ModuleType] = [module]
    outside: list[Path] = []
    for folder in filter(os.path.isdir, getattr(module, "__path__", ())):
        loaded, skipped = _in_folder(real(folder), module.__name__, is_private=False)
        modules += loaded
        outside += skipped
    return modules, outside


def _in_folder(root: Path, package: str, *, is_private: bool = True) -> _Loaded:
    walk = Walk(root)
    for link in () if is_private else walk.outside:
        if link.name == "__init__.py" and link.parent.name:  # Python's own finder would follow it.
            raise DefinitionError(f"{root / link} leads out of {root}. Put a copy in its place.")
    return [_imported(package, root, file) for file in walk.files], walk.outside


def _imported(package: str, root: Path, file: Path) -> ModuleType:
    try:
        return importlib.import_module(module_name(package, file))
    except (Exception, SystemExit) as error:
        raise import_failure(error, root, root / file) from error
