"""What lets people install one package without the others."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = sorted((ROOT / "packages").iterdir())


def troth_imports(package):
    for source in (package / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = [prefix + alias.name for alias in node.names]
                yield from (name for name in names if name.startswith("troth."))


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
@pytest.mark.slow
def test_a_package_imports_only_the_public_names_of_what_it_declares(package):
    own = package.name.replace("-", "_")
    foreign = {name for name in troth_imports(package) if name.split(".")[1] != own}
    assert {name for name in foreign if "._" in name} == set()
    declared = tomllib.loads((package / "pyproject.toml").read_text())["project"]["dependencies"]
    used = {"troth-" + name.split(".")[1].replace("_", "-") for name in foreign}
    assert used == {line.partition(">")[0] for line in declared if line.startswith("troth-")}
    assert (package / "src" / "troth" / own / "py.typed").exists()
    assert not (package / "src" / "troth" / "__init__.py").exists()


def needs_of(name):
    """Every sibling that a package needs, directly or not."""
    project = tomllib.loads((ROOT / "packages" / name / "pyproject.toml").read_text())["project"]
    direct = re.findall(r"troth-([a-z-]+)", " ".join(project["dependencies"]))
    return {*direct, *(further for one in direct for further in needs_of(one))}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_the_install_page_has_what_a_package_needs_and_offers(package):
    page = (ROOT / "docs/install.md").read_text()
    needs, extras = re.search(rf"^\| `{package.name}` \|(.*?)\|(.*?)\|", page, re.M).groups()
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    assert set(re.findall(r"[a-z-]+", needs)) == needs_of(package.name)
    assert re.findall(r"[a-z]+", extras) == list(project.get("optional-dependencies", {}))


def test_no_documented_command_asks_a_registry_for_troth():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("packages/*/README.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages).replace("\\\n", "")
    commands = re.findall(r"(?:pip install|uv add) ([^`\n]*)", text)
    assert len(commands) > 10
    for command in commands:
        assert not re.search(r"""(^|[ "'])troth[\w\[\],-]*+(?! @)""", command), command
        named = set(re.findall(r"packages/([a-z-]+)", command))
        assert all(needs_of(name) <= named for name in named), command
