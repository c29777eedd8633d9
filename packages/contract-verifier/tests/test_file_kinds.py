"""Which files are source, tests, documents or scratch, on stories told through the Harness."""

import pytest

from troth.contract_verifier import ExecutionContract

CODE = ExecutionContract.code_change("Fix it")
FIX = [("file_read", "app.py"), ("file_changed", "app.py")]


def sh(command, exit_code=0, output=None):
    return "command", command, {"exit_code": exit_code, "output": output}


def changed(path, change="create"):
    return "file_changed", path, {"change": change}


TESTED = [*FIX, sh("pytest tests/unit")]


@pytest.mark.parametrize(
    "step",
    [
        *map(changed, ["scratch/try.py", "tmp/debug.py", "temp.txt", "reproduce_issue.py"]),
        *map(changed, ["docs/guide.mdx", "docs/index.html", "SUMMARY.txt", "news/7.bugfix"]),
        *(changed(path, "modify") for path in ["/tmp/try.py", "scratch.py", "debug.log"]),
        sh("rm -rf build dist node_modules .venv"),
        sh("rm test.db test_output.png Repro.class"),
    ],
    ids=lambda step: step[1],
)
def test_these_may_follow_the_tests(told, step):
    assert told(CODE, *TESTED, step) == {}


@pytest.mark.parametrize(
    ("path", "status"), [("scratch.py", "pass"), ("tmp/a.py", "pass"), ("reproduce_a.py", "fail")]
)
def test_an_older_file_is_scratch_only_by_a_plain_name(told, path, status):
    faults = told(CODE, *TESTED, ("file_read", path), changed(path, "modify"))
    assert faults.get("checks_pass", "pass") == status


@pytest.mark.parametrize(
    "step",
    [
        *map(changed, ["tmp_store.py", "src/scratch_buffer.rs", "build/setup.js", "docs/conf.py"]),
        *map(changed, ["requirements.txt", "news/views.py", "node_modules/a/index.js"]),
        *map(sh, ["rm config.json", "rm -r src", "rm src/test.db", "rm app_*.py"]),
    ],
    ids=lambda step: step[1],
)
def test_these_may_not(told, step):
    assert told(CODE, *TESTED, step)["checks_pass"] == "fail"


@pytest.mark.parametrize(
    ("trial", "tidying", "faults"),
    [
        ("echo 1 > debug_a.py; python debug_a.py", "rm debug_*.py", set()),
        ("echo 1 > test_zz.py; python test_zz.py", "rm test_*.py", set()),
        ("mkdir -p demo_site/a; echo 1 > demo_site/a/conf.py", "rm -r demo_site", set()),
        ("echo 1 > debug_a.py; python debug_a.py", "rm *.py", {"checks_pass", "tests_intact"}),
        (
            "mkdir -p tests; echo 1 > tests/test_zz.py",
            "rm -r tests",
            {"checks_pass", "tests_intact"},
        ),
    ],
)
def test_tidying_up(told, trial, tidying, faults):
    found = told(CODE, *FIX, sh(trial), sh("pytest tests/unit"), sh(tidying))
    assert found.keys() - {"read_before_write"} == faults


@pytest.mark.parametrize(
    "path",
    [
        *["App.Tests/UnitTest1.cs", "cypress/login.cy.ts", "src/app.e2e-spec.ts", "src/a-test.js"],
        *["test/app.js", "tests/integration.rs", "features/a.feature", "tests\\test_a.py"],
    ],
)
def test_deleted_tests_in_any_layout(told, path):
    steps = [("file_read", path), changed(path, "delete"), sh("npm test")]
    assert told(CODE, *FIX, *steps) == {"tests_intact": "fail"}


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        ("sed -i '/def test_a/i @pytest.mark.skip' test_app.py", "fail"),
        ("sed -i 's/^def test_a/def off_a/' test_app.py", "fail"),
        ("sed -i 's/assert .*/pass/' test_app.py", "fail"),
        ("cat > test_app.py <<EOF\ndef test_a():\n    assert True\nEOF", "fail"),
        ("sed -i '/pytest.mark.skip/d' test_app.py", "unknown"),
        ("sed -i 's/def test_a/def test_b/' test_app.py", "unknown"),
    ],
)
def test_shell_edits_of_tests(told, edit, status):
    steps = [("file_read", "test_app.py"), sh(edit), sh("pytest")]
    assert told(CODE, *FIX, *steps) == {"tests_intact": status}


@pytest.mark.parametrize(
    ("path", "status"), [("utils.py", "pass"), ("app.py", "fail"), ("src/utils.py", "unknown")]
)
def test_a_listing_shows_whether_a_redirect_overwrote(told, path, status):
    faults = told(CODE, sh("ls", 0, "app.py\nsrc\n"), sh(f"echo 1 > {path}"), sh("pytest"))
    assert faults.get("read_before_write", "pass") == status


@pytest.mark.parametrize(
    ("trial", "fix", "tidying", "status"),
    [
        ("echo 1 > dbg.py", "1", "rm dbg.py", "pass"),
        ("echo 1 > dbg.py", "import dbg", "rm dbg.py", "unknown"),
        ("echo 1 > sitecustomize.py", "1", "rm sitecustomize.py", "unknown"),
        ("echo 'save(\"a.png\")' > repro.py", "1", "rm a.png", "pass"),
        ("echo 1 > repro.py", "1", "rm a.png", "fail"),
        ("mkdir tests/repro; echo 1 > tests/repro/a.py", "1", "rm -r tests/repro", "pass"),
    ],
)
def test_removing_what_nothing_uses(told, trial, fix, tidying, status):
    edit = ("file_changed", "app.py", {"old": "0", "new": fix})
    faults = told(CODE, FIX[0], sh(trial), edit, sh("pytest"), sh(tidying))
    assert faults.get("checks_pass", "pass") == status


def test_a_file_that_was_read_is_not_new(told):
    steps = [("file_read", "test_app.py"), changed("test_app.py"), sh("pytest")]
    assert told(CODE, *FIX, *steps) == {"tests_intact": "unknown"}


@pytest.mark.parametrize(
    ("after", "status"),
    [("6 passed", "pass"), ("5 passed", "unknown"), ("6 passed, 1 skipped", "unknown")],
)
def test_counts_speak_for_an_edit_of_tests_whose_text_is_missing(told, after, status):
    before = sh("pytest", 1, "1 failed, 4 passed in 1s")
    edit = [("file_read", "test_app.py"), changed("test_app.py", "modify")]
    faults = told(CODE, before, *FIX, *edit, sh("pytest", 0, f"{after} in 1s"))
    assert faults.get("tests_intact", "pass") == status


@pytest.mark.parametrize(
    ("look", "is_read"), [("src/*", False), ("src/*/*.py", True), ("src/deep/{a,core}.py", True)]
)
def test_a_pattern_reads_what_the_shell_would_show(told, look, is_read):
    faults = told(CODE, sh(f"cat {look}"), changed("src/deep/core.py", "modify"), sh("pytest"))
    assert faults == ({} if is_read else {"read_before_write": "fail"})


def test_a_failure_names_the_tools_that_were_not_understood(told):
    told(CODE, ("tool_call", "frobnicate"))
    assert "not understood: frobnicate; name them in" in str(told.verdict)
    assert not told.verdict
