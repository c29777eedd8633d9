"""What lets people install one package without the others."""

import ast
import tomllib
from pathlib import Path

import pytest

PACKAGES = sorted((Path(__file__).parent.parent / "packages").iterdir())


def troth_imports(package):
    for source in (package / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = [prefix + alias.name for alias in node.names]
                yield from (name for name in names if name.startswith("troth."))


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_a_package_imports_only_the_public_names_of_what_it_declares(package):
    own = package.name.replace("-", "_")
    foreign = {name for name in troth_imports(package) if name.split(".")[1] != own}
    assert {name for name in foreign if "._" in name} == set()
    declared = tomllib.loads((package / "pyproject.toml").read_text())["project"]["dependencies"]
    used = {"troth-" + name.split(".")[1].replace("_", "-") for name in foreign}
    assert used == {line.partition(">")[0] for line in declared if line.startswith("troth-")}
    assert (package / "src" / "troth" / own / "py.typed").exists()
    assert not (package / "src" / "troth" / "__init__.py").exists()


def test_the_root_project_gives_pip_each_package_by_its_plain_name():
    root = Path(__file__).parent.parent
    listed = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    names = [folder.name for folder in root.glob("packages/*")]
    assert {f"troth-{name} @ {{root:uri}}/packages/{name}" for name in names} <= set(listed)
