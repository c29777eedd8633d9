"""Checks versions, the ranges between siblings, and that what is imported is declared."""

import ast
import functools
import re
import sys
from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement
from packaging.version import Version

from .programs import refuse
from .workspace import Package, Workspace, is_ours, lower_bound, name_of, next_minor


def check(workspace: Workspace, tag: str | None = None) -> str:
    faults = [*_root_faults(workspace, tag), *_differing_bounds(workspace)]
    for package in workspace.packages.values():
        found = [*_range_faults(workspace, package), *_undeclared_imports(package)]
        faults += [f"packages/{package.folder.name}/pyproject.toml: {fault}" for fault in found]
    refuse(faults)
    return f"{len(workspace.packages)} packages agree with release {workspace.version}"


def _root_faults(workspace: Workspace, tag: str | None) -> Iterator[str]:
    version, changelog = workspace.version, workspace.root / "CHANGELOG.md"
    if tag is not None and tag != f"v{version}":
        yield f"The tag is {tag}, but pyproject.toml has version {version}. Tag it v{version}."
    text = changelog.read_text("utf-8-sig") if changelog.exists() else ""
    if not re.search(rf"^## {re.escape(str(version))}(\s|$)", text, re.MULTILINE):
        yield f"CHANGELOG.md has no heading `## {version}`. Add one, with what has changed."
    for package in workspace.packages.values():
        line = f"{package.name} @ {{root:uri}}/packages/{package.folder.name}"
        if line not in workspace.settings["project"].get("dependencies", []):
            yield f'pyproject.toml does not install {package.name}. Add "{line}" to it.'


def _differing_bounds(workspace: Workspace) -> Iterator[str]:
    """Installed together, the higher of two bounds would leave the lower one untested."""
    first: dict[str, tuple[Package, Requirement]] = {}
    for package in workspace.packages.values():
        for need in (*package.dependencies, *package.optional):
            other, theirs = first.setdefault(name_of(need), (package, need))
            if not is_ours(need.name) and lower_bound(need) != lower_bound(theirs):
                yield f"{other.name} needs {theirs}, and {package.name} {need}. Give one bound."


def _range_faults(workspace: Workspace, package: Package) -> Iterator[str]:
    for need in (*package.dependencies, *package.optional):
        if sibling := workspace.packages.get(name_of(need)):
            now, later = sibling.version, next_minor(sibling.version)
            fix = f'Write "{need.name}>={now},<{later}".'
            if now not in need.specifier:
                yield f"{need} leaves out the current version, {now}. {fix}"
            elif later in need.specifier or Version(f"{later}.1") in need.specifier:
                yield f"{need} admits {later}, which it was not tested with. {fix}"
        elif is_ours(need.name):
            yield f"{need.name} is not in packages/, so it would come from a registry. Remove it."
        if lower_bound(need) is None:
            yield f"{need} has no lower bound. Add the oldest version that works, with >=."


def _undeclared_imports(package: Package) -> Iterator[str]:
    declared = {name_of(need) for need in (*package.dependencies, *package.optional)}
    for module, file in sorted(_imports(package).items()):
        top, _, rest = module.partition(".")
        if top == "troth":
            is_declared = f"troth-{rest.split('.')[0].replace('_', '-')}" in {
                *declared,
                package.name,
            }
        else:
            is_declared = top in sys.stdlib_module_names or _is_provided(module, declared)
        if not is_declared:
            yield f"{file} imports {module}. Declare its distribution, and run `tools/uv sync`."


def _imports(package: Package) -> dict[str, str]:
    found = {}
    for file in package.source.rglob("*.py"):
        place = file.relative_to(package.source).as_posix()
        if place.startswith("_templates/") and place.count("/") > 1:
            continue  # A template's sample project is data.
        for_checkers: list[ast.stmt] = []
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.If(ast.Name("TYPE_CHECKING")):  # Type checkers bring typing_extensions.
                    for_checkers += node.body
                case ast.ImportFrom("typing_extensions") if node in for_checkers:
                    pass
                case ast.Import():
                    found |= {alias.name: place for alias in node.names}
                case ast.ImportFrom(level=0):
                    found |= {f"{node.module}.{alias.name}": place for alias in node.names}
                case ast.Call(
                    ast.Name("import_extra" | "import_module") | ast.Attribute(_, "import_module"),
                    [ast.Constant(str(name)), *_],
                ):
                    found[name] = place
    return found


def _is_provided(module: str, distributions: set[str]) -> bool:
    """By files and not by top-level name, which `google` and `opentelemetry` share out."""
    parts = module.split(".")
    enclosing = {".".join(parts[: count + 1]) for count in range(len(parts))}
    return any(enclosing & _modules_of(name) for name in distributions if not is_ours(name))


@functools.cache
def _modules_of(distribution: str) -> set[str]:
    try:
        record = metadata.distribution(distribution).read_text("RECORD") or ""
    except metadata.PackageNotFoundError:
        return set()
    paths = re.findall(r"^([\w/]+)(?:\.[\w-]+)?\.(?:py|so|pyd),", record, re.MULTILINE)
    return {path.removesuffix("/__init__").replace("/", ".") for path in paths}
