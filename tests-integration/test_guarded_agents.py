"""The guards with the toolkits, and with a real model. The other models are scripted."""

import pytest

from troth.core import Agent, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.providers import connect
from troth.tool_guard import MaxTries, Policy, tool_stats
from troth.toolkits import Files, Shell


async def test_a_limit_on_one_tool_of_a_toolkit_wins_over_the_agents(tmp_path):
    (tmp_path / "a.txt").write_text("A")
    files = Files(tmp_path).with_middleware(MaxTries(3), on="read_file")
    turn = [ToolCall("read_file", {"path": "a.txt"}), ToolCall("list_files")]
    agent = Agent(ScriptedModel([turn * 5, "Done."]), tools=[files], middleware=[MaxTries(1)])
    async with Runner() as runner:
        stats = tool_stats(await runner.journal((await runner.run(agent, "Go")).run_id))
    assert {one.tool: one.calls for one in stats} == {"read_file": 3, "list_files": 1}


async def test_a_policy_and_the_shell_ask_once_between_them(tmp_path):
    model = ScriptedModel([ToolCall("run_command", {"command": "touch a"}), "Done."])
    agent = Agent(model, tools=[Shell(tmp_path)], middleware=[Policy(default="ask")])
    async with Runner() as runner:
        paused = await runner.run(agent, "Go")
        answers = {paused.pending[0].id: {"arguments": {"command": "touch b"}}}
        result = await runner.resume(agent, paused.run_id, answers=answers)
    assert (result.status, [path.name for path in tmp_path.iterdir()]) == ("done", ["b"])


async def test_a_shell_that_is_declined_five_times_leaves_the_model_its_answer(tmp_path):
    call = ToolCall("run_command", {"command": "touch a"})
    model = ScriptedModel(lambda request: "Sorry." if request.tool_choice == "none" else call)
    agent = Agent(model, tools=[Shell(tmp_path)])
    async with Runner() as runner:
        result = await runner.run(agent, "Go")
        for _ in range(5):
            result = await runner.resume(agent, result.run_id, answers={result.pending[0].id: "no"})
    assert result.output == "Sorry."


@pytest.mark.parametrize("prefix", ["ollama", "openai-chat", "openai", "anthropic"])
async def test_a_real_model_answers_once_its_broken_tool_is_spent(ollama, prefix):
    tries = []

    def ship(city: str) -> str:
        """Ship the parcel."""
        tries.append(city)
        raise ConnectionError("HTTP 500")

    options = {"temperature": 0, "max_tokens": 200}
    model = connect(
        f"{prefix}:{ollama.model}", base_url=f"{ollama.url}/v1", api_key="", options=options
    )
    clerk = Agent(model, tools=[ship], middleware=[MaxTries(2)])

    async def three_parcels(_):
        return [await clerk("Ship the parcel to Oslo.") for _ in range(3)]

    async with Runner() as runner:
        result = await runner.run(three_parcels)
        (stats,) = tool_stats(await runner.journal(result.run_id))
    assert (result.status, tries) == ("done", ["Oslo"] * 2), result.error
    assert all(result.output)
    assert stats.refusals["MaxTries"] >= 1
