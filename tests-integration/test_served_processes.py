"""`troth serve` and `troth mcp` as real processes, from a spec. The model is scripted."""

import contextlib
import os
import signal
import sys

import httpx
import pytest

pytestmark = pytest.mark.slow

SPEC = """
name: shop assistant
description: Helps with orders.
model: {python: shop.py:model}
tools: [shop.py:refund, shop.py:hold]
approvals: {ask: [refund]}
contract: text_answer
"""
SHOP = """
import asyncio
from pathlib import Path

from troth.core import tool
from troth.core.models import ToolCall, ToolResult
from troth.core.testing import ScriptedModel

print("Code that prints as it loads.")


def note(line):
    with open("effects.txt", "a") as file:
        print(line, file=file)


def refund(order: int) -> str:
    print("A tool that prints.", flush=True)
    note("refund")
    return "Paid."


@tool(idempotent=True)
async def hold() -> str:
    note("hold")
    while not Path("go").exists():
        await asyncio.sleep(0.01)
    return "Released."


def script(request):
    last = request.messages[-1]
    note("model")
    if isinstance(last, ToolResult):
        return f"The tool said: {last.text}"
    return {
        "refund": ToolCall("refund", {"order": 7}),
        "hold": ToolCall("hold"),
        "break": RuntimeError("The model is down."),
        "invent": "It costs 4,215 euros.",
    }.get(last.text, "Hello " + "again " * (len(request.messages) > 1) + "there.")


model = ScriptedModel(script)
"""


@pytest.fixture
def effects(tmp_path):
    (tmp_path / "agent.yaml").write_text(SPEC)
    (tmp_path / "shop.py").write_text(SHOP)
    (log := tmp_path / "effects.txt").touch()
    return lambda: log.read_text().split()


def client_of(server):
    return httpx.Client(base_url=server.url, timeout=60, trust_env=False)


def started_holding(client, effects):
    run = client.post("/runs", json={"input": "hold"}).json()
    while "hold" not in effects():
        client.get("/healthz")
    return f"/runs/{run['id']}"


def test_after_a_kill_runs_go_on_and_an_approval_still_waits(serving, effects, tmp_path):
    server = serving("serve", "agent.yaml")
    with client_of(server) as client:
        paused = client.post("/runs?wait=30", json={"input": "refund"}).json()
        held = started_holding(client, effects)
        server.kill()
    (tmp_path / "go").touch()
    server.start()
    with client_of(server) as client:
        assert client.get(f"{held}?wait=30").json()["text"] == "The tool said: Released."
        (question,) = client.get("/questions").json()["questions"]
        answers = {"answers": {question["id"]: "yes"}}
        done = client.post(f"/runs/{paused['id']}/answers?wait=30", json=answers).json()
        assert done["text"] == "The tool said: Paid."
        assert client.get(f"/runs/{paused['id']}/verdict").json()["outcome"] == "PARTIAL"
    assert [effects().count(name) for name in ("refund", "model")] == [1, 4]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_drains_while_clients_see_their_runs_out(serving, effects, tmp_path, name):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    server = serving("serve", "agent.yaml")
    signal.signal(signal.SIGHUP, before)
    with client_of(server) as client:
        with client.stream("GET", f"{started_holding(client, effects)}/events") as events:
            server.process.send_signal(getattr(signal, name))
            while client.get("/healthz").status_code == 200:
                pass
            assert client.post("/runs", json={"input": "hi"}).status_code == 503
            (tmp_path / "go").touch()
            assert b'"status":"done"' in events.read()
        assert server.process.wait(30) == 0


def test_a_second_signal_leaves_the_run_for_the_next_start(serving, effects, tmp_path):
    server = serving("serve", "agent.yaml", "--drain-seconds", 600)
    with client_of(server) as client:
        held = started_holding(client, effects)
        server.process.send_signal(signal.SIGINT)
        while client.get("/healthz").status_code == 200:
            pass
    server.stop(signal.SIGINT)
    assert server.process.returncode == 0
    (tmp_path / "go").touch()
    server.start()
    with client_of(server) as client:
        assert client.get(f"{held}?wait=30").json()["status"] == "done"


def test_the_token_comes_from_the_environment(serving, effects):
    server = serving("serve", "shop.py:refund", env={"TROTH_TOKEN": "s3cret"})
    with client_of(server) as client:
        assert client.post("/runs", json={"input": 7}).status_code == 401
        client.headers["Authorization"] = "Bearer s3cret"
        assert client.post("/runs?wait=30", json={"input": 7}).json()["output"] == "Paid."
    assert "s3cret" not in server.stop()


@contextlib.asynccontextmanager
async def mcp_client(folder, **options):
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    words = ["-m", "troth.cli", "mcp", "agent.yaml"]
    command = StdioServerParameters(
        command=sys.executable,
        args=words,
        cwd=folder,
        env={k: v for k, v in os.environ.items() if "COVERAGE" in k},
    )
    with (folder / "stderr.txt").open("w") as log:
        async with Client(stdio_client(command, errlog=log), **options) as client:
            yield client
    assert "Traceback" not in (folder / "stderr.txt").read_text()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_mcp_client_calls_the_agent_and_its_user_approves(
    effects, tmp_path, mode
):
    from mcp.types import ElicitResult

    replies = [
        ElicitResult(action="accept", content={"answer": "perhaps"}),
        ElicitResult(action="accept", content={"answer": "yes"}),
        ElicitResult(action="decline"),
        ElicitResult(action="cancel"),
    ]
    shown = []

    async def user(_, form):
        shown.append(form.message)
        return replies.pop(0)

    async with mcp_client(tmp_path, mode=mode, elicitation_callback=user) as client:

        async def say(input, **more):
            return await client.call_tool("shop_assistant", {"input": input, **more})

        start, fetch = (await client.list_tools()).tools
        assert (start.description, fetch.name) == ("Helps with orders.", "shop_assistant_result")
        assert (await say("hi", conversation="c")).content[0].text == "Hello there."
        assert (await say("hi", conversation="c")).content[0].text == "Hello again there."
        paid = (await say("refund")).structured_content
        assert (paid["output"], paid["verdict"]) == ("The tool said: Paid.", "PARTIAL")
        assert '"order": 7' in shown[0]
        assert "does not fit" in shown[1]
        assert "declined" in (await say("refund")).content[0].text
        assert (await say("refund")).structured_content["status"] == "paused"
        assert "This answer is BLOCKED" in (await say("invent")).content[1].text
        for bad, words in [("break", "The model is down"), (7, "got `int`"), ("", "a prompt")]:
            result = await say(bad)
            assert result.is_error
            assert words in result.content[0].text
    assert effects().count("refund") == 1


async def test_an_mcp_run_that_cannot_ask_is_answered_elsewhere(serving, effects, tmp_path):
    async with mcp_client(tmp_path) as client:
        paused = await client.call_tool("shop_assistant", {"input": "refund"})
        run_id = paused.structured_content["run_id"]
        assert f"shop_assistant_result with the run_id {run_id}" in paused.content[0].text
        forged = await client.call_tool(
            "shop_assistant_result", {"run_id": run_id, "answer": "yes"}
        )
        assert (forged.is_error, effects()) == (True, ["model"])
        with client_of(serving("serve", "agent.yaml")) as http:
            (question,) = http.get("/questions").json()["questions"]
            http.post(f"/runs/{run_id}/answers", json={"answers": {question["id"]: "yes"}})
        done = await client.call_tool("shop_assistant_result", {"run_id": run_id})
    assert done.content[0].text == "The tool said: Paid."
