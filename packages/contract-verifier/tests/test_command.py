"""`troth-verify` on stored runs, logs and folders."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from troth.contract_verifier import ExecutionContract, VerifierError, verify
from troth.contract_verifier.command import main
from troth.core import Runner

FIX = ExecutionContract.code_change("Fix")


def troth_verify(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def outcomes(result):
    lines = map(json.loads, result.stdout.splitlines())
    return {Path(line["source"]).stem: line["outcome"] for line in lines}


@pytest.fixture
def store(harness):
    def store(run_id, command, contract=FIX):
        run = harness.start_run(contract, run_id=run_id)
        run.record_file_read("src/app.py")
        run.record_file_changed("src/app.py")
        run.record_command(command, exit_code=0)
        return harness.finish_run_sync(run, "Done.").path

    return store


@pytest.fixture
def folder(store, harness):
    for run_id, command in [("good", "pytest"), ("piped", "pytest | head"), ("bad", "echo ok")]:
        store(run_id, command)
    return harness.artifact_dir


def chat_log(*commands, tool="bash"):
    messages = [{"role": "user", "content": "Fix it"}]
    for number, command in enumerate(commands):
        function = {"name": tool, "arguments": json.dumps({"line": command, "command": command})}
        call = {"id": str(number), "type": "function", "function": function}
        result = json.dumps({"exit_code": 0, "output": "2 passed in 0.1s"})
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": result})
    return json.dumps([*messages, {"role": "assistant", "content": "Done."}])


@pytest.mark.parametrize(("name", "status"), [("good", 0), ("bad", 1), ("piped", 3)])
def test_the_exit_status_of_one_run(folder, name, status):
    assert troth_verify(folder / f"runs/{name}.jsonl").exit_code == status


def test_a_failure_names_the_step_the_file_and_the_fix(store):
    path = store("r", "pytest && sed -i s/a/b/ src/app.py")
    lines = troth_verify(path).stdout.splitlines()
    assert lines[0] == f"BLOCKED   {path}"
    assert lines[5:9] == [
        "  fail     checks_pass: `pytest` passed, but src/app.py was changed afterwards, "
        "so the code as it is now is untested.",
        "           step 3 (line 4, reported): `pytest` passed",
        "           step 3 (line 4, reported): `sed -i s/a/b/ src/app.py` changed src/app.py",
        "           Fix: Run `pytest` again.",
    ]


def test_a_folder_gives_a_line_for_each_run(folder):
    result = troth_verify(folder, folder / "runs/good.jsonl", "--json")
    assert outcomes(result) == {"bad": "BLOCKED", "good": "VERIFIED", "piped": "PARTIAL"}
    assert (len(result.stdout.splitlines()), result.exit_code) == (3, 1)
    assert troth_verify(folder).stdout.endswith("1 VERIFIED, 1 PARTIAL, 1 BLOCKED\n")


def test_a_new_contract_lists_the_verdicts_that_changed(folder, tmp_path):
    (tmp_path / "c.yaml").write_text("profile: code_change\ngoal: Fix\nforbidden_paths: [src/]\n")
    result = troth_verify(folder, "--contract", tmp_path / "c.yaml")
    assert result.stdout.splitlines()[-3:] == [
        "Changed since they were stored:",
        f"  VERIFIED -> BLOCKED   {folder}/runs/good.jsonl",
        f"  PARTIAL -> BLOCKED    {folder}/runs/piped.jsonl",
    ]
    changed = troth_verify(folder, "--profile", "TEXT_ANSWER", "--changed", "--json")
    assert outcomes(changed) == {"bad": "VERIFIED", "piped": "VERIFIED"}
    assert json.loads(changed.stdout.splitlines()[0])["previous"] == "BLOCKED"
    assert troth_verify(folder, "--changed", "--json").stdout == ""


def test_a_profile_keeps_the_stored_contracts_other_terms(store):
    path = store("r", "pytest", ExecutionContract.code_change("Fix", forbidden_paths=["src/"]))
    assert troth_verify(path, "--profile", "code_change").exit_code == 1


def test_a_stored_rule_runs_only_from_a_file_that_the_user_names(store, tmp_path):
    rules = {"tidy": lambda run: True}
    path = store("r", "pytest", ExecutionContract.code_change("Fix", rules=rules))
    file = tmp_path / "rules.py"
    assert "The rule tidy (" in troth_verify(path).stdout
    file.write_text("from sys import exit as tidy\n")
    assert troth_verify(path, "--rules", file).exit_code == 3
    file.write_text("def tidy(run):\n    print('looking')\n")
    assert outcomes(troth_verify(path, "--rules", file, "--json")) == {"r": "VERIFIED"}


def test_a_log_on_stdin_with_tools_and_checks_of_ones_own():
    log = chat_log("cat a.py", "sed -i s/a/b/ a.py", "./ci", tool="do")
    assert troth_verify("-", "--check", "./ci", input=log).exit_code == 1
    assert troth_verify("-", "--check", "./ci", "--tool", "do=shell", input=log).exit_code == 0


def test_a_bad_file_does_not_stop_a_batch(folder):
    (folder / "a.json").write_text(chat_log("ls")[:-20])
    (folder / "b.JSONL").write_bytes(b"\x00\xff" * 9)
    (folder / "c.json").write_text("[" * 100_000)
    result = troth_verify(folder, folder / "missing.json", "--json")
    assert (len(outcomes(result)), result.exit_code) == (3, 2)
    errors = result.stderr.splitlines()
    names = ["a.json", "b.JSONL", "c.json", "missing.json"]
    assert [name in line for name, line in zip(names, errors, strict=True)] == [True] * 4
    assert "broke the verifier" not in result.stderr


def test_json_that_is_no_log_is_never_passed_over_in_silence(store):
    path = store("good", "pytest")
    (path.parent / "index.json").write_text('{"runs": 1}')
    result = troth_verify(path.parent)
    assert (result.exit_code, "index.json" in result.stderr) == (2, True)
    store("bad", "ls")
    assert troth_verify(path.parent).exit_code == 1


def test_junit_keeps_text_as_text(folder, store):
    shutil.move(store("odd", "pytest '<b>&\x01' || true"), folder / 'a<"\x1b.jsonl')
    (folder / "broken.json").write_text("{")
    root = ElementTree.fromstring(troth_verify(folder, "--junit").stdout_bytes)
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("25", "2", "1")
    assert root.get("skipped") == "1"
    assert root[0].get("name").endswith('a<"\\x1b.jsonl')
    assert "<b>&" in root.find(".//failure").get("message")


async def test_an_exported_journal(project, tmp_path):
    async with Runner() as runner:
        agent = project.agent([*project.fix, project.sh("python -m unittest"), "Done."])
        await runner.run(agent, "Fix add", run_id="r")
        lines = (await runner.export("r")).splitlines(keepends=True)
    assert troth_verify("-", input="".join(lines)).exit_code == 0
    assert troth_verify("-", input="".join(lines)[:-9]).exit_code == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a log"),
        (["EMPTY"], "holds no .json"),
        (["a", "--json", "--junit"], "not both"),
        (["a", "--tool", "sh"], "NAME=KIND"),
        (["a", "--tool", "sh=run"], "no kind of tool"),
        (["a", "--check", "a || true"], "can exit with 0"),
        (["a", "--contract", "gone.yaml"], "Cannot read the contract gone.yaml"),
        (["a", "--rules", "gone.py"], "Cannot load rules"),
    ],
)
def test_bad_input_exits_with_2(arguments, message, tmp_path):
    result = troth_verify(*(tmp_path if a == "EMPTY" else a for a in arguments))
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_misconfigured_hook_does_not_exit_with_the_status_that_blocks():
    assert troth_verify("--claude-hook", "--profile", "essay").exit_code == 1
    assert troth_verify("--claude-hook", "--contract", "gone.yaml").exit_code == 1


def test_the_installed_script(folder):
    script = Path(sys.executable).parent / "troth-verify"
    done = subprocess.run([script, folder / "runs/piped.jsonl"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[0]) == (3, "PARTIAL")


def test_verify_says_what_it_lacks(tmp_path):
    with pytest.raises(VerifierError, match="holds no contract"):
        verify(json.loads(chat_log("ls")))
    with pytest.raises(VerifierError, match="is a folder"):
        verify(tmp_path, FIX)
