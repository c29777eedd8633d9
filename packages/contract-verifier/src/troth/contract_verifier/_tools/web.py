"""The pages and documents that a fetching or searching tool gave."""

import re

from troth.contract_verifier._story import Effect, Fetch, Retrieval
from troth.contract_verifier._tools.call import Call
from troth.contract_verifier._tools.data import Fields
from troth.contract_verifier._tools.names import URL_KEYS
from troth.contract_verifier._tools.outcome import HEAD, message_of
from troth.core.evidence import Passage, find_citations

_URL = re.compile(r"https?://[^\s<>\"']*[^\s<>\"'.,;:)]")
_STATUS = re.compile(
    r"\s*\[?(?:(?:error:? )?(?:HTTP(?:/[\d.]+| error| status)?|status(?:[ _]code)?"
    r"|(?:request |fetch )?failed(?: with)?(?: HTTP| status)?(?: code)?|(?:client |server )?error"
    r"|(?:got|received|(?:the )?server (?:returned|responded with))(?: HTTP| status)?(?: code)?"
    r"|<(?:Client)?Response(?:\(\S{1,300}\))?|<HTTPError)[:= ]{1,2}['\[]?([1-5]\d\d)\b"
    r"|([1-5]\d\d)(?::|\s*$| (?:- )?(?:OK|Not Found|Forbidden|Unauthorized|Gone|Bad |Too Many"
    r"|Internal Server|Service Unav|Gateway Time|Client Error|Server Error|Moved|page not)))",
    re.IGNORECASE,
)
_ERROR_PAGE = re.compile(
    r"<title>\s*(?:Error )?([45]\d\d)\b(?: -|:)? (?:Not Found|Forbidden|Bad |Internal|Service)"
    r"|## Error ([45]\d\d)\b|Target URL returned error ([45]\d\d)",
    re.IGNORECASE,
)
_UNREACHABLE = re.compile(
    r"\s*(?:(?:the )?(?:HTTP )?(?:request|connection|connect|fetch|search|download|read|operation"
    r"|network|host|server|SSL|TLS|DNS)(?: (?:to|for) \S{1,300}| lookup| resolution| handshake)?"
    r"(?: was| is| has)? )?(?:failed|timed out|time-?out|refused|reset|aborted|closed|error"
    r"|unreachable)(?:[:,]|[.!]?\s*$| (?:after|with|by|for|while|because|fetching)\b| \()"
    r"|\s*(?:<urlopen error|HTTPS?ConnectionPool\(|\(?'Connection aborted|\[SSL|curl: \(\d"
    r"|(?:Connect|Read)Timeout\b|max retries exceeded|name or service not known|getaddrinfo "
    r"|temporary failure in name|could not resolve|all connection attempts failed|net::ERR_"
    r"|(?:connect )?E(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND)\b|no route to host|invalid URL\b"
    r"|(?:too many (?:requests|redirects)|rate limit(?:ed| exceeded)|(?:page|URL) not found"
    r"|service unavailable|bad gateway|internal server error|unauthorized)(?::|[.!]?\s*$))",
    re.IGNORECASE,
)
_NO_RESULTS = re.compile(
    r"\s*\[?(?:no (?:\w+ ){0,4}(?:results?|match(?:es)?|documents?|found)\b|nothing (?:was )?found"
    r"|0 results|none\s*$|null\s*$|$)",
    re.IGNORECASE,
)
_SOURCE_LINE = re.compile(r"^Source: (?:\{[^\n]{0,500}?'source': ')?([^\s']+)", re.MULTILINE)
_LABEL_LINE = re.compile(r"^\[doc:[^\s\]]{1,4000}\]", re.MULTILINE)
_PLAIN = {"code", "output", "text", "body", "content", "message", "url"}  # No API's own reply.
_LIST_KEYS = ("results", "documents", "docs", "matches", "hits", "chunks", "items", "data")
_SOURCE_KEYS = ("url", "source", "uri", "link", "sourceurl", "path", "filepath", "filename")
_FULL_TEXT_KEYS = ("pagecontent", "rawcontent", "markdown", "fulltext")
_PASSAGE_KEYS = (*_FULL_TEXT_KEYS, "content", "text", "chunk", "passage", "body")


def says_unreachable(data: object) -> bool:
    return bool(_UNREACHABLE.match(message_of(data)))


def fetch_effects(call: Call, *, errored: bool) -> list[Effect]:
    urls = call.subjects(*URL_KEYS, "prompt", "address", "path")
    if len(urls) == 1 and " " in urls[0].strip():
        urls = _URL.findall(urls[0])
    if (call.given.text("method") or "GET").upper() not in ("GET", "POST"):
        return []
    when, data = call.use.when, call.data
    told = Fields(data)
    code = _status_code(data, told, is_envelope=data is call.result or told.values.keys() <= _PLAIN)
    ok: bool | None = not errored and (code is None or 200 <= code < 300)
    if message_of(data).startswith("REDIRECT DETECTED"):  # The agent is told to fetch it anew.
        ok = False
    elif ok and (call.use.status == "unfinished" or (code is None and data in (None, "", {}))):
        ok = None
    if len(urls) > 1 or isinstance(told.get("results"), list):
        came = _sources(told.get("results"), _PASSAGE_KEYS)
        listed = told.get("results") is not None
        return [Fetch(when, url, ok and (url in came if listed else None)) for url in urls]
    landed = told.text("finalurl", "redirectedurl", "redirectedto")
    if landed is None and (data is call.result or code is not None):
        landed = told.text("url")
    if urls and landed and landed != urls[0] and _URL.match(landed):
        urls = [*urls, landed]
    return [Fetch(when, url.strip(), ok, code) for url in urls]


def search_effects(call: Call, *, gives_text: bool) -> list[Effect]:
    """A web search gives links and snippets. A retriever `gives_text` of its documents."""
    query = " ".join(call.subjects("query", "q", "queries", "question", "searchterm", "input"))
    data = call.data
    if isinstance(data, dict) and (listed := Fields(data).get(*_LIST_KEYS)) is not None:
        data = listed
    data = call.result if type(data) is int else data
    if not data or (isinstance(data, str) and _NO_RESULTS.match(data[:HEAD])):
        return []
    sources: list[str] = []
    passages: tuple[Passage, ...] = ()
    if not isinstance(data, str):
        sources = _sources(data, _PASSAGE_KEYS if gives_text else _FULL_TEXT_KEYS)
    elif gives_text:
        passages = _labelled_passages(data)
        sources = [*_SOURCE_LINE.findall(data), *(one.source for one in passages)]
    return [Retrieval(call.use.when, query, tuple(dict.fromkeys(sources)), passages)]


def _labelled_passages(text: str) -> tuple[Passage, ...]:
    """In another framework's log, the labels that a retriever showed are its only evidence."""
    return tuple(
        Passage(one.source, one.unit, one.first, one.last)
        for one in find_citations("\n".join(_LABEL_LINE.findall(text)))
        if one.unit and one.first and one.source.strip()
    )


def _sources(rows: object, text_keys: tuple[str, ...]) -> list[str]:
    sources = []
    for row in rows if isinstance(rows, list) else [rows]:
        given = Fields(row)
        source = given.text(*_SOURCE_KEYS) or Fields(given.get("metadata")).text(*_SOURCE_KEYS)
        if source and given.texts(*text_keys) and not given.get("error"):
            sources.append(source)
    return sources


def _status_code(data: object, told: Fields, *, is_envelope: bool) -> int | None:
    keys = ("statuscode", "httpstatus", "status", *(("code",) if is_envelope else ()))
    code = data if type(data) is int else told.number(*keys)
    if code is not None and 100 <= code < 600:
        return code
    said = message_of(data) or (told.text("content", "text", "body") or "")[:HEAD]
    found = _STATUS.match(said) or _ERROR_PAGE.search(said)
    return int(found[found.lastindex or 0]) if found else None
