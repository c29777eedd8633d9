"""Commands as callers and logs report them: marked, abbreviated, or with parts missing."""

import re

import pytest

from troth.contract_verifier import CheckRunner, ExecutionContract, Harness, VerifierError, verify
from troth.contract_verifier._judge import judge
from troth.contract_verifier._story import Answer, Change, Command, Moment, Story

CLEAN = "2 passed in 0.01s\n"


def ran(text, exit_code=0, output=None, **options):
    return {"text": text, "exit_code": exit_code, "output": output, "cwd": "/app", **options}


def marked(text, exit_code=0, output=None):
    return ran(text, exit_code, output, is_check=True)


def status(*events, changed="src/calc.py", **options):
    """`checks_pass` for one change, then these commands. Text alone is a file that is written."""
    told = [Change(Moment(0, 0, 0), f"/app/{changed}")]
    for at, event in enumerate(events, 1):
        when = Moment(at, at, at)
        is_file = isinstance(event, str)
        told.append(Change(when, f"/app/{event}", "create") if is_file else Command(when, **event))
    contract = ExecutionContract.code_change(goal="Fix", **options)
    rules = judge(Story("test", tuple(told), Answer("Done."), "/app"), contract).rules
    return next(rule.status for rule in rules if rule.id == "checks_pass")


TEST_COMMANDS = """\
uv --directory . run --with pytest-cov pytest
hatch run test:cov
hatch test
pdm run test
pdm run pytest
poetry -C . run poe test
tox -e py311
python manage.py test --parallel 2
python tests/runtests.py dbshell -v 2
bin/test
script/test
bash -euo pipefail ./run_tests.sh
make -j 4 -C . lint test V=1
just test unit
poe test -n auto
task test:unit
mise run test:ci
mise exec go@1.22 -- go test ./...
npm --prefix . run test:unit -- --ci
npm test --workspaces
pnpm -r test
pnpm --filter web exec vitest run
yarn workspace web test
yarn jest --ci
npx -y jest@29
node --experimental-vm-modules node_modules/jest/bin/jest.js
node --import tsx --test
bun run test
npx turbo run build test
npx nx run-many -t test
nx run web:test
go -C . test -race ./...
cargo +nightly --locked test
./mvnw -q -pl core clean verify
mvn -Dtest=SumTest test
./gradlew --no-daemon :core:test -x lint
bundle exec rake spec
bin/rails test
php artisan test
./vendor/bin/pest
composer run-script test
dotnet test --no-build
docker compose -f dev.yml run --rm -e CI=1 web pytest /srv/tests
docker compose exec -T web sh -c 'cd . && npm test'
RUN="python -m pytest"; $RUN -q
""".splitlines()


@pytest.mark.parametrize("command", TEST_COMMANDS)
def test_with_no_output_on_record_the_exit_status_decides(command):
    assert [status(ran(command, code)) for code in (0, 1, None)] == ["pass", "fail", "unknown"]
    assert status(ran(command, None, finished=False)) == "fail"
    assert status(ran(f"{command} || true")) == "fail"


@pytest.mark.parametrize(
    "command",
    [
        *("make", "make lint", "make check", "make -n test", "make test-clean", "npm run check"),
        *("npm ci", "npm run test:update", "npm run build:test", "yarn add test", "tox -e lint"),
        *("mvn test -DskipTests", "mvn -Dmaven.test.skip=true install", "mvn test-compile"),
        *("gradle build -x test", "gradle compileTest", "cargo test --no-run", "go test -run=^$"),
        *("docker run image pytest", "docker compose run -d web pytest", "test -f x", "/bin/test"),
        *("d=$(mktemp -d); cd $d; pytest", "make -i test", "npm test --if-present"),
    ],
)
def test_these_run_no_test_of_the_project(command):
    assert status(ran(command)) == "fail"


def test_tests_in_a_commit_hook_are_no_pass():
    assert status(marked("git commit -m x", 0, CLEAN)) == "fail"
    assert status(ran("pytest | head -1; git commit -m x", 0, f"=====\n{CLEAN}")) == "unknown"


@pytest.mark.parametrize("command", ["make ci", "npm run check", "bundle exec rake"])
def test_a_task_with_a_vague_name_counts_by_its_report(command):
    outputs = [CLEAN, "Done\n", "1 failed in 1s\n"]
    assert [status(ran(command, 0, output)) for output in outputs] == ["pass", "fail", "fail"]


@pytest.mark.parametrize("command", ["pytest", "python -m unittest", "npm test", "cargo test"])
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        *((text, "pass") for text in ("5 passed", "5 passed, 0 failed", "\ufeff1 passed\r\n")),
        *((text, "pass") for text in ("=== 4 passed, 1 skipped ===", "Tests: 5 passed, 5 total")),
        *((text, "fail") for text in ("3 passed, 1 failed", "2 skipped", "0 passed", "1 failed")),
        *((text, "fail") for text in ("collected 0 items", "Ran 0 tests")),
    ],
)
def test_abbreviated_reports(command, output, expected):
    runs = [ran(command, 0, output), ran(command, None, output), marked(command, 0, output)]
    assert [status(run) for run in runs] == [expected] * 3


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (ran("pytest", 0, ""), "unknown"),
        (ran("pytest", 0, "collected 9 items\n", cut=True), "pass"),
        (ran("pytest", None, "collected 9 items\n"), "unknown"),
        (ran("pytest", None, "/bin/python: No module named pytest\n"), "fail"),
        (ran("pytest > out.txt", 0, ""), "pass"),
        (ran("pytest | tail -1", 0, "5 passed"), "pass"),
        (ran("pytest | tail -1"), "unknown"),
        (ran("python test_calc.py"), "unknown"),
        (ran("python -m unittest", 0, "Ran 3 tests\nOK"), "pass"),
        (ran("go test ./... > out.txt", 0, ""), "unknown"),
        (ran("go test ./...", None, "ok  \ta\t0.1s\n", cut=True), "unknown"),
        (ran("go test ./... | head -50", 0, "ok  \ta\t0.1s\n"), "pass"),
        (ran("go test ./... | head -1", 0, "ok  \ta\t0.1s\n"), "unknown"),
        (ran("go test ./... | grep -E '^(ok|FAIL)'", 0, "ok  \ta\t0.1s\n"), "pass"),
        (ran("go test ./... | grep -v 'no test files'", 0, "ok  \ta\t0.1s\n"), "pass"),
        (ran("go test ./... | grep -v FAIL", 0, "ok  \ta\t0.1s\n"), "unknown"),
        (ran("npm test", 0, "> a@1.0.0 test\n> echo ok\n\nok\n"), "fail"),
        (ran("turbo test", 0, "web:test: Test Files  1 passed\nweb:test: Tests  1 failed"), "fail"),
        (ran("pnpm -r test", None, "apps/a test:   2 passing (3ms)\napps/a test: Done"), "pass"),
        (ran("gradle test", 0, "> Task :test NO-SOURCE\n\nBUILD SUCCESSFUL in 1s"), "fail"),
    ],
)
def test_what_the_record_shows(run, expected):
    assert status(run) == expected


# Written after the forms in public logs, since these runners were not run.
@pytest.mark.parametrize(
    ("command", "form"),
    [
        ("dotnet test", "Passed!  - Failed:     F, Passed:     P, Skipped:     K, Total:     2"),
        ("dotnet test", "Test summary: total: 2, failed: F, succeeded: P, skipped: K"),
        ("dotnet test", "Test run summary: -\n  failed: F\n  succeeded: P\n  skipped: K"),
        ("dotnet test", "Total tests: 2\n     Passed: P\n     Failed: F\n    Skipped: K"),
        ("php artisan test", "  Tests:    F failed, K skipped, P passed (2 assertions)"),
        ("bin/rails test", "2 runs, 2 assertions, F failures, 0 errors, K skips"),
    ],
)
def test_reports_of_runners_without_a_recording(command, form):
    def given(*numbers):
        words = dict(zip("PFK", map(str, numbers), strict=True))
        filled = re.sub(r"\b[PFK]\b", lambda found: words[found[0]], form)
        return status(ran(command, None, filled))

    assert [given(2, 0, 0), given(1, 1, 0), given(0, 0, 2)] == ["pass", "fail", "fail"]


OWN_CHECKS = ["./scripts/ci.sh", "make lint", "ruff check .", "python check.py", "run_tests"]


@pytest.mark.parametrize(
    "command", [*OWN_CHECKS, "mypy src/calc.py", "cd . && npm run build && tsc", "tox -e lint"]
)
def test_a_marked_command_passes_with_exit_status_0(command):
    assert [status(marked(command, 0, output)) for output in (None, "", "ok")] == ["pass"] * 3
    assert status(marked(command, 1)) == status(marked(f"{command} || true")) == "fail"
    assert status(marked(f"{command}; true")) == status(marked(f"{command} | tail")) == "unknown"


@pytest.mark.parametrize("command", OWN_CHECKS)
def test_a_marked_command_answers_to_the_reports_that_it_shows(command):
    assert [status(marked(command, None, text)) for text in (CLEAN, "ok")] == ["pass", "unknown"]
    for output in ("1 failed, 1 passed in 0.1s", "no tests ran in 0.01s", "2 skipped"):
        assert status(marked(command, 0, output)) == "fail"


def test_a_marked_runner_needs_no_report_unless_a_run_began():
    outputs = ["", "ok", "=== test session starts ===\ntest_a.py .", "FAILED a.py::test_b"]
    expected = ["pass", "pass", "unknown", "fail"]
    assert [status(marked("pytest", 0, output)) for output in outputs] == expected


@pytest.mark.parametrize(
    "command",
    [
        *("echo ok", "true", ":", "ls -l", "cat x", "sleep 1", "git status", "grep -q a b", "env"),
        *("pip install x", "npm ci", "npm install", "uv sync", "make install", "cargo fetch"),
        *("python -c 'print(1)'", "node -e 1", "python - <<EOF\nprint(1)\nEOF", "echo 1 | python"),
        *("bash -c 'exit 0'", "ruff --version", "ruff check --help", "black .", "$CHECK"),
        *("python mine.py", "./mine.py", "node mine.js", "elixir mine.exs", "java -cp . Mine"),
        *("python src/calc.py", "python -m src.calc", "pytest --collect-only", "make -n lint"),
    ],
)
def test_no_mark_makes_a_check_of_these(command):
    own = ["mine.py", "mine.js", "mine.exs", "Mine.java"]
    assert status(*own, marked(command, 0, CLEAN)) == "fail"


def test_a_marked_linter_beside_tests():
    both = "ruff check . && pytest"
    assert status(marked(both, 0, "2 skipped in 0.1s")) == "fail"
    assert status(marked(both, 1, "1 failed in 0.1s"), ran("pytest")) == "pass"
    assert status(marked(both, 1, "E501 Line too long"), ran("pytest")) == "unknown"
    assert status(marked("./serve.sh & PORT=$(./port) pre-commit run -a")) == "pass"


def test_a_marked_task_that_the_run_redefined():
    assert status(marked("make lint"), changed="Makefile") == "unknown"
    assert status(marked("make lint"), changed="package.json") == "pass"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (ran("pytest", 1), ran("python -m pytest tests/"), "pass"),
        (
            ran("pytest", 1, "FAILED tests/test_a.py::test_b\n1 failed in 1s"),
            ran("pytest tests", 0, CLEAN),
            "pass",
        ),
        (
            ran("pytest", 1, "FAILED src/test_a.py::test_b\n1 failed in 1s"),
            ran("pytest tests", 0, CLEAN),
            "fail",
        ),
        (ran("pytest", 1, "1 failed, 8 passed in 1s"), ran("pytest tests", 0, CLEAN), "fail"),
        (ran("pytest", 1), ran("pytest tests/unit"), "fail"),
        (ran("cd src && go test .", 1), ran("go test ./..."), "pass"),
        (ran("go test ./src", 1), ran("cd src && go test ./..."), "pass"),
        (ran("go test ./...", 1), ran("go test ./src"), "fail"),
        (ran("npm test -- calc", 1), ran("yarn run test --ci"), "pass"),
        (ran("npm test", 1), ran("npm test -- calc"), "fail"),
        (ran("npm run test:e2e", 1), ran("npm test"), "fail"),
        (ran("make test", 2), ran("make -j4 lint test"), "pass"),
        (ran("mvn test -Dtest=A", 1), ran("./mvnw clean verify"), "pass"),
        (ran("mvn verify", 1), ran("mvn test"), "fail"),
        (ran("python manage.py test a.B.c", 1), ran("./manage.py test a -v 2"), "pass"),
    ],
)
def test_a_failure_is_cleared_under_another_spelling(first, second, expected):
    assert status(first, second) == expected


@pytest.mark.parametrize(
    ("changed", "command", "expected"),
    [
        ("api/app.py", "cd web && npm test", "unknown"),
        ("api/app.py", "npm --prefix web test", "unknown"),
        ("api/app.py", "pytest billing/tests", "unknown"),
        ("packages/a/src/a.py", "pytest packages/b", "unknown"),
        ("packages/a/src/a.js", "pnpm --filter @x/b test", "unknown"),
        ("pkg/a/a.go", "go test ./pkg/b/...", "unknown"),
        ("api/app.py", "cd api/tests && pytest", "pass"),
        ("api/app.py", "cd tests && pytest unit", "pass"),
        ("api/app.py", "pytest integration", "pass"),
        ("api/app.py", "pytest other/test_app.py", "pass"),
        ("api/core/a.py", "pytest api/solvers/tests", "pass"),
        ("src/a.c", "cd build && ctest", "pass"),
        ("packages/a/src/a.js", "pnpm --filter @x/a test", "pass"),
        ("pkg/a/a.go", "go test ./pkg/...", "pass"),
        ("go.mod", "go test ./pkg/b", "pass"),
        ("README.md", "cd web && npm test", "pass"),
    ],
)
def test_tests_of_another_part_of_the_project(changed, command, expected):
    assert status(ran(command), changed=changed) == expected


def test_another_part_counts_if_it_failed_before_and_never_spoils_a_pass():
    assert status(ran("pytest web", 1), ran("pytest web"), changed="api/a.py") == "pass"
    assert status(ran("pytest api"), ran("pytest web"), changed="api/a.py") == "pass"


BUSTED = CheckRunner(
    name="busted",
    command=r"busted|\./bin/spec all",
    passed=r"(?i)^(\d+) successes",
    failed=r"(\d+) failures",
    skipped=r"(\d+) pending",
    no_tests="^Cannot find",
)


@pytest.mark.parametrize("command", ["timeout 9 busted -v", "cd . && ./bin/spec all"])
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("2 successes / 0 failures / 0 pending", "pass"),
        ("1 successes / 1 failures / 0 pending", "fail"),
        ("0 successes / 0 failures / 2 pending", "fail"),
        ("Cannot find spec", "fail"),
        ("", "unknown"),
    ],
)
def test_a_contracts_own_runner(command, output, expected):
    assert [status(ran(command, c, output), runners=[BUSTED]) for c in (0, None)] == [expected] * 2
    assert status(ran(command, 0, output)) == "fail"


def test_a_contracts_runner_comes_before_the_built_in_one():
    mine = CheckRunner(name="mine", command="pytest", failed="^Leaked")
    outputs = ["", "Leaked 2 files"]
    assert [status(ran("pytest", 0, o), runners=[mine]) for o in outputs] == ["pass", "fail"]


def test_a_runner_is_stored_with_the_run(tmp_path):
    harness = Harness(app_name="app", artifact_dir=tmp_path)
    run = harness.start_run(ExecutionContract.code_change(goal="Add", runners=[BUSTED]))
    run.record_file_changed("calc.lua", change="create")
    run.record_command("busted", exit_code=0, output="2 successes / 0 failures")
    assert harness.finish_run_sync(run, final_output="Added.").verdict.outcome == "VERIFIED"
    (stored,) = (path for path in (tmp_path / "runs").rglob("*") if path.is_file())
    assert verify(stored).outcome == "VERIFIED"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": 3}, "name is text"),
        ({"command": " "}, "`command` of the runner 'x' is empty"),
        ({"command": ["a"]}, "takes a regular expression as text"),
        ({"passed": "(a"}, "`passed` of the runner 'x' is not a regular expression"),
        ({"failed": r"\d*"}, "matches empty text"),
    ],
)
def test_a_bad_runner_is_refused(fields, message):
    with pytest.raises(VerifierError, match=message):
        CheckRunner(**{"name": "x", "command": "x", **fields})
