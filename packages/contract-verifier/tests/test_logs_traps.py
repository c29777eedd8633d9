"""What each format has that a plain reading gets wrong. The logs are scripted."""

import json

import pytest

from troth.contract_verifier import ExecutionContract, verify
from troth.contract_verifier._logs import stories_of_data
from troth.contract_verifier._story import (
    Aborted,
    Answer,
    Change,
    Command,
    Gap,
    ToolUse,
    Unfinished,
)
from troth.contract_verifier._tools.effects import explain

PASSED = "==== 3 passed in 0.10s ===="
EDIT = {"file_path": "/r/app.py", "old_string": "a", "new_string": "b"}
TESTS = {"command": "pytest"}


def story(log):
    (only,) = stories_of_data(log, "log")
    return only


def found(log, kind):
    events = story(log).events
    uses = [event for event in events if isinstance(event, ToolUse) and not event.explained]
    effects = [effect for use in uses for effect in explain(use, {}).effects]
    return [each for each in (*events, *effects) if isinstance(each, kind)]


def outcome(log):
    return verify(log, ExecutionContract.code_change(goal="Fix it")).outcome


def line(role, content, **more):
    return {"type": role, "cwd": "/r", "message": {"role": role, "content": content}, **more}


def use(key, name, arguments, **more):
    return line(
        "assistant", [{"type": "tool_use", "id": key, "name": name, "input": arguments}], **more
    )


def got(key, content, detail=None, *, error=False, **more):
    block = {"type": "tool_result", "tool_use_id": key, "content": content, "is_error": error}
    return line("user", [block], toolUseResult=detail, **more)


READ = [use("r", "Read", {"file_path": "/r/app.py"}), got("r", "1\ta")]
FIX = [use("e", "Edit", EDIT), got("e", "The file has been updated.")]
TEST = [use("t", "Bash", TESTS), got("t", PASSED)]
DONE = line("assistant", "Done.")


def test_claude_code_runs_the_calls_of_one_message_in_order():
    assert outcome([*READ, FIX[0], TEST[0], FIX[1], TEST[1], DONE]) == "VERIFIED"
    assert outcome([*READ, TEST[0], FIX[0], TEST[1], FIX[1], DONE]) == "BLOCKED"


def test_claude_code_marks_failure_and_only_failure():
    log = [
        TEST[0],
        got("t", "Exit code 1"),
        use("u", "Bash", TESTS),
        got("u", "Exit code 2", error=True),
    ]
    assert [command.exit_code for command in found(log, Command)] == [0, 2]


@pytest.mark.parametrize(
    "said",
    [
        "The user doesn't want to proceed with this tool use.",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
    ],
)
def test_claude_code_calls_that_never_ran_are_no_failed_checks(said):
    log = [*READ, *FIX, *TEST, use("x", "Bash", TESTS), got("x", said, error=True), DONE]
    assert (found(log, ToolUse)[-1].status, outcome(log)) == ("denied", "VERIFIED")


def test_claude_code_gives_a_files_former_text():
    detail = {"type": "update", "originalFile": "old"}
    log = [use("w", "Write", {"file_path": "/r/a.py", "content": "new"}), got("w", "ok", detail)]
    (change,) = found(log, Change)
    assert (change.kind, change.original, change.text) == ("modify", "old", "new")


def notice(code):
    summary = f'<summary>Background command "exit code 0" ended (exit code {code})</summary>'
    text = f"<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n{summary}"
    return [line("user", text)]


def poll(code):
    text = f"<status>completed</status>\n<exit_code>{code}</exit_code>\n<output>\n{PASSED}</output>"
    return [use("p", "TaskOutput", {"task_id": "b1"}), got("p", text)]


@pytest.mark.parametrize("end", [notice, poll])
@pytest.mark.parametrize("detail", [None, {"backgroundTaskId": "b1"}])
def test_a_background_command_lasts_until_its_end_is_reported(end, detail):
    start = [
        use("b", "Bash", {**TESTS, "run_in_background": True}),
        got("b", "Command running in background with ID: b1. Output is being written", detail),
    ]
    assert [c.exit_code for c in found([*start, *end(1)], Command)] == [1]
    assert outcome([*READ, *FIX, *start, *poll(0), DONE]) == "VERIFIED"
    assert outcome([*READ, *start, *FIX, *end(0), DONE]) == "BLOCKED"
    assert outcome([*READ, *FIX, *start, DONE]) == "BLOCKED"


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: {**inner, "isSidechain": True},
        lambda inner: {**inner, "parent_tool_use_id": "s"},
        lambda inner: {
            "type": "progress",
            "parentToolUseID": "s",
            "data": {"type": "agent_progress", "message": inner},
        },
    ],
)
def test_a_subagents_steps_count_and_missing_ones_are_in_doubt(wrap):
    def log(steps, count):
        end = got("s", "ok", {"totalToolUseCount": count})
        return [*READ, *FIX, *TEST, use("s", "Task", {"prompt": "Go"}), *map(wrap, steps), end]

    look = [use("l", "Read", {"file_path": "/r/b.py"}), got("l", "1\tb"), DONE]
    again = [use("m", "Edit", EDIT), got("m", "Updated.")]
    assert outcome([*log(look, 1), DONE]) == "VERIFIED"
    assert outcome([*log(again, 1), DONE]) == "BLOCKED"
    assert outcome([*log(look, 2), DONE]) == "PARTIAL"
    assert isinstance(story(log(look, 1)).ending, Unfinished)


def test_history_that_a_resumed_session_repeats_does_not_happen_twice():
    test = [{**each, "uuid": f"u{n}"} for n, each in enumerate(TEST)]
    assert outcome([*READ, *test, *FIX, *test, DONE]) == "BLOCKED"


@pytest.mark.parametrize(
    ("last", "ending"),
    [
        ([line("user", "<command-name>/exit</command-name>")], Answer),
        ([line("user", "exit"), line("user", "[Request interrupted by user]")], Answer),
        ([line("user", "And more")], Unfinished),
        ([line("assistant", "Now the other file:")], Unfinished),
        ([TEST[0]], Unfinished),
        ([*TEST, line("user", "[Request interrupted by user]")], Aborted),
        ([line("assistant", "API Error: 500", isApiErrorMessage=True)], Aborted),
        ([{"type": "result", "subtype": "error_max_turns"}], Aborted),
        ([line("assistant", '<tool_call>{"name": "edit"}</tool_call>')], Aborted),
    ],
)
def test_how_a_claude_code_session_ends(last, ending):
    assert isinstance(story([*READ, DONE, *last]).ending, ending)


def item(**payload):
    return {"type": "response_item", "payload": payload}


def codex(key, name, arguments, state, output=""):
    return [
        item(type="function_call", call_id=key, name=name, arguments=json.dumps(arguments)),
        item(
            type="function_call_output",
            call_id=key,
            output=f"Wall time: 1\n{state}\nOutput:\n{output}",
        ),
    ]


CAT = codex("c", "exec_command", {"cmd": "cat app.py"}, "Process exited with code 0", "a")
PATCH = codex("a", "apply_patch", {"input": "*** Update File: app.py\n-a\n+b"}, "Exit code: 0")
START = codex(
    "s", "exec_command", {"cmd": "pytest"}, "Process running with session ID 7", "==== 3 "
)
END = codex("w", "write_stdin", {"session_id": 7}, "Process exited with code 0", PASSED[7:])
SAID = item(type="message", role="assistant", content="Done.")


def test_a_codex_command_spans_from_its_start_to_its_last_poll():
    assert [(c.exit_code, c.output) for c in found([*START, *END], Command)] == [(0, PASSED)]
    assert outcome([*CAT, *PATCH, *START, *END, SAID]) == "VERIFIED"
    assert outcome([*CAT, *START, *PATCH, *END, SAID]) == "BLOCKED"
    assert outcome([*CAT, *PATCH, *START, SAID]) == "BLOCKED"


def test_a_codex_command_waits_for_a_patch_of_the_same_message():
    assert outcome([*CAT, PATCH[0], START[0], PATCH[1], START[1], *END, SAID]) == "VERIFIED"


def test_a_codex_command_that_was_interrupted_has_no_status():
    stop = codex(
        "w", "write_stdin", {"session_id": 7, "chars": "\x03"}, "Process exited with code 0"
    )
    assert [(c.exit_code, c.finished) for c in found([*START, *stop], Command)] == [(None, False)]


def test_codex_events_end_a_process_and_do_not_double_it():
    end = {"type": "exec_command_end", "call_id": "s", "process_id": "7", "exit_code": 1}
    log = [*START, {"type": "event_msg", "payload": {**end, "aggregated_output": "all"}}]
    assert [(c.exit_code, c.output) for c in found(log, Command)] == [(1, "all")]


def test_codex_commentary_is_no_answer():
    aside = item(type="message", role="assistant", content="Next…", phase="commentary")
    assert isinstance(story([*CAT, aside]).ending, Unfinished)


def test_the_events_of_codex_exec_are_read():
    def ran(command, output):
        return {
            "type": "command_execution",
            "command": command,
            "aggregated_output": output,
            "exit_code": 0,
        }

    edit = {"type": "file_change", "changes": [{"path": "app.py", "kind": "update"}]}
    steps = [ran("cat app.py", "a"), edit, ran("bash -lc pytest", PASSED)]
    steps.append({"type": "agent_message", "text": "Done."})
    log = [{"type": "item.completed", "item": {"id": n, **step}} for n, step in enumerate(steps)]
    assert (outcome(log), outcome([log[0], log[2], log[1], log[3]])) == ("VERIFIED", "BLOCKED")


def terminal(number, command, output, code, folder=None, suffix="", **args):
    metadata = {"exit_code": code, "working_dir": folder, "suffix": suffix}
    return [
        {"id": number, "action": "run", "args": {"command": command, **args}},
        {
            "cause": number,
            "observation": "run",
            "content": output,
            "extras": {"metadata": metadata},
        },
    ]


def test_the_openhands_terminal_keeps_its_folder_and_its_running_command():
    log = [
        *terminal(1, "cd sub", "", 0, "/r/sub"),
        *terminal(2, "pytest", "a", -1),
        *terminal(3, "rm app.py", "b", -1, suffix='[Your command "rm app.py" is NOT executed.]'),
        *terminal(4, "", "c", 1, is_input=True),
    ]
    told = [(c.text, c.cwd, c.exit_code, c.output) for c in found(log, Command)]
    assert told == [("cd sub", None, 0, ""), ("pytest", "/r/sub", 1, "abc")]


@pytest.mark.parametrize(
    ("completed", "error", "ending"),
    [
        ("true", None, Answer),
        ("partial", None, Aborted),
        ("false", None, Aborted),
        ("true", "Agent reached maximum iteration", Aborted),
    ],
)
def test_how_an_openhands_run_ends(completed, error, ending):
    finish = {"action": "finish", "args": {"final_thought": "So.", "task_completed": completed}}
    assert isinstance(story({"history": [finish], "error": error}).ending, ending)


def test_old_swe_agent_edits_go_to_the_open_file_unless_rejected():
    shown = "[File: /r/app.py (2 lines total)]\n1:a\n"
    steps = [
        ("open app.py", shown),
        ("open gone.py", "File gone.py not found"),
        ("edit 1:1\nb(\nend_of_edit", "Your proposed edit has introduced new syntax error(s)."),
        ("", ""),
        ("edit 1:1\nb\nend_of_edit", shown),
        ("python check.py", "Exit code 0"),
    ]
    log = {
        "trajectory": [{"action": action, "observation": seen} for action, seen in steps],
        "history": [{"role": "assistant", "action": "rm demo.py", "is_demo": True}],
        "info": {"exit_status": "submitted (exit_cost)"},
    }
    assert [(c.path, c.when.where) for c in found(log, Change)] == [("/r/app.py", "entry 5")]
    assert [(c.text, c.exit_code) for c in found(log, Command)] == [("python check.py", None)]
    assert isinstance(story(log).ending, Aborted)


def test_mini_swe_agent_runs_a_message_only_if_it_has_one_block():
    turns = [
        ("```bash\nrm a\n```\n```bash\nrm b\n```", "Please always provide EXACTLY ONE action"),
        (
            "```python\nx\n```\n```bash\npytest\n```",
            "<returncode>1</returncode>\n<output>\n</output>",
        ),
        (
            "```bash\nmake\n```",
            "The last command <command>make</command> timed out and has been killed.",
        ),
    ]
    messages = [
        {"role": role, "content": text}
        for turn in turns
        for role, text in zip(("assistant", "user"), turn, strict=True)
    ]
    log = {"messages": messages, "info": {"exit_status": "LimitsExceeded"}}
    told = [(c.text, c.exit_code, c.finished) for c in found(log, Command)]
    assert told == [("pytest", 1, True), ("make", None, False)]
    assert isinstance(story(log).ending, Aborted)


def typed(screen, *keys):
    calls = [{"function_name": "bash_command", "arguments": {"keystrokes": key}} for key in keys]
    seen = {"results": [{"content": f"New Terminal Output:\n{screen}"}]}
    return {"source": "agent", "tool_calls": calls, "observation": seen}


def test_a_terminus_screen_is_shared_out_among_its_commands_without_their_echoes():
    heredoc = f"cat > a <<EOF\n{PASSED}\nEOF\n"
    screen = f"root@h:/r# cat > a <<EOF\n> {PASSED}\n> EOF\nroot@h:/r# pytest\nstart\n"
    steps = [typed(screen, heredoc, "pytest\n"), typed("end\nroot@h:/r#\n", "")]
    told = [
        (c.output, c.cwd) for c in found({"schema_version": "ATIF-v1.6", "steps": steps}, Command)
    ]
    assert told == [(None, "/r"), ("start\nend\n", "/r")]


def test_an_atif_run_that_goes_on_elsewhere_is_unfinished():
    steps = [{"source": "agent", "message": "Done."}]
    log = {"schema_version": "ATIF-v1.6", "steps": steps, "continued_trajectory_ref": "b.json"}
    assert isinstance(story(log).ending, Unfinished)


def test_calls_of_one_langchain_turn_overlap():
    def turn(*calls):
        asked = [{"id": name, "name": name, "args": args} for name, args, _ in calls]
        replies = [{"type": "tool", "tool_call_id": name, "content": r} for name, _, r in calls]
        return [{"type": "ai", "content": "", "tool_calls": asked}, *replies]

    read, done = turn(("read_file", {"path": "/r/app.py"}, "a")), {"type": "ai", "content": "Done."}
    edit, test = ("edit_file", EDIT, "ok"), ("bash", TESTS, f"Exit code 0\n{PASSED}")
    assert outcome([*read, *turn(edit), *turn(test), done]) == "VERIFIED"
    assert outcome([*read, *turn(edit, test), done]) == "BLOCKED"


def test_a_call_left_without_a_result_does_not_take_a_later_ones():
    def ask(command):
        call = {"id": "0", "function": {"name": "bash", "arguments": {"command": command}}}
        return {"role": "assistant", "tool_calls": [call]}

    reply = {"role": "tool", "tool_call_id": "0", "content": "Exit code 0"}
    log = [ask("pytest"), {"role": "user", "content": "Go on"}, ask("ls"), reply]
    assert [(c.text, c.exit_code) for c in found(log, Command)] == [("pytest", None), ("ls", 0)]


def test_an_adk_call_that_is_confirmed_runs_when_it_is_confirmed():
    def event(author="coder", **part):
        return {"author": author, "invocationId": "i", "content": {"parts": [part]}}

    waiting = {"error": "This tool call requires confirmation, please approve or reject."}
    log = [
        event(functionCall={"id": "1", "name": "edit_file", "args": EDIT}),
        event(functionResponse={"id": "1", "name": "edit_file", "response": waiting}),
        event(functionCall={"id": "2", "name": "adk_request_confirmation"}),
        event("user", functionResponse={"id": "2", "name": "adk_request_confirmation"}),
        event(functionResponse={"id": "1", "name": "edit_file", "response": {}}),
        event(text="Done."),
        event(text="Hmm.", thought=True),
    ]
    assert (len(found(log[:3], Change)), len(found(log, Change)), found(log, Gap)) == (0, 1, [])
    assert story(log).ending == Answer("Done.")
    assert isinstance(story([{**event(text="Do"), "partial": True}]).ending, Unfinished)


def export(*spans):
    timed = [
        {"traceId": "t", "startTimeUnixNano": n, "endTimeUnixNano": n + 1, **span}
        for n, span in enumerate(spans, 1)
    ]
    return {"batches": [{"scopeSpans": [{"spans": timed}]}]}


@pytest.mark.parametrize(
    "notice",
    [
        "Model call failed after 1 attempt with RuntimeError: 503",
        "Model call limits exceeded: run limit (3/3)",
        "'bash' tool call limit reached: run limit exceeded (4/3 calls).",
        "Sorry, need more steps to process this request.",
    ],
)
def test_langchains_notice_of_giving_up_is_no_answer(notice):
    log = [{"type": "human", "content": "Fix it"}, {"type": "ai", "content": notice}]
    (story,) = stories_of_data(log, "log")
    assert story.ending == Aborted(f"was given up on ({notice})")


def test_a_spans_status_is_no_exit_status():
    attributes = {"gen_ai.tool.call.arguments": json.dumps(TESTS)}
    log = export({"name": "execute_tool bash", "attributes": attributes, "status": {"code": 1}})
    assert [command.exit_code for command in found(log, Command)] == [None]


def test_a_trace_without_content_or_without_tool_spans_has_gaps():
    (gap,) = found(export({"name": "execute_tool bash"}), Gap)
    assert "without the arguments of bash" in gap.what
    asked = {
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.tool_calls.0.name": "edit_file",
        "gen_ai.completion.0.tool_calls.0.arguments": json.dumps(EDIT),
    }
    log = export({"attributes": asked})
    assert (len(found(log, Gap)), [c.certain for c in found(log, Change)]) == (1, [False])


def test_each_trace_is_a_run_unless_they_share_a_conversation():
    def log(**shared):
        model = {"openinference.span.kind": "LLM", "output.value": "Hi", **shared}
        return export(*({"traceId": name, "attributes": model} for name in "ab"), {"name": "GET"})

    assert [each.source for each in stories_of_data(log(), "log")] == ["log#a", "log#b"]
    assert story(log(**{"session.id": "s"})).source == "log"
