"""Searches as steps and as a tool, with a scripted model and a scripted embedder."""

import pytest

from troth.core import Agent, Runner, ask
from troth.core.evidence import Passage, Retrieved
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.rag import Document, RagError

LEAVE = Document("leave", "# Leave\n\nStaff get 25 days.", {"team": "all"}, source="hr/leave.md")
PAY = Document("pay", "Directors get 90 days.", {"team": "board"})


@pytest.mark.parametrize("style", ["async", "sync"])
async def test_a_resumed_run_gets_the_hits_that_it_had(index, embedder, style):
    await index.add(LEAVE)
    seen = []

    async def in_async(query: str) -> str:
        seen.append(await index.search(query, where={"team": "all"}))
        return await ask("Go on?")

    def in_sync(query: str) -> str:
        seen.append(index.search_sync(query, where={"team": "all"}))
        return ask("Go on?")

    flow = in_async if style == "async" else in_sync
    async with Runner() as runner:
        paused = await runner.run(flow, "days")
        await index.remove("leave")
        done = await runner.resume(flow, paused.run_id, answers={paused.pending[0].id: "yes"})
    assert (done.status, embedder.texts.count("days"), done.usage.cost) == ("done", 1, 1e-6)
    assert seen[0][0].source == "hr/leave.md"
    assert repr(seen[-1]) == repr(seen[0])


async def test_the_tool_shows_citations_records_them_and_keeps_to_its_filter(index):
    await index.add([LEAVE, PAY])
    model = ScriptedModel([ToolCall("search_documents", {"query": "days"}), "25."])
    agent = Agent(model, tools=[index.as_tool(where={"team": "all"})])
    async with Runner() as runner:
        journal = await runner.journal((await runner.run(agent, "Leave?")).run_id)
    assert model.requests[1].messages[-1].text == f"[doc:hr/leave.md#L1-L3] Leave\n{LEAVE.text}"
    passage = Passage("hr/leave.md", "line", 1, 3)
    [attached] = journal.evidence
    assert attached.evidence == Retrieved("days", ("hr/leave.md",), (passage,))


async def test_the_tool_says_when_it_finds_nothing(index):
    model = ScriptedModel([ToolCall("handbook", {"query": "days"}), "No idea."])
    await Agent(model, tools=[index.as_tool("handbook")]).run("Leave?")
    assert model.requests[1].messages[-1].text.startswith("No passage was found. Nothing has")


def test_a_tools_bad_options_are_refused_when_it_is_made(index):
    with pytest.raises(RagError, match="k=0"):
        index.as_tool(k=0)
