"""A fetch from start to end: its redirects, the part that is shown, and its evidence."""

import asyncio
import threading

import anyio.to_thread

from troth.core.evidence import Fetched, attach
from troth.toolkits._errors import ToolkitError
from troth.toolkits._web.client import Client
from troth.toolkits._web.content import ContentType, Page, read_page, readable_type
from troth.toolkits._web.urls import Url, parse_url

_MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)


class Fetch:
    """One call of `fetch_url`. It records a status of success only once the text is in hand."""

    def __init__(self, client: Client, asked: str) -> None:
        self._client, self._asked = client, asked
        self._first = self._url = parse_url(asked)
        self._status: int | None = None
        self._redirects: list[Fetched] = []

    async def run(self, start: int, *, timeout: float, max_bytes: int, max_chars: int) -> str:
        try:
            async with asyncio.timeout(timeout):
                page = await self._read(*await self._download(max_bytes))
            shown = _excerpt(self._url, page, start, max_chars)
        except BaseException as error:
            self._record_failure()
            if isinstance(error, TimeoutError):
                raise ToolkitError(
                    f"{self._url} was not read within {timeout:g} seconds. Try again later, or "
                    "have the toolkit's `timeout` raised."
                ) from None
            if isinstance(error, ToolkitError) and self._url != self._first:
                raise ToolkitError(f"{self._first} redirects to {self._url}. {error}") from None
            raise
        self._record_success()
        return shown

    async def _download(self, max_bytes: int) -> tuple[ContentType, bytes]:
        while True:
            async with self._client.get(self._url) as reply:
                self._status = reply.status
                if 200 <= reply.status < 300:
                    kind = readable_type(self._url, reply.headers.get("content-type", ""))
                    return kind, await reply.read(max_bytes)
                if reply.status not in _REDIRECTS or "location" not in reply.headers:
                    raise ToolkitError(
                        f"{self._url} answered with status {reply.status}, and gave no page. "
                        "Check the URL, or use another source."
                    )
                self._follow(reply.headers["location"])

    def _follow(self, location: str) -> None:
        if len(self._redirects) == _MAX_REDIRECTS:
            raise ToolkitError(
                f"There were over {_MAX_REDIRECTS} redirects. The site may need cookies, which "
                "this tool does not keep. Use another source."
            )
        try:
            onward = parse_url(location, self._url)
        except ToolkitError as error:
            raise ToolkitError(f"The redirect from {self._url} was refused. {error}") from None
        self._redirects.append(Fetched(str(self._url), self._status))
        self._url, self._status = onward, None

    async def _read(self, kind: ContentType, body: bytes) -> Page:
        stop = threading.Event()
        try:
            return await anyio.to_thread.run_sync(
                read_page, self._url, kind, body, stop, abandon_on_cancel=True
            )
        finally:
            stop.set()

    def _record_success(self) -> None:
        """The model saw the first URL and the last, so it may cite those, and none between."""
        spellings = [str(self._first)]
        if "\\" not in self._asked:  # With one, other parsers can find another host in it.
            spellings.append(self._asked.strip().partition("#")[0])
        facts = [Fetched(url, self._status) for url in spellings]
        facts += [*self._redirects[1:], Fetched(str(self._url), self._status)]
        for fact in dict.fromkeys(facts):
            attach(fact)

    def _record_failure(self) -> None:
        status = self._status
        if status is not None and (status < 300 or status == 304):
            status = None  # A verifier would take these to mean that the page was read.
        for fact in dict.fromkeys([*self._redirects, Fetched(str(self._url), status)]):
            attach(fact)


def _excerpt(url: Url, page: Page, start: int, max_chars: int) -> str:
    total = len(page.text)
    if start >= total:
        raise ToolkitError(f"start is {start}, and the page has {total} characters. Start at 0.")
    end = min(start + max_chars, total)
    if end < total:
        end = page.text.rfind("\n", end - max_chars // 10, end) + 1 or end
    title = f"Title: {page.title}\n" if page.title else ""
    shown = f"URL: {url}\n{title}\n{page.text[start:end]}"
    if (start, end) == (0, total):
        return shown
    onward = f" Read on with start={end}." if end < total else ""
    return f"{shown}\n[Characters {start}-{end} of {total}.{onward}]"
