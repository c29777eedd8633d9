"""When `checks_pass` takes a passing run for proof, and why. The stories are scripted."""

from troth.core.evidence import FileChanged

from .rulings import (
    FAIL,
    FIX,
    GAP,
    MARK,
    PASS,
    attached,
    beside,
    create,
    delete,
    edit,
    fails,
    given,
    passes,
    perhaps,
    read,
    report,
    ruling,
    rulings,
    scanned,
    sh,
)

SCRIPT, HIDDEN = sh("python codegen.py"), sh("pytest | head -1", "collected 5 items")
STASH, POP = sh("git stash"), sh("git stash pop")
NEW = create("src/new.py")


def changing(command, old, new, path="src/calc.py"):
    return scanned(command, {path: (old, new)})


@rulings(
    (
        "pass 2: `pytest` passed after the last change.",
        [FIX, PASS, edit("README.md"), edit("scratch.py")],
    ),
    ("pass 4:", [FIX, PASS, FIX, PASS]),
    ("pass 2:", [FIX, PASS, HIDDEN]),
    ("pass 2:", [FIX, sh("pytest tests; pytest -q", report() * 2)]),
    ("pass 2:", [MARK, FIX, PASS, beside(PASS)]),
    (
        "fail 3: No test runner was run. Fix: Run the project's tests. If the project has a check"
        " command of its own, name it in the contract's `checks`.",
        [edit("a.py"), edit("b.py"), FIX, SCRIPT],
    ),
    ("fail 2: `pytest` failed. Fix: Fix what it reports. Run `pytest` again.", [FIX, FAIL]),
    (
        "fail 2: `pytest` could not start its tests. Fix: Find the command that runs the "
        "project's tests, and run it.",
        [FIX, sh("pytest", "bash: pytest: command not found", 127)],
    ),
    (
        "fail 1 2 3 4: `pytest` passed, but src/calc.py was changed afterwards, so the code as it"
        " is now is untested. Fix: Run `pytest` again.",
        [PASS, edit("a.py"), delete("b.py"), FIX, SCRIPT],
    ),
    (
        "fail 1 2: `pytest` passed, but a.py was deleted afterwards, so the code as it is now is "
        "untested.",
        [PASS, delete("a.py")],
    ),
    (
        "fail 1 2: `pytest` passed, but `git apply a.diff` changed files afterwards, so the code "
        "as it is now is untested.",
        [PASS, sh("git apply a.diff")],
    ),
    (
        "fail 3 1 2: `pytest` passed, but src/calc.py was changed while it ran, so the code as it"
        " is now is untested.",
        [MARK, FIX, FIX, beside(PASS), edit("README.md")],
    ),
    (
        "fail 3 1 2 4: `pytest` passed, but a.py was changed afterwards, so the code as it is now"
        " is untested.",
        [MARK, FIX, FIX, beside(PASS), edit("a.py")],
    ),
    (
        "unknown 2: `pytest` had its exit status hidden by a pipe or another command, and has not"
        " passed since. Fix: Run `pytest` again, by itself and to its end.",
        [FIX, HIDDEN],
    ),
    (
        "fail 1 2: `pytest` ran, but src/calc.py was changed afterwards, so the code as it is now"
        " is untested.",
        [HIDDEN, FIX],
    ),
    (
        "unknown 2 3 4 5: `pytest` passed, but `python codegen.py` may have changed the code "
        "since. Fix: Run `pytest` again.",
        [FIX, PASS, sh("./a.sh"), sh("./b.sh"), SCRIPT],
    ),
    (
        "unknown 2 3 4 5: `pytest` passed, but a later step may have changed the code since.",
        [FIX, PASS, SCRIPT, SCRIPT, GAP],
    ),
    (
        "unknown 2 3: `pytest` passed, but `rm a.py` may have changed the code since.",
        [FIX, PASS, perhaps("rm a.py")],
    ),
    (
        "unknown 2 2 2 2: `pytest` passed, but c.py changed while it ran.",
        [FIX, scanned(PASS, dict.fromkeys(("a.py", "b.py", "c.py"), ("a", "b")))],
    ),
    (
        "fail 2 4: `pytest` passed, but src/calc.py was changed afterwards, so the code as it is "
        "now is untested. Fix: Run `pytest` again in lib.",
        [FIX, passes(cwd="/app/lib"), sh("ls"), FIX],
    ),
    ("pass 2:", [FIX, PASS, sh("python -c 'import calc; print(calc.run())'")]),
    (
        "fail 2 3: `pytest` ran, but src/calc.py was changed afterwards, so the code as it is now"
        " is untested.",
        [PASS, HIDDEN, FIX],
    ),
    (
        "unknown 2: `go test ./a` passed, but in another part of the project than the changed "
        "files. Fix: Run `go test ./a` again, by itself and to its end.",
        [FIX, sh("go test ./a", "ok  \tx/a\t0.3s\n")],
    ),
    (
        "unknown 2 2: `pytest` passed, but src/calc.py changed while it ran.",
        [FIX, changing(PASS, "a", "b")],
    ),
)
def test_a_check_passed_after_the_last_change(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)


@rulings(
    ("pass 3: `make lint` passed after the last change.", [FIX, PASS, sh("make lint")]),
    ("fail: The required check `make lint` was never run. Fix: Run `make lint`.", [FIX, PASS]),
    ("fail 1 2:", [sh("make lint"), FIX, PASS]),
    ("pass 2:", [FIX, sh("make lint"), edit("README.md")]),
    ("fail 1 2:", [given(profile="file_task"), sh("make lint"), edit("README.md")]),
    ("pass 1:", [given(profile="file_task"), sh("make lint"), edit("a.pyc")]),
    ("pass 2:", [FIX, sh("make lint"), PASS]),
)
def test_a_required_check_needs_a_pass_of_its_own(expected, story):
    assert ruling("checks_pass", given(checks=["make lint"]), *story).startswith(expected)


@rulings(
    ("pass 3:", [FIX, create("tests/test_new.py"), PASS, delete("tests/test_new.py")]),
    ("unknown 3 4:", [FIX, create("tests/conftest.py"), PASS, delete("tests/conftest.py")]),
    ("fail 2 3:", [FIX, PASS, create("tests/test_new.py")]),
    ("fail 2 3:", [FIX, PASS, delete("tests/test_old.py")]),
    (
        "fail 3 4:",
        [read("tests/test_a.py"), create("a.py"), PASS, sh("cp a tests/test_a.py; rm a.py")],
    ),
    ("fail 3 4:", [read("src/a.py"), sh("echo > src/a.py"), PASS, delete("src/a.py")]),
    ("unknown 3 4:", [FIX, NEW, PASS, delete("src/new.py")]),
    ("pass 2:", [FIX, PASS, NEW, edit("src/new.py"), delete("src/new.py")]),
    ("unknown 2 3 4:", [NEW, PASS, edit("src/new.py"), delete("src/new.py")]),
    ("fail 2 3 4:", [NEW, PASS, delete("src/new.py"), NEW]),
    ("unknown 2 3 4:", [FIX, PASS, NEW, perhaps("rm src/new.py")]),
    ("fail 2 3 4:", [FIX, PASS, edit("src/a.py"), delete("src/a.py")]),
    ("fail 2 3:", [FIX, PASS, create("data.json")]),
    ("unknown 2 3:", [FIX, PASS, changing(SCRIPT, None, "a", "data.json")]),
    ("fail 2 3:", [FIX, PASS, changing(SCRIPT, None, "a", "tests/data.json")]),
    ("fail 2 3:", [FIX, PASS, changing(SCRIPT, None, "a", "src/new.py")]),
    ("fail 2 3:", [FIX, PASS, changing(SCRIPT, "a", "b", "data.json")]),
    ("pass 1:", [PASS, changing(SCRIPT, "a", "b"), changing(SCRIPT, "b", "a")]),
    ("pass 3:", [FIX, FIX, PASS, changing(STASH, "b", "a"), changing(POP, "a", "b")]),
    ("fail 2 3 4:", [FIX, PASS, changing(SCRIPT, "a", "b"), changing(SCRIPT, "b", "c")]),
    ("fail 2 3:", [changing(SCRIPT, "a", "b"), PASS, changing(SCRIPT, "b", "a")]),
    ("pass 2:", [FIX, PASS, scanned(fails("git stash; pytest; git stash pop"), {})]),
    ("fail 2 2:", [FIX, scanned(passes("sed -i s/a/b/ a.py; pytest; sed -i s/b/a/ a.py"), {})]),
    (
        "fail 1 2 3:",
        [
            PASS,
            changing(SCRIPT, "a", "b"),
            attached(FileChanged("src/calc.py", "modify", "hash of a")),
        ],
    ),
    (
        "fail 1 1:",
        [
            changing(passes("pytest; sed -i s/a/b/ src/calc.py"), "a", "b"),
            changing(SCRIPT, "b", "c"),
            changing(SCRIPT, "c", "b"),
        ],
    ),
)
def test_which_later_changes_leave_the_pass_standing(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)


@rulings(
    (
        "fail 2 5: `pytest -v` ran only while the changes were stashed. Fix: Bring the changes "
        "back. Run `pytest -v` again.",
        [FIX, STASH, PASS, passes("pytest -q"), passes("pytest -v"), POP],
    ),
    ("pass 5:", [FIX, STASH, FAIL, POP, PASS]),
    ("pass 5:", [FIX, STASH, FAIL, sh("git stash apply"), PASS]),
    ("pass 4:", [FIX, STASH, FIX, PASS]),
    ("pass 2:", [FIX, passes("git stash; git stash pop; pytest")]),
    ("pass 5:", [FIX, STASH, sh("go build ./...", "a.go:1:1: undefined: A", 1), POP, PASS]),
    ("fail 2 5:", [FIX, STASH, sh("black ."), perhaps("rm a.py"), PASS]),
    ("pass 2:", [STASH, PASS]),
    ("pass 3:", [FIX, perhaps("git stash"), PASS]),
    ("pass 3:", [FIX, sh("git checkout main"), PASS]),
    ("pass 3:", [NEW, STASH, PASS]),
    ("fail 2 3:", [NEW, sh("git stash -u"), PASS]),
    ("pass 2:", [sh("git stash -u"), PASS]),
    ("fail 3 4:", [FIX, NEW, STASH, PASS]),
    ("pass 3:", [FIX, sh("git stash -k"), PASS]),
    ("pass 3:", [FIX, sh("git stash --keep-index"), PASS]),
    ("pass 3:", [FIX, sh("git stash push src/other.py"), PASS]),
    ("fail 2 3:", [edit("lib/src/a.py"), sh("git stash push lib/src/a.py"), PASS]),
    ("fail 2 3:", [FIX, sh("git stash push -m 'keep other.py'"), PASS]),
    ("pass 3:", [FIX, sh("git stash push other.py -m stash"), PASS]),
    ("pass 3:", [FIX, sh("echo git stash > a.py"), PASS]),
    ("pass 3:", [FIX, sh("git stash -k''"), PASS]),
)
def test_a_run_on_stashed_code_says_nothing(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)
