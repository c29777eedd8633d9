"""HTML to Markdown-like text, in one pass over its tokens.

No tree is built. Tree builders take quadratic time or memory on some misnested markup, and a
single long call into C would hold the interpreter's lock against the event loop.
"""

import re
import threading
from collections.abc import Iterable

from ada_url import join_url
from turbohtml import Token, Tokenizer, TokenType

from troth.toolkits._web.formulas import Formula
from troth.toolkits._web.urls import Url
from troth.toolkits._web.writer import Writer

_CHUNK = 16_384
_MAX_LINK_CHARS = 2_000
_LINK_BUDGET = 5_000_000  # Short links on a long base would multiply a page's size.

_NOSCRIPT = re.compile("<noscript", re.IGNORECASE)
_UNSEEN = {
    "script", "style", "template", "svg", "iframe", "noembed", "noframes", "title", "annotation",
    "annotation-xml",
}  # fmt: skip
_FOREIGN = ("svg", "annotation", "annotation-xml")  # In these, `/>` closes the tag.
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_LISTS = {"ul", "ol", "menu"}
_PARAGRAPHS = {
    "p", "blockquote", "dl", "hr", "figure", "form", "details", "fieldset", "address", "main",
    "article", "section", "aside", "header", "footer", "nav", "dialog", "hgroup", "search",
}  # fmt: skip
_LINES = {"div", "li", "dt", "dd", "br", "caption", "figcaption", "summary", "legend", "center"}
_APART = {"button", "option", "label", "input", "select", "textarea", "video", "audio", "canvas"}
# Without these, 10<sup>3</sup> would read as 103, and a price that is struck out as current.
_MARKS = {
    "code": ("`", "`"), "sup": ("^{", "}"), "sub": ("_{", "}"), "rt": ("(", ")"), "q": ("“", "”"),
    "del": ("~~", "~~"), "s": ("~~", "~~"), "strike": ("~~", "~~"),
}  # fmt: skip


def read_html(html: str, url: Url, stop: threading.Event) -> tuple[str, str]:
    """The title and the text."""
    # No script runs here, so the fallback counts. The tokenizer would give it as raw markup.
    html = _NOSCRIPT.sub("<span", html)
    reader, tokenizer = _Reader(str(url)), Tokenizer()
    for start in range(0, len(html), _CHUNK):
        if stop.is_set():
            break
        reader.read(tokenizer.feed(html[start : start + _CHUNK]))
    reader.read(tokenizer.close())
    return " ".join(reader.title.split()), reader.out.finish()


class _Reader:
    def __init__(self, url: str) -> None:
        self.title = ""
        self.out = Writer()
        self._url = url
        self._base: str | None = None
        self._link_budget = _LINK_BUDGET
        self._unseen, self._unseen_depth = "", 0
        self._titles = 0
        self._formula: Formula | None = None
        self._hidden_depth = 0

    def read(self, tokens: Iterable[Token]) -> None:
        for token in tokens:
            kind = token.type
            if self._unseen and self._skips(token):
                continue
            if kind is TokenType.TEXT:
                self.out.text((token.data or "").replace("\0", ""))
            elif kind is TokenType.START_TAG:
                self._start(token.tag or "", token)
            elif kind is TokenType.END_TAG:
                self._end(token.tag or "")

    def _skips(self, token: Token) -> bool:
        if token.type is TokenType.TEXT:
            if self._unseen == "title" and self._titles == 1:
                self.title = (self.title + (token.data or ""))[:500]
        elif self._unseen in _FOREIGN and (token.tag in _HEADINGS or token.tag in ("p", "div")):
            self._unseen = ""  # As in a browser, these end a drawing that was left open.
            return False
        elif token.tag == self._unseen and not token.self_closing:
            self._unseen_depth += 1 if token.type is TokenType.START_TAG else -1
            if not self._unseen_depth:
                self._unseen = ""
        return True

    def _start(self, tag: str, token: Token) -> None:
        if tag in _UNSEEN:
            if not (tag in _FOREIGN and token.self_closing):
                self._unseen, self._unseen_depth = tag, 1
                self._titles += tag == "title"
        elif tag == "math":
            self._formula = None if token.self_closing else Formula()
        elif self._formula and tag.startswith("m"):
            self.out.text(self._formula.start(tag, is_empty=token.self_closing))
        elif tag == "span":
            self._start_span(token)
        elif tag == "a":
            self.out.close_mark(tag)
            if link := self._link(token.attr("href")):
                self.out.open_mark(tag, "[", f"]({link})")
        elif tag in _MARKS:
            self.out.open_mark(tag, *_MARKS[tag])
        elif tag == "img":
            if alt := (token.attr("alt") or "").strip():
                self.out.text(f" (image: {alt}) ")
        elif tag == "base":
            self._base = self._base or self._link(token.attr("href"))
        else:
            self._start_block(tag, token)

    def _start_span(self, token: Token) -> None:
        """Unmarked, a hidden sort key or a second copy of a price would run into the number."""
        if self._hidden_depth:
            self._hidden_depth += 1
        elif token.attr("hidden") is not None or _NOT_DISPLAYED.search(token.attr("style") or ""):
            self._hidden_depth = 1
            self.out.open_mark("span", "(hidden: ", ")")
        elif token.attr("aria-hidden") == "true":
            self.out.text(" ")

    def _start_block(self, tag: str, token: Token) -> None:
        if tag in _HEADINGS:
            self.out.heading(int(tag[1]))
        elif tag in _LISTS:
            # A countdown's first number may depend on items yet to come, so it gets bullets.
            is_counted = tag == "ol" and token.attr("reversed") is None
            self.out.open_list(_number(token, "start") if is_counted else None)
        elif tag == "li":
            self.out.item(_number(token, "value") if token.attr("value") else None)
        elif tag == "pre":
            self.out.open_code()
        elif tag == "table":
            self.out.open_table()
        elif tag == "tr":
            self.out.end_row()
        elif tag in ("td", "th"):
            spans = _number(token, "colspan"), _number(token, "rowspan")
            self.out.open_cell(*spans, is_header=tag == "th")
        else:
            self._separate(tag)

    def _end(self, tag: str) -> None:
        if tag == "a" or tag in _MARKS:
            self.out.close_mark(tag)
        elif tag == "math":
            self._formula = None
        elif self._formula and tag.startswith("m"):
            self.out.text(self._formula.end(tag))
        elif tag == "span":
            self._hidden_depth = max(self._hidden_depth - 1, 0)
            if not self._hidden_depth:
                self.out.close_mark(tag)
        elif tag in _HEADINGS:
            self.out.end_heading()
        elif tag in _LISTS:
            self.out.close_list()
        elif tag == "pre":
            self.out.close_code()
        elif tag == "table":
            self.out.close_table()
        elif tag == "tr":
            self.out.end_row()
        else:
            self._separate(tag)

    def _separate(self, tag: str) -> None:
        if tag == "br":
            self.out.line_break()
        elif tag in _PARAGRAPHS or tag in _LINES:
            self.out.gap(2 if tag in _PARAGRAPHS else 1)
        elif tag in _APART:
            self.out.text(" ")

    def _link(self, href: str | None) -> str | None:
        """Only links that lead to another page, and that a model could follow."""
        if not href or href.startswith("#") or self._link_budget <= 0:
            return None
        try:
            link = join_url(self._base or self._url, href)
        except ValueError:
            return None
        self._link_budget -= len(link)
        usable = link.startswith(("http:", "https:", "mailto:")) and len(link) <= _MAX_LINK_CHARS
        return link if usable else None


def _number(token: Token, attribute: str) -> int:
    digits = re.match(r"\s*(\d{1,9})", token.attr(attribute) or "")
    return int(digits[1]) if digits else 1
