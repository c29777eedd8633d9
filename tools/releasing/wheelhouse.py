"""Stands in for a registry, so that no install check asks one about Troth.

It has every third-party wheel, and a stranger's upload of each `troth-*` name for the checks to
notice.
"""

import json
import shutil
import sys
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

from .environments import variables_without
from .programs import ROOT, UV, run
from .workspace import Workspace, is_ours, name_of

_DOWNLOADS = ROOT / ".uv" / "wheelhouse"
_TOOLS = ["hatchling", "pip"]


@dataclass(frozen=True)
class Wheelhouse:
    folder: Path

    @classmethod
    def stock(cls, workspace: Workspace, folder: Path) -> "Wheelhouse":
        house = cls(folder)
        house._install_tools(workspace)
        (folder / "wheels").mkdir()
        for wheel in house._download(_wheel_urls(workspace, folder)):
            (folder / "wheels" / wheel.name).symlink_to(wheel)
        for package in workspace.packages.values():
            version = f"{package.version.major}.{package.version.minor}.999"
            write_decoy(folder / "wheels", package.name, version)
        links = json.dumps(str(folder / "wheels"))
        (folder / "uv.toml").write_text(f"no-index = true\nfind-links = [{links}]\n")
        return house

    def variables(self, installer: str) -> dict[str, str]:
        """Settings that leave an installer's command as a user would type it."""
        clean = variables_without("PIP_|UV_|PYTHON|VIRTUAL_ENV")
        if installer == "uv":
            return clean | {
                "UV_CONFIG_FILE": str(self.folder / "uv.toml"),
                "UV_CACHE_DIR": str(self.folder / "uv-cache"),
            }
        return clean | {
            "PYTHONPATH": str(self.folder / "tools"),
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_CACHE_DIR": str(self.folder / "pip-cache"),
            "PIP_FIND_LINKS": str(self.folder / "wheels"),
            "PIP_NO_INDEX": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            # pip reads these two backwards: 0 turns bytecode and isolation off. A build in
            # isolation takes pip several times as long, and uv's builds do have it.
            "PIP_NO_COMPILE": "0",
            "PIP_NO_BUILD_ISOLATION": "0",
        }

    def _install_tools(self, workspace: Workspace) -> None:
        """One pip serves every environment. With no metadata, its folder satisfies nothing."""
        tools = self.folder / "tools"
        tools.mkdir(parents=True)
        options = ["--compile-bytecode", f"--exclude-newer={workspace.newest_allowed}"]
        run(UV, "pip", "install", "-p", sys.executable, "-t", tools, *options, *_TOOLS, cwd=tools)
        for described in tools.glob("*.dist-info"):
            shutil.rmtree(described)

    def _download(self, urls: list[str]) -> list[Path]:
        files = {url: _DOWNLOADS / _file_name(url) for url in urls}
        if lacking := [url for url, file in files.items() if not file.exists()]:
            variables = variables_without("PYTHON") | {"PYTHONPATH": str(self.folder / "tools")}
            pip = [sys.executable, "-m", "pip"]
            run(*pip, "download", "--no-deps", "-d", _DOWNLOADS, *lacking, env=variables)
        return list(files.values())


def root_extras(workspace: Workspace) -> dict[str, set[str]]:
    """The extras of each package that the root project installs."""
    found: dict[str, set[str]] = {}
    for line in workspace.settings["project"]["dependencies"]:
        need = Requirement(line.partition("@")[0])
        found.setdefault(name_of(need), set()).update(need.extras)
    return found


def _wheel_urls(workspace: Workspace, folder: Path) -> list[str]:
    """uv resolves them, because pip takes far longer to read a registry's pages."""
    needs = list(workspace.packages["troth-providers"].extras["socks"])
    for name, extras in root_extras(workspace).items():
        package = workspace.packages[name]
        needs += [
            *package.dependencies,
            *(one for extra in extras for one in package.extras[extra]),
        ]
    lines = ["hatchling", *(str(need) for need in needs if not is_ours(need.name))]
    options = [
        "--format=pylock.toml",
        "--only-binary=:all:",
        f"--exclude-newer={workspace.newest_allowed}",
    ]
    command = [UV, "pip", "compile", "-", "-p", sys.executable, *options]
    lock = tomllib.loads(run(*command, cwd=folder, stdin="\n".join(lines)))
    preferred, urls = list(sys_tags()), []
    for package in lock["packages"]:
        by_tag = {
            tag: f"{wheel['url']}#sha256={wheel['hashes']['sha256']}"
            for wheel in package["wheels"]
            for tag in parse_wheel_filename(_file_name(wheel["url"]))[3]
        }
        urls.append(next(by_tag[tag] for tag in preferred if tag in by_tag))
    return urls


def _file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def write_decoy(folder: Path, name: str, version: str) -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for file, text in files.items():
            wheel.writestr(f"{stem}.dist-info/{file}", text)
