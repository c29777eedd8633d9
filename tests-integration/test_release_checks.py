"""Proof that each of `tools/release`'s other checks can fail. CI runs them on Troth itself."""

import hashlib
import importlib
import json
import shutil
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parent.parent
PROJECT = """
[project]
name = "troth-{name}"
version = "0.1.0"
description = "A sample."
readme = "README.md"
license = "Apache-2.0"
license-files = ["LICENSE"]
keywords = ["sample"]
classifiers = ["Typing :: Typed"]
requires-python = ">=3.11"
{needs}
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[tool.hatch.build.targets.wheel]
packages = ["src/troth"]
"""
NEEDS = {
    "base": 'dependencies = ["jinja2>=3.1"]',
    "top": 'dependencies = ["troth-base>=0.1,<0.2"]\noptional-dependencies.cli = ["click>=8"]',
}
ROOT_PROJECT = """
[project]
version = "0.1.0"
license = "Apache-2.0"
dependencies = ["troth-base @ {root:uri}/packages/base", "troth-top @ {root:uri}/packages/top"]
"""
TOP = "packages/top/pyproject.toml"
CODE = "packages/top/src/troth/top/__init__.py"


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    names = "building environments installs lowest sbom versions wheelhouse workflows workspace"
    modules = {name: importlib.import_module(f"releasing.{name}") for name in names.split()}
    return SimpleNamespace(Error=modules["sbom"].ReleaseError, **modules)


@pytest.fixture
def sample(tool, tmp_path):
    """Gives a workspace of two packages, after a change to one of its files."""
    files = {"pyproject.toml": ROOT_PROJECT, "CHANGELOG.md": "## 0.1.0\n", "LICENSE": "Terms."}
    for name, needs in NEEDS.items():
        files |= {
            f"packages/{name}/pyproject.toml": PROJECT.format(name=name, needs=needs),
            f"packages/{name}/README.md": "A sample.",
            f"packages/{name}/LICENSE": "Terms.",
            f"packages/{name}/src/troth/{name}/py.typed": "",
            f"packages/{name}/src/troth/{name}/page.html": "<p>",
            f"packages/{name}/src/troth/{name}/__init__.py": "import json",
        }

    def make(file="LICENSE", old="", new=""):
        assert old in files.get(file, "")
        for name, text in (files | {file: files.get(file, "").replace(old, new, 1)}).items():
            (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "clone" / name).write_text(text)
        return tool.workspace.Workspace.read(tmp_path / "clone")

    return make


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (TOP, ">=0.1,<0.2", ">=0.0.1,<0.1", "leaves out the current version"),
        (TOP, ">=0.1,<0.2", ">=0.1,<1", "admits 0.2"),
        (TOP, ">=0.1,<0.2", ">=0.1,!=0.2.0", "admits 0.2"),
        (TOP, "troth-base", "troth-other", "would come from a registry"),
        (TOP, "click>=8", "click<9", "has no lower bound"),
        (TOP, "click>=8", "Jinja2>=3", "Give one bound"),
        (CODE, "import json", "def late():\n    import yaml", "imports yaml"),
        (CODE, "import json", "import jinja2", "imports jinja2"),  # Only its sibling declares it.
        (CODE, "json", "importlib\nimportlib.import_module('yaml')", "imports yaml"),
        (CODE, "import json", "from troth import core", "imports troth.core"),
        ("CHANGELOG.md", "0.1.0", "0.1.01", "no heading `## 0.1.0`"),
        ("pyproject.toml", "packages/top", "top", "does not install troth-top"),
    ],
)
def test_a_fault_in_versions_is_named(tool, sample, file, old, new, said):
    with pytest.raises(tool.Error, match=said):
        tool.versions.check(sample(file, old, new))


def test_sound_versions_pass_under_their_own_tag_only(tool, sample):
    workspace = sample(CODE, "json", "click.testing, troth.base")
    (workspace.root / "CHANGELOG.md").write_bytes(b"\xef\xbb\xbf## 0.1.0\r\n")
    assert "2 packages agree" in tool.versions.check(workspace, "v0.1.0")
    with pytest.raises(tool.Error, match=r"Tag it v0\.1\.0"):
        tool.versions.check(workspace, "v0.1.1")


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (TOP, 'troth"]', 'troth"]\nexclude = ["*.html"]', "lacks troth/top/page.html"),
        (TOP, 'troth"]', 'troth"]\nexclude = ["py.typed"]', "lacks troth/top/py.typed"),
        ("packages/top/src/troth/__init__.py", "", "", "holds troth/__init__.py"),
        ("packages/top/src/troth/top/test_it.py", "", "", "holds troth/top/test_it.py"),
        ("packages/top/LICENSE", "Terms", "Others", "lacks the licence's text"),
        (TOP, 'keywords = ["sample"]', "", "has no keywords"),
        (TOP, "Typing :: Typed", "Typing :: Sort of", "does not build.*classifier"),
    ],
)
def test_a_fault_in_a_wheel_is_named(tool, sample, tmp_path, file, old, new, said):
    with pytest.raises(tool.Error, match=said):
        tool.building.build(sample(file, old, new), tmp_path / "dist")


def test_an_sbom_has_the_resolved_graph_and_is_validated(tool, sample, tmp_path):
    workspace, out = sample(), tmp_path / "dist"
    tool.building.build(workspace, out)
    tool.sbom.write_all(workspace, out)
    text = (out / "troth_top-0.1.0.cdx.json").read_text()
    bill = json.loads(text)
    graph = {
        one["ref"].partition("@")[0]: [ref.partition("@")[0] for ref in one.get("dependsOn", [])]
        for one in bill["dependencies"]
    }
    assert graph == {
        "troth-top": ["click", "troth-base"],
        "troth-base": ["jinja2"],
        "jinja2": ["markupsafe"],
        "markupsafe": [],
        "click": [],
    }
    assert [one["name"] for one in bill["components"] if one["scope"] == "optional"] == ["click"]
    digest = hashlib.sha256((out / "troth_top-0.1.0-py3-none-any.whl").read_bytes()).hexdigest()
    assert bill["metadata"]["component"]["hashes"][0]["content"] == digest
    assert bill["specVersion"] == "1.6"
    assert not any(word in text for word in (str(tmp_path), sys.prefix, "https:", "pypi/troth"))
    with pytest.raises(tool.Error, match="not valid CycloneDX"):
        tool.sbom.validate("troth-top", text.replace('"library"', '"shelf"'))


@pytest.fixture
def holding(tool, tmp_path):
    """Gives an environment that has empty distributions of these names, at version 2.0."""

    def make(*names):
        environment = tool.environments.Environment.create(tmp_path / "env")
        for name in names:
            tool.wheelhouse.write_decoy(tmp_path, name, "2.0")
        for wheel in tmp_path.glob("*.whl"):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(environment.libraries)
        return environment

    return make


def test_a_heavy_verifier_is_refused(tool, holding):
    assert list(tool.installs.verifier_faults(holding("click"))) == []
    environment = holding("HTTPX")
    (environment.libraries / "large.so").write_bytes(bytes(16_000_000))
    client, size = tool.installs.verifier_faults(environment)
    assert ("brings in httpx" in client, "16.0 MB" in size) == (True, True)


def test_a_bound_that_is_not_what_gets_installed_is_refused(tool, holding):
    needs = map(tool.lowest.Requirement, ["click>=2", "anyio>=1.9"])
    (fault,) = tool.lowest.false_bounds(holding("click", "anyio"), needs)
    assert fault.startswith("anyio>=1.9 is untested")


def test_a_job_fails_where_its_package_is_missing(tool, holding):
    with pytest.raises(tool.Error, match="failed"):
        holding().do(["core"])


def test_ci_does_not_skip_a_job_for_want_of_a_server(tool, holding, monkeypatch):
    monkeypatch.delenv("TROTH_TEST_POSTGRES_URL", raising=False)
    environment = holding()
    (environment.libraries / "troth").mkdir()
    monkeypatch.setattr(tool.environments, "IN_CI", False)
    assert "skipped the job postgres" in environment.do(["postgres"])
    monkeypatch.setattr(tool.environments, "IN_CI", True)
    with pytest.raises(tool.Error, match="TROTH_TEST_POSTGRES_URL is not set"):
        environment.do(["postgres"])


def test_a_sibling_from_the_registry_is_noticed(tool, sample, tmp_path):
    workspace, out, registry = sample(), tmp_path / "dist", tmp_path / "registry"
    tool.building.build(workspace, out)
    registry.mkdir()
    tool.wheelhouse.write_decoy(registry, "troth-base", "0.1.999")
    (registry / "uv.toml").write_text(f"no-index = true\nfind-links = ['{registry}']")
    installs = tool.installs.Installs(
        workspace, out, tool.wheelhouse.Wheelhouse(registry), tmp_path
    )
    forgetful = installs.install("env", "uv", [str(out / workspace.packages["troth-top"].wheel)])
    (fault,) = tool.installs.origin_faults(forgetful, {"troth-base", "troth-top"})
    assert fault.startswith("troth-base came from the registry")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("matrix.python", "matrix.pyton", "pyton"), ("run: .ci/run", "run: rm $FILE", "SC2086")],
)
def test_a_broken_workflow_fails(tool, tmp_path, old, new, said):
    if not (shutil.which("micromamba") or tool.environments.IN_CI):
        pytest.skip("actionlint comes by micromamba, which is not on PATH.")
    (tmp_path / ".github/workflows").mkdir(parents=True)
    text = (ROOT / ".github/workflows/ci.yml").read_text()
    (tmp_path / ".github/workflows/ci.yml").write_text(text.replace(old, new))
    with pytest.raises(tool.Error, match=said):
        tool.workflows.lint(tmp_path)
