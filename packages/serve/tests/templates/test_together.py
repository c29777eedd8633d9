"""What holds for all the templates."""

import subprocess
import zipfile
from pathlib import Path

import pytest

from troth.serve import list_templates, load_spec, write_template
from troth.serve._templates import catalogue

PACKAGE = Path(__file__).parents[2]
SOURCE = PACKAGE / "src/troth/serve/_templates"


def shipped_files():
    return [f for f in SOURCE.rglob("*") if f.is_file() and "__pycache__" not in f.parts]


def test_all_load_in_one_process_and_run_nothing(new, tmp_path):
    for name, description in list_templates().items():
        written = write_template(name, tmp_path / name)
        with load_spec(tmp_path / name / "agent.yaml") as spec:
            assert (spec.name, spec.description) == (name, description)
            assert len(spec.examples) > 1
            files = {rule.__code__.co_filename for rule in spec.contract.rules.values()}
            assert files == {str(tmp_path / name / "rules.py")}
        left = {file for file in (tmp_path / name).rglob("*") if file.is_file()} - set(written)
        assert all(file.suffix == ".pyc" or file.name.startswith("documents-") for file in left)


@pytest.mark.parametrize("name", [name for name in list_templates() if name != "code-reviewer"])
def test_small_talk_is_answered_at_once(new, name):
    made = new(name)
    for text, reply in ("Hi", "Hello."), ("Thanks", "You are welcome, 100%."):
        done = made.start(reply, text=text, conversation="c")
        assert (done.output, done.usage.requests, made.verdict(done)[0]) == (reply, 1, "PARTIAL")


def test_two_copies_keep_their_own_data(new):
    first, second = new("customer-support"), new("customer-support")
    assert first.get("shop.py:LEDGER").is_relative_to(first.folder)
    assert second.get("shop.py:LEDGER").is_relative_to(second.folder)


def test_bytecode_and_state_are_not_copied(tmp_path, monkeypatch):
    for name in ("__pycache__/a.pyc", "sub/__pycache__/b.pyc", ".troth/runs.db", ".env.example"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr(catalogue, "_folder_of", lambda name: tmp_path)
    assert list(map(str, catalogue.files_of("any"))) == [".env.example"]


@pytest.mark.slow
def test_the_wheel_has_every_file(tmp_path):
    root = PACKAGE.parents[1]
    subprocess.run([root / "tools/uv", "build", "--wheel", PACKAGE, "-o", tmp_path], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if "/_templates/" in name}
    assert packed == {file.relative_to(PACKAGE / "src").as_posix() for file in shipped_files()}
