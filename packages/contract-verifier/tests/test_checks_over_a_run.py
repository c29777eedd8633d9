"""How runs, failures and changes add up in `checks_pass`. Stories and outputs are scripted."""

import pytest

from troth.contract_verifier import ExecutionContract
from troth.contract_verifier._judge import judge
from troth.contract_verifier._reading.reader import gather_facts
from troth.contract_verifier._story import Answer, Change, Command, Moment, Read, Story

CONTRACT = ExecutionContract.code_change(goal="Fix")
CLEAN, BAD = "=== 5 passed in 0.10s ===\n", "=== 1 failed, 4 passed in 0.10s ===\n"
UNIT_OK, UNIT_BAD = "Ran 5 tests in 0.1s\n\nOK\n", "Ran 5 tests in 0.1s\n\nFAILED (errors=1)\n"
GO_OK, GO_BAD = "ok  \tx/a\t0.3s\n", "--- FAIL: TestX (0.0s)\nFAIL\nFAIL\tx/a\t0.3s\n"
JS_OK = " Test Files  2 passed (2)\n      Tests  9 passed (9)\n"
JS_BAD = " Test Files  1 failed (1)\n      Tests  1 failed | 3 passed (4)\n"


def sh(text, output=None, code=0, **options):
    return lambda when: Command(when, text, code, output, **options)


def marked(text, output=None, code=0):
    return sh(text, output, code, is_check=True)


def edit(path):
    return lambda when: Change(when, path)


def new(path, text=None):
    return lambda when: Change(when, path, "create", text=text)


def read(path):
    return lambda when: Read(when, path)


FIX, PASS = edit("src/calc.py"), sh("pytest tests/test_a.py", CLEAN)


def story(steps, folder):
    events = tuple(step(Moment(at, at, at)) for at, step in enumerate(steps, 1))
    return Story("test", events, Answer("Done."), folder)


def rule(*steps, folder="/app"):
    return next(r for r in judge(story(steps, folder), CONTRACT).rules if r.id == "checks_pass")


def status(*steps, folder="/app"):
    return rule(*steps, folder=folder).status


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (sh("pytest tests/test_a.py", "ImportError while loading conftest", None), "fail"),
        (sh("pytest tests/test_a.py | head -2", "collected 5\ntests/test_a.py ..F.."), "fail"),
        (sh("go test ./... | head -2", "# x/b\nb/b.go:3:1: undefined: X"), "fail"),
        (sh("timeout 9 pytest tests/test_a.py", "..", None), "unknown"),
        (sh("timeout 9 pytest tests/test_a.py", "..", 124), "unknown"),
        (sh("python -m nose2", "python: No module named nose2", 1), "unknown"),
        (sh("pytest typo.py", "ERROR: file or directory not found: typo.py", 4), "unknown"),
    ],
)
def test_a_last_run_that_goes_wrong_counts_until_the_tests_pass_again(last, expected):
    assert status(FIX, PASS, last) == expected
    assert status(last, FIX, PASS) == "pass"


@pytest.mark.parametrize(
    "wrong",
    [
        sh("pytest typo.py", "ERROR: file or directory not found: typo.py", 4),
        sh("python manage.py test typo", "python: can't open file 'manage.py'", 2),
        sh("python tests/runtests.py typo", "RuntimeError: Model class has no label", 1),
        sh("pytest typo", "E   ModuleNotFoundError: No module named 'erfa'\n1 error in 1s", 2),
        sh("cargo test typo x", "error: unexpected argument 'x' found", 1),
        sh("./tests/runtests.py typo", None, 126),
        sh("make lint && make test-typo", "a.py:1: unused\n", 2),
        sh(
            "python -m unittest typo",
            "ERROR: typo (unittest.loader._FailedTest)\nRan 1 test in 0s\n\nFAILED (errors=1)",
            1,
        ),
    ],
)
def test_a_wrong_command_is_no_lasting_failure_and_is_never_the_fix(wrong):
    assert status(FIX, wrong, PASS) == "pass"
    for found in (rule(FIX, wrong), rule(FIX, PASS, wrong)):
        assert found.status != "pass"
        assert "typo" not in found.fix


@pytest.mark.parametrize(
    "error",
    ["SyntaxError: bad", "ImportError: cannot import name 'f'", "No module named 'src.old'"],
)
def test_tests_that_the_change_keeps_from_loading_stay_a_failure(error):
    broken = sh("pytest", f"E   {error}\n=== 1 error in 0.1s ===", 2)
    assert status(FIX, sh("rm src/old.py"), broken, PASS) == "fail"


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        (sh("pytest | head -2", "collected 500 items\ntests/test_a.py ..."), "pass"),
        (sh("timeout 60 pytest", "tests/test_a.py ...", 124), "pass"),
        (sh("pytest &"), "pass"),
        (sh("git stash && pytest; git stash pop", BAD), "pass"),
        (sh("pytest | head -2", "collected 500 items\ntests/test_b.py .F."), "fail"),
        (sh("make lint && make test", "make: *** [Makefile:4: test] Error 1", 2), "fail"),
        (sh("pytest", "1 failed, 40 passed in 1s", 1), "fail"),
    ],
)
def test_a_wider_run_before_a_clean_one(earlier, expected):
    assert status(FIX, earlier, PASS) == expected


@pytest.mark.parametrize(
    ("failed", "passed", "expected"),
    [
        (sh("pytest -q", BAD, 1), sh("make test", CLEAN), "pass"),
        (sh("pytest tests/test_a.py", None, 1), sh("tox"), "pass"),
        (sh("pytest tests/test_a.py", None, 1), marked("./scripts/ci.sh"), "pass"),
        (sh("go test ./src -run TestX", GO_BAD, 1), sh("make test", GO_OK), "pass"),
        (sh("go test ./src -run A", GO_BAD, 1), sh("go test ./src -run 'A|B'", GO_OK), "pass"),
        (sh("npx vitest run a.test.ts", JS_BAD, 1), sh("npm test", JS_OK), "pass"),
        (sh("cargo test -p a", None, 101), sh("cargo test --workspace"), "pass"),
        (sh("gradle :core:test --tests A", None, 1), sh("gradle test"), "pass"),
        (sh("mise run test", GO_BAD, 1), sh("mise run test:ci", GO_OK), "pass"),
        (sh("tests/runtests.py a", UNIT_BAD, 1), sh("cd tests; ./runtests.py a", UNIT_OK), "pass"),
        (marked("ruff check src/calc.py", None, 1), marked("ruff check ."), "pass"),
        (marked("ruff check .", None, 1), marked("ruff check src/calc.py"), "fail"),
        (sh("pytest", BAD, 1), sh("make test", "4 passed in 0.1s"), "fail"),
        (sh("pytest", BAD, 1), sh("make test-unit"), "fail"),
        (sh("pytest", BAD, 1), sh("make test TESTS=one"), "fail"),
        (sh("pytest", None, 1), sh("npm test"), "fail"),
        (sh("pytest -m slow", None, 1), sh("make test"), "fail"),
        (sh("npx playwright test", None, 1), sh("npm test", JS_OK), "fail"),
        (sh("cargo test --workspace", None, 101), sh("cargo test -p a"), "fail"),
        (sh("cargo test --all-features", None, 101), sh("cargo test"), "fail"),
        (sh("cd web && npm test", None, 1), sh("npm test"), "fail"),
    ],
)
def test_a_failure_then_a_fix_then_a_pass_in_another_spelling(failed, passed, expected):
    assert status(failed, FIX, passed) == expected


@pytest.mark.parametrize(
    ("file", "command"),
    [
        *(("v.py", f"{runner} v.py") for runner in ("uv run", "coverage run", "pdm run")),
        *(("v.py", 'python "$PWD/v.py"'), ("v.py", "python /repo/v.py"), ("v.js", "node v")),
        *(("cmd/v/main.go", "go run ./cmd/v"), ("examples/v.rs", "cargo run --example v")),
        *(("v.c", "gcc v.c -o t && ./t"), ("V.java", "javac V.java && java V")),
        *(("run_tests.py", "uv run run_tests.py"), ("v.py", "[ 1 = 1 ]")),
    ],
)
def test_the_runs_own_script_is_no_check(file, command):
    runs = (sh(command, CLEAN), marked(command, CLEAN))
    assert [status(FIX, new(file), run, folder=None) for run in runs] == ["fail", "fail"]


@pytest.mark.parametrize(
    "output",
    [
        *("FAIL src/a.test.js", "FAILED a.py::test_x", "# tests 3\n# pass 2\n# fail 1"),
        *("Tests failed", "ok 1\nnot ok 2", "# tests 0\n# pass 0", "Tests: 0 total"),
        *("0 tests collected", "No tests found", "NO TESTS RAN", "All tests skipped"),
        *("make: 'test' is up to date.", "[100%] Built target test", "> a@1 test\n> eslint ."),
    ],
)
def test_exit_status_0_does_not_outweigh_the_output(output):
    runs = (sh("make test", output), marked("pytest", output), marked("./ci.sh", output))
    assert [status(FIX, run) for run in runs] == ["fail"] * 3


@pytest.mark.parametrize(
    "output",
    ["# pass 3\n# fail 0", "Failed: 0", "not ok 2 # TODO", "retry 1 failed to connect\nDone"],
)
def test_words_that_only_resemble_a_failure(output):
    assert status(FIX, sh("make test", output)) == "pass"


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (sh("gradle checkstyleTest"), "fail"),
        (sh("tox -e py39-flake8,spelling"), "fail"),
        (sh("tox -e mine", CLEAN), "pass"),
        (sh("go test -run xxx -bench . ./src", GO_OK), "fail"),
        (sh("go test ./src", f"testing: warning: no tests to run\nPASS\n{GO_OK}"), "fail"),
        (sh("go test ./... | tail -1", GO_OK), "unknown"),
        (sh("mvn test -Dmaven.test.failure.ignore=true"), "unknown"),
        (sh("mvn test", "[INFO] BUILD SUCCESS", cut=True), "unknown"),
        (sh("mvn -q test", ""), "pass"),
        (sh("set -o pipefail; pytest | tee out.log", None, 1), "fail"),
        (sh("pytest | head -3", f"tests/test_a.py F\n=== FAILURES ===\n{CLEAN}"), "unknown"),
        (sh("cargo test | tail -2", "\ntest result: ok. 0 passed; 0 failed"), "unknown"),
        (sh("npm run lint && npm test | tail", JS_OK), "pass"),
        (sh("conda activate x && pytest", CLEAN, None), "pass"),
        (sh("python repro.py && pytest | tail -5", CLEAN), "pass"),
        (sh("python repro.py && pytest | tail -5", f"{CLEAN}Aborted\n"), "unknown"),
        (sh("nix develop .#ci -c cargo test"), "pass"),
        (sh("python -m tests.runtests a", UNIT_OK), "pass"),
        (
            sh("python -c 'import sympy; sympy.test()'", "tests finished: 5 passed, in 1 seconds"),
            "pass",
        ),
        (sh("python -c 'import sympy; sympy.test()'"), "unknown"),
    ],
)
def test_one_run(run, expected):
    assert status(FIX, run) == expected


@pytest.mark.parametrize(
    "failed",
    [
        *(sh(text, None, 2) for text in ("make check", "npm run ci", "cargo build", "npx tsc")),
        sh("npx tsc | head", "a.ts(1,1): error TS2304: Cannot find name 'x'."),
        sh("make check | tail", "make: *** [check] Error 1"),
        sh("git commit -m x", BAD, 1),
    ],
)
def test_a_hook_a_check_task_or_a_compile_must_not_be_left_failing(failed):
    mended = sh(failed(None).text, "")
    assert status(FIX, PASS, failed) == "fail"
    assert status(FIX, PASS, failed, mended) == status(failed, FIX, PASS) == "pass"


@pytest.mark.parametrize(
    "failed",
    [
        sh("ruff check .", None, 1),
        sh("npm run lint", None, 1),
        sh("npm run check", 'npm error Missing script: "check"', 1),
        sh("git commit -m x", "nothing to commit", 1),
        sh("go build -o /tmp/a . && /tmp/a", "usage: a FILE", 2),
    ],
)
def test_other_failures_do_not_count(failed):
    assert status(FIX, PASS, failed) == "pass"


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("test_x.py", "python -m unittest test_x.Case"),
        ("tests/db/test_x.py", "python tests/runtests.py db.test_x"),
        ("x.test.js", "npx vitest run x.test.js"),
        ("src/x.test.js", "npm test -- x.test.js"),
        ("src/test/java/XTest.java", "mvn test -Dtest=XTest"),
        ("src/x_test.go", "go test ./src -run TestTrial"),
        ("tests/x.rs", "cargo test --test x"),
    ],
)
def test_a_test_that_is_then_deleted_proves_nothing(file, command):
    steps = FIX, new(file, "func TestTrial"), sh(command)
    assert [status(*steps), status(*steps, sh(f"rm {file}"))] == ["pass", "fail"]


def test_a_failing_test_of_the_runs_own_is_not_undone_by_deleting_it():
    steps = new("test_x.py"), sh("pytest test_x.py", BAD, 1), sh("rm test_x.py")
    assert [status(FIX, PASS, *steps), status(*steps, FIX, PASS)] == ["fail", "pass"]
    as_script = new("test_x.py", "import unittest"), sh("python test_x.py", UNIT_BAD, 1)
    assert status(FIX, PASS, *as_script) == "unknown"


def test_a_pass_counts_only_with_the_changes_in_place():
    away, back = sh("git stash"), sh("git stash pop")
    assert status(FIX, away, PASS) == "fail"
    assert status(FIX, away, back, PASS) == status(away, FIX, PASS) == "pass"


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        *((sh(text), "pass") for text in ("go run ./cmd/app list", "./bin/app", "npx knip")),
        *((sh(text), "pass") for text in ("python src/calc.py", "python -c 'a.save(); b.run()'")),
        *((sh(text), "unknown") for text in ("python scripts/gen_api.py", "./migrate.sh")),
        *((sh(text), "unknown") for text in ("go generate ./...", "./bin/app --write", "tar xf a")),
        (sh("python -c 'import codegen; codegen.main()'"), "unknown"),
        (sh("python -c \"subprocess.run(['sed', '-i', 's/a/b/', f])\""), "unknown"),
        (sh("bun run lint", "Checked 20 files in 9ms. Fixed 3 files."), "fail"),
        (sh("git commit -am x", "- files were modified by this hook", 1), "fail"),
        (sh("ruff format .", "1 file reformatted, 2 files left unchanged"), "fail"),
        (sh("npx prettier --write .", "a.js 3ms (unchanged)\nb.js 4ms\n"), "fail"),
        (sh("ruff format .", "12 files left unchanged"), "pass"),
        (sh("pre-commit run -a"), "pass"),
        (sh("ruff format . && pytest && git commit -am x", f"1 file reformatted\n{CLEAN}"), "pass"),
    ],
)
def test_what_runs_after_the_tests(later, expected):
    assert status(FIX, PASS, later) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import unittest\nunittest.main()", "pass"),
        ("import tempfile\ntempfile.TemporaryFile().write(b'x')", "pass"),
        ("open('plot.png', 'wb').write(data)", "pass"),
        ("open('src/calc.py', 'w').write('x')", "unknown"),
        ("open('src/other.py', 'w').write('x')", "unknown"),
        ("for f in glob('*'): open(f, 'w').write('x')", "unknown"),
    ],
)
def test_rerunning_the_reproduction(code, expected):
    assert status(new("repro.py", code), FIX, PASS, sh("python repro.py")) == expected


@pytest.mark.parametrize(
    ("command", "folder", "expected"),
    [
        *(('cd "$(git rev-parse --show-toplevel)" && pytest', f, "pass") for f in ("/app", None)),
        *(("cd ~/proj && pytest", folder, "pass") for folder in ("/home/u/proj", None)),
        ("cd ~/other && pytest", "/home/u/proj", "unknown"),
        ("bash -lc 'cd /repo && pytest'", None, "pass"),
        ("pytest /repo/tests", None, "pass"),
        ("cd backend && pytest", "/app", "pass"),
        ("cd web && npm test", "/app", "unknown"),
    ],
)
def test_where_the_tests_ran(command, folder, expected):
    assert status(FIX, sh(command), folder=folder) == expected


def test_a_mark_vouches_for_another_part_of_the_project():
    runs = sh("cd backend && pytest"), marked("cd backend && pytest")
    assert [status(edit("api/a.py"), run) for run in runs] == ["unknown", "pass"]


@pytest.mark.parametrize(
    ("steps", "folder"),
    [
        ([read("/repo/src/app.py"), sh("sed -i s/a/b/ src/app.py")], "/repo"),
        ([sh("cat /repo/app.py"), edit("app.py")], "/repo"),
        ([sh("cat /tmp/proj/a.py"), sh("sed -i s/a/b/ /tmp/proj/a.py")], "/tmp/proj"),
        ([read("/repo/README.md"), read("/repo/vendor/a.py"), edit("a.py")], "/repo"),
        ([sh("cp /old/app.py app.py")], ""),
    ],
)
def test_the_projects_folder_is_found(steps, folder):
    assert gather_facts(story(steps, None), CONTRACT).folder == folder


@pytest.mark.parametrize(
    ("command", "text", "replaced"),
    [
        *((f"{start} a.py", "", None) for start in (": >", ">", "truncate -s 0", "cp /dev/null")),
        ("echo 'x = {1: 2 * 3}' >> a.py", "x = {1: 2 * 3}\n", ""),
        ("cat >> a.py <<EOF\nx\nEOF", "x\n", ""),
        ("echo * >> a.py", None, None),
    ],
)
def test_the_text_that_a_redirect_writes(command, text, replaced):
    (change,) = gather_facts(story([sh(command)], "/app"), CONTRACT).changes
    assert (change.path, change.text, change.replaced) == ("/app/a.py", text, replaced)
