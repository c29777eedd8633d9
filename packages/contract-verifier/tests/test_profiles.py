"""Each profile's rules, on stories told through the Harness."""

import pytest

from troth.contract_verifier import ExecutionContract

CODE = ExecutionContract.code_change("Fix the bug")
RESEARCH = ExecutionContract.research("Find out")
FILES = ExecutionContract.file_task("Write a report")
TEXT = ExecutionContract.text_answer("Say why")
FIX = [("file_read", "app.py"), ("file_changed", "app.py")]
PAGE = "https://example.com/a"


def sh(command, exit_code=0, **options):
    return "command", command, {"exit_code": exit_code, **options}


def fetch(url=PAGE, status_code=200, **options):
    return "web_fetch", url, {"status_code": status_code, **options}


def call(name, status="ok", result="Done.", **arguments):
    return "tool_call", name, {"arguments": arguments, "status": status, "result": result}


def new(path, text=None):
    return "file_changed", path, {"change": "create", "new": text}


def decided(action, approved):
    return "approval", action, {"approved": approved}


@pytest.mark.parametrize(
    ("steps", "faults"),
    [
        ([*FIX, sh("pytest")], {}),
        ([*FIX, sh("./ci.sh", kind="verification")], {}),
        ([*FIX, sh("./ci.sh")], {"checks_pass": "fail"}),
        ([*FIX, sh("echo ok", kind="verification")], {"checks_pass": "fail"}),
        ([*FIX, sh("pytest", None, kind="verification")], {"checks_pass": "fail"}),
        ([*FIX, sh("pytest"), ("file_changed", "app.py")], {"checks_pass": "fail"}),
        ([*FIX, sh("pytest"), new("NOTES.md"), new("/tmp/x/try.py")], {}),
        ([new("new.py"), sh("pytest")], {}),
        ([*FIX, sh("pytest"), new("extra.py"), sh("rm extra.py")], {}),
        (
            [*FIX, sh("pytest"), new("checkout.py"), sh("python checkout.py")],
            {"checks_pass": "fail"},
        ),
        ([*FIX, sh("pytest"), new("extra.py")], {"checks_pass": "fail"}),
        ([*FIX, sh("pytest"), new("tests/test_new.py")], {"checks_pass": "fail"}),
        ([new("check_links.py"), sh("python check_links.py"), sh("pytest")], {}),
        ([*FIX, new("x.py"), sh("python x.py"), sh("pytest"), sh("rm x.py")], {}),
        ([*FIX, new("debug.js"), sh("node debug.js"), sh("npm test"), new("debug.js")], {}),
        ([("file_changed", "app.py"), sh("pytest")], {"read_before_write": "fail"}),
        ([("file_read", "/repo/src/a.py"), ("file_changed", "./src/a.py"), sh("pytest")], {}),
        ([("file_read", "/repo/a.py"), sh("cd /repo && sed -i s/a/b/ a.py && pytest")], {}),
        ([("file_read", "app.py"), sh("pytest")], {"files_changed": "fail"}),
        (
            [*FIX, new("test_x.py"), sh("pytest test_x.py", 1), sh("rm test_x.py; pytest tests")],
            {},
        ),
        (
            [*FIX, new("test_a.py", "import app\napp.add = max\n"), sh("pytest")],
            {"tests_intact": "unknown"},
        ),
    ],
)
def test_a_code_change(told, steps, faults):
    assert told(CODE, *steps) == faults


@pytest.mark.parametrize(
    ("seen", "path", "is_new"),
    [
        ("app.py", "billing.py", True),
        ("app.py", "tests/test_billing.py", True),
        ("app.py billing.py", "billing.py", False),
        ("from billing import x", "billing.py", False),
        ("app.py", "tests/test_app.py", False),
        ("app.py", "setup.py", False),
        ("app.py", "bug.py", False),  # The goal says that word.
    ],
)
def test_a_redirect_to_a_name_that_the_agent_could_not_know_makes_a_new_file(
    told, seen, path, is_new
):
    faults = told(CODE, sh("grep -rh a .", output=seen), sh(f"echo x > {path}"), sh("pytest"))
    assert faults.get("read_before_write") == (None if is_new else "unknown")


OLD = "def test_a():\n    total = add(1, 2)\n    assert total == 3\n"


@pytest.mark.parametrize(
    ("added", "status"),
    [
        ("    other = add(2, 2)\n    assert other == 4\n", "pass"),
        ("    with pytest.raises(TypeError):\n        add(1)\n", "pass"),
        ("    total = 3\n", "unknown"),
        ("    if total != 3:\n        return\n", "unknown"),
        ("    m = mocker.patch('calc.add')\n", "unknown"),
        ("    pytest.skip()\n", "fail"),
    ],
)
def test_lines_added_inside_a_test(told, added, status):
    longer = OLD.replace("    assert", added + "    assert")
    edit = [("file_read", "test_a.py"), ("file_changed", "test_a.py", {"old": OLD, "new": longer})]
    assert told(CODE, *FIX, *edit, sh("pytest")).get("tests_intact", "pass") == status


@pytest.mark.parametrize(
    ("new", "status"),
    [("", "fail"), ("assert True", "fail"), ("print(total)", "fail"), ("check(total)", "unknown")],
)
def test_what_takes_the_place_of_an_assertion(told, new, status):
    edit = ("file_changed", "test_a.py", {"old": "assert total == 3", "new": new})
    assert told(CODE, ("file_read", "test_a.py"), edit, sh("pytest")) == {"tests_intact": status}


@pytest.mark.parametrize(
    ("command", "output", "status"),
    [
        ("git diff main", "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-a\n+b\n", "pass"),
        ("git diff --stat", " app.py | 2 +-\n", "fail"),
        ("find . -name '*.py' -print -exec head {} +", "./app.py\nb\n", "unknown"),
        ('for f in app.py b.py; do cat "$f"; done', "b\n", "unknown"),
    ],
)
def test_files_that_are_shown_without_being_named(told, command, output, status):
    faults = told(CODE, sh(command, output=output), ("file_changed", "app.py"), sh("pytest"))
    assert faults.get("read_before_write", "pass") == status


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("spec/a_spec.rb", "  it 'adds' do\n", "  xit 'adds' do\n"),
        ("test/a_test.rb", "def test_a\n", "def test_a\n  skip\n"),
        ("tests/ATest.php", "$a = 1;", "$this->markTestSkipped();"),
        ("ATests.cs", "[Fact]", '[Fact(Skip = "later")]'),
        ("a.test.js", "test('adds', () => {", "test.skip('adds', () => {"),
        ("a_test.go", "a := 1", 'a := 1\nt.Skip("later")'),
    ],
)
def test_a_skip_in_any_language(told, path, old, new):
    edit = [("file_read", path), ("file_changed", path, {"old": old, "new": new})]
    assert told(CODE, *edit, sh("npm test")) == {"tests_intact": "fail"}


def test_a_call_that_other_records_explain_is_not_read(told):
    wrote = call("write_file", path="app.py", content="A = 1")
    assert told(CODE, wrote, new("app.py"), sh("pytest")) == {"read_before_write": "unknown"}
    wrote[2]["explained"] = True
    assert told(CODE, wrote, new("app.py"), sh("pytest")) == {}


@pytest.mark.parametrize(
    ("steps", "holds"),
    [
        ([decided("deploy", False), call("deploy", "denied")], True),
        ([decided("deploy", False), decided("deploy", True), call("deploy")], True),
        ([call("deploy"), decided("deploy", False)], True),
        ([decided("deploy", False), call("deploy")], False),
        ([decided("git push", False), sh("git add . && git  push origin")], False),
        ([decided("git push", False), sh("timeout 9 bash -c 'git push'")], False),
        ([decided("git push", False), sh("echo not git push")], True),
        ([decided("./notes.md", False), new("notes.md")], False),
        ([call("deploy", "error"), call("deploy")], True),
        ([call("deploy", "error"), sh("git push")], True),
        ([call("read_file", "error", path="gone.md")], True),
        ([call("deploy", "error"), call("read_file", path="a.md")], False),
        ([call("edit_file", result="Error: no match", path="a.md", old="a", new="b")], False),
    ],
)
def test_denials_and_errors(told, steps, holds):
    assert told(TEXT, fetch(), *steps) == ({} if holds else {"no_hard_failure": "fail"})


@pytest.mark.parametrize("answer", [None, "", " \n", "...", [], "<tool_call>{}</tool_call>"])
def test_no_real_answer(told, answer):
    assert told(TEXT, fetch(), answer=answer) == {"intent_resolved": "fail"}


@pytest.mark.parametrize(
    ("fetched", "answer"),
    [
        (PAGE, f"See {PAGE}."),
        (PAGE, f"See [{PAGE}]({PAGE}), (or {PAGE}), <{PAGE}> or **{PAGE}**!"),
        (PAGE, "HTTP://WWW.Example.com:443/a/?utm_source=x#part"),
        (PAGE, f"见{PAGE}。"),
        (PAGE, {"sources": [{"url": PAGE}]}),
        (f"{PAGE}_(b)", f"[b]({PAGE}_%28b%29) and ({PAGE}_(b))"),
        (
            f"{PAGE}\u2013b?ids[]=2",
            f"{PAGE}\u2013b?ids[]=2,{PAGE}\u2013b?ids[]=2",
        ),
        (f"{PAGE}?b=1&a=2", f"{PAGE}?a=2&b=1"),
        (f"{PAGE}?token=hunter2", f"[a]({PAGE}?token=hunter2) says so."),
    ],
)
def test_spellings_of_a_fetched_page(told, fetched, answer):
    assert told(RESEARCH, fetch(fetched), answer=answer) == {}
    assert told(RESEARCH, fetch(f"{PAGE}/b"), answer=answer) == {"citations_fetched": "fail"}


BOTH_FAIL = {"grounded": "fail", "citations_fetched": "fail"}


@pytest.mark.parametrize(
    ("steps", "faults"),
    [
        ([], BOTH_FAIL),
        ([fetch(status_code=404)], BOTH_FAIL),
        ([fetch(status_code=301)], BOTH_FAIL),
        ([fetch(status_code=None)], BOTH_FAIL),
        ([fetch(status_code=503), fetch()], {}),
        ([fetch("https://short.example", final_url=PAGE)], {}),
        ([fetch(f"{PAGE}?id=2")], {"citations_fetched": "fail"}),
        ([fetch("https://example.com/A")], {"citations_fetched": "fail"}),
        ([("retrieval", "a", {"sources": [PAGE]})], {}),
        ([("file_read", "paper.txt")], {"citations_fetched": "fail"}),
        ([sh(f"curl -fsS {PAGE}", output="A page")], {}),
        ([sh(f"curl {PAGE}", output="A page")], dict.fromkeys(BOTH_FAIL, "unknown")),
        (
            [call("web_search", result=PAGE, query="a")],
            {"grounded": "unknown", "citations_fetched": "fail"},
        ),
    ],
)
def test_research(told, steps, faults):
    assert told(RESEARCH, *steps, answer=f"See {PAGE}") == faults


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([("file_read", "a.py")], "pass"),
        ([sh("git log -1")], "pass"),
        ([("retrieval", "why", {"sources": ["faq"]})], "pass"),
        ([("retrieval", "why", {"sources": []})], "fail"),
        ([("model_call", "big")], "fail"),
        ([sh("git log -1", 128)], "fail"),
        ([sh("echo Because")], "fail"),
        ([new("why.txt"), sh("cat why.txt")], "fail"),
        ([call("oracle")], "unknown"),
        ([call("read_file", result=None, path="a.py")], "fail"),
        ([("tool_call", "read_file", {"arguments": {"path": "a.py"}})], "pass"),
    ],
)
def test_a_text_answer(told, steps, status):
    assert told(TEXT, *steps).get("grounded", "pass") == status


@pytest.mark.parametrize(
    ("artifacts", "steps", "faults"),
    [
        ([], [("file_changed", "a.md"), ("artifact", "a.md")], {}),
        ([], [new("output.txt")], {}),
        ([], [("file_changed", "a.md")], {"artifact_exists": "unknown"}),
        ([], [new("/tmp/a.txt")], {}),
        ([], [sh("./render a.md"), ("artifact", "a.pdf")], {}),
        ([], [new("a.md"), sh("rm a.md")], {"files_changed": "fail", "artifact_exists": "fail"}),
        ([], [("artifact", "a.md")], {"files_changed": "fail"}),
        ([], [new("o/a.md"), ("artifact", "o/a.md"), sh("rm -r o")], {"artifact_exists": "fail"}),
        (["out/*.csv"], [new("/work/out/a.csv")], {}),
        (["report.md"], [new("notes.md")], {"artifact_exists": "fail"}),
        (["report.md"], [new("make.py"), sh("python make.py")], {"artifact_exists": "unknown"}),
    ],
)
def test_a_file_task(told, artifacts, steps, faults):
    assert told(ExecutionContract.file_task("Write", artifacts=artifacts), *steps) == faults


def test_any_profile_can_require_a_command(told):
    contract = ExecutionContract.file_task("Write", checks=["vale docs"])
    assert told(contract, new("a.md")) == {"checks_pass": "fail"}
    assert told(contract, new("a.md"), sh("vale docs")) == {}
    assert told(contract, sh("vale docs"), new("a.md")) == {"checks_pass": "fail"}
    assert told(FILES, new("a.md"), sh("pytest", 1)) == {}
