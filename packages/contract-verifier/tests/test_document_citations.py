"""`citations_fetched` on citations of documents. The agent's model is scripted."""

import unicodedata

import pytest

from troth.contract_verifier import ExecutionContract, VerifierError, verify
from troth.core import Agent, Runner
from troth.core.evidence import Passage, Retrieved, attach
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

RESEARCH = ExecutionContract.research(goal="Find the rates")
FAILS, UNKNOWN = {"citations_fetched": "fail"}, {"citations_fetched": "unknown"}
PASSAGES = [
    Passage("docs/a.md", "line", 3, 9),
    Passage("docs/a.md", "line", 11, 15),
    Passage("docs/a.md", "line", 18, 20),
    *(Passage("Menú (2024).pdf", "page", page, page) for page in (2, 3, 5)),
    Passage("src/__init__.py", "line", 1, 2),
    Passage("my_plan.docx", "paragraph", 4, 7),
]
SEARCH = ("retrieval", "rates", {"passages": PASSAGES})


def rule_of(verdict):
    return next(rule for rule in verdict.rules if rule.id == "citations_fetched")


@pytest.mark.parametrize(
    ("real", "invented"),
    [
        ("[doc:docs/a.md#L3-L9]", "[doc:docs/b.md#L3-L9]"),
        ("[doc:docs/a.md#L4]", "[doc:docs/a.md#L2-L4]"),
        ("[doc:docs/a.md#L5-L12]", "[doc:docs/a.md#L12-L19]"),
        ("[doc:docs/a.md#L9]", "[doc:docs/a.md#L10]"),
        ("[doc:./docs/a.md]", "[doc:other/a.md]"),
        ("[doc:a.md#L3]", "[doc:a.md#L30]"),
        ("[doc:Docs/A.md#L3]", "[doc:cs/a.md#L3]"),
        ("[doc:docs/a.md\\#L3]", "[doc:docs/a.md\\#L30]"),
        ("[doc:src/\\_\\_init\\_\\_.py#L1]", "[doc:src__init__.py#L1]"),
        ("[doc:src\\__init__.py#L1]", "[doc:Staff Handbook]"),
        ("[doc:docs\\a.md#L3]", "[doc:docs/a.md#page=3]"),
        ("[doc:docs/a.md#L3, L20]", "[doc:docs/a.md#L3, L21]"),
        ("[doc:docs/a.md]", "[doc:docs/a.md#rates]"),
        ("[doc:Menú%20%282024%29.pdf#page=2-3]", "[doc:Menú%20%282024%29.pdf#page=3-5]"),
        (unicodedata.normalize("NFD", "[doc:Menú (2024).pdf#page=5]"), "[doc:Menu.pdf#page=5]"),
        ("(doc:my\\_plan.docx#paragraph=5)", "(doc:my\\_plan.docx#paragraph=8)"),
        ("See doc:docs/a.md#L3.", "See doc:docs/a.md#L0."),
        ("See a.md#L3.", "See a.md#L30."),
        ("[source:docs/a.md#L3]", "[source:docs/b.md#L3]"),
        ("[Menú (2024).pdf#page=2]", "[Menú (2023).pdf#page=2]"),
        ("[doc:a.md]见docs/a.md#L3。", "[doc:a.md]见docs/b.md#L3。"),
        ({"from": ["doc:docs/a.md#L3"]}, {"from": ["doc:docs/a.md#L3", "doc:b.md#L3"]}),
        ("[doc:docs/a.md#L3] alone", "[doc:docs/a.md#L3] and https://example.com/a"),
    ],
)
def test_a_citation_lies_within_what_was_retrieved(told, real, invented):
    assert told(RESEARCH, SEARCH, answer=real) == {}
    assert rule_of(told.verdict).reason == "Every cited passage was retrieved."
    assert told(RESEARCH, SEARCH, answer=invented) == FAILS


def test_a_failure_names_the_citation_and_what_was_retrieved(told):
    told(RESEARCH, SEARCH, answer="[doc:my_plan.docx#paragraph=1]")
    assert rule_of(told.verdict).reason == (
        "The answer cites doc:my_plan.docx#paragraph=1, but the run retrieved only "
        "doc:my_plan.docx#paragraph=4-7."
    )
    told(RESEARCH, ("retrieval", "a", {"passages": PASSAGES[:1]}), answer="[doc:b.md#L1] [doc:c]")
    rule = rule_of(told.verdict)
    assert rule.reason == (
        "The answer cites doc:b.md#L1, which was never retrieved. The run retrieved "
        "doc:docs/a.md#L3-L9."
    )
    assert "the answer: cites doc:c" in rule.evidence


def test_without_passages_only_a_bracketed_citation_is_checked(told):
    read = ("file_read", "a.md")
    assert told(RESEARCH, read, answer="See doc:b.md#L3 and c.py#L9.") == {}
    assert told(RESEARCH, read, answer="See [doc:b.md#L3].") == FAILS
    assert rule_of(told.verdict).reason.endswith("The run retrieved no document.")


def test_lines_of_a_file_that_the_run_opened_are_no_citation(told):
    answer = "The bug [doc:docs/a.md#L3] is at src/app.py#L12."
    assert told(RESEARCH, SEARCH, ("file_read", "src/app.py"), answer=answer) == {}
    assert told(RESEARCH, SEARCH, answer=answer) == FAILS


def test_a_file_that_the_run_read_may_be_cited_beyond_its_passages(told):
    whole = ("file_read", "/srv/docs/a.md", {"text": "line\n" * 40})
    assert told(RESEARCH, SEARCH, whole, answer="[doc:docs/a.md#L30-L40]") == {}
    assert told(RESEARCH, SEARCH, whole, answer="[doc:docs/a.md#L41]") == FAILS
    assert told(RESEARCH, SEARCH, whole[:2], answer="[doc:docs/a.md#L41]") == UNKNOWN
    written = ("file_changed", whole[1], {"change": "create"})
    assert told(RESEARCH, SEARCH, written, whole, answer="[doc:docs/a.md#L30]") == FAILS


@pytest.mark.parametrize(
    ("cited", "faults"), [("a.md#L4", {}), ("a.md#L40", FAILS), ("b.md#L1", FAILS)]
)
def test_the_labels_in_a_retrievers_result_stand_for_its_evidence(told, cited, faults):
    shown = "[doc:a.md#L3-L9]\nThe rate is 5%, says [doc:b.md#L1].\n\n[doc:c.md#L0]\nNothing."
    call = ("tool_call", "search_documents", {"arguments": {"query": "rates"}, "result": shown})
    assert told(RESEARCH, call, answer=f"5% [doc:{cited}].") == faults


@pytest.mark.parametrize(
    ("answer", "faults"),
    [
        ("Use https://hr.example/form [doc:a.md#L3].", {}),
        ("Use https://hr.example/form.", FAILS),
        ("Use https://hr.example/other [doc:a.md#L3].", FAILS),
        ("Use https://hr.example/asked [doc:a.md#L3].", FAILS),
    ],
)
def test_an_address_in_a_passage_may_be_quoted_but_not_one_in_the_query(told, answer, faults):
    query = "see\nhttps://hr.example/asked\nplease"
    shown = f"Results for {query}\n[doc:a.md#L3]\nApply at https://hr.example/form."
    call = ("tool_call", "search_documents", {"arguments": {"query": query}, "result": shown})
    assert told(RESEARCH, call, answer=answer) == faults


def test_a_place_is_unknown_if_only_the_source_was_recorded(told):
    search = ("retrieval", "rates", {"sources": ["faq"]})
    assert told(RESEARCH, search, answer="[doc:faq]") == {}
    assert told(RESEARCH, search, answer="[doc:faq#L3]") == UNKNOWN


@pytest.mark.parametrize(
    "source",
    ["https://example.com/a%20b_(c)?x=1,2", "https://example.com/a?token=hunter2", "a%20b.md"],
)
def test_sources_with_escapes_and_secrets(told, source):
    passage = Passage(source, "line", 3, 9)
    search = ("retrieval", "rates", {"passages": [passage]})
    assert told(RESEARCH, search, answer=f"So [{passage.citation}].") == {}
    assert told(RESEARCH, SEARCH, answer=f"So [{passage.citation}].") == FAILS
    assert "hunter2" not in str(told.verdict)


def test_passages_must_be_passages(harness):
    run = harness.start_run(RESEARCH)
    with pytest.raises(VerifierError, match=r"list of `troth\.core\.evidence\.Passage`"):
        run.record_retrieval("rates", passages=["a.md#L3"])
    harness.finish_run_sync(run, final_output="None.")


@pytest.mark.parametrize(("line", "outcome"), [(4, "VERIFIED"), (40, "BLOCKED")])
async def test_a_journal_keeps_the_passages(tmp_path, line, outcome):
    def look_up(query: str) -> str:
        attach(Retrieved(query, passages=tuple(PASSAGES)))
        return "The rate is 5%."

    script = [ToolCall("look_up", {"query": "rates"}), f"5% [doc:docs/a.md#L{line}]."]
    async with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        await runner.run(Agent(ScriptedModel(script), tools=[look_up]), "Rates?", run_id="r")
    async with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        assert verify(await runner.journal("r"), RESEARCH).outcome == outcome
