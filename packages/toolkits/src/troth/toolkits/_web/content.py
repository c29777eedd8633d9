"""A reply's bytes as text: its type, its character set, and a page's markup."""

import codecs
import contextlib
import re
import threading
from dataclasses import dataclass
from email.message import Message

from turbohtml.detect import EncodingDetector

from troth.toolkits._errors import ToolkitError
from troth.toolkits._web.markup import read_html
from troth.toolkits._web.urls import Url

_XHTML = "application/xhtml+xml"
_HTML = ("text/html", _XHTML)
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream")
_TEXT = re.compile(
    r"text/.+|.+\+(json|xml|yaml)|application/(x-)?"
    r"(json|jsonl|ndjson|xml|yaml|toml|javascript|ecmascript|sql|sh|csv|tex|bibtex)"
)
_STARTS_AS_HTML = re.compile(r"\s*<(!doctype\s+html|html|head|body)\b", re.IGNORECASE)
_EMPTY_IN_XHTML = re.compile(r"<(script|style|title|iframe|textarea)\b[^<>]*/>")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CHUNK = 65_536


@dataclass(frozen=True, slots=True)
class ContentType:
    media: str
    charset: str | None


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    text: str


def readable_type(url: Url, header: str) -> ContentType:
    """Raises `ToolkitError` for a binary type, so that its body need not be downloaded."""
    parsed = Message()
    parsed["content-type"] = header = header.partition(",")[0][:200]  # It may be sent twice.
    media = header.partition(";")[0].strip().lower()
    if media not in _UNTYPED and not _TEXT.fullmatch(media):
        raise _not_text(url, media)
    return ContentType(media, parsed.get_content_charset())


def read_page(url: Url, kind: ContentType, body: bytes, stop: threading.Event) -> Page:
    """Runs in a worker thread, and gives up once `stop` is set."""
    text = _decode(body, kind).removeprefix("\ufeff")
    if not text.strip():
        raise ToolkitError(f"{url} is empty. Use another source.")
    # A stray control character is common in real text, and binary data is full of them.
    start = text[:1024]
    if start.startswith("%PDF-") or len(_CONTROL.findall(start)) > 1 + len(start) // 50:
        raise _not_text(url, "binary data")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if kind.media == _XHTML:  # Read as HTML, `<script/>` would swallow the rest of the page.
        text = _EMPTY_IN_XHTML.sub("", text)
    if kind.media in _HTML or (kind.media in _UNTYPED and _STARTS_AS_HTML.match(start)):
        page = Page(*read_html(text, url, stop))
    else:
        page = Page("", text)
    if not page.text.strip():
        raise ToolkitError(
            f"{url} has no readable text. It may need JavaScript, which this tool does not run. "
            "Use another source."
        )
    return page


def _decode(body: bytes, kind: ContentType) -> str:
    """A byte order mark outranks the header, which outranks `<meta>`, which outranks a guess."""
    if kind.charset and not body.startswith(_MARKS):
        # Importing `turbohtml.detect` registers these codecs, which read labels as browsers do.
        with contextlib.suppress(LookupError, ValueError):
            return body.decode(f"whatwg-{kind.charset}", "replace")
    if kind.media not in _HTML:  # A `<meta>` in plain text is only text.
        with contextlib.suppress(UnicodeDecodeError):
            return body.decode()
    detector = EncodingDetector()
    for start in range(0, len(body), _CHUNK):  # One long call into C would stall the event loop.
        detector.feed(body[start : start + _CHUNK])
    return body.decode(detector.close().codec or "utf-8", "replace")


def _not_text(url: Url, what: str) -> ToolkitError:
    return ToolkitError(
        f"{url} is {what}, and this tool reads only HTML, JSON and other text. Look for the "
        "same content as a web page."
    )
