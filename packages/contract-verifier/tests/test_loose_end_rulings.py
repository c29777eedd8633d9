"""What `checks_pass` makes of runs that went badly, and why. The stories are scripted."""

from .rulings import FAIL, FIX, PASS, edit, fails, in_one_call, passes, report, ruling, rulings, sh

ONE, OTHER = passes("pytest tests/test_a.py", 2), passes("pytest tests/test_b.py", 2)
UNIT, JS = "Ran 5 tests in 0.1s\n\nOK\n", " Test Files  2 passed (2)\n      Tests  9 passed (9)\n"
NODE = "# tests 9\n# pass 9\n# fail 0\n"
MISSING = sh("pytest", "bash: pytest: command not found", 127)
EMPTY = sh("pytest -k x", "=== 5 deselected in 0.10s ===\n", 5)
CUT_OFF, HIDDEN = sh("pytest", "..", None), sh("pytest | head -1", "collected 5 items")
FALTERED = sh("pytest | head -2", "collected 5\ntests/test_a.py ..F..")
LINT, VITEST = sh("ruff check .", kind="verification"), sh("npx vitest run", JS)


def check(command, code=0, output=""):
    return sh(command, output, code, kind="verification")


@rulings(
    ("pass 3:", [FAIL, FIX, PASS]),
    ("fail 3: `pytest` failed. Fix: Fix what it reports. Run `pytest` again.", [FIX, PASS, FAIL]),
    (
        "fail 1 3: `pytest` failed, and has not passed since a.py was changed, so nothing shows "
        "that the change works. Fix: Run `pytest` again.",
        [FAIL, FIX, edit("a.py"), sh("python make.py")],
    ),
    (
        "fail 2 4 5 6: `pytest` failed. `pytest -k b` passed later, but may leave out tests that "
        "failed. Fix: Run `pytest` again.",
        [PASS, FAIL, FIX, OTHER, passes("pytest -k a", 2), passes("pytest -k b", 2)],
    ),
    (
        "fail 4 3: `pytest -k b` failed.",
        [FIX, PASS, fails("pytest -k a"), fails("pytest -k b"), CUT_OFF],
    ),
    (
        "fail 2 2: `pytest -k b` failed.",
        [FIX, sh("pytest -k a || pytest -k b", report(4, 1) * 2, 1)],
    ),
    (
        "unknown 1 3 4 5: `pytest` failed. `npx vitest run` passed later, but may not run the "
        "same tests. Fix: Run `pytest` again.",
        [FAIL, FIX, sh("python -m unittest", UNIT.replace("5", "6")), VITEST, ONE],
    ),
    (
        "unknown 1 3 5: `pytest` failed. `python -m unittest` passed later, but may not run the "
        "same tests.",
        [
            FAIL,
            FIX,
            sh("npx vitest run", JS),
            sh("node --test", NODE),
            sh("python -m unittest", UNIT.replace("5", "6")),
        ],
    ),
    ("fail 1 3:", [FAIL, FIX, sh("python -m unittest", UNIT.replace("5", "4"))]),
    ("fail 1 2:", [FAIL, FIX, sh("npx vitest run", JS, cwd="/app/web")]),
    ("fail 1 3:", [FAIL, FIX, sh("npx vitest run a", JS)]),
    ("fail 1 3:", [FAIL, FIX, sh("npx vitest run -t a", JS)]),
    ("fail 1 3:", [FAIL, FIX, sh("npx vitest run --odd", JS)]),
    ("fail 1 3:", [FAIL, FIX, sh("npx vitest run", None)]),
    ("fail 1 3:", [sh("pytest", None, 1), FIX, VITEST]),
    ("pass 3:", [FAIL, FIX, passes("pytest unit")]),
    ("fail 1 3:", [FAIL, FIX, passes("pytest unit", 5, skipped=1)]),
    ("fail 1 3:", [fails("pytest -x"), FIX, passes("pytest unit")]),
    ("fail 1 3:", [FAIL, edit("tests/test_a.py"), passes("pytest unit")]),
    ("pass 4:", [edit("tests/test_a.py"), FAIL, FIX, passes("pytest unit")]),
    ("pass 2:", [FAIL, passes("make test")]),
    ("fail 1 2:", [sh("pytest", None, 1), passes("make test")]),
    ("fail 1 2:", [FAIL, sh("make test", None)]),
    ("pass 3:", [sh("pytest", None, 1), FIX, passes("make test")]),
    ("pass 3:", [check("ruff check a.py", 1), FIX, check("ruff check .")]),
    ("pass 2:", [sh("go test -run A", None, 1), sh("go test -run 'A|B'", None)]),
    ("fail 2 3: `pytest -k a` failed.", [FIX, fails("pytest -k a"), FALTERED]),
    ("pass 3:", [FAIL, FIX, passes(count=4)]),
    ("pass 4:", [fails("pytest unit/test_a.py"), FIX, passes("pytest unit"), ONE]),
    (
        "unknown 1 3: `pytest` failed. `npx vitest run` passed later, but may not run the same "
        "tests.",
        [FAIL, FIX, sh("npx vitest run", JS.replace("9", "5"))],
    ),
)
def test_a_failure_stands_until_its_tests_pass(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)


@rulings(
    ("pass 3:", [MISSING, FIX, ONE]),
    (
        "fail 3 2: `pytest` passed, but `pytest` came later and could not start its tests. Fix: "
        "Run `pytest` again.",
        [FIX, PASS, MISSING],
    ),
    (
        "unknown 3 2: `pytest tests/test_a.py` passed, but `pytest` came later and could not "
        "start its tests. Fix: Run `pytest tests/test_a.py` again.",
        [FIX, ONE, MISSING],
    ),
    (
        "unknown 4 3: `pytest tests/test_b.py` passed, but `pytest -k x` came later and skipped "
        "every test.",
        [FIX, ONE, OTHER, EMPTY],
    ),
    ("pass 2:", [FIX, PASS, sh("pytest --collect-only", "", 2)]),
    ("pass 2:", [FIX, PASS, sh("pytest -k x", report(0, 0, 2))]),
    (
        "fail 2: `pytest` could not start its tests, and no test ran. Fix: Find the command that "
        "runs the project's tests, and run it.",
        [FIX, MISSING, LINT],
    ),
    ("fail 2:", [FIX, EMPTY, check("npm run lint")]),
    ("pass 4:", [FIX, MISSING, LINT, ONE]),
    ("pass 3:", [FIX, MISSING, check("./verify")]),
    ("pass 3:", [FIX, MISSING, check("npm run build")]),
    ("pass 3:", [FIX, MISSING, check("npm run lint", 0, JS)]),
    ("pass 3:", [FIX, MISSING, sh("pytest tests/test_lint.py", None)]),
    ("pass 3:", [FIX, sh("pytest --collect-only"), LINT]),
    ("pass 3:", [FIX, check("mypy --version"), LINT]),
    (
        "fail 2: `pytest -k x` skipped every test. Fix: Find the command that runs the project's "
        "tests, and run it.",
        [FIX, EMPTY],
    ),
)
def test_a_run_that_reached_no_test(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)


@rulings(
    ("pass 3:", [FIX, CUT_OFF, ONE]),
    ("pass 3:", [FIX, HIDDEN, ONE]),
    ("pass 3:", [FIX, sh("pytest > log.txt", "", None), ONE]),
    ("pass 3:", [FIX, sh("pytest &"), ONE]),
    (
        "unknown 3: `pytest` was not seen to finish, and has not passed since. Fix: Run `pytest` "
        "again, by itself and to its end.",
        [FIX, ONE, CUT_OFF],
    ),
    ("unknown 2 3:", [FIX, CUT_OFF, LINT]),
    ("unknown 2 3:", [FIX, CUT_OFF, check("npm run lint")]),
    ("unknown 2 3:", [FIX, sh("pytest || true"), ONE]),
    ("pass 3:", [sh("pytest || true"), FIX, ONE]),
    ("unknown 2 3:", [FIX, sh("pytest > /dev/null; true"), ONE]),
    ("unknown 2 3:", [FIX, sh("pytest | grep -c ok", "3"), ONE]),
    ("pass 3:", [FIX, sh("pytest | grep ok | head -c 9", "ok"), ONE]),
    ("unknown 1 3:", [check("mypy .", None), FIX, ONE]),
    ("unknown 1 3:", [check("npm run lint", None), FIX, ONE]),
    (
        "fail 2 3: `pytest` failed. `npx vitest run` passed later, but may leave out tests that "
        "failed.",
        [FIX, FALTERED, VITEST],
    ),
    ("pass 3:", [FALTERED, FIX, VITEST]),
    ("pass 3:", [FALTERED, FIX, ONE]),
    ("fail 1 3:", [sh("pytest tests/test_b.py | head -2", "collected 5\ntest_b.py .F"), FIX, ONE]),
    ("fail 3:", [FIX, PASS, FALTERED]),
    ("unknown 3:", [FIX, PASS, CUT_OFF]),
    ("unknown 3:", [FIX, PASS, sh("pytest | head -1", "..", None)]),
    ("unknown 3:", [FIX, PASS, sh("pytest || true")]),
    ("pass 2:", [FIX, PASS, sh("pytest > /dev/null; true")]),
    ("pass 2:", [FIX, PASS, sh("pytest &")]),
    ("pass 2:", [FIX, PASS, passes("pytest || true")]),
    ("pass 2:", [FIX, LINT, check("ruff check . || true")]),
    ("unknown 2 4:", [LINT, check("ruff check . || true"), FIX, PASS]),
    ("unknown 3:", [FIX, ONE, HIDDEN]),
    ("pass 3:", [FIX, sh("pytest | grep -X perl ok", "ok"), ONE]),
    ("pass 3:", [FIX, in_one_call(HIDDEN, ONE)]),
    ("unknown 3:", [FIX, in_one_call(passes("cd /app && pytest tests/test_a.py"), HIDDEN)]),
)
def test_a_run_that_came_to_no_conclusion(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)
