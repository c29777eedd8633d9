"""The Stop hook, on scripted transcripts in the shape that Claude Code 2.1 writes."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from troth.contract_verifier import ExecutionContract, VerifierError, _claude_hook, verify
from troth.contract_verifier._claude_hook import stop_decision

CONTRACT = ExecutionContract.code_change(goal="Fix add")


def row(kind, content, **fields):
    message = {"role": kind, "content": content}
    return {"type": kind, "uuid": uuid.uuid4().hex, "cwd": "/p", "message": message, **fields}


def asks(text="Fix add"):
    return [row("user", text)]


def says(text="Done."):
    return [row("assistant", [{"type": "text", "text": text}])]


def uses(name, result, detail=None, **arguments):
    call = {"type": "tool_use", "id": uuid.uuid4().hex, "name": name, "input": arguments}
    reply = {"type": "tool_result", "tool_use_id": call["id"], "content": result}
    return [row("assistant", [call]), row("user", [reply], toolUseResult=detail)]


def edits(path="calc.py", old="a - b", new="a + b"):
    return uses("Edit", "Updated.", file_path=f"/p/{path}", old_string=old, new_string=new)


def fixes(path="calc.py", **change):
    return uses("Read", "1\ttext", file_path=f"/p/{path}") + edits(path, **change)


def passes():
    return uses("Bash", "2 passed in 0.01s", command="pytest -q")


def feedback(decision):
    """Claude Code writes a block down three times."""
    reason = decision["reason"]
    copy = {"role": "user", "content": [{"type": "text", "text": reason}]}
    return [
        row("user", f"Stop hook feedback:\n{reason}", isMeta=True),
        {"type": "system", "subtype": "stop_hook_summary", "hookErrors": [reason]},
        {"type": "api-request-blob", "message": copy},
    ]


def lines(rows):
    return "".join(json.dumps(one) + "\n" for one in rows)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(_claude_hook, "_WAITS", (0,))


@pytest.fixture
def transcript(tmp_path):
    return tmp_path / "session.jsonl"


@pytest.fixture
def stop(transcript):
    def stop(rows, *, contract=CONTRACT, max_blocks=2, active=False, **fields):
        transcript.write_bytes((rows if isinstance(rows, str) else lines(rows)).encode())
        given = {"transcript_path": str(transcript), "stop_hook_active": active, **fields}
        return stop_decision(json.dumps(given).encode(), contract, max_blocks)

    return stop


def test_untested_work_is_sent_back_until_it_is_tested(stop):
    rows = asks() + fixes() + says()
    decision = stop(rows)
    assert (list(decision), decision["decision"]) == (["decision", "reason"], "block")
    assert "checks_pass" in decision["reason"]
    assert stop(rows + feedback(decision) + passes() + says(), active=True) is None


def test_it_gives_up_aloud_and_starts_afresh_in_the_next_turn(stop):
    rows = asks() + fixes() + says()
    for active in (False, True):
        rows += feedback(stop(rows, active=active)) + says()
    last = stop(rows, active=True)
    assert list(last) == ["systemMessage"]
    assert "gave up" in last["systemMessage"]
    assert "checks_pass" in last["systemMessage"]
    assert stop(rows + asks("More") + edits(old="x", new="y") + says())["decision"] == "block"


def test_it_is_bounded_when_its_objections_cannot_be_found(stop):
    assert "gave up" in stop(asks() + fixes() + says(), active=True)["systemMessage"]


def test_it_is_bounded_when_the_transcript_stands_still(stop):
    rows = asks() + fixes() + says()
    rows += feedback(stop(rows))
    assert "decision" not in stop(rows, active=True, last_assistant_message="Done again.")


@pytest.mark.parametrize("earlier", [[], asks() + fixes() + says()], ids=["first", "later"])
@pytest.mark.parametrize(
    "steps",
    [
        [],
        uses("Read", "1\tx", file_path="/p/a.py"),
        uses("Bash", "5", command="git log | wc -l"),
        passes(),
        uses("Bash", "5", command="python calc.py"),
    ],
    ids=["no tool", "a read", "a look", "passing tests", "the program"],
)
def test_a_question_is_left_alone(stop, earlier, steps):
    assert stop(earlier + asks("What does add do?") + steps + says("It adds.")) is None


def test_a_change_by_a_script_is_sent_back(stop):
    rows = asks() + uses("Bash", "rewrote a.py", command="python scripts/codemod.py a.py")
    assert "checks_pass" in stop(rows + says())["reason"]


@pytest.mark.parametrize("steps", [[], fixes("README.md")], ids=["alone", "with documents"])
def test_a_check_that_is_left_failing_is_sent_back(stop, steps):
    rows = asks() + steps + uses("Bash", "1 failed in 0.01s", command="pytest -q")
    reason = stop(rows + says())["reason"]
    assert ("checks_pass" in reason, "files_changed" in reason) == (True, False)
    assert stop(rows + passes() + says()) is None


@pytest.mark.parametrize("kind", ["api-request-blob", "some-later-kind"])
def test_bookkeeping_is_a_gap_only_if_it_holds_a_call_of_its_own(transcript, kind):
    def outcome(*extra):
        transcript.write_text(lines([*extra, *rows]))
        return verify(transcript, CONTRACT).outcome

    rows = asks() + fixes() + passes() + says()
    assert outcome(*({"type": kind, "message": one["message"]} for one in rows)) == "VERIFIED"
    assert outcome({"type": kind, "message": edits()[0]["message"]}) == "PARTIAL"
    assert outcome({"type": kind, "toolUseId": "t", "name": "Edit", "input": {}}) == "PARTIAL"


def test_a_question_is_judged_under_a_contract_for_answers(stop):
    contract = ExecutionContract.text_answer(goal="Answer")
    assert "grounded" in stop(asks("Why?") + says(), contract=contract)["reason"]


def test_an_edit_of_documents_needs_no_tests(stop):
    assert stop(asks() + fixes("README.md") + says()) is None


def test_earlier_reads_count_and_earlier_faults_do_not(stop):
    rows = asks() + fixes() + uses("Bash", "", command="cat test_a.py && rm test_a.py") + passes()
    assert "tests_intact" in stop(rows + says())["reason"]
    rows += says() + asks("More") + edits(old="x", new="y") + passes() + says()
    assert stop(rows) is None


def test_the_user_hears_of_a_partial_verdict(stop):
    rows = asks() + fixes() + uses("Bash", "..", command="pytest | head -1") + says()
    assert list(stop(rows)) == ["systemMessage"]
    assert "PARTIAL" in stop(rows)["systemMessage"]


def test_the_answer_may_not_be_in_the_transcript_yet(stop):
    half_written = lines(asks() + fixes() + passes()) + lines(says())[:40]
    assert stop(half_written, last_assistant_message="Done.") is None
    research = ExecutionContract.research(goal="Look it up")
    cited = stop(half_written, contract=research, last_assistant_message="See https://a.org/b")
    assert "https://a.org/b" in cited["reason"]


def test_it_waits_for_a_transcript_that_lags(stop, transcript, monkeypatch):
    rows = asks() + fixes() + passes() + says()
    monkeypatch.setattr(_claude_hook, "_WAITS", (0.01,))
    monkeypatch.setattr("time.sleep", lambda wait: wait and transcript.write_text(lines(rows)))
    assert stop(rows[:-2], last_assistant_message="Done.") is None


def test_a_transcript_as_windows_saves_it(stop):
    text = "\ufeff" + lines(asks() + fixes() + passes() + says()).replace("\n", "\r\n\r\n")
    assert stop(text) is None


def test_a_broken_line_is_never_passed_in_silence(stop):
    text = lines(asks() + fixes()) + '{"type": "assis\n' + lines(passes() + says())
    assert "log_intact" in stop(text)["systemMessage"]


@pytest.mark.parametrize("tested", [True, False])
def test_a_subagent_is_judged_by_its_own_file_and_counts_for_its_parent(stop, transcript, tested):
    own = transcript.with_suffix("") / "subagents" / "agent-a1.jsonl"
    own.parent.mkdir(parents=True)
    steps = asks() + fixes() + (passes() if tested else []) + says()
    steps.append({"type": "api-request-blob", "message": steps[-1]["message"]})
    own.write_text(lines({**one, "isSidechain": True, "agentId": "a1"} for one in steps))
    detail = {"status": "completed", "agentId": "a1", "totalToolUseCount": 2 + tested}
    parent = asks() + uses("Agent", "Done.", detail, prompt="Fix add") + says()
    itself = stop(asks(), hook_event_name="SubagentStop", agent_transcript_path=str(own))
    for decision in (itself, stop(parent)):
        assert decision is None if tested else "checks_pass" in decision["reason"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (b"", "on stdin"),
        (b"[]", "on stdin"),
        (b"\xff", "on stdin"),
        (b"{}", "transcript_path"),
        (b'{"transcript_path": "no/such.jsonl"}', "Cannot read no/such.jsonl"),
        (b'{"transcript_path": "a", "hook_event_name": "PreToolUse"}', "settings.json"),
        (b'{"transcript_path": "a", "hook_event_name": "SubagentStop"}', "agent_transcript_path"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(VerifierError, match=message):
        stop_decision(given, CONTRACT, 3)


def test_the_command_prints_the_decision(transcript):
    transcript.write_text(lines(asks() + fixes() + says()))
    done = subprocess.run(
        [Path(sys.executable).with_name("troth-verify"), "--claude-hook", "--profile=code_change"],
        input=json.dumps({"transcript_path": str(transcript)}),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, json.loads(done.stdout)["decision"]) == (0, "block")
