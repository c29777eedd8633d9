"""What `paths_allowed` and `tool_order` decide, and why. The stories are scripted."""

from troth.contract_verifier import ExecutionContract

from .rulings import (
    FIX,
    MARK,
    PASS,
    beside,
    call,
    create,
    delete,
    disk,
    edit,
    given,
    perhaps,
    ruling,
    rulings,
    scanned,
    sh,
)

LS, WORKSPACE = sh("ls"), given(files={})


def allow(*patterns):
    return given(allowed_paths=patterns)


def forbid(*patterns):
    return given(forbidden_paths=patterns)


@rulings(
    (
        "pass: No change was seen outside the allowed paths.",
        [allow("src/"), FIX, sh("python make.py"), edit("a.pyc")],
    ),
    (
        "fail 2 3: src/calc.py is outside the allowed paths (docs/, *.md), and was changed. Fix: "
        "Leave src/calc.py alone. Undo the change, and mention it in the answer.",
        [allow("docs/", "*.md"), LS, FIX, perhaps("rm src/calc.py")],
    ),
    (
        "unknown 1: src/calc.py is outside the allowed paths (docs/), and may have changed.",
        [allow("docs/"), perhaps("rm src/calc.py")],
    ),
    (
        "unknown 1 2: `git apply a.diff` changed files that it does not name.",
        [allow("src/"), sh("git apply a.diff"), sh("git apply b.diff")],
    ),
    ("unknown 1:", [allow("src/"), sh("black .")]),
    ("pass:", [allow("src/"), perhaps("black ."), sh("git stash")]),
    ("fail 1:", [allow("src/"), edit("vendor/src/a.py")]),
    ("pass:", [allow("*.py"), edit("vendor/src/a.py")]),
    ("pass:", [allow("/src/"), FIX]),
    ("fail 1:", [allow("src/*", "!src/calc.py"), FIX]),
    ("fail 2:", [allow("*.py"), LS, edit("/etc/a.py")]),
    ("pass:", [allow("/etc/"), LS, edit("/etc/a.py")]),
    ("fail 2:", [allow("/etc/*", "!a.py"), LS, edit("/etc/a.py")]),
    ("fail 2:", [allow("/etc/*", "!/etc/a.py"), LS, edit("/etc/a.py")]),
    ("pass:", [allow("../lib/"), edit("../lib/a.py")]),
    ("fail 1:", [allow("src/"), create("scratch.py")]),
    ("pass:", [allow("src/"), create("scratch.py"), edit("scratch.py"), delete("scratch.py")]),
    ("fail 1 2:", [allow("src/"), create("a.cfg"), delete("a.cfg")]),
    ("pass:", [allow("src/"), LS, create("/tmp/a.py")]),
    ("pass:", [allow("src/"), *[scanned(PASS, {"a.db": ("a", "b")})] * 3]),
    ("fail 1:", [allow("XML/"), edit("vendor/XML/a.py")]),
)
def test_only_allowed_paths_may_change(expected, story):
    assert ruling("paths_allowed", *story).startswith(expected)


@rulings(
    ("fail 1: src/calc.py is a forbidden path, and was changed.", [forbid("src/"), FIX]),
    ("pass:", [forbid("docs/"), FIX, delete("a.py"), edit("docs.py")]),
    ("fail 1:", [forbid("docs/"), sh("rm -r docs")]),
    (
        "unknown 1: */*.md may take in a forbidden path.",
        [forbid("docs/"), sh("sed -i s/a/b/ */*.md")],
    ),
    ("unknown 1:", [forbid("a/", "/src/old/"), sh("rm -r src")]),
    ("unknown 1:", [forbid("XML/old/"), sh("rm -r XML")]),
    ("pass:", [forbid("src/old/"), edit("src")]),
    ("pass:", [allow("src/"), sh("sed -i s/a/b/ src/*.py")]),
    ("fail 1:", [forbid("src/old/"), sh("rm old/a.py", cwd="/app/src")]),
    ("fail 1:", [forbid("/old/"), sh("rm old/a.py", cwd="/app/src")]),
    ("fail 1:", [forbid("/app/old/"), edit("old/a.py"), sh("ls")]),
    ("fail 1:", [forbid("/b/"), sh("rm a.py", cwd="/a/b" + "/c" * 49)]),
    ("pass:", [forbid("/b/"), sh("rm a.py", cwd="/a/b" + "/c" * 50)]),
    ("fail 1:", [forbid("a.md", "/app/src/calc.py"), FIX]),
    ("pass:", [forbid("/app/src/a.py", "lib/src/calc.py"), FIX]),
    ("pass:", [forbid("project/"), WORKSPACE, disk({"a.py": ""})]),
    ("pass:", [forbid("/lib/a.py"), WORKSPACE, disk({"a.py": ""})]),
    ("fail 1:", [forbid("/a.py"), WORKSPACE, disk({"a.py": ""})]),
    ("pass:", [forbid("src/"), LS, edit("/other/src/a.py")]),
    ("fail 2:", [forbid("/other/"), LS, edit("/other/src/a.py")]),
    ("fail 2:", [forbid("*.pem"), LS, edit("/other/a.pem")]),
)
def test_forbidden_paths_may_not_change(expected, story):
    assert ruling("paths_allowed", *story).startswith(expected)


@rulings(
    ("pass: No tool ran before those that must come first.", [call("review"), call("deploy")]),
    (
        "pass: No tool ran before those that must come first. Never called: deploy.",
        [call("review")],
    ),
    ("pass:", [call("deploy", status="denied")]),
    (
        "fail 2: deploy ran before review had succeeded. Fix: Always call review first. A later "
        "call does not undo this.",
        [call("send"), call("deploy"), call("deploy"), call("review")],
    ),
    ("fail 2:", [call("review", status="error"), call("deploy")]),
    ("fail 2:", [MARK, call("review"), beside(call("deploy"))]),
)
def test_a_tool_waits_for_the_one_ahead_of_it(expected, story):
    order = given(tool_order=["review", "deploy"])
    assert ruling("tool_order", order, *story).startswith(expected)


def test_the_reason_says_no_more_when_every_tool_was_called():
    said = ruling("tool_order", given(tool_order=["a", "b"]), call("a"), call("b"))
    assert said == "pass: No tool ran before those that must come first."


def test_a_forbidden_path_may_be_absolute_inside_the_workspace(harness, project):
    contract = ExecutionContract.code_change("Fix", forbidden_paths=[f"{project.folder}/calc.py"])
    run = harness.start_run(contract, workspace=project.folder)
    (project.folder / "calc.py").write_text("")
    assert "calc.py is a forbidden path, and was changed." in str(run.judge("Done."))
