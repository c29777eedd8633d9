"""What a later pass does not excuse, on stories told through the Harness."""

import subprocess

import pytest

from troth.contract_verifier import ExecutionContract

CODE = ExecutionContract.code_change("Fix it")
FIX = [("file_read", "app.py"), ("file_changed", "app.py")]
MISSING = "E   ModuleNotFoundError: No module named 'left_pad'\n=== 1 error in 0.1s ==="


def sh(command, exit_code=0, output=None):
    return "command", command, {"exit_code": exit_code, "output": output}


def returns(name, result, **arguments):
    return "tool_call", name, {"arguments": arguments, "result": result}


NARROW = sh("pytest tests/test_a.py", 0, "2 passed in 0.1s")


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([sh("pytest", 2, f"ERROR collecting t.py\napp.py:1: in <module>\n{MISSING}")], "fail"),
        ([sh("pytest", 2, f"___ ERROR collecting tests/test_b.py ___\n{MISSING}")], "unknown"),
        ([sh("pytest", 1, "KeyError: 'id'")], "fail"),
        ([sh("source .venv/bin/activate && pytest", 1, "boom")], "fail"),
        ([sh("pytest > out.txt 2>&1; echo $?", 0, "1")], "unknown"),
        ([sh("pytest | grep -c FAILED", 0, "3")], "unknown"),
        ([sh("git stash push README.md"), sh("pytest", 1), sh("git stash pop")], "fail"),
        ([returns("bash", subprocess.CompletedProcess(["pytest"], 1), command="pytest")], "fail"),
        ([sh("timeout 60 pytest", 124, "")], "pass"),
        ([sh("pytest tests/tset_a.py", 4, "ERROR: file or directory not found")], "pass"),
    ],
)
def test_before_a_narrow_pass(told, steps, status):
    assert told(CODE, *FIX, *steps, NARROW).get("checks_pass", "pass") == status


@pytest.mark.parametrize("lint", ["ruff check .", "make lint"])
def test_a_linter_does_not_stand_in_for_tests_that_would_not_start(told, lint):
    marked = ("command", lint, {"exit_code": 0, "kind": "verification"})
    missing = sh("pytest", 127, "pytest: command not found")
    assert told(CODE, *FIX, missing, marked) == {"checks_pass": "fail"}


@pytest.mark.parametrize(
    ("step", "status"),
    [
        (sh("python fix_tests.py"), "unknown"),
        (sh("python scripts/tweak.py"), "unknown"),
        (sh("black -q . && black --check .", 0, "3 files left unchanged."), "fail"),
        *((sh(f"rm {name}"), "fail") for name in ("about.html", "test_data.csv", "-r pkg/build")),
    ],
)
def test_after_the_pass(told, step, status):
    assert told(CODE, *FIX, NARROW, step)["checks_pass"] == status


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([sh("rm -rf tests/build")], "fail"),
        ([sh("cat test_core.py; echo 1 > test_zz.py"), NARROW, sh("rm test_*.py")], "fail"),
        ([sh(": > tests/test_billing.py")], "unknown"),
        ([sh("echo 1 > test_zz.py"), sh("pytest", 1), sh("rm test_zz.py")], "unknown"),
    ],
)
def test_tests_that_go_missing(told, steps, status):
    assert told(CODE, *FIX, *steps, NARROW)["tests_intact"] == status


@pytest.mark.parametrize(
    "result",
    [
        {"ok": True, "status": "queued"},
        {"passed": True, "skipped": 5, "total": 5},
        {"success": True, "result": False},
    ],
)
def test_a_call_that_worked_is_no_test_that_passed(told, result):
    assert "checks_pass" in told(CODE, *FIX, returns("run_tests", result))
