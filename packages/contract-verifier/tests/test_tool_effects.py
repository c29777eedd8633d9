"""What calls of well-known tools are taken to have done."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.contract_verifier import ToolMeaning
from troth.contract_verifier._patches import patch_changes
from troth.contract_verifier._story import Change, Fetch, Moment, Read, Retrieval, ToolUse
from troth.contract_verifier._tools.effects import explain

WHEN = Moment(1, 1, 2)
EDIT = {"path": "a.py", "old_string": "x", "new_string": "y"}
URL = "https://example.com/a"


def did(name, arguments, result="ok", status="ok", *, cwd=None, **meanings):
    return explain(ToolUse(WHEN, name, arguments, result, status, cwd=cwd), meanings).effects


def outline(changes):
    return [(c.path, c.kind, c.replaced, c.text) for c in changes]


@pytest.mark.parametrize(
    ("name", "arguments", "kind"),
    [
        ("Read", {"file_path": "a"}, "read"),
        ("readFile", {"filePath": "a"}, "read"),
        ("mcp__filesystem__read_text_file", {"path": "a"}, "read"),
        ("read_source_file", {"filename": "a"}, "read"),
        ("str_replace_editor", {"command": "view", "path": "a"}, "read"),
        ("str_replace_editor", {"command": "str_replace", "path": "a"}, "edit"),
        ("WRITE_TO_FILE", {"path": "a", "content": ""}, "write"),
        ("tweak", EDIT, "edit"),
        ("file_delete", {"file_path": "a"}, "delete"),
        ("sandbox_shell", {"cmd": "ls"}, "shell"),
        ("run_tests", {}, "check"),
        ("load_web_page", {"url": URL}, "fetch"),
        ("tavily_search", {"query": "q"}, "search"),
        ("TodoWrite", {"todos": []}, "ignore"),
        ("mcp__github__delete_file", {"owner": "o", "repo": "r", "path": "a"}, "ignore"),
        ("delete", {"customer_id": 3}, None),
        ("execute", {"sql": "SELECT 1"}, None),
        ("get_weather", {"city": "Oslo"}, None),
    ],
)
def test_tools_are_known_by_name_and_arguments(name, arguments, kind):
    assert explain(ToolUse(WHEN, name, arguments), {}).kind == kind


def test_a_kind_may_be_in_any_letter_case():
    assert ToolMeaning("SHELL", command="ls") == ToolMeaning("shell", command="ls")


def test_a_users_meaning_wins_and_can_name_the_argument():
    assert did("read_file", {"path": "a.py"}, read_file=ToolMeaning("ignore")) == []
    peek = ToolMeaning("read", argument="doc")
    (read,) = did("mcp__kit__Peek", {"why": "because", "doc": "a.py"}, peek=peek)
    assert read.path == "a.py"
    put = did("put", {"name": "a.py", "stuff": "x"}, put=ToolMeaning("write", argument="name"))
    assert outline(put) == [("a.py", "write", None, "x")]


@pytest.mark.parametrize(
    "result",
    [
        "Error: no such file or directory: a.py",
        "ERROR:\nInvalid `view_range` parameter",
        "File not found: a.py",
        "File does not exist.",
        "a.py: No such file or directory",
        "[Errno 2] No such file or directory: 'a.py'",
        "FileNotFoundError('a.py')",
        '{"error": "missing"}',
        "Sorry, I couldn't find a.py",
        "No file named a.py",
        "Path is outside the workspace",
        "Access to a.py is not allowed",
        {"exists": False},
        '{"exists": false, "tried": "a.py"}',
        {"found": False, "content": None},
        {"success": True, "data": {"error": "missing"}},
        "ok=False why='no such file'",
        "Result(content=None, error='missing', took=0.1)",
        {"result": None},
        "null",
        "false",
        {"status": "error", "error_message": "missing"},
        {"result": "Error reading a.py"},
        {"content": [{"type": "text", "text": "missing"}], "isError": True},
        "Here's the files and directories up to 2 levels deep in a.py:\n",
        "<path>a.py</path>\n<type>directory</type>\n",
    ],
)
def test_a_failed_read_or_a_listing_is_no_read(result):
    assert did("read_file", {"path": "a.py"}, result) == []


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ("a\nb\n", "a\nb\n"),
        ({"content": "a\nb\n", "status": "success"}, "a\nb\n"),
        ("Here's the result of running `cat -n` on a:\n     1\ta\n     2\tb\n", "a\nb\n"),
        ("     1\u2192a\n     2\u2192b\n\n<system-reminder>\nhm\n</system-reminder>\n", "a\nb\n"),
        ('{"content": "     1|a\\n     2|b", "truncated": false}', "a\nb\n"),
        ('{"error": "Oops", "title": "Shop"}', '{"error": "Oops", "title": "Shop"}'),
        ("Error handling\n==============\n", "Error handling\n==============\n"),
        ("ok=True content='a\\nb\\n'", "a\nb\n"),
        ("debug=False", "debug=False"),
        ("8080", "8080"),
        ("Connection refused\n", "Connection refused\n"),
        (None, None),
        ("a\n[Lines 1-1 of 9. Read on with start_line=2.]", None),
        ({"content": "a", "truncated": True}, None),
        ({"content": "a", "numLines": 1, "totalLines": 9}, None),
        ("     5\ta\n     6\tb\n", None),
        ("x" * 4000, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_read_has_text_only_when_that_is_the_whole_file(result, text):
    assert did("read_file", {"path": "a"}, result) == [Read(WHEN, "a", text=text)]


def test_a_range_of_lines_is_a_read_without_text():
    assert did("read_file", {"path": "a", "limit": 2}, "a\nb\n") == [Read(WHEN, "a")]


def test_a_search_reads_only_the_files_whose_lines_it_shows():
    shown = did("grep", {"pattern": "x"}, "a.py:3:x = 1\nsrc/b.py:9:x\na.py:4:x", cwd="/r")
    assert [read.path for read in shown] == ["/r/a.py", "/r/src/b.py"]
    assert [r.path for r in did("Grep", {"pattern": "x", "path": "a.py"}, "3:x = 1")] == ["a.py"]
    assert did("Grep", {"pattern": "x"}, "Found 2 files\na.py\nb.py") == []
    assert did("Grep", {"pattern": "x", "output_mode": "count"}, "a.py:3") == []
    assert did("Grep", {"pattern": "x", "path": "a.py"}, "No matches found") == []


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        ("File created successfully at: a.py", "create"),
        ("Successfully created and wrote to new file: a.py.", "create"),
        ({"type": "create", "content": "The user rejected this."}, "create"),
        ("Successfully overwrote file: a.py.", "modify"),
        ({"type": "update", "content": "Created by hand"}, "modify"),
        ("Created or overwrote a.py", "write"),
        ("Wrote 3 bytes", "write"),
    ],
)
def test_a_write_is_new_only_if_its_result_says_so(result, kind):
    changes = did("write_file", {"path": "a.py", "content": "z"}, result)
    assert outline(changes) == [("a.py", kind, None, "z")]


@pytest.mark.parametrize(
    ("name", "arguments", "passages"),
    [
        ("Edit", EDIT, [("x", "y")]),
        (
            "MultiEdit",
            {"path": "a.py", "edits": [EDIT, {"old": "1", "new": ""}]},
            [("x", "y"), ("1", "")],
        ),
        ("edit_file", {"path": "a.py", "edits": [{"oldText": "x", "newText": "y"}]}, [("x", "y")]),
        ("text_editor", {"command": "str_replace", "path": "a.py", "old_str": "x"}, [("x", "")]),
        (
            "text_editor",
            {"command": "insert", "path": "a.py", "insert_line": 1, "new_str": "y"},
            [("", "y")],
        ),
        (
            "replace_in_file",
            {"path": "a.py", "diff": "------- SEARCH\nx\n=======\ny\n+++++++ REPLACE"},
            [("x\n", "y\n")],
        ),
        ("edit_file", {"target_file": "a.py", "code_edit": "# ... existing code"}, [(None, None)]),
        (
            "apply_patch",
            {"operation": {"type": "update_file", "path": "a.py", "diff": "@@\n-x\n+y\n"}},
            [("x\n", "y\n")],
        ),
    ],
)
def test_edits_keep_their_old_and_new_passages(name, arguments, passages):
    changes = did(name, json.dumps(arguments))
    assert outline(changes) == [("a.py", "modify", old, new) for old, new in passages]
    assert len({change.when.part for change in changes}) == len(changes)


@pytest.mark.parametrize(
    "result",
    [
        "ERROR:\nNo replacement was performed",
        "<tool_use_error>String to replace not found in file.</tool_use_error>",
        "Could not find the exact text in a.py.",
        "old_string not found in a.py",
        "apply_patch verification failed: Failed to find expected lines",
        '{"success": false, "error": "Found 3 matches for old_string."}',
        "{'status': 'error', 'written': False}",
        "ok=False error='Permission denied'",
        "Error: ValueError('a.py has no such passage.')\n Please fix your mistakes.",
        "FileNotFoundError: [Errno 2] No such file or directory: '/r/a.py'",
        "Error: 'saved = format(x)' was not found in lint/saved.py",
        "Your proposed edit has introduced new syntax error(s). Please retry.",
        "Error: 1 validation error for edit_file",
        "File has not been read yet. Read it first before writing to it.",
        "Failed to edit, 0 occurrences found for old_string in a.py. No edits made.",
        "Refused: path outside workspace",
        "Not allowed",
        "Write blocked: read-only",
    ],
)
def test_an_edit_that_failed_in_words_changed_nothing(result):
    assert did("edit_file", EDIT, result) == []
    assert explain(ToolUse(WHEN, "edit_file", EDIT, result), {}).failed


@pytest.mark.parametrize("status", ["ok", "error"])
@pytest.mark.parametrize(
    "result",
    [
        {"written": True, "error": "flake8: E999, name not found"},
        "Failed to format a.py with black",
        "Error: syntax error at line 2 (file was saved)",
        "SyntaxError: invalid syntax",
        "FileNotFoundError: [Errno 2] No such file or directory: 'isort'",
        "Error: sh: isort: command not found",
        "Error: 2 of 3 edits applied. The third was not found.",
        "KeyError: 'size'",
        "ok=False error='disk full'",
        '{"success": false}',
        '[false, "oops"]',
        "false",
        False,
    ],
)
def test_a_write_that_complains_may_have_happened(result, status):
    use = ToolUse(WHEN, "save_file", {"path": "a.py", "content": "z"}, result, status)
    _, changes, failed = explain(use, {})
    assert ([(change.path, change.certain) for change in changes], failed) == (
        [("a.py", False)],
        True,
    )


@pytest.mark.parametrize(
    "result",
    [None, "null", "true", "12", "ok=True error=None", "Wrote denied.py", "File blocked.py saved"],
)
def test_a_write_without_a_complaint_happened(result):
    (change,) = did("write_file", {"path": "a.py", "content": "z"}, result)
    assert change.certain


def test_a_refused_call_did_nothing_and_is_no_failure():
    for use in (
        ToolUse(WHEN, "edit_file", EDIT, status="denied"),
        ToolUse(WHEN, "bash", {"command": "rm a"}, "User rejected the tool call", "error"),
        ToolUse(WHEN, "edit_file", EDIT, {"error": "This tool call is rejected."}),
    ):
        assert (explain(use, {}).effects, explain(use, {}).failed) == ([], False)


def test_a_lookup_that_finds_nothing_is_no_failure():
    assert not explain(ToolUse(WHEN, "find_customer", {"id": 1}, "Not found"), {}).failed
    assert explain(ToolUse(WHEN, "find_customer", {"id": 1}, "Error: database is down"), {}).failed


def test_an_edit_that_was_cut_off_may_have_happened():
    for result, status in ((None, "unfinished"), ("TimeoutError: timed out", "error")):
        (change,) = did("edit_file", EDIT, result, status)
        assert (change.path, change.certain) == ("a.py", False)


def test_moves_deletes_and_undoing():
    left, arrived = did("move_file", {"source": "a.py", "destination": "b.py"})
    assert (left.kind, left.moved_to, arrived.path) == ("delete", "b.py", "b.py")
    assert outline(did("delete_file", "a.py")) == [("a.py", "delete", None, None)]
    (undone,) = did("str_replace_editor", {"command": "undo_edit", "path": "a.py"})
    assert (undone.path, undone.cause) == ("a.py", "restore")


def test_windows_paths_are_spelled_as_git_bash_does():
    (read,) = did("Read", {"file_path": "C:\\repo\\src\\a.py"}, cwd="C:\\repo")
    assert [read.path, did("Read", {"path": "src\\a.py"}, cwd="C:\\repo")[0].path] == 2 * [
        "/c/repo/src/a.py"
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "paths"),
    [
        ("send_message", {"to": "a", "content": "b"}, []),
        ("create_ticket", {"title": "a"}, []),
        ("Task", {"prompt": "Look", "subagent_type": "Explore"}, []),
        ("Task", {"prompt": "Fix it", "subagent_type": "general-purpose"}, [None]),
        ("reformat_and_save", {"path": "a.py"}, ["a.py"]),
        ("refactor_code", {"symbol": "f"}, [None]),
        ("write", {"target": "a.py", "body": "x"}, ["a.py"]),
        ("store_file", {"target": "a.py", "body": "x"}, ["a.py"]),
        ("put", {"items": [{"key": "src/a.ts", "value": "x"}]}, ["src/a.ts"]),
        ("frob", {"where": "a.py", "what": "def f():\n    pass"}, ["a.py"]),
        ("replace_function", {"name": "f", "new_source": "f = 1"}, [None]),
        ("update_symbol", {"name": "f", "to": "function f() {}"}, [None]),
        ("update_user", {"email": "a@b.com", "site": "https://b.com/a.html", "code": "NO"}, []),
        ("create_issue", {"title": "a.py", "body": "def f(): pass"}, []),
        ("upload", {"name": "a.json"}, []),
        ("explain", {"target": "a.py"}, []),
        ("git_checkout", {"branch": "main"}, [None]),
        ("exec", "text(await tools.apply_patch(patch))", [None]),
    ],
)
def test_an_unknown_tool_is_suspected_only_if_it_may_write(name, arguments, paths):
    assert [(c.path, c.certain) for c in did(name, arguments)] == [(p, False) for p in paths]


@pytest.mark.parametrize(
    ("result", "ok", "code"),
    [
        ("A page on 404 errors.", True, None),
        ("Error Handling - The Book", True, None),
        ({"status_code": 200, "text": "hello"}, True, 200),
        ('{"status": 404, "body": "gone"}', False, 404),
        ("Connection pooling, explained", True, None),
        ("status_code=200 text='hello'", True, 200),
        ("<Response [200]>", True, 200),
        ("<Response [404]>", False, 404),
        ("Request failed: 404", False, 404),
        ("Client error '404 Not Found' for url", False, 404),
        ("Page(status_code=404, text='nope')", False, 404),
        ((404, "nope"), False, 404),
        ('[404, "nope"]', False, 404),
        ("Request timed out", False, None),
        ("Connection refused", False, None),
        ("<urlopen error [Errno -2] Name or service not known>", False, None),
        ("null", None, None),
        ("HTTP 503", False, 503),
        ("404 Not Found", False, 404),
        ("<html><title>404 Not Found</title>", False, 404),
        ("Failed to fetch url: x", False, None),
        ("REDIRECT DETECTED: The URL redirects to a different host.", False, None),
        (None, None, None),
    ],
)
def test_a_fetch_is_ok_only_if_a_page_came(result, ok, code):
    assert did("fetch_url", {"url": URL}, result) == [Fetch(WHEN, URL, ok, code)]


def test_a_redirect_is_a_second_fetch():
    fetches = did("fetch", {"url": URL}, {"status": 200, "final_url": URL + "/b", "text": "hi"})
    assert [(fetch.url, fetch.ok) for fetch in fetches] == [(URL, True), (URL + "/b", True)]


def test_only_documents_whose_text_was_given_are_sources():
    links = {"results": [{"url": URL, "title": "A", "content": "a snippet"}]}
    assert did("web_search", {"query": "q"}, links) == [Retrieval(WHEN, "q")]
    documents = [{"page_content": "text", "metadata": {"source": URL}}]
    assert did("retrieve", {"query": "q"}, documents) == [Retrieval(WHEN, "q", (URL,))]
    for nothing in (
        [],
        "No results found.",
        {"results": []},
        "Error: quota",
        "Request timed out",
        "false",
    ):
        assert did("web_search", {"query": "q"}, nothing) == []


def test_an_envelope_patch_gives_each_files_changes():
    patch = (
        "*** Begin Patch\n*** Add File: new.py\n+a\n*** Delete File: /abs/old.py\n"
        "*** Update File: a.py\n*** Move to: b.py\n@@ def f():\n keep\n-x\n+y\n@@\n+z\n"
        "*** End of File\n*** End Patch\n"
    )
    assert outline(did("apply_patch", patch, cwd="/r")) == [
        ("/r/new.py", "create", None, "a\n"),
        ("/abs/old.py", "delete", None, None),
        ("/r/a.py", "modify", "keep\nx\n", "keep\ny\n"),
        ("/r/a.py", "modify", "", "z\n"),
        ("/r/a.py", "delete", None, None),
        ("/r/b.py", "create", None, None),
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_unified_diff_gives_each_files_changes(newline):
    diff = (
        "diff --git a/q.sql b/q.sql\nindex 1..2 100644\n--- a/q.sql\n+++ b/q.sql\n"
        "@@ -1,2 +1,2 @@\n--- old note\n+++ new note\n keep\n\\ No newline at end of file\n"
        "diff --git a/x y.py b/z.py\nsimilarity index 100%\nrename from x y.py\nrename to z.py\n"
        "diff --git a/gone.py b/gone.py\ndeleted file mode 100644\n"
        "--- a/gone.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"
        "--- /dev/null\n+++ b/new.py\t2020-01-01\n@@ -0,0 +1 @@\n+b\n"
    )
    assert outline(patch_changes(diff.replace("\n", newline), Change(WHEN, None), "")) == [
        ("q.sql", "modify", "-- old note\nkeep\n", "++ new note\nkeep\n"),
        ("x y.py", "delete", None, None),
        ("z.py", "create", None, None),
        ("gone.py", "delete", None, None),
        ("new.py", "create", None, "b\n"),
    ]


def test_a_patch_whose_tool_exits_with_an_error_changed_nothing():
    result = '{"output": "Failed to find expected lines", "metadata": {"exit_code": 1}}'
    assert did("apply_patch", "*** Delete File: a.py", result) == []


def test_a_patch_that_cannot_be_read_may_have_changed_anything():
    assert [(c.path, c.certain) for c in did("apply_patch", {"input": "?"})] == [(None, False)]


KEYS = (
    "path command content old_string new_string edits files url urls query results operation diff "
    "exit_code status error output metadata result args code source destination mode type text"
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)
NAMES = "read_file grep write_file edit_file text_editor apply_patch move_file bash run_tests "
NAMES += "python fetch web_search retrieve task write_stdin delete_file other"


@settings(derandomize=True, database=None, max_examples=30, deadline=None)
@given(JSON, JSON, st.sampled_from(["ok", "error", "unfinished"]))
def test_any_arguments_and_result_can_be_read(arguments, result, status):
    for name in NAMES.split():
        use = ToolUse(WHEN, name, arguments, result, status)
        effects = explain(use, {}).effects
        if status != "ok":
            assert not any(isinstance(e, Read) or getattr(e, "certain", False) for e in effects)
