"""Real commands. The models are scripted."""

import asyncio
import os
import shlex
import signal
import subprocess
import sys

import pytest

from troth.core import Agent, Runner
from troth.core.errors import AnswerRejected
from troth.core.evidence import CommandRun
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel, check_crashes
from troth.toolkits import Shell, ToolkitError

PYTHON = shlex.quote(sys.executable)


def agent_running(shell, *commands):
    calls = [ToolCall("run_command", {"command": command}) for command in commands]
    return Agent(ScriptedModel([calls, "Done."]), tools=[shell])


def last_result(agent):
    return agent.model.requests[-1].messages[-1]


async def evidence_of(runner, run_id):
    facts = [record.evidence for record in (await runner.journal(run_id)).evidence]
    return [fact for fact in facts if isinstance(fact, CommandRun)]


@pytest.fixture
async def lifeline(tmp_path):
    """A pipe that a command's background child holds. It reaches its end when that child dies."""
    os.mkfifo(tmp_path / "lifeline")
    reader = asyncio.StreamReader()
    with open(os.open(tmp_path / "lifeline", os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as pipe:
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), pipe
        )
        yield reader
        transport.close()
        await asyncio.sleep(0)


STUBBORN_CHILD = "exec 3>lifeline; trap '' TERM; sleep 60 & echo started; echo alive >&3"


async def test_a_failing_command_is_an_ordinary_result(tmp_path):
    command = "echo out; echo err >&2; pwd; exit 3"
    agent, cwd = agent_running(Shell(tmp_path, ask=False), command), str(tmp_path.resolve())
    async with Runner() as runner:
        await runner.run(agent, "Go", run_id="r")
        assert await evidence_of(runner, "r") == [CommandRun(command, 3, f"out\nerr\n{cwd}\n", cwd)]
    assert last_result(agent).text == f"Exit status 3\nout\nerr\n{cwd}\n"
    assert not last_result(agent).is_error


async def test_it_asks_before_the_attempt_and_each_answer_covers_one_command(tmp_path):
    store = f"sqlite:///{tmp_path}/runs.db"
    agent = agent_running(Shell(tmp_path), "echo a >> log", "echo b >> log")
    async with Runner(store) as runner:
        first, second = (await runner.run(agent, "Go", run_id="r")).pending
        assert "tool" not in {call.kind for call in (await runner.journal("r")).calls.values()}
    assert first.payload == {"tool": "run_command", "arguments": {"command": "echo a >> log"}}
    assert (first.kind, first.prompt) == ("approval", f"Run this command in {tmp_path.resolve()}?")
    assert not (tmp_path / "log").exists()
    async with Runner(store) as runner:
        with pytest.raises(AnswerRejected):
            await runner.answer("r", {first.id: "maybe"})
        assert (await runner.resume(agent, "r", answers={first.id: "yes"})).pending == (second,)
        assert (await runner.resume(agent, "r", answers={second.id: "no"})).status == "done"
        assert [fact.command for fact in await evidence_of(runner, "r")] == ["echo a >> log"]
    assert (tmp_path / "log").read_text() == "a\n"
    assert "declined" in last_result(agent).text


async def test_a_crash_at_any_write_never_repeats_a_command(tmp_path):
    log = tmp_path / "log"
    report = await check_crashes(
        agent_running(Shell(tmp_path), "echo ran >> log"),
        "Go",
        answer=lambda _: "yes",
        reset=lambda: log.write_text(""),
        observe=log.read_text,
    )
    assert report.unknown_outcomes > 0
    assert log.read_text() == "ran\n"


async def test_a_timeout_ends_the_whole_group(tmp_path, lifeline):
    agent = agent_running(Shell(tmp_path, ask=False, timeout=1), f"{STUBBORN_CHILD}; wait")
    async with Runner() as runner:
        await runner.run(agent, "Go", run_id="r")
        (fact,) = await evidence_of(runner, "r")
    assert await asyncio.wait_for(lifeline.read(), 20) == b"alive\n"
    assert (fact.exit_code, fact.output) == (None, "started\n")
    assert last_result(agent).is_error
    assert "timed out after 1 seconds" in last_result(agent).text


async def test_a_command_that_exits_cleanly_on_the_timeout_has_still_timed_out(tmp_path):
    with pytest.raises(ToolkitError, match=r"(?s)timed out.*cleaned up"):
        await Shell(tmp_path, timeout=1).run_command(
            "trap 'echo cleaned up; exit 0' TERM; sleep 60 & wait"
        )


async def test_a_cancel_ends_the_whole_group(tmp_path, lifeline):
    agent = agent_running(Shell(tmp_path, ask=False), f"{STUBBORN_CHILD}; wait")
    async with Runner() as runner:
        running = asyncio.create_task(runner.run(agent, "Go", run_id="r"))
        await lifeline.readline()
        await runner.cancel("r")
        assert (await running).status == "cancelled"
        (fact,) = await evidence_of(runner, "r")
    assert await asyncio.wait_for(lifeline.read(), 20) == b""
    assert (fact.exit_code, fact.output) == (None, "started\n")


async def test_a_command_ends_with_an_agent_that_is_killed_outright(tmp_path, lifeline):
    code = "import asyncio, sys; from troth.toolkits import Shell\n"
    code += "asyncio.run(Shell('.').run_command(sys.argv[1]))"
    arguments = [sys.executable, "-c", code, f"{STUBBORN_CHILD}; wait"]
    with subprocess.Popen(arguments, cwd=tmp_path, start_new_session=True) as agent:
        try:
            assert await asyncio.wait_for(lifeline.readline(), 20) == b"alive\n"
        finally:
            os.killpg(agent.pid, signal.SIGKILL)
    assert await asyncio.wait_for(lifeline.read(), 20) == b""


async def test_a_background_child_neither_delays_the_result_nor_outlives_it(tmp_path, lifeline):
    result = await Shell(tmp_path, timeout=30).run_command(STUBBORN_CHILD)
    assert result == "Exit status 0\nstarted\n"
    assert await asyncio.wait_for(lifeline.read(), 20) == b"alive\n"


async def test_long_output_is_cut_in_the_middle(tmp_path):
    command = f"{PYTHON} -X utf8 -c \"print('start' + chr(233) * 3_000_000 + 'end')\""
    assert await Shell(tmp_path, max_output_chars=20).run_command(command) == (
        "Exit status 0\nstartééééé\n[2,999,989 characters cut]\nééééééend\n"
    )


async def test_only_harmless_variables_are_inherited(tmp_path, monkeypatch):
    monkeypatch.setenv("INNOCENT_NAME", "hunter2")
    shown = await Shell(tmp_path, env={"MODE": "test"}).run_command("env")
    assert "hunter2" not in shown
    assert {"MODE=test", f"PATH={os.environ['PATH']}"} <= set(shown.splitlines())


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("cat; read line", "Exit status 1\n"),
        ("kill -9 $$", "Exit status 137\n"),
        (r"printf 'a\377b\303'", "Exit status 0\na\ufffdb\ufffd"),
        ("--version 2>/dev/null", "Exit status 127\n"),
    ],
)
async def test_unusual_commands(tmp_path, command, result):
    assert await Shell(tmp_path).run_command(command) == result


@pytest.mark.parametrize("ask", [True, False])
@pytest.mark.parametrize(
    ("command", "message"),
    [(" ", "is empty"), ("echo \0", "NUL"), ("#" * 200_000, "over 100,000 bytes")],
    ids=["blank", "nul", "huge"],
)
async def test_nobody_is_asked_about_a_command_that_cannot_run(tmp_path, ask, command, message):
    agent = agent_running(Shell(tmp_path, ask=ask), command)
    assert (await agent.run("Go")).status == "done"
    assert last_result(agent).is_error
    assert message in last_result(agent).text


async def test_a_folder_that_has_gone_is_named(tmp_path):
    (tmp_path / "gone").mkdir()
    shell = Shell(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    with pytest.raises(ToolkitError, match=r"could not be started.*gone"):
        await shell.run_command("true")
