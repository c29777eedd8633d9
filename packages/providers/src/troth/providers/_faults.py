"""Sorts what went wrong into kinds, and words the error that the caller gets."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

import msgspec

from troth.providers._endpoint import Endpoint
from troth.providers.errors import (
    AuthenticationFailed,
    BadRequest,
    ContextOverflow,
    Overloaded,
    ProviderError,
    RateLimited,
    StreamCut,
    Unreachable,
)

_LONGEST_DETAIL = 600
_SEARCHED = 20_000
_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|prompt is too long"
    r"|exceed\w* .{0,30}context (?:length|size|window)|exceeds the maximum number of tokens"
    r"|exceed\w* context limit|reduce the length of the messages"
    r"|maximum (?:prompt|model) length"
)
_DELAY = r'"retrydelay"\s*:\s*"(\d{1,9}(?:\.\d+)?)s"'  # Gemini puts it in the body.
_QUOTATIONS = ("failed_generation", "input", "choices", "candidates")
_SPENT = r"insufficient_quota|billing_error|credit balance is too low"
# For errors inside a 200, which often have a name and no status.
_KIND_BY_WORDING: dict[str, type[ProviderError]] = {
    r"rate.?limit|resource_exhausted": RateLimited,
    r"overloaded|server.?error|server busy|unavailable|api_error|timeout_error": Overloaded,
    r"authentication|invalid_api_key|permission_error": AuthenticationFailed,
    r"invalid_(request|prompt|image)|not_found_error|request_too_large": BadRequest,
}
_PASSING = (RateLimited, Overloaded, StreamCut, Unreachable)
_ADVICE: dict[type[ProviderError], str] = {
    AuthenticationFailed: "Check the key in {key_source}.",
    RateLimited: "Send fewer requests, or check the account's quota.",
    Overloaded: "Try again later, or raise `retries`.",
    ContextOverflow: "Send fewer or shorter messages, or use a larger context window.",
    BadRequest: "Change what it names, in the request or its `options`.",
    StreamCut: "None of it was kept. Try again.",
    Unreachable: "Check `base_url`, and that the server is running.",
    ProviderError: "Check the server's log, and that `base_url` is the root of this API.",
}
_NOT_FOUND = "Check that the server has this model, and that `base_url` is the root of this API."


@dataclass(eq=False, repr=False)
class Fault(Exception):
    """A failure as it was found. It may quote the key, so it never leaves this package."""

    kind: type[ProviderError]
    summary: str
    detail: str = ""
    advice: str = ""
    status: int | None = None
    retryable: bool | None = None
    retry_after: float | None = None

    def as_error(self, model: str, endpoint: Endpoint) -> ProviderError:
        # Masked before it is shortened, which could leave half a key.
        detail = " ".join(endpoint.without_key(self.detail).split(maxsplit=_LONGEST_DETAIL))
        if len(detail) > _LONGEST_DETAIL:
            detail = detail[:_LONGEST_DETAIL] + "…"
        said = f"{self.summary}: {detail.rstrip('.')}" if detail else self.summary
        advice = self.advice or _ADVICE[self.kind].format(key_source=endpoint.key_source)
        advice = advice.replace("`base_url`", endpoint.url_source)
        if self.retry_after:
            advice += f" It asks for a wait of {self.retry_after:g} seconds."
        return self.kind(
            f"{model} at {endpoint.base_url} {said}. {advice}",
            status=self.status,
            retryable=self.kind in _PASSING if self.retryable is None else self.retryable,
            retry_after=self.retry_after,
        )


def reported(body: bytes, status: int | None = None) -> Fault:
    """The fault that a server describes, in a response of this status or else inside a 200."""
    whole = _parsed(body)
    error = (whole.get("error") or whole) if isinstance(whole, dict) else whole
    text = _as_text(_without_quotations(whole))[:_SEARCHED].lower()
    summary = "reported an error" if status is None else f"answered {status}"
    status = status or _status_in(error)
    kind = _kind(status, text)
    spent = status == 402 or re.search(_SPENT, text)
    return Fault(
        kind,
        summary,
        _message(error),
        advice=_NOT_FOUND if status in (404, 405) else "",
        status=status,
        retryable=False if spent else "tool_use_failed" in text or None,
        retry_after=float(delay[1]) if (delay := re.search(_DELAY, text)) else None,
    )


def unreadable(body: bytes, reason: str) -> Fault:
    return Fault(
        ProviderError,
        "sent something that is not a reply",
        f"{reason}, in: {body.decode(errors='replace') or 'an empty body'}",
    )


def cut_short() -> Fault:
    return Fault(StreamCut, "ended its reply before the end marker")


def _kind(status: int | None, text: str) -> type[ProviderError]:
    if status in (401, 403) or "api_key_invalid" in text:  # Gemini answers a bad key with 400.
        return AuthenticationFailed
    if status in (402, 429) or re.search(_SPENT, text):
        return RateLimited
    if _OVERFLOW.search(text):
        return ContextOverflow
    if "invalid json schema" in text:  # Ollama answers that with 500.
        return BadRequest
    if status is None:
        named = (kind for words, kind in _KIND_BY_WORDING.items() if re.search(words, text))
        return next(named, ProviderError)
    if status in (408, 409) or status >= 500:
        return Overloaded
    return BadRequest if status >= 400 else ProviderError


def _parsed(body: bytes) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        found = msgspec.json.decode(body)
        return found[0] if isinstance(found, list) and found else found
    return body.decode(errors="replace")


def _status_in(error: Any) -> int | None:
    fields = error if isinstance(error, dict) else {}
    codes = (str(fields.get(name)) for name in ("status_code", "code", "status"))
    return next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), None)


def _without_quotations(error: Any, depth: int = 4) -> Any:
    """The model's words, or the request's, must not decide what kind of error it is."""
    if depth and isinstance(error, dict):
        kept = (item for item in error.items() if item[0] not in _QUOTATIONS)
        return {name: _without_quotations(value, depth - 1) for name, value in kept}
    if depth and isinstance(error, list):
        return [_without_quotations(item, depth - 1) for item in error]
    return error


def _message(error: Any) -> str:
    if isinstance(error, dict):
        error = error.get("message") or error.get("detail") or error
    return _as_text(error)


def _as_text(error: Any) -> str:
    return error if isinstance(error, str) else msgspec.json.encode(error).decode()
