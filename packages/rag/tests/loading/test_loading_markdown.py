import pytest

PAGE = """\
---
title: "Leave: the rules"
# a comment
---
# The *leave* [policy][p] &amp; `more` {#top}

```sh
# not a heading
```

> # Quoted

Sick\u2028days
---
Ten\fa year.

[p]: policy.md
"""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_headings_and_lines(load, place, outline, start, end):
    document = load("a.md", start + PAGE.replace("\n", end))
    assert document.text == PAGE.replace("\n", end)
    assert document.title == "Leave: the rules"
    assert outline(document) == [
        (1, "The leave policy & more", "# The *leave* [policy][p] &amp; `more` {#top}"),
        (2, "Sick days", "Sick"),
    ]
    assert place(document, "a year") == "line 15"


@pytest.mark.parametrize(
    ("front", "title"),
    [
        ("", "First"),
        ("---\nauthor: Ann\n---\n", "First"),
        ("\n--- \ntitle: 1.10\n...\n", "1.10"),
        ("---\ntitle: >\n  Two\n  lines\n---\n", "Two lines"),
        ("---\ntitle: a: [b\n---\n", "First"),
        ("---\ntitle: [a]\n---\n", "First"),
        ('---\ntitle: "\\U99999999"\n---\n', "First"),
        ('+++\n# comment\ntitle = "Hugo"\n+++\n', "Hugo"),
    ],
)
def test_the_title(load, front, title):
    document = load("a.md", front + "## Zero\n# First\n")
    assert document.title == title
    assert [title for _, _, title in document.layout.headings] == ["Zero", "First"]


def test_rules_are_not_front_matter(load, outline):
    document = load("a.md", "---\n\n# Slide\n\nSome words.\n\n---\n")
    assert outline(document) == [(1, "Slide", "# Slide")]


def test_deep_nesting_keeps_the_text_and_later_headings(load, outline):
    text = "> " * 500 + "deep\n\n" + "".join("  " * n + "- a\n" for n in range(15)) + "\n# After\n"
    document = load("a.md", text)
    assert (document.text, outline(document)) == (text, [(1, "After", "# After")])
