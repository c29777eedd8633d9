"""The packages, as their `pyproject.toml` files describe them."""

import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from .programs import run


@dataclass(frozen=True)
class Package:
    folder: Path
    name: str
    version: Version
    dependencies: tuple[Requirement, ...]
    extras: dict[str, tuple[Requirement, ...]]

    @property
    def source(self) -> Path:
        return self.folder / "src" / "troth" / self.folder.name.replace("-", "_")

    @property
    def stem(self) -> str:
        """How the names of its built files begin."""
        return f"{self.name.replace('-', '_')}-{self.version}"

    @property
    def wheel(self) -> str:
        return f"{self.stem}-py3-none-any.whl"

    @property
    def optional(self) -> tuple[Requirement, ...]:
        return tuple(one for extra in self.extras.values() for one in extra)


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: dict[str, Any]
    packages: dict[str, Package]

    @classmethod
    def read(cls, root: Path) -> "Workspace":
        found = [_package(file.parent) for file in sorted(root.glob("packages/*/pyproject.toml"))]
        return cls(root, _settings(root), {package.name: package for package in found})

    @property
    def version(self) -> Version:
        return Version(self.settings["project"]["version"])

    @property
    def newest_allowed(self) -> str:
        """The date that pins third-party versions."""
        return str(self.settings["tool"]["uv"]["exclude-newer"])

    def with_siblings(self, package: Package) -> list[Package]:
        """It and every sibling that it needs, each after its own needs."""
        found: dict[str, Package] = {}
        for need in package.dependencies:
            if sibling := self.packages.get(name_of(need)):
                found |= {one.name: one for one in self.with_siblings(sibling)}
        return [*found.values(), package]

    def committed_copy(self, folder: Path) -> "Workspace":
        """A git repository of the files as they are now, so that uncommitted work is checked."""
        listing = run("git", "ls-files", "-zco", "--exclude-standard", cwd=self.root)
        for name in listing.split("\0"):
            if (self.root / name).is_file():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.root / name, folder / name)
        nobody = ["-c", "user.name=release", "-c", "user.email=", "-c", "commit.gpgsign=false"]
        run("git", "init", "-q", cwd=folder)
        run("git", "add", ".", cwd=folder)
        run("git", *nobody, "commit", "-qm", "Copy", cwd=folder)
        run("git", "repack", "-adq", cwd=folder)  # Or every clone packs it again.
        return Workspace.read(folder)


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def is_ours(name: str) -> bool:
    return canonicalize_name(name).partition("-")[0] == "troth"


def lower_bound(requirement: Requirement) -> Version | None:
    bounds = [one.version for one in requirement.specifier if one.operator in (">=", "==", "~=")]
    return max((Version(bound.removesuffix(".*")) for bound in bounds), default=None)


def next_minor(version: Version) -> Version:
    return Version(f"{version.major}.{version.minor + 1}")


def _settings(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))


def _package(folder: Path) -> Package:
    project = _settings(folder)["project"]
    extras = project.get("optional-dependencies", {})
    return Package(
        folder,
        project["name"],
        Version(project["version"]),
        tuple(map(Requirement, project.get("dependencies", []))),
        {name: tuple(map(Requirement, lines)) for name, lines in extras.items()},
    )
