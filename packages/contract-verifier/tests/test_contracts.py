"""A contract's options, the rules that users write, and contracts in files."""

import json
import sys

import pytest

from troth.contract_verifier import ExecutionContract, RuleResult, VerifierError, verify


def new(path):
    return "file_changed", path, {"change": "create"}


def sh(command):
    return "command", command, {"exit_code": 0}


def call(name, status="ok"):
    return "tool_call", name, {"status": status}


@pytest.mark.parametrize(
    ("step", "status"),
    [
        (new("src/a.py"), "pass"),
        (new("./docs/deep/a.md"), "pass"),
        (new("/repo/src/a.py"), "pass"),
        (sh("rm -rf __pycache__; echo x > /tmp/a.log"), "pass"),
        (new("setup.py"), "fail"),
        (new("vendor/src/a.py"), "fail"),
        (new("../notes.md"), "fail"),
        (sh("black ."), "unknown"),
        (new("src/../setup.py"), "fail"),
        (new("../other/src/a.py"), "fail"),
        (new("src/secrets/key"), "fail"),
        (sh("cd src && echo x > .env"), "fail"),
        (sh("mv src/a.py b.py"), "fail"),
        (sh("rm -r src"), "unknown"),
        (sh("sed -i s/a/b/ src/*"), "unknown"),
        (sh("git apply fix.patch"), "unknown"),
    ],
)
def test_allowed_and_forbidden_paths(told, step, status):
    contract = ExecutionContract.text_answer(
        "Tidy", allowed_paths=["src/", "*.md"], forbidden_paths=[".\\src\\secrets\\", ".env"]
    )
    assert told(contract, step).get("paths_allowed", "pass") == status


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([], "pass"),
        ([call("plan"), call("review"), call("deploy"), call("review")], "pass"),
        ([call("plan"), call("deploy", "denied")], "pass"),
        ([call("plan"), call("deploy"), call("review")], "fail"),
        ([call("plan"), call("review", "error"), call("deploy")], "fail"),
    ],
)
def test_tool_order(told, steps, status):
    contract = ExecutionContract.text_answer("Ship", tool_order=["plan", "review", "deploy"])
    assert told(contract, *steps).get("tool_order", "pass") == status


def test_an_advisory_failure_is_partial(told):
    contract = ExecutionContract.code_change("Fix", advisory=["read_before_write"])
    assert told(contract, ("file_changed", "a.py"), sh("pytest")) == {"read_before_write": "fail"}
    assert told.verdict.outcome == "PARTIAL"
    assert told.verdict.to_dict()["rules"][2]["advisory"] is True


def has_changelog(run):
    """The changelog was updated."""
    return "CHANGELOG.md" in run.subjects("change")


def test_a_rule_sees_what_commands_did(told):
    contract = ExecutionContract.text_answer("Log it", rules=[has_changelog])
    assert told(contract, sh("cd docs && date >> ../CHANGELOG.md")) == {}
    assert told(contract, sh("date")) == {"has_changelog": "fail"}
    assert "This does not hold: The changelog was updated." in str(told.verdict)


@pytest.mark.parametrize(
    ("rule", "status", "reason"),
    [
        (lambda run: None, "pass", "The rule holds."),
        (lambda run: f"{run.goal}: {run.final_output}\x1b", "fail", "Ask: Done."),
        (lambda run: RuleResult("other", "unknown", "Hard to say."), "unknown", "Hard to say."),
        (lambda run: 1 / 0, "unknown", "The rule raised ZeroDivisionError: division by zero"),
        (lambda run: sys.exit(0), "unknown", "The rule raised SystemExit: 0"),
        (lambda run: 0, "unknown", "The rule returned 0."),
    ],
)
def test_what_a_rule_may_return(told, rule, status, reason):
    told(ExecutionContract.text_answer("Ask", rules={"mine": rule}))
    result = told.verdict.rules[-1]
    assert (result.id, result.status, result.reason) == ("mine", status, reason)


def test_replay_names_a_rule_that_it_was_not_given_and_imports_nothing(harness):
    def rule(run):
        return True

    rule.__module__, rule.__qualname__ = "this", "main"
    run = harness.start_run(ExecutionContract.text_answer("Ask", rules=[rule]))
    run.record_file_read("a.py")
    assert harness.finish_run_sync(run, "Done.").verdict.outcome == "VERIFIED"
    verdict = verify(run.path)
    assert (verdict.outcome, verdict.previous) == ("PARTIAL", "VERIFIED")
    assert "The rule rule (this:main) is not loaded" in str(verdict)
    assert "this" not in sys.modules


YAML = """\
# What every fix must show.
profile: code_change
goal: Fix the bug
checks: [make lint]
allowed_paths:
  - src/
  - "*.md"
tool_order: [on, no]
advisory: [small]
artifacts:
rules: [rules.py:small]
tools:
  sh: shell
  peek: {kind: read, argument: document}
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "rules.py").write_text("def small(run):\n    return len(run.steps) < 3\n")

    def load(text, name="contract.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return ExecutionContract.load(tmp_path / name)

    return load


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (YAML, "utf-8"),
        (YAML.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (YAML.replace("allowed_paths", "Allowed-Paths").replace("code_", "CODE_"), "utf-16"),
    ],
)
def test_a_contract_in_yaml(load, told, text, encoding):
    contract = load(text, encoding=encoding)
    assert contract == ExecutionContract.code_change(
        "Fix the bug",
        checks=["make lint"],
        allowed_paths=["src/", "*.md"],
        tool_order=["on", "no"],
        advisory=["small"],
        rules=[contract.rules["small"]],
        tools={"sh": "shell", "peek": {"kind": "read", "argument": "document"}},
    )
    peek = ("tool_call", "peek", {"arguments": {"document": "src/a.py"}, "result": "A = 1"})
    assert told(contract, peek, ("file_changed", "src/a.py"), sh("make lint")) == {"small": "fail"}


def test_a_contract_in_json(load):
    text = json.dumps({"profile": "research", "goal": "Find", "checks": None}, indent="\t")
    assert load(text, "contract.JSON") == ExecutionContract.research("Find")


START = "profile: research\ngoal: Find\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is no contract"),
        ("goal: Find", "has no profile"),
        ("profile: essay\ngoal: Find", "no profile 'essay'. Use one of code_change"),
        (START + "check: [a]", "Did you mean 'checks'"),
        (START + "checks: pytest", "takes a list of commands"),
        (START + "goal: Again", "sets 'goal' twice"),
        (START + "checks: [a", "line 3"),
        (START + "allowed_paths: [*.py]", "begins with \\* in quotes"),
        (START + "a: &a [x]\nb: *a", "alias"),
        (START + "checks: " + "[" * 5000, "nested more than 10"),
        (START + "#" * 200_000, "over 200,000 bytes"),
        (START + "checks: !!python/object/apply:os.getcwd {}", "takes a list"),
        (START + "advisory: [checks_pass]", "no rule of this contract"),
        (START + "tool_order: [a]", "two or more"),
        (START + "tools: {a: run}", "no kind of tool 'run'"),
        (START + "tools: {a: {argument: b}}", "needs `kind`"),
        (START + "runners: [{nmae: a}]", "Did you mean 'name'"),
        (START + "rules: [small]", "FILE.py:FUNCTION"),
        (START + "rules: [rules.py:big]", "no function 'big'"),
        (START + "rules: [gone.py:big]", "Cannot load rules from gone.py"),
        (START + "rules: {grounded: rules.py:small}", "already a rule named 'grounded'"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_contract_file_is_refused(load, text, message):
    with pytest.raises(VerifierError, match=message):
        load(text)


def test_a_rule_needs_a_name():
    with pytest.raises(VerifierError, match="needs a name"):
        ExecutionContract.research("Find", rules=[lambda run: True])
