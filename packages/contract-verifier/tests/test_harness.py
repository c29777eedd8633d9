"""Recording a run, and what its file then holds."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from troth.contract_verifier import ExecutionContract, Harness, VerifierError, verify

CONTRACT = ExecutionContract.code_change(goal="Fix the failing test")
FORMAT_1 = Path(__file__).parent / "stored/format-1.jsonl"


def good_work(run):
    run.record_file_read("app.py", byte_count=1842)
    run.record_file_changed("app.py")
    run.record_command("pytest tests/", exit_code=0, kind="verification")


@pytest.fixture
def stored(harness):
    run = harness.start_run(CONTRACT)
    good_work(run)
    return harness.finish_run_sync(run, final_output="Fixed the bug.")


def records(path):
    return [json.loads(line)["record"] for line in path.read_text().splitlines()]


def statuses(verdict):
    return {rule.id: rule.status for rule in verdict.rules if rule.status != "pass"}


def test_a_good_run_is_verified_and_stored(stored, tmp_path):
    assert stored.verdict.outcome == "VERIFIED"
    assert list((tmp_path / ".troth/runs").iterdir()) == [stored.path]
    assert stored.path.stat().st_mode & 0o777 == 0o600
    assert json.loads(stored.path.read_text().splitlines()[-1])["hash"] == stored.digest
    first, read, *_ = records(stored.path)
    assert (first["format"], first["app_name"]) == (1, "tests")
    assert first["contract"] == {"profile": "code_change", "goal": "Fix the failing test"}
    assert (read["path"], read["byte_count"], read["origin"]) == ("app.py", 1842, "reported")


async def test_an_async_finish(harness):
    run = harness.start_run(CONTRACT)
    good_work(run)
    assert (await harness.finish_run(run, final_output="Done.")).verdict.outcome == "VERIFIED"


async def test_a_context_manager_finishes_the_run(harness):
    with harness.start_run(CONTRACT) as run:
        good_work(run)
        run.record_final_output("Fixed.")
    async with harness.start_run(CONTRACT) as silent:
        good_work(silent)
    with harness.start_run(CONTRACT) as early:
        good_work(early)
        result = harness.finish_run_sync(early, "Fixed.")
    assert run.result.verdict.outcome == "VERIFIED"
    assert statuses(silent.result.verdict) == {"intent_resolved": "fail"}
    assert early.result is result


def test_an_exception_is_recorded_and_raised(harness):
    run = harness.start_run(CONTRACT)
    good_work(run)
    run.record_final_output("Fixed.")
    with pytest.raises(KeyError), run:
        raise KeyError("lost")
    assert "The run failed (KeyError: 'lost')." in str(verify(run.path))
    assert run.result.verdict.outcome == "BLOCKED"


def test_a_verdict_on_the_way_leaves_the_run_open(harness):
    run = harness.start_run(CONTRACT)
    assert run.judge("Done.").outcome == "BLOCKED"
    good_work(run)
    assert run.judge("Done.").outcome == "VERIFIED"
    assert verify(run.path).outcome == "PARTIAL"


def test_a_killed_process_loses_nothing_and_can_be_resumed(harness):
    code = f"""
import os
from troth.contract_verifier import ExecutionContract, Harness
harness = Harness("a", {str(harness.artifact_dir)!r})
run = harness.start_run(ExecutionContract.code_change("Fix", checks=["./ci.sh"]), run_id="r")
run.record_file_read("app.py")
run.record_file_changed("app.py")
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    run = harness.resume_run("r")
    assert statuses(verify(run.path)) == {
        "intent_resolved": "unknown",
        "no_hard_failure": "unknown",
        "checks_pass": "fail",
    }
    run.record_command("./ci.sh", exit_code=0)
    assert harness.finish_run_sync(run, "Done.").verdict.outcome == "VERIFIED"
    assert verify(run.path).outcome == "VERIFIED"
    with pytest.raises(VerifierError, match="has finished"):
        harness.resume_run("r")


def test_a_call_that_a_crash_cut_off_may_have_had_its_effect(harness):
    run = harness.start_run(CONTRACT, run_id="r")
    good_work(run)
    looked = run.record_tool_start("edit_file", {"path": "README.md"})
    run.record_tool_call("edit_file", {"path": "README.md"}, status="denied", started=looked)
    assert run.judge("Done.").outcome == "VERIFIED"
    run.record_tool_start("edit_file", {"path": "app.py", "old": "a", "new": "b"})
    run = harness.resume_run("r")
    assert statuses(run.judge("Done.")) == {"checks_pass": "unknown"}
    run.record_command("pytest tests/", exit_code=0)
    assert run.judge("Done.").outcome == "VERIFIED"


def test_a_second_writer_is_refused(harness):
    first = harness.start_run(CONTRACT, run_id="r")
    harness.resume_run("r").record_file_read("a.py")
    with pytest.raises(VerifierError, match="one writer"):
        first.record_file_read("b.py")
    assert "log_intact" not in statuses(verify(first.path))


def test_threads_share_a_run(harness):
    run = harness.start_run(CONTRACT)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run.record_file_read, [f"{n}.py" for n in range(200)]))
    good_work(run)
    harness.finish_run_sync(run, "Done.")
    assert verify(run.path).outcome == "VERIFIED"
    assert sum(record["type"] == "file_read" for record in records(run.path)) == 201


def test_tests_that_began_before_the_edit_prove_nothing(harness):
    run = harness.start_run(CONTRACT)
    run.record_file_read("app.py")
    started = run.mark()
    run.record_file_changed("app.py")
    run.record_command("pytest", exit_code=0, started=started)
    assert "app.py was changed while it ran" in str(run.judge("Done."))


def test_every_edit_removal_and_swap_of_lines_is_noticed(stored):
    lines = stored.path.read_bytes().splitlines(keepends=True)
    for at in range(1, len(lines) - 1):
        before, line, after = lines[:at], lines[at], lines[at + 1 :]
        for altered in (
            [*before, line.replace(b'"tick":', b'"tick":1'), *after],
            [*before, *after],
            [*before, after[0], line, *after[1:]],
            [*before, line, line, *after],
            [*before, line[:50] + b"\n", *after],
        ):
            stored.path.write_bytes(b"".join(altered))
            assert statuses(verify(stored.path))["log_intact"] == "fail"


def test_an_edited_contract_is_noticed(stored):
    stored.path.write_text(stored.path.read_text().replace("code_change", "text_answer"))
    assert "Line 1 does not match its hash" in str(verify(stored.path))


def test_a_file_cut_short_anywhere_is_never_verified(stored):
    data = stored.path.read_bytes()
    whole = data.rindex(b"\n", 0, -1)  # The last line only repeats the verdict.
    for size in range(data.index(b"\n"), len(data) - 1, 7):
        stored.path.write_bytes(data[:size])
        assert verify(stored.path).outcome != "VERIFIED" or size in (whole, whole + 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_reads_the_same(stored, encoding):
    text = stored.path.read_text()
    stored.path.write_bytes(f"\n{text}\n".replace("\n", "\r\n\r\n").encode(encoding))
    assert verify(stored.path).outcome == "VERIFIED"


def test_a_newer_format_is_refused_by_name(stored):
    stored.path.write_text(stored.path.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(VerifierError, match=r"format 2.*Upgrade"):
        verify(stored.path)


def test_a_run_stored_in_format_1_still_opens_whole():
    steps = []
    verdict = verify(FORMAT_1, rules={"has_steps": lambda run: steps.extend(run.steps)})
    assert (verdict.outcome, verdict.previous) == ("VERIFIED", "VERIFIED")
    assert len({record["type"] for record in records(FORMAT_1)}) == 17
    assert len({step.kind for step in steps}) == 9


def test_secrets_are_masked_wherever_they_come(harness):
    key = "sk-abcdefghijklmnop1234"
    run = harness.start_run(ExecutionContract.code_change(f"Use {key}", checks=[f"K={key} ./ci"]))
    run.record_file_read(".env", text=f"KEY={key}")
    run.record_file_changed("new.py", change="create", new=f"KEY = {key!r}")
    run.record_web_fetch("https://bob:hunter2@example.com/?token=hunter2", status_code=200)
    run.record_tool_call("log_in", {"user": {"password": "hunter2"}}, result=[key.encode()])
    run.record_command(f"K={key} ./ci", exit_code=0, output=f"Authorization: Bearer {key}")
    assert harness.finish_run_sync(run, {"said": key}).verdict.outcome == "VERIFIED"
    assert not [secret for secret in (key, "hunter2") if secret in run.path.read_text()]


@pytest.mark.parametrize(
    ("command", "faults"),
    [
        ("TOKEN=$(cat file) pytest", {}),
        ("(export PASSWORD=hunter2) && pytest", {}),
        ("PASSWORD='hunter2|x(y' pytest", {}),
        ("pytest --token=hunter2||true", {"checks_pass": "fail"}),
        ("pytest && echo token=hunter2>app.py", {"checks_pass": "fail"}),
    ],
)
def test_a_mask_does_not_change_what_a_command_does(told, command, faults):
    steps = [("file_read", "app.py"), ("file_changed", "app.py")]
    assert told(CONTRACT, *steps, ("command", command, {"exit_code": 0})) == faults
    assert "hunter2" not in Path(told.verdict.source).read_text()


@pytest.mark.parametrize(
    "command",
    [
        *["DB_PASS=hunter2 ./a", "STRIPE_KEY='hunter2' ./a", "./a --password hunter2"],
        *["curl -s -u me:hunter2 https://example.com", "mysql -u me -phunter2"],
    ],
)
def test_secrets_in_commands(harness, command):
    run = harness.start_run(CONTRACT)
    run.record_command(command, exit_code=0)
    assert records(run.path)[-1]["command"] == command.replace("hunter2", "[masked]")


def test_a_huge_output_keeps_its_report(told):
    output = "." * 3_000_000 + "\n1 failed, 2 passed in 1.0s\n"
    ran = ("command", "pytest | cat", {"exit_code": 0, "output": output})
    assert told(CONTRACT, ("file_changed", "a.py", {"change": "create"}), ran) == {
        "checks_pass": "fail"
    }
    assert os.path.getsize(told.verdict.source) < 1_100_000


VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.binary() | st.text(st.characters()) | st.dates(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(st.characters()) | st.none(), inner),
    max_leaves=8,
)


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(VALUES, st.text(st.characters(), min_size=1).filter(str.strip))
def test_any_value_is_stored_and_replays_alike(told, value, text):
    call = ("tool_call", text, {"arguments": value, "result": value})
    ran = ("command", text, {"exit_code": 0, "output": text})
    assert told(CONTRACT, call, ran, answer=value)["checks_pass"] != "pass"


def test_a_value_that_holds_itself_is_stored(told):
    loop = []
    loop += [loop, loop]
    assert "intent_resolved" not in told(CONTRACT, answer=loop)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda run: run.record_file_read(""), "path is a path"),
        (lambda run: run.record_file_read("a", byte_count=-1), "0 or more"),
        (lambda run: run.record_file_changed("a", change="made"), "one of 'create', 'modify'"),
        (lambda run: run.record_command("a", exit_code="0"), "exit_code is a whole number"),
        (lambda run: run.record_command("a", exit_code=False), "exit_code is a whole number"),
        (lambda run: run.record_command("a", exit_code=0, started=99), "mark"),
        (lambda run: run.record_web_fetch(None, status_code=200), "url is text"),
        (lambda run: run.record_retrieval("q", sources="a"), "list of names"),
        (lambda run: run.record_tool_call("a", status="bad"), "one of 'ok', 'error'"),
        (lambda run: run.record_approval("a", approved="no"), "one of True, False"),
        (lambda run: run.probe_file("a"), "workspace="),
        (lambda run: run.result, "Finish it first"),
    ],
)
def test_bad_evidence_is_refused_and_nothing_is_stored(harness, act, message):
    run = harness.start_run(CONTRACT)
    with pytest.raises(VerifierError, match=message):
        act(run)
    assert len(records(run.path)) == 1


def test_misuse_of_the_harness_is_named(harness, stored):
    for options, message in [
        ({"run_id": "../up"}, "names a file"),
        ({"run_id": stored.run_id}, "already a run"),
        ({"workspace": "missing"}, "is no folder"),
        ({"ignore": ["*.db"]}, "workspace="),
    ]:
        with pytest.raises(VerifierError, match=message):
            harness.start_run(CONTRACT, **options)
    with pytest.raises(VerifierError, match="writable `artifact_dir`"):
        Harness("a", stored.path).start_run(CONTRACT)
    with pytest.raises(VerifierError, match="Check the id"):
        harness.resume_run("missing")
    run = harness.start_run(CONTRACT)
    harness.finish_run_sync(run, "Done.")
    with pytest.raises(VerifierError, match="has finished"):
        run.record_file_read("a.py")
