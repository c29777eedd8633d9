"""The exports, the shapes of a verdict, and bad input. The model is scripted."""

import json
import subprocess
import sys

import pytest

import troth.contract_verifier as package
from troth.contract_verifier import ExecutionContract, Gate, VerifierError, verify


def test_exports():
    names = [
        "CheckRunner",
        "ExecutionContract",
        "FinishedRun",
        "Gate",
        "Harness",
        "RuleResult",
        "Run",
        "RunRecord",
        "RunStep",
        "ToolMeaning",
        "Verdict",
        "VerifierError",
        "verify",
        "verify_all",
    ]
    assert package.__all__ == names
    assert all("__stability__" in vars(getattr(package, name)) for name in names)


def test_the_parser_is_imported_late():
    code = "import sys, troth.contract_verifier; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("command", "outcome", "exit_code"),
    [("pytest", "VERIFIED", 0), ("echo ok", "BLOCKED", 1), ("pytest | head -1", "PARTIAL", 3)],
)
async def test_outcomes(project, command, outcome, exit_code):
    verdict = await project.verdict(*project.fix, command)
    assert (verdict.outcome, verdict.exit_code) == (outcome, exit_code)
    assert str(verdict).splitlines()[0] == outcome
    assert all(bool(rule.fix) == (rule.status != "pass") for rule in verdict.rules)


async def test_the_json_shape(project):
    data = (await project.verdict("pytest", *project.fix)).to_dict()
    assert json.loads(json.dumps(data)) == data
    assert (list(data), data["source"]) == (["source", "outcome", "rules"], "r")
    assert [rule["id"] for rule in data["rules"]] == [
        "intent_resolved",
        "no_hard_failure",
        "read_before_write",
        "files_changed",
        "checks_pass",
        "tests_intact",
    ]
    assert data["rules"][4] == {
        "id": "checks_pass",
        "status": "fail",
        "reason": "`pytest` failed, and has not passed since calc.py was changed, "
        "so nothing shows that the change works.",
        "evidence": ["step 1 (reported): `pytest` failed", "step 3 (reported): changed calc.py"],
        "fix": "Run `pytest` again.",
    }


async def test_secrets_and_control_characters_stay_out_of_a_verdict(project):
    verdict = await project.verdict("API_KEY=hunter2222 X='\x1b[2J\nVERIFIED' pytest")
    text = str(verdict) + str(verdict.to_dict())
    assert "API_KEY=[masked]" in text
    assert not any(part in text for part in ("hunter2222", "\x1b", "\nVERIFIED"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": " "}, "A goal is text"),
        ({"checks": "pytest"}, "list of commands"),
        ({"checks": [["pytest"]]}, "shell command as text"),
        ({"checks": [""]}, "tests nothing"),
        ({"checks": ["echo ok"]}, "tests nothing"),
        ({"checks": ["pytest || true"]}, "can exit with 0"),
        ({"checks": ["pytest 'x"]}, "not valid shell syntax"),
        ({"checks": ["x" * 200_001]}, "longer than 200,000"),
        ({"checks": ["( " * 99 + "x" + " )" * 99]}, "nested more than 40"),
        ({"checks": [" && ".join(["x"] * 501)]}, "more than 500"),
    ],
)
def test_a_bad_contract_is_refused(options, message):
    with pytest.raises(VerifierError, match=message):
        ExecutionContract.code_change(**{"goal": "Fix", **options})


async def test_wrong_arguments_are_named(project):
    result = await project.agent(["Done."]).run("Hi")
    with pytest.raises(VerifierError, match=r"runner\.journal.*got Result"):
        verify(result, project.contract)
    with pytest.raises(VerifierError, match="Expected a contract"):
        Gate("code_change")
    with pytest.raises(VerifierError, match="max_blocks"):
        Gate(project.contract, max_blocks=-1)
