"""What a search backend is, how one is called, and what a model sees of its results."""

import contextlib
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

import anyio.to_thread

from troth.core import stable
from troth.core.errors import TrothError
from troth.toolkits._errors import ToolkitError
from troth.toolkits._web.policy import Policy
from troth.toolkits._web.urls import parse_url

_MAX_CANDIDATES = 200  # A backend may be a generator that pages on without end.


@stable
@dataclass(frozen=True, slots=True)
class SearchResult:
    """One hit from a search backend, in plain text.

    >>> SearchResult("Tides", "https://example.com/tides").snippet
    ''
    """

    title: str
    url: str
    snippet: str = ""


Backend = Callable[[str, int], Iterable[SearchResult] | Awaitable[Iterable[SearchResult]]]


async def call_backend(backend: Backend, query: str, count: int) -> list[SearchResult]:
    try:
        # Only its result tells an async callable from one that blocks.
        found = await anyio.to_thread.run_sync(backend, query, count, abandon_on_cancel=True)
        if inspect.isawaitable(found):
            found = await found
        return await anyio.to_thread.run_sync(_checked, found, abandon_on_cancel=True)
    except TrothError:
        raise
    except Exception as error:
        # HTTP libraries quote the URL in their errors, and many services take their key in it.
        raise ToolkitError(
            f"The search backend raised {type(error).__name__}. Its message is left out, as it "
            "may hold a key. Try again later."
        ) from error


def listing(results: Iterable[SearchResult], count: int, policy: Policy, max_chars: int) -> str:
    """Only results whose URL `fetch_url` would take, each once."""
    usable: dict[str, SearchResult] = {}
    for result in results:
        with contextlib.suppress(ToolkitError):
            if policy.allows_domain(url := parse_url(str(result.url))):
                usable.setdefault(str(url), result)
        if len(usable) == count:
            break
    if not usable:
        return "No results. Try other words."
    entries: list[str] = []
    for number, (link, result) in enumerate(usable.items(), 1):
        entry = f"{number}. {_line(result.title, 200)}\n{link}\n{_line(result.snippet, 500)}"
        max_chars -= len(entry) + 2
        if entries and max_chars < 0:
            break
        entries.append(entry.rstrip())
    return "\n\n".join([*entries, "[These are snippets. Fetch a page before you cite it.]"])


def _checked(found: object) -> list[SearchResult]:
    expected = "A search backend must return a list of SearchResult(title, url, snippet)"
    if not isinstance(found, Iterable) or isinstance(found, str | Mapping):
        raise ToolkitError(f"{expected}; got {type(found).__name__}.")
    results = list(islice(found, _MAX_CANDIDATES))
    for result in results:
        if not isinstance(result, SearchResult):
            raise ToolkitError(f"{expected}; got a list with a {type(result).__name__}.")
    return results


def _line(text: object, max_chars: int) -> str:
    """On one line, so that a snippet cannot pass for another result."""
    line = " ".join(str(text or "").split())
    return line if len(line) <= max_chars else f"{line[: max_chars - 1]}…"
