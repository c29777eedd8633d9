"""The demo, with its scripted model."""

import ast
import json
import re
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from troth.cli import _demo as demo


def folder_of(shell):
    (folder,) = shell.folder.glob("troth-demo-*")
    return folder


def test_it_is_blocked_pauses_resumes_elsewhere_and_is_verified(shell):
    output = shell("troth demo --yes").stdout
    assert "scripted" in output.splitlines()[0]
    story = r"tests pass.*BLOCKED.*checks_pass.*run_tests: OK.*PAUSED.*resumes.*\nVERIFIED\n"
    assert re.search(story, output, re.DOTALL)
    assert len(set(re.findall(r"Process (\d+)", output))) == 2
    with zipfile.ZipFile(folder_of(shell) / "release.zip") as release:
        assert b"- discount" in release.read("cart.py")

    assert (
        "Its trace: " + re.search(r"Its journal: (.*)", output)[1].replace(" show ", " trace ")
        in output
    )
    show = re.search(r"Its journal: (.*)", output)[1]
    records = [json.loads(line) for line in shell(f"{show} --json").stdout.splitlines()]
    starts = [r for r in records if r["type"] == "call_started" and r["kind"] in ("model", "tool")]
    entered = Counter((start["key"], start["name"]) for start in starts)
    assert [name for (_, name), count in entered.items() if count > 1] == ["release"]
    evidence = [r["evidence"] for r in records if r["type"] == "evidence_attached"]
    assert [e["exit_code"] for e in evidence if e["type"] == "command_run"] == [1, 0]


@pytest.mark.slow
def test_without_a_terminal_it_prints_the_command_that_answers(shell):
    output = shell("troth demo").stdout
    assert not (folder_of(shell) / "release.zip").exists()
    assert "\nVERIFIED\n" in shell(re.search(r"To go on: (.*)", output)[1]).stdout
    assert (folder_of(shell) / "release.zip").exists()


@pytest.mark.parametrize(("typed", "released"), [("Y\n", True), ("\n", False)])
@pytest.mark.slow
def test_on_a_terminal_it_asks(shell, typed, released):
    assert "\nVERIFIED\n" in shell.on_terminal("troth demo", typed).stdout
    assert (folder_of(shell) / "release.zip").exists() == released


def test_leaving_the_terminal_leaves_the_question_open(shell):
    assert "To go on: " in shell.on_terminal("troth demo", "\x04").stdout


def test_a_bad_model_name_is_explained(shell):
    assert "ollama:NAME" in shell("troth demo --model qwen3", status=2).stderr


def test_it_uses_only_public_names():
    imports = [
        f"{node.module}.{alias.name}"
        for node in ast.walk(ast.parse(Path(demo.__file__).read_text()))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    ]
    assert "troth.core.Runner" in imports
    assert [name for name in imports if "._" in name] == []
