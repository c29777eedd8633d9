"""Ready search backends."""

import asyncio
import html
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from troth.core import stable
from troth.core.errors import DefinitionError
from troth.toolkits._errors import ToolkitError
from troth.toolkits._web.extra import require_extra
from troth.toolkits._web.policy import Policy, configured_url, header_value
from troth.toolkits._web.search import SearchResult

_MAX_REPLY_BYTES = 5_000_000
_MAX_SECONDS = 120  # For a direct call. The `timeout` of a toolkit is usually shorter.
_SEARXNG_COMMAND = re.compile(r"(?<!\S)[!:<]\S*")


@stable
class SearXNG:
    """Searches through a SearXNG server, which must have `json` among its `search.formats`.

    >>> SearXNG("http://localhost:8888")
    SearXNG('http://localhost:8888/search')

    Args:
        base_url: The server. It may be private, which does not open it to `fetch_url`.
        headers: Sent with each search, such as a login for a proxy in front of the server.
    """

    def __init__(self, base_url: str, *, headers: Mapping[str, str] | None = None) -> None:
        self._api = _Api("SearXNG", base_url, "/search", {} if headers is None else headers)

    def __repr__(self) -> str:
        return f"SearXNG({str(self._api.url)!r})"

    async def __call__(self, query: str, count: int) -> list[SearchResult]:
        # Unquoted, a word such as !!g or :fr would redirect the search or change its settings.
        text = _SEARXNG_COMMAND.sub(r'"\g<0>"', query)
        reply = await self._api.get(
            {"q": text, "format": "json"},
            {403: "Add json to `search.formats` in its settings.yml."},
        )
        results = self._api.results(reply.get("results"), "content")
        if not results and reply.get("unresponsive_engines"):
            raise ToolkitError(
                "SearXNG found nothing, and some of its engines did not answer. Try other words, "
                "or try again later."
            )
        return results[:count]


@stable
class Brave:
    """Searches through the Brave Search API. The key goes in a header, and only to `base_url`.

    >>> Brave("a-key")
    Brave(base_url='https://api.search.brave.com')
    """

    def __init__(self, api_key: str, *, base_url: str = "https://api.search.brave.com") -> None:
        headers = {"X-Subscription-Token": header_value("The api_key of Brave", api_key)}
        self._api = _Api("Brave", base_url, "/res/v1/web/search", headers)

    def __repr__(self) -> str:
        return f"Brave(base_url={self._api.url.origin!r})"

    async def __call__(self, query: str, count: int) -> list[SearchResult]:
        reply = await self._api.get(
            {"q": query, "count": str(min(count, 20)), "text_decorations": "false"},
            {422: "Check the api_key, and keep the query within 400 characters and 50 words."},
        )
        web = reply.get("web") or {"results": []}  # It is absent when nothing was found.
        hits = web.get("results") if isinstance(web, dict) else None
        return [
            SearchResult(html.unescape(hit.title), hit.url, html.unescape(hit.snippet))
            for hit in self._api.results(hits, "description")[:count]
        ]


class _Api:
    """A JSON endpoint. Its redirects are not followed, and its error pages are never quoted."""

    def __init__(self, name: str, base_url: str, path: str, headers: Mapping[str, str]) -> None:
        require_extra(name)
        from troth.toolkits._web.client import Client

        base = configured_url(f"The base_url of {name}", base_url)
        if "?" in base.target:
            raise DefinitionError(f"The base_url of {name} must end before the '?'.")
        if not isinstance(headers, Mapping):
            raise DefinitionError(f"The headers of {name} must be a dict of names and values.")
        self.url = replace(base, target=base.target.rstrip("/").removesuffix(path) + path)
        self._name = name
        by_origin = {base.origin: {"accept": "application/json", **headers}}
        self._client = Client(Policy(allow_private=True, headers=by_origin))

    async def get(self, query: Mapping[str, str], fixes: Mapping[int, str]) -> dict[str, Any]:
        url = replace(self.url, target=f"{self.url.target}?{urlencode(query, errors='replace')}")
        async with asyncio.timeout(_MAX_SECONDS), self._client.get(url) as reply:
            if reply.status != 200:
                fix = fixes.get(reply.status) or _usual_fix(reply.status)
                raise ToolkitError(f"{self._name} answered with status {reply.status}. {fix}")
            body = await reply.read(_MAX_REPLY_BYTES)
        try:
            decoded = json.loads(body)
        except (ValueError, RecursionError):
            decoded = None
        if not isinstance(decoded, dict):
            raise self._unexpected()
        return decoded

    def results(self, hits: object, snippet_field: str) -> list[SearchResult]:
        if not isinstance(hits, list):
            raise self._unexpected()
        return [
            SearchResult(str(hit.get("title") or ""), hit["url"], str(hit.get(snippet_field) or ""))
            for hit in hits
            if isinstance(hit, dict) and isinstance(hit.get("url"), str)
        ]

    def _unexpected(self) -> ToolkitError:
        return ToolkitError(f"{self.url} did not answer as {self._name} does. Check the base_url.")


def _usual_fix(status: int) -> str:
    if status in (401, 403):
        return "Check the key or the login."
    if status == 429:
        return "Its rate limit was reached. Try again later."
    return "Try again later." if status >= 500 else "Check the base_url."
