"""Against a real server of the SDK, over both transports. The models are scripted."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from troth.core import Agent, Middleware, Runner
from troth.core.models import Image, ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import MCP, ToolkitError

SERVER = Path(__file__).with_name("mcp_server.py")
HEADERS = {"Authorization": "Bearer opensesame"}


@pytest.fixture(scope="module")
def stdio(tmp_path_factory):
    env = {"MODE": "production", "API_TOKEN": "opensesame"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VENDOR_API_KEY", "not for servers")
        folder = tmp_path_factory.mktemp("stdio")
        with MCP.stdio(sys.executable, SERVER, "stdio", env=env, cwd=folder) as tools:
            yield tools


@pytest.fixture(scope="module")
def url():
    command = [sys.executable, SERVER, "http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.kill()


@pytest.fixture(scope="module")
def http(url):
    with MCP.http(url, headers=HEADERS) as tools:
        yield tools


@pytest.fixture(params=["stdio", "http"])
def tools(request):
    return request.getfixturevalue(request.param)


def scripted(tools, *turns):
    return Agent(ScriptedModel([*turns, "Done."]), tools=[tools])


def told(agent):
    return [m for m in agent.model.requests[-1].messages if hasattr(m, "is_error")]


def test_schemas_are_the_servers_and_only_reads_may_rerun(tools):
    assert tools.read_file.description == "Read a text file."
    assert tools.pay.schema.parameters["required"] == ["ledger", "cents"]
    assert [tool.name for tool in tools if tool.idempotent] == ["read_file"]


async def test_hints_can_be_distrusted_and_names_prefixed(url):
    async with MCP.http(url, headers=HEADERS, prefix="box", trust_read_only=False) as tools:
        assert await tools.box__count(to=2) == "1\n2"
        assert not any(tool.idempotent for tool in tools)


def test_calls_from_three_loops_are_under_way_at_once(tools):
    async def meet():
        on_portal = scripted(tools, ToolCall("team__meet", {"name": "portal"}))
        here, there, _ = await asyncio.gather(
            tools.team__meet(name="here"),
            asyncio.to_thread(lambda: asyncio.run(tools.team__meet(name="there"))),
            asyncio.to_thread(on_portal.run_sync, "Meet."),
        )
        return [here, there, told(on_portal)[0].text]

    assert asyncio.run(meet()) == ["here", "there", "portal"]


async def test_parallel_calls_of_one_turn_keep_their_results(tools):
    agent = scripted(tools, [ToolCall("team__meet", {"name": name}) for name in "abc"])
    await agent.run("Meet.")
    assert [result.text for result in told(agent)] == ["a", "b", "c"]


async def test_the_model_gets_images_errors_and_misfits(tools):
    calls = [ToolCall("picture"), ToolCall("count", {"to": -1}), ToolCall("count", {"to": "x"})]
    agent = scripted(tools, calls)
    assert (await agent.run("Go.")).output == "Done."
    picture, failed, misfit = told(agent)
    assert (picture.text, picture.is_error) == ("A cat.", False)
    assert [(i.media_type, len(i.data)) for i in picture.images] == [("image/png", 2_000_008)]
    assert failed.is_error
    assert failed.text.endswith("Cannot count backwards.")
    assert "expected integer" in misfit.text


async def test_a_direct_call_in_a_run_is_recorded(tools, tmp_path):
    async def workflow():
        _, image = await tools.picture()
        return [isinstance(image, Image), await tools.pay(ledger=str(tmp_path / "l"), cents=5)]

    async with Runner() as runner:
        assert (await runner.run(workflow, run_id="r")).output == [True, "Paid 5"]
        assert [c.name for c in (await runner.journal("r")).calls.values()] == ["picture", "pay"]


async def test_copies_share_the_connection(tools):
    class Shout(Middleware):
        async def on_tool(self, request, proceed):
            return request.result((await proceed(request)).text + "!")

    few = tools.only("count", "pay").with_middleware(Shout(), on="count")
    agent = scripted(few, ToolCall("count", {"to": 1}))
    await agent.run("Count.")
    assert ([tool.name for tool in few], told(agent)[0].text) == (["count", "pay"], "1!")


async def test_a_stdio_server_gets_only_what_it_is_given(stdio):
    seen = json.loads(await stdio.environment())
    assert "VENDOR_API_KEY" not in seen
    assert seen["PATH"] == os.environ["PATH"]
    assert (seen["MODE"], seen["API_TOKEN"]) == ("production", "[masked]")


async def test_a_token_that_the_server_repeats_stays_out_of_the_store(http, tmp_path):
    agent = scripted(http, [ToolCall("whoami", {"fail": fail}) for fail in (False, True)])
    async with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        await runner.run(agent, "Who am I?")
    assert [result.text[-17:] for result in told(agent)] == ["You sent [masked]"] * 2
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("runs.db*") if file.is_file())
    assert b"You sent" in stored
    assert b"opensesame" not in stored
    assert "opensesame" not in repr([http, vars(http), list(http)])


@pytest.mark.parametrize(
    ("path", "token", "message"),
    [("", "wrong-token", "401. Check the credentials"), ("/no", "opensesame", "404. Check that")],
)
def test_a_refused_connection_gives_the_status(url, path, token, message):
    server = MCP.http(f"{url}{path}?key={token}", headers={"Authorization": f"Bearer {token}\r\n"})
    with pytest.raises(ToolkitError, match=message) as caught, server:
        pass
    assert token not in str(caught.value)
