"""The visible text of a page, in one pass over its tokens, which know their lines."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from troth.rag._loading.html_layout import MAX_SPAN, Flow, Table
from troth.rag._loading.parsed import Parsed, Unreadable

if TYPE_CHECKING:
    from turbohtml import Token


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UNSEEN = _tags(
    "script style template iframe noscript noembed noframes title select datalist rp "
    "annotation annotation-xml desc metadata defs symbol xml"
)
_INLINE = _tags("a b big code em font i label small span strong u")
_VOID = _tags("area base br col embed hr img input link meta param source track wbr")
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_PARAGRAPHS = _tags(
    "p blockquote pre ul ol menu dl table hr figure form details fieldset address main article "
    "section aside header footer dialog hgroup"
).union(_LEVELS)
_LINES = _tags("div li dt dd br tr caption figcaption summary legend center text")
_APART = _tags("button label input textarea img td th tspan mtd mtr mfrac")
# Without these, 10<sup>3</sup> would read as 103, and a price that is struck out as current.
_MARKS = {
    "sup": ("^", ""), "rt": ("(", ")"), "del": ("~~", "~~"), "s": ("~~", "~~"),
    "strike": ("~~", "~~"), "msqrt": ("√(", ")"),
}  # fmt: skip
# What stands between the parts of a formula, lest a half read as 12.
_OPERATORS = {"mfrac": "/", "msup": "^", "msub": "_", "msubsup": "_^"}
# The tags whose end a start tag implies.
_ENDS = {
    **dict.fromkeys(_PARAGRAPHS | {"div"}, _tags("p")),
    **dict.fromkeys(("dt", "dd"), _tags("p dt dd")),
    **dict.fromkeys(("td", "th"), _tags("p td th")),
    **dict.fromkeys(("rt", "rp"), _tags("rt rp")),
    "li": _tags("p li"),
    "tr": _tags("p td th tr"),
}
_MAX_LOOK_BACK = 30  # Among open tags, so that deep nesting stays quick.
_PERMALINK = re.compile("headerlink|header-anchor|hash-link")
_NOT_DISPLAYED = re.compile(r"(?<![\w-])display\s*:\s*none", re.IGNORECASE)
# XHTML's `<script/>` would make the rest of the page one script.
_EMPTY_RAW_TAG = re.compile(r"<(script|style|title|textarea|iframe)\b([^<>]*)/>", re.IGNORECASE)


def read_html(html: str) -> Parsed:
    html = _EMPTY_RAW_TAG.sub(r"<\1\2></\1>", html)
    page = _read(html, shows_menus=False)
    return (_read(html, shows_menus=True) if page.lost_text_to_menu else page).finish()


def _read(html: str, *, shows_menus: bool) -> "_Page":
    from turbohtml import TokenType, tokenize

    page = _Page(shows_menus=shows_menus)
    # References come apart from the text, or `&#10;` would count as a line of the file.
    for token in tokenize(html, resolve_references=False):
        if token.type in (TokenType.TEXT, TokenType.CHARACTER_REFERENCE):
            page.text((token.data or "").replace("\0", ""), token.line)
        elif token.type is TokenType.START_TAG:
            page.start(token.tag or "", token)
        elif token.type is TokenType.END_TAG:
            page.end(token.tag or "")
    return page


class _Page:
    def __init__(self, *, shows_menus: bool) -> None:
        self._shows_menus = shows_menus
        self._menu_at: int | None = None
        self._has_menu = self._left_menu_open = False
        self._in_permalink = False
        self._operands: list[int] = []  # How many parts each open formula has had.
        self._flow = Flow()
        self._open: list[str] = []
        self._counts: Counter[str] = Counter()
        self._hidden_at: int | None = None  # The depth of the outermost unseen element.
        self._tables: list[Table] = []
        self._lists: list[int | None] = []  # The next number, or None for bullets.
        self._title, self._line = "", 1
        self._titles = 0

    @property
    def lost_text_to_menu(self) -> bool:
        """A menu with no end tag takes in what follows, and a table of contents is all menu."""
        is_open = self._left_menu_open or self._menu_at is not None
        return is_open or (self._has_menu and not self._flow.out.count)

    def finish(self) -> Parsed:
        if self._open and self._open[-1] in ("title", "iframe", "noscript", "select", "template"):
            raise Unreadable(
                f"Its <{self._open[-1]}> is never closed, which hides the rest of the page. "
                "Add the end tag, or download the page again."
            )
        self._flow.end_heading()
        if not self._flow.out.count and "script" in self._counts:
            raise Unreadable(
                "It shows no text until its scripts run. Open it in a browser, and save it as a "
                "complete page or print it to PDF."
            )
        return self._flow.out.finish(self._title)

    def text(self, text: str, line: int) -> None:
        if self._hidden_at is not None:
            if self._open[-1] == "title" and self._titles == 1 and not self._counts["svg"]:
                self._title += text
            return
        if self._in_permalink and not any(map(str.isalnum, text)) and not text.isspace():
            return
        for n, part in enumerate(text.replace("\xad", "").split("\n")):
            if self._counts["pre"]:
                self._preformatted(part, line + n, is_new_line=n > 0)
                continue
            if n or part[:1].isspace():
                self._flow.space()
            if words := " ".join(part.split()):
                self._write(words, line + n)
            if part[-1:].isspace():
                self._flow.space()

    def start(self, tag: str, token: "Token") -> None:
        if tag in _ENDS:
            self._imply_ends(_ENDS[tag])
        self._titles += tag == "title" and not self._counts["svg"]
        is_seen = self._hidden_at is None and not _is_unseen(tag, token)
        if is_seen and not self._shows_menus and _is_menu(tag, token):
            is_seen, self._has_menu = False, True
            self._menu_at = None if tag in _VOID or token.self_closing else len(self._open)
        if is_seen:
            self._line = token.line
            self._separate(tag)
            self._start_operand(tag)
            self._begin(tag, token)
        if tag not in _VOID:
            if not is_seen and self._hidden_at is None:
                self._hidden_at = len(self._open)
            self._open.append(tag)
            self._counts[tag] += 1
            if token.self_closing:
                self._close()

    def end(self, tag: str) -> None:
        if tag in _LEVELS:  # Any heading's end tag closes any heading.
            tag = next((name for name in _LEVELS if self._counts[name]), tag)
        if self._counts[tag]:
            while self._open[-1] != tag:
                self._left_menu_open |= self._menu_at == len(self._open) - 1
                self._close()
            self._close()
        elif tag in ("p", "br") and self._hidden_at is None:
            self._separate(tag)

    def _imply_ends(self, ends: frozenset[str]) -> None:
        for name in reversed(self._open[-_MAX_LOOK_BACK:]):
            if name in ends:
                self.end(name)
            elif name not in _INLINE:
                return

    def _start_operand(self, tag: str) -> None:
        if self._open and (operators := _OPERATORS.get(self._open[-1])):
            count = self._operands[-1]
            self._flow.prefix += operators[max(count - 1, 0) : count] + "(" * (tag == "mrow")
            self._operands[-1] += 1

    def _write(self, words: str, line: int) -> None:
        self._line = line
        self._flow.write(words, line)

    def _preformatted(self, part: str, line: int, *, is_new_line: bool) -> None:
        if is_new_line:
            self._flow.line_break()
        if part:
            self._write(part, line)

    def _begin(self, tag: str, token: "Token") -> None:
        if tag in _PARAGRAPHS:
            self._flow.start_block()
        if tag in _LEVELS:
            self._flow.start_heading(_LEVELS[tag])
        elif tag == "a":
            self._in_permalink = _is_permalink(token)
        elif tag in _OPERATORS:
            self._operands.append(0)
        elif tag in _MARKS:
            self._flow.prefix += _MARKS[tag][0]
        elif tag == "img" and (alt := " ".join((token.attr("alt") or "").split())):
            self._write(f"(image: {alt})", token.line)
            self._flow.space()
        elif tag in ("ul", "ol"):
            is_counted = tag == "ol" and token.attr("reversed") is None
            self._lists.append(_number(token, "start") if is_counted else None)
        elif tag == "li":
            self._flow.start_item(self._bullet(token))
        elif tag == "table":
            self._tables.append(Table())
        elif tag == "tr" and self._tables:
            self._tables[-1].start_row(self._flow.out.count)
        elif tag in ("td", "th") and self._tables:
            table = self._tables[-1]
            columns = min(max(_number(token, "colspan"), 1), MAX_SPAN)
            borders = table.advance(columns, _number(token, "rowspan"))
            self._flow.start_cell(borders, continues_row=self._flow.out.count > table.row_start)

    def _bullet(self, token: "Token") -> str:
        if not self._lists or (number := self._lists[-1]) is None:
            return "- "
        number = _number(token, "value") if token.attr("value") else number
        self._lists[-1] = number + 1
        return f"{number}. "

    def _close(self) -> None:
        tag = self._open.pop()
        self._counts[tag] -= 1
        if self._hidden_at is None:
            self._conclude(tag)
            self._separate(tag)
        elif self._hidden_at == len(self._open):
            self._hidden_at = self._menu_at = None

    def _conclude(self, tag: str) -> None:
        if tag in _LEVELS:
            self._flow.end_heading()
        elif tag == "a":
            self._in_permalink = False
        elif tag in _OPERATORS:
            self._operands.pop()
        elif tag == "mrow" and self._open and self._open[-1] in _OPERATORS:
            self._write(")", self._line)
        elif tag in _MARKS:
            opening, closing = _MARKS[tag]
            if self._flow.prefix.endswith(opening):  # It was empty.
                self._flow.prefix = self._flow.prefix.removesuffix(opening)
            else:
                self._flow.out.add(closing, self._line, gap="")
        elif tag in ("ul", "ol"):
            self._lists.pop()
        elif tag == "li":
            self._flow.end_item()
        elif tag in ("tr", "table") and self._tables:
            table = self._tables.pop() if tag == "table" else self._tables[-1]
            self._flow.end_row(has_text=self._flow.out.count > table.row_start)

    def _separate(self, tag: str) -> None:
        if tag == "br":
            self._flow.line_break()
        elif tag in _PARAGRAPHS or tag in _LINES:
            self._flow.gap(2 if tag in _PARAGRAPHS else 1)
        elif tag in _APART:
            self._flow.space()


def _is_unseen(tag: str, token: "Token") -> bool:
    if tag in ("html", "body"):  # Pages hide these only until their scripts have run.
        return False
    if token.attr("role") in ("tabpanel", "region") or token.attr("shadowrootmode"):
        return False  # A click shows a tab, and a shadow root's template is drawn.
    return (
        tag in _UNSEEN
        or token.attr("class") == "katex-html"  # It draws the MathML beside it a second time.
        or token.attr("hidden") not in (None, "until-found")
        or bool(_NOT_DISPLAYED.search(token.attr("style") or ""))
    )


def _is_menu(tag: str, token: "Token") -> bool:
    return tag == "nav" or token.attr("role") in ("navigation", "search")


def _is_permalink(token: "Token") -> bool:
    """The link beside a heading, whose sign is no part of the title."""
    return token.attr("aria-hidden") == "true" or bool(_PERMALINK.search(token.attr("class") or ""))


def _number(token: "Token", attribute: str) -> int:
    digits = re.match(r"\s*(\d{1,9})", token.attr(attribute) or "")
    return int(digits[1]) if digits else 1
