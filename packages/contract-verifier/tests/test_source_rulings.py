"""What `grounded` and `citations_fetched` decide, and why. The stories are scripted."""

from troth.core.evidence import Passage

from .rulings import (
    UNFINISHED,
    bash,
    call,
    create,
    edit,
    fetch,
    found,
    given,
    perhaps,
    read,
    ruling,
    rulings,
    says,
    sh,
)

RESEARCH, TEXT = given(profile="research"), given(profile="text_answer")
A, B = "https://a.example/x", "https://b.example/y"
CURL, LINKS = sh(f"curl {A}", "<p>"), call("web_search", {"query": "rates"}, result=f"See {A}")


def lines(first, last, source="docs/a.md"):
    return Passage(source, "line", first, last)


def units(unit, *numbers):
    return found(*(Passage("a.pdf", unit, number, number) for number in numbers))


def shown(text, query="rates"):
    return call("search_docs", {"query": query}, result=text)


SEARCH, THREE_LINES = found(lines(3, 9)), read("docs/b.md", "a\nb\nc\n")


@rulings(
    (
        "pass 1 2 3: The run consulted a source.",
        [RESEARCH, read("a.md"), fetch(A), found(sources=["b.md"]), fetch(B, 404), CURL],
    ),
    (
        "unknown 1 2 3 4: The record does not show that a source was read or fetched "
        "successfully. Fix: Read one. If a tool of yours gives sources, say so in the contract: "
        "tools={'NAME': 'search'}.",
        [RESEARCH, perhaps("cat a.md"), CURL, LINKS, call("ask", result="5%")],
    ),
    (
        "fail 1 2 3: Nothing was read or fetched successfully, so the answer rests on nothing.",
        [RESEARCH, fetch(A, 404), sh("ls"), call("ask", result="No", status="error")],
    ),
    ("fail:", [RESEARCH, call("ask"), call("note", result="a"), given(tools={"note": "ignore"})]),
    ("fail:", [RESEARCH, create("a.md"), read("a.md")]),
    ("pass 2:", [RESEARCH, edit("a.md"), read("a.md")]),
    ("pass 1:", [RESEARCH, read("a.md"), create("a.md")]),
    ("pass 1:", [TEXT, LINKS]),
    ("pass 1:", [TEXT, sh("ls"), sh("date", code=1)]),
    ("unknown 1:", [TEXT, bash("date", "Monday"), sh("date", code=1), sh("date", code=None)]),
    ("unknown 1:", [TEXT, CURL]),
    (
        "fail 2: Nothing was read, fetched, retrieved or run successfully, so the answer rests on"
        " nothing.",
        [TEXT, create("a.md"), sh("cat a.md")],
    ),
)
def test_what_an_answer_may_rest_on(expected, story):
    assert ruling("grounded", *story).startswith(expected)


@rulings(
    ("pass: The answer cites no URL or document.", [says({"count": 3})]),
    ("pass:", [given(error="crashed")]),
    ("unknown: The run has no final answer yet.", [UNFINISHED]),
    (
        "pass 2 4: Every cited URL was fetched.",
        [says(f"{A} {B}"), fetch(A, 500), fetch(A), fetch(A), found(sources=[B])],
    ),
    (
        "fail answer: The answer cites https://a.example/x, which was never fetched. Fix: Fetch "
        "and read https://a.example/x, or take it out of the answer.",
        [says(f"{A} {B}"), fetch(B)],
    ),
    (
        "fail 1: The answer cites https://a.example/x, which could not be fetched.",
        [says(A), fetch(A, 404), fetch(B)],
    ),
    (
        "unknown 1 2: The answer cites https://a.example/x, and the record does not show whether "
        "the page came.",
        [says(A), fetch(A, 404), CURL],
    ),
    (
        "fail answer: The answer cites https://b.example/y, which was never fetched.",
        [says(f"{A} {B}"), CURL],
    ),
    (
        "fail answer answer: The answer cites https://a.example/x, which was never fetched.",
        [says({A: B})],
    ),
    (
        "fail answer answer: The answer cites https://a.example/x, which was never fetched.",
        [says({"from": [A, B]})],
    ),
    (
        "pass 1 2 3: Every cited passage was retrieved, and every cited URL fetched.",
        [says(f"{A} [doc:docs/a.md#L3] {B}"), SEARCH, fetch(A), fetch(B)],
    ),
    ("fail answer:", [says(f"{A} [doc:docs/a.md#L3] [doc:docs/a.md#L4]"), SEARCH]),
    ("fail answer:", [says(f"[doc:docs/a.md#L3] {A}"), SEARCH]),
    (
        "pass 1: Every cited passage was retrieved.",
        [says(f"[doc:{A}] [doc:{A}#L3]"), found(lines(3, 9, A))],
    ),
    ("pass 2:", [says(f"[doc:a.md#L3] {A}"), call("send"), shown(f"[doc:a.md#L3]\nUse {A}")]),
    ("fail answer:", [says(f"[doc:a.md#L3] {A}"), shown(f"[doc:a.md#L3]\nUse {A}", A)]),
    ("fail answer:", [says(f"Use {A}"), shown(f"[doc:a.md#L3]\nUse {A}")]),
    ("pass 1:", [says(f"[doc:a.md#L3] {A} {B}"), *(shown(f"[doc:a.md#L3]\n{u}") for u in (A, B))]),
    (
        "pass 2:",
        [says(f"[doc:a.md#L3] {A}"), call("send", result="Sent"), shown(f"[doc:a.md#L3]\n{A}")],
    ),
)
def test_a_cited_url_was_fetched(expected, story):
    assert ruling("citations_fetched", RESEARCH, *story).startswith(expected)


def test_a_url_that_was_never_fetched_outweighs_any_number_of_doubtful_ones():
    doubtful = [f"{A}{number}" for number in range(20)]
    story = [RESEARCH, says([*doubtful, B]), sh(f"curl {' '.join(doubtful)}")]
    assert ruling("citations_fetched", *story).startswith(f"fail answer: The answer cites {B},")


@rulings(
    ("pass 1: Every cited passage was retrieved.", [says("[doc:docs/a.md#L3-L9]"), SEARCH, SEARCH]),
    ("pass 1:", [says("[doc:a.md#L1-L9]"), found(lines(1, 9), lines(2, 3))]),
    ("pass 1:", [says("[doc:a.md#L5-L9]"), found(lines(1, 1), lines(5, 6), lines(7, 9))]),
    ("pass 1:", [says("[doc:a.md#L9-L14]"), found(*(lines(n, n) for n in (1, 5, 9, 11, 13, 14)))]),
    (
        "fail 1 2 3: The answer cites doc:a.md#L2, but the run retrieved only "
        "doc:docs/a.md#L3-L9, doc:docs/a.md#L12-L13.",
        [says("[doc:a.md#L2]"), found(lines(3, 9), lines(12, 13)), SEARCH, SEARCH],
    ),
    ("fail 1:", [says("[doc:a.md#L10-L11]"), found(lines(3, 9), lines(11, 12))]),
    ("fail 1:", [says("[doc:a.md#L9-L10]"), found(lines(3, 9), lines(11, 12))]),
    ("fail 1:", [says("[doc:a.md#L9-L12]"), found(lines(3, 9), lines(12, 12))]),
    ("pass 1:", [says("[doc:a.pdf#page=1-2]"), units("page", 1, 2)]),
    ("fail 1:", [says("[doc:a.pdf#page=1-3]"), units("page", 1, 3)]),
    ("pass 1:", [says("[doc:a.pdf#paragraph=1-2]"), units("paragraph", 1, 2)]),
    ("fail 1:", [says("[doc:a.pdf#paragraph=1-3]"), units("paragraph", 1, 3)]),
    (
        "unknown 1 2: The answer cites doc:docs/a.md#L2, and the record does not show which part "
        "came.",
        [says("[doc:docs/a.md#L2]"), found(sources=["docs/a.md"]), SEARCH],
    ),
    ("unknown 1:", [says(f"[doc:{A}#L2]"), fetch(A)]),
    ("fail answer:", [says(f"[doc:{A}#L2]"), fetch(A, 404)]),
    (
        "fail answer 1 2: The answer cites doc:b.md, which was never retrieved. The run retrieved"
        " doc:docs/a.md#L3-L9, c.md, https://a.example/x.",
        [says("[doc:b.md]"), SEARCH, found(sources=["c.md"]), fetch(A)],
    ),
    (
        "fail answer 1 2: The answer cites doc:docs/a.md#rates, which was never retrieved. The "
        "run retrieved doc:docs/a.md#L3-L9.",
        [says("[doc:docs/a.md#rates#top]"), SEARCH, found(sources=["c.md"])],
    ),
    (
        "fail answer: The answer cites doc:b.md, which was never retrieved. The run retrieved no "
        "document.",
        [says("[doc:b.md]")],
    ),
    ("fail 1 2:", [says("[doc:a.md#L90]"), found(*(lines(n, n) for n in range(1, 21))), SEARCH]),
    (
        "fail answer 1 2: The answer cites doc:C%23/a.md#rates, which was never retrieved. The "
        "run retrieved doc:C%23/a.md#L3-L9.",
        [says("[doc:C%23/a.md#rates]"), found(lines(3, 9, "C#/a.md")), SEARCH],
    ),
)
def test_a_cited_place_was_retrieved(expected, story):
    assert ruling("citations_fetched", RESEARCH, *story).startswith(expected)


@rulings(
    ("pass 1:", [says("[doc:b.md#L1-L3]"), THREE_LINES]),
    ("pass 1:", [says("[doc:b.md#L3]"), THREE_LINES]),
    ("pass 1:", [says("[doc:b.md]"), read("b.md")]),
    ("fail answer:", [says("[doc:b.md#L3-L4]"), THREE_LINES]),
    ("fail answer:", [says("[doc:b.md#L0-L1]"), THREE_LINES]),
    ("fail answer:", [says("[doc:b.md#page=1]"), THREE_LINES]),
    ("fail answer:", [says("[doc:b.md#L1]"), THREE_LINES, edit("docs/b.md")]),
    ("fail answer:", [says("[doc:b.md]"), read("ab.md"), perhaps("cat b.md")]),
    (
        "unknown 1: The answer cites doc:b.md#L1, and the record does not show which part came.",
        [says("[doc:b.md#L1]"), read("b.md")],
    ),
    (
        "pass: The answer cites no URL or document.",
        [says("See x/y/b.py#L1."), SEARCH, edit("lib/src/b.py")],
    ),
    ("fail answer 1:", [says("See doc:b.py#L1."), SEARCH, edit("b.py")]),
)
def test_a_file_that_was_read_may_be_cited(expected, story):
    assert ruling("citations_fetched", RESEARCH, *story).startswith(expected)


@rulings(
    ("pass 1:", [says("[doc:A.MD#L3]"), found(lines(3, 9, "a.md"))]),
    ("fail 1:", [says("[doc:a.md#L3]"), found(lines(1, 1, "a.md")), SEARCH]),
    ("pass 1:", [says("[doc:a%20b.md#L3]"), found(lines(3, 9, "a%20b.md"))]),
    ("fail answer 1:", [says("[doc:https://a.example/X#L3]"), found(lines(3, 9, A))]),
    ("pass 1:", [says("[doc:HTTP://www.a.example/x#L3]"), found(lines(3, 9, A))]),
    ("pass 1:", [says("See Handbook.md#L3"), found(lines(3, 9, "Staff Handbook.md"))]),
    ("fail answer 1:", [says("[doc:Handbook.md#L3]"), found(lines(3, 9, "Staff Handbook.md"))]),
    ("pass 1:", [says("See source:docs/a.md#L3"), SEARCH]),
    ("pass 1:", [says("See rates|docs/a.md#L3"), SEARCH]),
    ("pass 1:", [says("详见docs/a.md#L3"), SEARCH]),
    ("fail answer 1:", [says("See mydocs/a.md#L3"), SEARCH]),
    ("fail answer 1 answer:", [says("See 规则#L3 and 规则.mdé#L3"), SEARCH]),
    ("pass 1:", [says(r"[doc:my\_a.md#L3]"), found(lines(3, 9, "my_a.md"))]),
    ("pass 1:", [says(r"[doc:docs\a.md#L3] [doc:./docs/a.md#L3]"), SEARCH]),
    (
        "fail 1:",
        [says("[doc:a%2520b.md#L3]"), found(lines(1, 1, "a%20b.md"), lines(3, 9, "x/a%20b.md"))],
    ),
)
def test_how_a_document_may_be_named(expected, story):
    assert ruling("citations_fetched", RESEARCH, *story).startswith(expected)
