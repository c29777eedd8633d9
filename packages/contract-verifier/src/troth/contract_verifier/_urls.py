"""Finds the URLs in an answer, and tells when two spell the same page."""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from troth.core.journal import masked_copy

_URL = re.compile(
    r"(?:https?://|(?<![\w./@-])www\.(?=\w))(?:\[masked\]|\[[\da-f:]{2,45}\]|\[\w{0,20}\]="
    r"|(?![,;]https?://)[^\s<>\"`\[\]{}|\\^\u2014\u2018-\u201f\u2026\u3000-\u303f\uff00-\uff65]){1,4000}",
    re.IGNORECASE,
)
_TRACKING = re.compile(r"utm_\w+=|(?:fbclid|gclid)=")


def is_success(status_code: int | None) -> bool:
    """Whether a page came. A redirect that was not followed brings none."""
    return status_code is not None and (200 <= status_code < 300 or status_code == 304)


def urls_in(text: str) -> Iterator[str]:
    return map(_trimmed, _URL.findall(text))


def _trimmed(url: str) -> str:
    """Without the sentence's punctuation, or the bracket that closes a Markdown link."""
    depth = 0
    for index, letter in enumerate(url) if ")" in url else ():
        depth += (letter == "(") - (letter == ")")
        if depth < 0:
            url = url[:index]
            break
    return url.rstrip(".,;:!?*_'~")


def page_of(url: str) -> str:
    """Scheme, `www.`, default port, fragment, final slash and tracking do not change the page."""
    url = str(masked_copy(url.strip()[:5000]))
    try:
        parts = urlsplit(url.replace("[masked]", "masked") if "://" in url else f"//{url}")
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return url
    host = (parts.hostname or "").removeprefix("www.")
    query = sorted(unquote(p) for p in parts.query.split("&") if p and not _TRACKING.match(p))
    route = parts.fragment if parts.fragment.startswith(("/", "!")) else ""  # A one-page app's.
    path = unquote(parts.path).rstrip("/.,;:!?*_'~")
    return f"{host}{port}{path}?{'&'.join(query)}#{route}"
