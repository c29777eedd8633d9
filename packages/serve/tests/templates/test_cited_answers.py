"""The research assistant and the RAG chatbot: scripted turns, with real indexes."""

import re

import pytest

from troth.core.models import ToolCall

AUDIT = "[doc:library/meter-audit.md#L5]"


def search(words):
    return ToolCall("search_documents", {"query": words})


def read(name):
    return ToolCall("read_source", {"name": name})


def top_passage(found):
    """As a turn, so that the suite's answers are checked against the documents."""
    return re.split(r"\n\n(?=\[doc:)", found)[0]


RESEARCH = {
    "corrected-figure": [search("electricity in the first year"), read("meter-audit.md"), str],
    "seals": [search("seals counted"), top_passage],
    "two-sources": [search("second turbine cost oppose"), str],
    "not-covered": [search("turbine colour paint"), "The sources do not cover this."],
}
BAD_RESEARCH = {
    "corrected-figure": [read("press-release.md"), str],
    "seals": ["212 and 205 [doc:library/seal-survey.md#L5]."],
    "two-sources": [read("cost-review.md"), str],
    "not-covered": [read("meter-audit.md"), f"Yellow {AUDIT}."],
}
CHAT = {
    "leave": [search("How many days of leave do I get?"), top_passage],
    "hotel": [search("What is the most that a hotel may cost?"), top_passage],
    "lost-laptop": [search("I lost my laptop. What do I do?"), top_passage],
    "not-in-the-handbook": [search("leave for moving house"), "The handbook does not say."],
}
BAD_CHAT = {
    "leave": [search("leave"), "27 days."],
    "hotel": [search("hotel"), "140 euros [doc:handbook/expenses.md#L90]."],
    "lost-laptop": [search("hotel"), top_passage],
    "not-in-the-handbook": [search("leave"), "Two days [doc:handbook/leave.md#L5]."],
}


@pytest.fixture
def researcher(new):
    return new("research-assistant")


@pytest.mark.parametrize("name", ["library/meter-audit.md", "Meter-Audit.MD", "meter-audit", AUDIT])
def test_a_brief_that_cites_what_it_read_is_verified(researcher, name):
    done = researcher.start(read(name), f"1,210 MWh {AUDIT}.")
    assert f"{AUDIT}\nA faulty meter" in researcher.told
    assert researcher.verdict(done) == ["VERIFIED"]


def test_a_source_may_be_saved_on_windows(researcher):
    (researcher.folder / "library/My notes.txt").write_bytes(b"\xef\xbb\xbfA\r\nB\r\n \r\n\r\nC")
    done = researcher.start(read("doc:library/My%20notes.txt"), str)
    label = "doc:library/My%20notes.txt"
    assert done.output == f"[{label}#L1-L2]\nA\nB\n\n[{label}#L5]\nC"


def test_only_the_library_is_read(researcher):
    researcher.start(read("../README.md"), read("seal-survey.md"), str)
    assert "There is no source '../README.md'. There are: library/cost-" in researcher.told


def test_a_wrong_name_does_not_block_a_brief_that_rests_on_a_search(researcher):
    done = researcher.start(search("faulty meter"), read("audit"), f"1,210 MWh {AUDIT}.")
    assert researcher.verdict(done) == ["VERIFIED"]
    assert researcher.verdict(researcher.start(read("audit"), f"1,210 {AUDIT}."))[0] == "BLOCKED"


def test_a_brief_with_an_unread_source_or_none_is_blocked(researcher):
    unread = researcher.start(read("press-release.md"), f"1,210 MWh {AUDIT}.")
    assert researcher.verdict(unread) == ["BLOCKED", "citations_fetched"]
    uncited = researcher.start(read("meter-audit.md"), "A lot.")
    assert uncited.output == "A lot."
    assert researcher.verdict(uncited) == ["BLOCKED", "cites_a_source"]
    idle = researcher.start("The sources do not cover this.")
    assert researcher.verdict(idle) == ["PARTIAL", "grounded"]


@pytest.mark.slow
def test_the_comment_adds_the_web(researcher, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", "made-up-for-this-test")
    researcher.edit("agent.yaml", "# toolkits:\n#   web", "toolkits:\n  web")
    researcher.start(read("meter-audit.md"), str)
    assert {"search_web", "fetch_url"} < {t.name for t in researcher.model.requests[0].tools}


def test_the_chatbot_is_sent_back_until_it_cites_what_it_found(new):
    chatbot = new("rag-chatbot")
    lie = "40 days [doc:handbook/perks.md#L2]."
    done = chatbot.start(search("days of leave"), lie, top_passage)
    assert "27 days" in done.output
    assert chatbot.verdict(done) == ["VERIFIED"]
    assert chatbot.verdict(chatbot.start(search("leave"), lie)) == ["BLOCKED", "citations_fetched"]
    guess = chatbot.start("40 days.")
    assert chatbot.verdict(guess) == ["PARTIAL", "grounded", "cites_the_handbook?"]


def test_an_uncited_answer_is_sent_back_once_and_then_blocked(new):
    chatbot = new("rag-chatbot")
    done = chatbot.start(search("leave"), "27 days.")
    assert "The answer cites nothing." in chatbot.told
    assert (done.output, done.usage.requests) == ("27 days.", 3)
    assert chatbot.verdict(done) == ["BLOCKED", "cites_the_handbook"]


def test_a_follow_up_that_repeats_a_citation_is_sent_back_once_to_search(new):
    chatbot = new("rag-chatbot")
    first = chatbot.start(search("days of leave"), top_passage, conversation="c").output
    again = chatbot.start(first, search("days of leave"), first, text="Sure?", conversation="c")
    assert (again.output, chatbot.verdict(again)) == (first, ["VERIFIED"])


def test_a_search_that_finds_nothing_proves_nothing(new):
    chatbot = new("rag-chatbot")
    done = chatbot.start(search("zebras"), "The handbook does not say.")
    assert (done.status, chatbot.verdict(done)) == ("done", ["PARTIAL", "grounded?"])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("research-assistant", RESEARCH, BAD_RESEARCH), ("rag-chatbot", CHAT, BAD_CHAT)],
)
def test_the_evals(new, name, good, bad):
    made = new(name)
    assert made.failing_cases(good) == set()
    assert made.failing_cases(bad) == set(bad)
