"""Markdown keeps its own text. Only its headings and title are looked for."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from troth.rag._document import LINE_END, Layout
from troth.rag._loading.parsed import Parsed, as_title, first_title

if TYPE_CHECKING:
    from markdown_it.token import Token

_MAX_FRONT_MATTER_CHARS = 20_000
_MAX_HEADING_CHARS = 2_000
# A rule and a setext heading look the same as front matter, except that they have no key.
_FRONT_MATTER = re.compile(
    r"\ufeff?\s*+(?P<fence>---|\+\+\+)[ \t]*+[\r\n]"
    r"(?P<body>(?:\s++|#[^\r\n]*+)*+(?:\[|[\w\"'][\w\"'. -]*+[:=]).*?)"
    r"[\r\n](?:(?P=fence)|\.\.\.)[ \t]*+(?=[\r\n]|\Z)",
    re.DOTALL,
)
_ANCHOR = re.compile(r"\{#[\w:.-]+\}\s*$")


def read_markdown(text: str) -> Parsed:
    layout = Layout(headings=markdown_headings(text))
    return Parsed(text, _declared_title(text) or first_title(layout), layout)


def markdown_headings(text: str) -> tuple[tuple[int, int, str], ...]:
    r"""Each heading as `(offset of its line, level, plain title)`.

    >>> markdown_headings("# The *plan*\n\n    # code\n\nCosts\n---\n")
    ((0, 1, 'The plan'), (26, 2, 'Costs'))
    """
    from markdown_it import MarkdownIt

    front = _FRONT_MATTER.match(text, 0, _MAX_FRONT_MATTER_CHARS)
    start = front.end() if front else 0
    offsets = [start, *(end.end() for end in LINE_END.finditer(text, start))]
    references: dict[str, Any] = {}
    # Inline markup takes most of the time, so it is parsed only in headings.
    blocks = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
    tokens = blocks.parse(text[start:].removeprefix("\ufeff"), references)
    inline = MarkdownIt().enable("strikethrough")
    headings = []
    for n, token in enumerate(tokens):
        # A heading in a quotation or a list item does not start a section.
        if token.type == "heading_open" and token.level == 0 and token.map:
            source = _ANCHOR.sub("", tokens[n + 1].content[:_MAX_HEADING_CHARS])
            if title := as_title("".join(_plain(inline.parseInline(source, references)))):
                headings.append((offsets[token.map[0]], int(token.tag[1]), title))
    return tuple(headings)


def _plain(tokens: "Sequence[Token]") -> Iterator[str]:
    for token in tokens:
        if token.type == "inline":
            yield from _plain(token.children or ())
        elif token.type in ("text", "code_inline"):
            yield token.content
        elif token.type in ("softbreak", "hardbreak"):
            yield " "


def _declared_title(text: str) -> str:
    if not (front := _FRONT_MATTER.match(text, 0, _MAX_FRONT_MATTER_CHARS)):
        return ""
    import tomllib

    import yaml

    body = LINE_END.sub("\n", front["body"] + "\n")
    try:
        # BaseLoader builds only strings, so that `title: 1.10` and `title: No` stay as typed.
        fields = (
            yaml.load(body, yaml.BaseLoader) if front["fence"] == "---" else tomllib.loads(body)
        )
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return ""  # The front matter is still in the text, so nothing is lost.
    title = fields.get("title", fields.get("Title")) if isinstance(fields, dict) else None
    return as_title(title) if isinstance(title, str) else ""
