"""Writes a CycloneDX 1.6 bill of materials for each built wheel.

Third-party versions are those of this environment, which `tools/uv sync` resolved with every extra.
"""

import functools
import hashlib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from cyclonedx.contrib.license.factories import LicenseFactory
from cyclonedx.model import HashAlgorithm, HashType
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentScope, ComponentType
from cyclonedx.model.dependency import Dependency
from cyclonedx.output.json import JsonV1Dot6
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL
from packaging.requirements import Requirement

from .programs import ReleaseError
from .workspace import Package, Workspace, name_of

Graph = dict[str, set[str]]
_VALIDATOR = JsonStrictValidator(SchemaVersion.V1_6)


def write_all(workspace: Workspace, out: Path) -> str:
    for package in workspace.packages.values():
        text = JsonV1Dot6(_bill(workspace, package, out)).output_as_string(indent=2)
        validate(package.name, text)
        (out / f"{package.stem}.cdx.json").write_text(text + "\n", "utf-8")
    return f"{len(workspace.packages)} bills of materials, valid as CycloneDX 1.6"


def validate(name: str, text: str) -> None:
    if error := _VALIDATOR.validate_str(text):
        raise ReleaseError(f"The SBOM of {name} is not valid CycloneDX 1.6: {str(error)[:500]}")


def _bill(workspace: Workspace, package: Package, out: Path) -> Bom:
    required = _graph(workspace, package, package.dependencies)
    graph = _graph(workspace, package, (*package.dependencies, *package.optional))
    parts = {name: _component(workspace, name, out) for name in graph}
    bill = Bom()
    bill.metadata.component = parts[package.name]
    for name, part in parts.items():
        if name != package.name:
            part.scope = ComponentScope.REQUIRED if name in required else ComponentScope.OPTIONAL
            bill.components.add(part)
        needs = [Dependency(parts[need].bom_ref) for need in graph[name]]
        bill.dependencies.add(Dependency(part.bom_ref, needs))
    return bill


def _graph(workspace: Workspace, package: Package, needs: Iterable[Requirement]) -> Graph:
    graph: Graph = {package.name: set()}
    waiting, seen = [(package.name, need) for need in needs], set()
    while waiting:
        parent, need = waiting.pop()
        name = name_of(need)
        sibling = workspace.packages.get(name)
        version = sibling.version if sibling else _installed(name)["Version"]
        if not need.specifier.contains(version, prereleases=True):
            raise ReleaseError(f"{parent} needs {need}, but has {version}. Run `tools/uv sync`.")
        graph[parent] |= {name} - {parent}
        graph.setdefault(name, set())
        for extra in ("", *need.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                if sibling:
                    further = sibling.extras[extra] if extra else sibling.dependencies
                else:
                    further = _needs_of(name, extra)
                waiting += [(name, one) for one in further]
    return graph


@functools.cache
def _installed(name: str) -> metadata.PackageMetadata:
    try:
        return metadata.metadata(name)
    except metadata.PackageNotFoundError:
        raise ReleaseError(f"{name} is not installed. Run `tools/uv sync`.") from None


@functools.cache
def _needs_of(name: str, extra: str) -> tuple[Requirement, ...]:
    needs = map(Requirement, _installed(name).get_all("Requires-Dist", []))
    return tuple(one for one in needs if not one.marker or one.marker.evaluate({"extra": extra}))


def _component(workspace: Workspace, name: str, out: Path) -> Component:
    purl, hashes = None, []
    if sibling := workspace.packages.get(name):
        # It has no purl, which would name whatever a stranger has put on a registry.
        version, licence = str(sibling.version), workspace.settings["project"]["license"]
        digest = hashlib.sha256((out / sibling.wheel).read_bytes()).hexdigest()
        hashes = [HashType(alg=HashAlgorithm.SHA_256, content=digest)]
    else:
        version, licence = _installed(name)["Version"], _licence_of(name)
        purl = PackageURL("pypi", name=name, version=version)
    return Component(
        type=ComponentType.LIBRARY,
        name=name,
        version=version,
        bom_ref=f"{name}@{version}",
        purl=purl,
        hashes=hashes,
        licenses=[LicenseFactory().make_from_string(licence)] if licence else [],
    )


def _licence_of(name: str) -> str | None:
    described = _installed(name)
    stated = [*described.get_all("License-Expression", []), *described.get_all("License", [])]
    for line in described.get_all("Classifier", []):
        if line.startswith("License ::"):
            stated.append(line.rpartition(":: ")[2])
    return next((one for one in stated if one and "\n" not in one and len(one) < 100), None)
