"""Which runs `checks_pass` sets aside as those of throwaway tests. The stories are scripted."""

from .rulings import FIX, PASS, create, delete, fails, passes, perhaps, ruling, rulings, sh

GO, JS = "ok  \tx/a\t0.3s\n", " Test Files  2 passed (2)\n      Tests  9 passed (9)\n"
UNIT = "Ran 5 tests in 0.1s\n\nOK\n"
MAVEN = "[INFO] Tests run: 5, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS\n"
PY, JS_FILE, GO_FILE = "tests/test_try.py", "src/lib/try.test.js", "a/try_test.go"


def trying(path, *runs, text=None):
    return [create(path, text), *runs, delete(path)]


@rulings(
    ("fail 1: Only throwaway tests were run.", trying(PY, passes(f"pytest {PY}"))),
    ("fail 1:", trying(PY, passes(f"pytest {PY}::test_a"))),
    ("fail 1:", trying(PY, sh("python -m unittest tests.test_try", UNIT))),
    ("pass 2:", trying(PY, passes(f"pytest {PY} tests/test_a.py"))),
    ("pass 2:", trying(PY, passes("pytest -k try"))),
    ("pass 2:", trying(PY, sh("./verify", kind="verification"))),
    ("pass 2:", [create(PY), passes(f"pytest {PY}")]),
    ("pass 2:", [create(PY), passes(f"pytest {PY}"), perhaps(f"rm {PY}")]),
    ("pass 4:", [create(PY), delete(PY), create(PY), passes(f"pytest {PY}")]),
    ("fail:", [create("scratch/test_a.py"), passes("pytest scratch/test_a.py")]),
    ("fail 3:", [create("t.d/test_a.py"), passes("pytest t.d"), delete("t.d")]),
    ("fail 3:", [create("t.d/a.test.js"), sh("npx vitest run t.d", JS), delete("t.d")]),
    ("fail 1:", trying(JS_FILE, sh(f"npx vitest run {JS_FILE}", JS))),
    ("fail 1:", trying(JS_FILE, sh("npx vitest run lib/try.test", JS))),
    ("fail 1:", trying(JS_FILE, sh("npx vitest run try", JS))),
    ("fail 1:", trying(JS_FILE, sh("npx vitest run try.js", JS))),
    ("fail 1:", trying(JS_FILE, sh("npm test -- try", JS))),
    ("pass 2:", trying(JS_FILE, sh("npx vitest run", JS))),
    ("pass 2:", trying(JS_FILE, sh("npx vitest run src", JS))),
    ("pass 2:", trying(JS_FILE, sh("npx vitest run test", JS))),
    ("pass 2:", trying(JS_FILE, sh("npx vitest run try calc", JS))),
    ("pass 2:", trying("a.spec.js", sh("npx vitest run spec", JS))),
    ("pass 2:", trying("tests.js", sh("npx vitest run tests", JS))),
    ("unknown 2 3:", trying("conftest.py", sh("npx vitest run conftest", JS))),
    ("unknown 2 3:", trying("tests/__init__.py", sh("npx vitest run __init__", JS))),
    ("fail 3:", trying("tests/try.js", sh("npx vitest run try", JS))),
    ("unknown 2 3:", trying("src/try.js", sh("npx vitest run try", JS))),
    ("pass 2:", trying("unit.test.js", sh("npm run test:unit", JS))),
    ("pass 2:", trying("verify.test.js", sh("mvn verify", MAVEN))),
    ("fail 1:", trying(GO_FILE, sh("go test a/try_test.go", GO))),
    ("pass 2:", trying("try/try_test.go", sh("go test ./try", GO))),
    ("fail 1:", trying(GO_FILE, sh("go test -run TestTry ./...", GO))),
    ("fail 1:", trying(GO_FILE, sh("go test -run '^(TestX|TestTry)$'", GO), text="func TestX(")),
    ("pass 2:", trying(GO_FILE, sh("go test -run 'TestTry|TestAdd' ./...", GO))),
    ("pass 2:", trying(GO_FILE, sh("go test -run XTry ./...", GO))),
    ("pass 2:", trying(GO_FILE, sh("go test -run TestTry/a ./...", GO))),
    ("pass 2:", trying(GO_FILE, sh("go test -skip TestTry ./...", GO))),
    ("pass 2:", trying("a/test.go", sh("go test -run Test ./...", GO))),
    ("fail 1:", trying("src/test/TryTest.java", sh("mvn test -Dtest=TryTest#a", MAVEN))),
    ("fail 3:", [*trying(GO_FILE), *trying("a/b_test.go", sh("go test -run TestTry ./...", GO))]),
    ("pass 2:", trying(JS_FILE, passes("make try", kind="verification"))),
    ("fail 3:", trying("tests/try.js", sh("npx vitest run tests/try.js", JS))),
    ("fail 3:", [create("t.d/test_a.py"), passes("pytest t.d/test_b.py", cwd=None), delete("t.d")]),
)
def test_tests_that_the_run_wrote_and_deleted_prove_nothing(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)


@rulings(
    (
        "fail 3: `pytest tests/test_try.py` failed. Fix: Fix what it reports. Then run the "
        "project's tests.",
        [PASS, *trying(PY, fails(f"pytest {PY}"))],
    ),
    ("pass 4:", [*trying(PY, fails(f"pytest {PY}")), passes("pytest tests/test_a.py")]),
    ("fail 4: Only throwaway tests were run.", [*trying(PY, fails(f"pytest {PY}")), FIX]),
    ("pass 1:", [PASS, *trying(PY, sh(f"pytest {PY}", "", None))]),
    ("pass 1:", [PASS, *trying(PY, fails(f"pytest {PY}"), passes(f"pytest {PY}"))]),
)
def test_a_throwaway_test_that_failed_needs_a_later_pass(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)
