"""How a passage is cited, and how citations are found again."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.core.evidence import Evidence, Passage, Retrieved, find_citations


def found(text):
    return [(one.source, one.unit, one.first, one.last) for one in find_citations(text)]


@pytest.mark.parametrize(
    ("passage", "citation"),
    [
        (("docs/a.md", "line", 3, 9), "doc:docs/a.md#L3-L9"),
        (("a.md", "line", 3, 3), "doc:a.md#L3"),
        (("a.pdf", "page", 3, 3), "doc:a.pdf#page=3"),
        (("a.docx", "paragraph", 4, 7), "doc:a.docx#paragraph=4-7"),
        (("手册/é #1,\n5%.md", "line", 1, 1), "doc:手册/é%20%231%2C%0A5%25.md#L1"),
    ],
)
def test_the_format(passage, citation):
    assert Passage(*passage).citation == citation


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    source=(st.text(min_size=1) | st.text("a /.:#%[](),;`*_-L3\\")).filter(str.strip),
    unit=st.sampled_from(["line", "page", "paragraph"]),
    ends=st.lists(st.integers(1, 10**7), min_size=2, max_size=2).map(sorted),
)
def test_every_citation_is_read_back(source, unit, ends):
    citation = Passage(source, unit, *ends).citation
    assert found(f"So [{citation}, {citation}].") == [(source, unit, *ends)] * 2


@pytest.mark.parametrize(
    "fields",
    [
        (" ", "line", 1, 1),
        ("a", "row", 1, 1),
        ("a", "page", 0, 1),
        ("a", "line", 3, 2),
        ("a", "line", "1", 2),
    ],
)
def test_an_impossible_passage_is_refused(fields):
    with pytest.raises(ValueError, match="A passage"):
        Passage(*fields)


def test_evidence_is_stored_as_before_unless_it_has_passages():
    old = b'{"type":"retrieved","query":"q","sources":["a"]}'
    assert msgspec.json.decode(old, type=Evidence) == Retrieved("q", ("a",))
    assert msgspec.json.encode(Retrieved("q", ("a",))) == old
    new = Retrieved("q", ("a",), (Passage("a", "page", 1, 2),))
    stored = old[:-1] + b',"passages":[{"source":"a","unit":"page","first":1,"last":2}]}'
    assert (msgspec.json.encode(new), msgspec.json.decode(stored, type=Evidence)) == (stored, new)


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("It is so [doc:a.md#L3-L9].", "bracketed"),
        ("It is so[^doc:a.md#L3-9]", "bracketed"),
        ("(see doc:a.md#L3\u2013L9)", "bracketed"),
        ("`doc:a.md#L3\u20119`", "bracketed"),
        ("[the manual](doc:a.md#L3-L9)", "bracketed"),
        ("是的\u3010doc\uff1aa.md#L3-L9\u3011。", "bracketed"),
        ("\uff3bDOC: a.md#l3 - L9\uff3d", "bracketed"),
        ("\\[**doc:a.md#L9-L3**\\]", "bracketed"),
        ("[doc:a.md, lines 3-9]", "bracketed"),
        ("[doc:a.md#lines=3-9]", "bracketed"),
        ('```json\n{"why": "So [doc:a.md#L3-L9]"}\n```', "bracketed"),
        ("[doc:a.md:3-9]", "bracketed"),
        ("[doc:a.md 3-9]", "bracketed"),
        ("[doc:a.md, dòng 3-9]", "bracketed"),
        ("[doc:a.md:L3:L9]", "bracketed"),
        ("[doc:a.md#3-9]", "bracketed"),
        ("[doc:a.md (lines 3 to 9)]", "bracketed"),
        ("[doc:a.md#L3 \u2014 L9]", "bracketed"),
        ("[doc:a.md#L3 - 9]", "bracketed"),
        ("[doc:a.md#L3-L9, 2024 edition]", "bracketed"),
        ('[doc:"a.md"#L3-L9]', "bracketed"),
        ("[doc:`a.md`#L3-L9]", "bracketed"),
        ("\uff08doc:a.md\uff0c第3-9行\uff09", "bracketed"),
        ("-doc:a.md#L3-L9", "bare"),
        ("It is so.doc:a.md#L3-L9", "bare"),
        ("doc:a.md#L3-L9 and L2 caches", "bare"),
        ("Source:doc:a.md#L3-L9.", "bare"),
        ("In doc:a.md#L3-L9, 12 people agree.", "bare"),
        ("See _doc:a.md#L3-L9_!", "bare"),
        ("See **a.md#L3-L9**.", "unmarked"),
        ("The doc: see [a.md#L3-L9]", "unmarked"),
    ],
)
def test_as_models_write_it(text, form):
    assert found(text) == [("a.md", "line", 3, 9)]
    assert find_citations(text)[0].form == form


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[doc:a#L1; doc:b#page=2-3]", [("a", "line", 1, 1), ("b", "page", 2, 3)]),
        ("[doc:a#L1,doc:b]", [("a", "line", 1, 1), ("b", None, 0, 0)]),
        ("[doc:a#L1, L5-L6]", [("a", "line", 1, 1), ("a", "line", 5, 6)]),
        ("[doc:a#page=1, 5]", [("a", "page", 1, 1), ("a", "page", 5, 5)]),
        ("[doc:a.md, 2024.md#L1]", [("a.md", None, 0, 0), ("2024.md", "line", 1, 1)]),
        ("[doc:Tom's plan (v2).pdf#page=3]", [("Tom's plan (v2).pdf", "page", 3, 3)]),
        ("(doc:My plan.pdf) or doc:b.md.", [("My plan.pdf", None, 0, 0), ("b.md", None, 0, 0)]),
        ("[doc: a.pdf, p. 4]", [("a.pdf", "page", 4, 4)]),
        ("[doc:faq] `doc:a.md`", [("faq", None, 0, 0), ("a.md", None, 0, 0)]),
        ("[doc:a#L1 and L5 & L7]", [("a", "line", n, n) for n in (1, 5, 7)]),
        ("doc:a.md#L3 - 15 days of leave", [("a.md", "line", 3, 3)]),
        ("[doc:HR/My plan (v2).pdf, page 3]", [("HR/My plan (v2).pdf", "page", 3, 3)]),
        ("[doc:HR/My plan (v2).pdf]", [("HR/My plan (v2).pdf", None, 0, 0)]),
        ("Source: doc:HR/My plan.pdf", [("HR/My plan.pdf", None, 0, 0)]),
        ("[doc:a.pdf:3] [doc:a.docx ¶4]", [("a.pdf", "page", 3, 3), ("a.docx", "paragraph", 4, 4)]),
        ("[doc:ticket:42] [doc:faq:L3]", [("ticket:42", None, 0, 0), ("faq", "line", 3, 3)]),
        ("[doc:Staff Handbook, section 4]", [("Staff Handbook", None, 0, 0)]),
        ("[doc: faq] [Source: doc:faq]", [("faq", None, 0, 0)] * 2),
        ("根据doc:手册/安装.md的说明", [("手册/安装.md", None, 0, 0)]),
        ("[doc://server/share/a.md#L1]", [("//server/share/a.md", "line", 1, 1)]),
        ("[doc:a.pdf, 2023-2024]", [("a.pdf", None, 0, 0)]),
        ("[doc:a.pdf, trang 4]", [("a.pdf", "page", 4, 4)]),
        ("[doc:a.md#3-setup]", [("a.md#3-setup", None, 0, 0)]),
        ("[doc:a.md#prices]", [("a.md#prices", None, 0, 0)]),
    ],
)
def test_lists_and_loose_names(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "From the doc: rates.md is old (doc: see above) [the doc: none].",
        "The file plan.doc: a.md#old, and npm run api-doc:build.js.",
        "Use :doc:`install.rst` or the :doc: role, or <doc:GettingStarted>.",
        "Run `rake doc:build`, `doc:clean` or npm run doc:serve.",
        "Call render(doc:string) or show(doc:api.Doc); see javadoc:a.b and my_doc:a.md.",
        "```ts\ntype T = {[doc:string]: number}; f({doc:this.doc}) // a.ts#L3\n```",
        "`items[doc:end]` and (doc://com.example/page)",
        "https://github.com/a/b/blob/main/c.py#L3 github.com/a/b/c.py#L3-L9 www.a.org#page=2",
        "[c.py#L3](https://github.com/a/b/blob/main/c.py#L3) https://a.org/doc:a.md",
    ],
)
def test_what_is_no_citation(text):
    assert found(text) == []


@pytest.mark.parametrize("piece", ["doc: ", "[", "a", "`", "(doc:", "#L1"])
def test_a_long_run_of_one_sign_does_not_hide_the_citation_after_it(piece):
    assert found(piece * 2000 + "\n[doc:a.md#L3]")[-1] == ("a.md", "line", 3, 3)
