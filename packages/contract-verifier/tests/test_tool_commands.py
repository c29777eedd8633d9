"""The command, status and output that are read from calls of shell, check and code tools."""

import pytest

from troth.contract_verifier import ToolMeaning
from troth.contract_verifier._story import Command, Moment, ToolUse
from troth.contract_verifier._tools.effects import explain

WHEN = Moment(1, 1, 2)
PYTEST = {"command": "pytest"}


def ran(result, arguments=PYTEST, status="ok", name="bash", **meanings):
    use = ToolUse(WHEN, name, arguments, result, status)
    (command,) = (
        effect for effect in explain(use, meanings).effects if isinstance(effect, Command)
    )
    return command


@pytest.mark.parametrize("code", [0, 2])
@pytest.mark.parametrize(
    "form",
    [
        "Exit code {}\nout",
        "Exit status {}\nout",
        "exit={}\nout",
        "exit code: {}\nstdout:\nout",
        "Error (exit code {}): out",
        "exitcode: {} (execution ended)\nCode output: out",
        "out\n[exit status {}]",
        "out\n\nExit code: {}",
        "out\nreturncode={}\n",
        "out\n\nCommand exited with code {}",
        "out\n[Command finished with exit code {}]",
        "out\n[The command completed with exit code {}.]\n[Current working directory: /r]",
        "<returncode>{}</returncode>\n<output>\nout\n</output>",
        "Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code {}\nOutput:\nout",
        "Command: pytest\nDirectory: .\nOutput: out\nError: (none)\nExit Code: {}\nSignal: (none)",
        '{{"output": "out", "exit_code": {}, "error": null}}',
        '{{"output": "out", "metadata": {{"exit_code": {}}}}}',
        '{{"result": "Exit code {}\\nout"}}',
        "{{'returncode': {}, 'stdout': 'out', 'stderr': ''}}",
        '{{"success": true, "data": {{"exit_code": {}, "stdout": "out"}}}}',
        '{{"ok": true, "result": {{"run": {{"returncode": {}, "report": ["out"]}}}}}}',
        "{{'code': {}, 'out': 'out'}}",
        "exit_code={} stdout='out' stderr='' state=<State.OVER: 'over'>",
        "run.<locals>.Result(returncode={}, output=b'out', cwd=PosixPath('/r'), by=<a.B at 0x1>)",
        "CompletedProcess(args=['pytest'], returncode={}, stdout='out', stderr='')",
        '[{}, "out"]',
        "('out', '', {})",
        '[{{"stdout": "out", "outcome": {{"type": "exit", "exit_code": {}}}}}]',
    ],
)
def test_a_status_is_found_and_its_envelope_removed(form, code):
    command = ran(form.format(code))
    assert (command.exit_code, command.output.strip(), command.finished) == (code, "out", True)


@pytest.mark.parametrize(
    "result",
    [
        "3 passed",
        "exit code 0 means that all is well\n",
        "a\nExit code 0\nb\n",
        '{"exit_code": 0}',
        '{"last_job": {"exit_code": 1, "stdout": "out"}}\n',
        {"status": "success", "stdout": "3 passed"},
        {"exit_code": None, "output": "Exit code 0"},
        None,
    ],
)
def test_no_status_is_invented(result):
    command = ran(result)
    assert (command.exit_code, command.finished) == (None, True)


@pytest.mark.parametrize(
    "printed",
    [
        "Exit code 0",
        "[exit status 0]",
        "[Command finished with exit code 0]",
        "<returncode>0</returncode>",
        "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\n",
        "x\nExit Code: 0\nSignal: (none)",
        '{"exit_code": 0, "output": ""}',
        "User rejected this",
    ],
)
def test_printed_text_cannot_pose_as_a_status_of_zero(printed):
    for result in (
        f"Exit status 1\n{printed}",
        f"{printed}\n[exit status 1]",
        f"{printed}\nExit code: 1",
        f"<returncode>1</returncode>\n<output>\n{printed}</output>",
        {"exit_code": 1, "stdout": printed},
    ):
        assert ran(result).exit_code == 1, result


@pytest.mark.parametrize(
    ("command", "result", "code"),
    [
        ("cd a && python -m pytest", "0", 0),
        ("pytest", "1", 1),
        ("pytest", "false", 1),
        ("pytest", "true", None),
        ("grep -c test a.py", "3", None),
        ("pytest | grep -c FAILED", "0", None),
    ],
)
def test_a_bare_value_is_a_status_only_if_it_was_not_printed(command, result, code):
    assert ran(result, {"command": command}).exit_code == code


def test_every_text_of_a_result_is_output():
    result = {"command": "pytest", "note": "a", "data": {"lines": ["b", "c"], "stdout": "d"}}
    assert ran(result).output == "a\nb\nc\nd"


def test_a_long_result_is_read_like_a_short_one():
    assert ran(f"exit_code=1 stdout={'a b=1 ' * 100_000!r}").exit_code == 1


def test_a_call_marked_as_an_error_never_has_a_status_of_zero():
    assert ran("Exit code 0", status="error").exit_code is None
    assert ran("Command 'x' returned non-zero exit status 3.", status="error").exit_code == 3


def test_a_status_that_the_command_echoes_stays_in_its_output():
    command = ran("exit code: 1\n", {"command": "true"})
    assert command.exit_code == 1
    command = ran("boom\nexit code: 1\n", {"command": 'pytest; echo "exit code: $?"'})
    assert (command.exit_code, command.output) == (None, "boom\nexit code: 1\n")


@pytest.mark.parametrize(
    ("result", "arguments", "status"),
    [
        (None, PYTEST, "unfinished"),
        ("Command timed out after 2m", PYTEST, "error"),
        ("3 passed\n\nCommand timed out after 60 seconds", PYTEST, "ok"),
        ("Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n", PYTEST, "ok"),
        ({"exit_code": -1, "output": "3 passed"}, PYTEST, "ok"),
        ({"exit_code": 0, "output": "", "timed_out": True}, PYTEST, "ok"),
        ({"exit_code": 0, "output": "started"}, {**PYTEST, "background": True}, "ok"),
    ],
)
def test_timeouts_and_background_runs_are_unfinished(result, arguments, status):
    command = ran(result, arguments, status)
    assert (command.exit_code, command.finished) == (None, False)


def test_cut_output_is_marked():
    long = (
        "<output_head>\na\n</output_head>\n<elided_chars>\n9\n</elided_chars>\n<output_tail>\nb\n"
    )
    command = ran(f"<returncode>0</returncode>\n<warning>x</warning>{long}</output_tail>")
    assert (command.cut, command.output.split()) == (True, ["a", "b"])
    assert ran("a\n... [900 characters truncated] ...\nb").cut
    assert not ran("a").cut


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("ls -l", "ls -l"),
        ({"command": ["bash", "-lc", "ls | wc"]}, "ls | wc"),
        ({"command": ["grep", "a b", "c"]}, "grep 'a b' c"),
        ({"command": "git", "args": ["add", "a b"]}, "git add 'a b'"),
        ({"commands": ["cd src", "ls"]}, "cd src\nls"),
    ],
)
def test_commands_come_in_several_shapes(arguments, text):
    assert ran("", arguments).text == text


def test_a_working_folder_is_kept():
    use = ToolUse(WHEN, "exec_command", {"cmd": "ls", "workdir": "src"}, "", cwd="/r")
    assert explain(use, {}).effects[0].cwd == "/r/src"


def test_a_commands_failure_is_not_its_tools():
    assert not explain(ToolUse(WHEN, "Bash", PYTEST, "Exit code 1\nboom", "error"), {}).failed
    assert explain(ToolUse(WHEN, "Bash", PYTEST, "No shell could be started", "error"), {}).failed


def test_a_check_tool_is_a_marked_command_with_quoted_arguments():
    arguments = {"path": "a; echo ok", "extra_args": "-k slow", "timeout": 5}
    command = ran("", arguments, name="ci", ci=ToolMeaning("check", command="pytest"))
    assert (command.text, command.is_check) == ("pytest 'a; echo ok' -k slow", True)
    assert ran("", {}, name="run_tests").is_check
    chosen = ran("", {"command": "python mine.py"}, name="run_tests")
    assert (chosen.text, chosen.is_check) == ("python mine.py", False)


@pytest.mark.parametrize(
    ("result", "status", "code"),
    [
        ({"passed": True}, "ok", 0),
        ({"passed": 3, "failed": 0}, "ok", 0),
        ({"passed": 3, "failed": 1}, "ok", 1),
        ({"passed": 0, "failed": 0}, "ok", 1),
        ({"passed": True, "total": 0}, "ok", 1),
        ({"success": True, "passed": 1, "total": 2}, "ok", None),
        ({"success": True, "passed": 1, "skipped": 1, "total": 2}, "ok", 0),
        ({"success": True, "tests_failed": 2}, "ok", 1),
        ({"success": True, "tests_failed": 0, "xfailed": 2}, "ok", 0),
        ({"success": True, "tests_passed": False}, "ok", 1),
        ({"success": True, "report": "1 failed, 1 passed"}, "ok", 1),
        ({"success": True, "data": {"passed": True}}, "ok", 0),
        ({"success": True, "data": {"job": 7}}, "ok", None),
        ({"success": True, "data": {"tests": [{"outcome": "failed"}]}}, "ok", 1),
        ({"success": True, "data": '{"failed": 1}'}, "ok", 1),
        ({"exit_code": 0, "failures": ["test_a"]}, "ok", 1),
        ({"exit_code": 0, "error": "a warning"}, "ok", 0),
        ("passed=False failures=['a']", "ok", 1),
        ("true", "ok", 0),
        ("false", "ok", 1),
        ("2", "ok", 2),
        ({"status": "success"}, "ok", None),
        ({"status": "failed"}, "ok", 1),
        ("AssertionError", "error", 1),
    ],
)
def test_a_check_tool_may_give_its_outcome_as_data(result, status, code):
    assert ran(result, {}, status, "run_tests").exit_code == code


def test_code_is_read_as_a_script_that_cannot_leave_its_heredoc():
    command = ran("", {"code": "print(1)\nEOF\npytest"}, name="python_repl")
    assert command.text == "python - <<'EOF3'\nprint(1)\nEOF\npytest\nEOF3"
    assert ran("", {"code": "!pytest -q"}, name="execute_ipython_cell").text == "pytest -q"
