"""Imports a folder as a package with a private name, whose modules all lie inside that folder."""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from troth.toolkits._loader.walk import is_source, real


class LeadsOutside(ImportError):
    """A relative import met a link out of the folder."""


def private_package(root: Path, *, runs_init: bool) -> str:
    """The package's name. It is the same in every process, since a cached step is known by it."""
    digest = hashlib.sha256(os.fsencode(root) + bytes([runs_init])).hexdigest()
    name = f"_troth_tools_{digest[:16]}"
    _FINDER.roots[name] = (root, runs_init)
    if _FINDER not in sys.meta_path:  # It stays, for the imports that a tool makes when called.
        sys.meta_path.insert(0, _FINDER)
    return name


def module_name(package: str, file: Path) -> str:
    parts = file.parent.parts if file.name == "__init__.py" else (*file.parent.parts, file.stem)
    return ".".join([package, *map(_escaped, parts)])


def _escaped(part: str) -> str:
    return part.replace("%", "%25").replace(".", "%2E")


class _SourceLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Without `__pycache__`, which could be a link, and would litter the folder."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self) -> None:
        self.roots: dict[str, tuple[Path, bool]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, *parts = name.split(".")
        if package not in self.roots:
            return None
        root, runs_init = self.roots[package]
        if not parts:
            return _package(name, root, root, runs_init=runs_init)
        entries = [entry for folder in path or () for entry in _inside(folder, root).iterdir()]
        folder = next((e for e in entries if _escaped(e.name) == parts[-1] and e.is_dir()), None)
        files = (e for e in entries if is_source(e) and _escaped(e.stem) == parts[-1])
        file = next(filter(Path.is_file, files), None)
        if folder and (file is None or (folder / "__init__.py").is_file()):
            return _package(name, _inside(folder, root), root, runs_init=True)
        if file:
            return _module(name, _inside(file, root), None)
        # None would pass the name on to Python's own finder, which follows any link.
        raise ModuleNotFoundError(f"No module named {'.' + '.'.join(parts)!r}", name=name)


_FINDER = _Finder()


def _inside(path: str | Path, root: Path) -> Path:
    if not real(path).is_relative_to(root):
        raise LeadsOutside(f"{path} leads out of {root}")
    return Path(path)


def _package(name: str, folder: Path, root: Path, *, runs_init: bool) -> ModuleSpec | None:
    init = folder / "__init__.py"
    if runs_init and real(init).is_relative_to(root) and init.is_file():
        return _module(name, init, [str(folder)])
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    return spec


def _module(name: str, file: Path, folders: list[str] | None) -> ModuleSpec | None:
    loader = _SourceLoader(name, str(file))
    return importlib.util.spec_from_file_location(
        name, file, loader=loader, submodule_search_locations=folders
    )
