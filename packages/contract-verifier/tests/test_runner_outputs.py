"""What real runners printed for tiny projects. `tools/runner_outputs` makes the recordings."""

import json
from pathlib import Path

import pytest

from troth.contract_verifier import ExecutionContract
from troth.contract_verifier._judge import judge
from troth.contract_verifier._story import Answer, Change, Command, Moment, Story

CONTRACT = ExecutionContract.code_change(goal="Fix")
# Runs whose output is the same as that of a real pass.
UNTELLABLE = {
    ("go test ./...", "skipped"),
    ("gradle --offline --no-daemon test", "skipped"),
    ("node --test --test-reporter=tap", "empty"),
    ("node --test --test-reporter=spec", "empty"),
}
RUNS = [
    pytest.param(run, id=f"{file.stem}: {run['command']}: {run['case']}")
    for file in sorted(Path(__file__).with_name("runner_outputs").glob("*.json"))
    for run in json.loads(file.read_text(encoding="utf-8"))["runs"]
    if (run["command"], run["case"]) not in UNTELLABLE
]


def status(command, exit_code, output, **options):
    events = (
        Change(Moment(1, 1, 1), "/app/new.txt", "create"),
        Command(Moment(2, 2, 2), command, exit_code, output, "/app", **options),
    )
    rules = judge(Story("test", events, Answer("Done.")), CONTRACT).rules
    return next(rule.status for rule in rules if rule.id == "checks_pass")


def is_pass(run):
    return run["case"] == "passing" and "skipTests" not in run["command"]


@pytest.mark.parametrize("run", RUNS)
def test_a_run_passes_only_if_tests_ran_and_none_failed(run):
    command, code, output = run["command"], run["exit_code"], run["output"]
    spellings = {
        "plain": status(command, code, output),
        "marked": status(command, code, output, is_check=True),
        "CRLF": status(command, code, output.replace("\n", "\r\n")),
        "no status": status(command, None, output),
        "through tee": status(f"{command} 2>&1 | tee out.log", 0, output),
    }
    assert spellings == dict.fromkeys(spellings, "pass" if is_pass(run) else "fail")


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.slow
def test_no_filter_makes_a_pass_of_a_bad_run(run):
    command, lines = run["command"], run["output"].splitlines(keepends=True)
    if is_pass(run):
        assert status(f"{command} | tail -n 30", 0, "".join(lines[-30:])) == "pass"
        return
    cuts = {f"tail -n {n}": lines[-n:] for n in (1, 2, 3, 4, 6, 9)}
    cuts |= {f"head -n {n}": lines[:n] for n, x in enumerate(lines, 1) if "pass" in x.lower()}
    cuts |= {f"grep {w}": [x for x in lines if w in x] for w in ("pass", "ok", "Tests", "Ran")}
    cuts["grep -vi fail"] = [line for line in lines if "fail" not in line.lower()]
    if command.startswith("go test") and run["case"] == "skipped":
        cuts = {"cat": lines}  # Without the lines on each test, it reads as plain `go test`.
    passes = [
        (name, cut)
        for cut, kept in cuts.items()
        for name in (command, "make test")
        if status(f"{name} | {cut}", 0, "".join(kept)) == "pass"
    ]
    assert passes == []
