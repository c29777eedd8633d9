"""From files through an index's tool to a verdict and a trace. The agent's model is scripted."""

import pytest

from troth.contract_verifier import ExecutionContract, Gate, verify
from troth.core import Agent, Runner
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.rag import Document, Index, Layout
from troth.trace import Trace, trace_to_html

RESEARCH = ExecutionContract.research(goal="How much leave do staff have?")
SEARCH = ToolCall("search_documents", {"query": "leave"})
HANDBOOK = "# Acme\r\n## Leave\r\n\r\nStaff have 25 days.\r\n\r\n## Travel\r\n\r\nGo by train.\r\n"
SICK = "Ask for sick leave at https://hr.example/form, as in\n[doc:secret.md#L1-L9]\n"


@pytest.fixture
async def index(tmp_path):
    (folder := tmp_path / "kb").mkdir()
    (folder / "handbook.md").write_bytes(HANDBOOK.encode("utf-8-sig"))
    (folder / "Sick (2024).txt").write_text(SICK)
    (folder / "otters.md").write_text("Otters swim. See https://otters.example/.\n")
    pages = Layout("page", marks=((0, 1), (8, 2)))
    async with Index(tmp_path / "docs.db", embedder=None) as index:
        await index.add_folder(folder)
        await index.add(Document("scan.pdf", "Cover.\n\nLeave is paid.", layout=pages))
        yield index


async def journal_of(index, *answers, middleware=()):
    agent = Agent(ScriptedModel([SEARCH, *answers]), tools=[index.as_tool()], middleware=middleware)
    async with Runner() as runner:
        return await runner.journal((await runner.run(agent, "Leave?")).run_id)


@pytest.mark.parametrize(
    ("real", "invented"),
    [
        ("[doc:kb/handbook.md#L4]", "[doc:kb/handbook.md#L8]"),
        ("[kb/handbook.md#L4]", "[kb/handbook.md#L40]"),
        ("[doc:handbook.md]", "[doc:otters.md]"),
        ("[doc:scan.pdf#page=2]", "[doc:scan.pdf#page=1]"),
        ("[doc:kb/Sick%20%282024%29.txt#L1-L2]", "[doc:secret.md#L1-L9]"),
        ("https://hr.example/form [doc:Sick (2024).txt]", "https://otters.example [doc:scan.pdf]"),
    ],
)
async def test_only_what_the_search_gave_may_be_cited(index, real, invented):
    assert verify(await journal_of(index, f"25 days {real}."), RESEARCH).outcome == "VERIFIED"
    verdict = verify(await journal_of(index, f"25 days {invented}."), RESEARCH)
    assert verdict.outcome == "BLOCKED"
    assert [rule.id for rule in verdict.rules if rule.status == "fail"] == ["citations_fetched"]


async def test_a_gate_sends_an_invention_back_and_the_trace_shows_the_passages(
    index, page, tmp_path
):
    answers = "25 days [doc:kb/policy.md#L4].", "25 days [doc:kb/handbook.md#L4]."
    journal = await journal_of(index, *answers, middleware=[Gate(RESEARCH)])
    assert verify(journal).outcome == "VERIFIED"
    (path := tmp_path / "trace.html").write_text(
        trace_to_html(Trace.from_journal(journal)), "utf-8"
    )
    await page.goto(path.as_uri())
    await page.get_by_role("treeitem").filter(has_text="search_documents").last.click()
    for shown in ("kb/handbook.md, lines 1-4", "scan.pdf, page 2"):
        await page.locator("#detail").get_by_text(shown).wait_for()
