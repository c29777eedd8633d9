"""Requests and replies as plain JSON, for the wrappers that store them."""

import functools
from typing import Any

import msgspec

from troth.core.errors import UsageError
from troth.core.kernel import Codec
from troth.core.models import ModelRequest, Reply
from troth.providers._checks import is_too_deep

MAX_DEPTH = 120  # What a journal allows in a reply, and the levels around it.


@functools.cache
def reply_codec() -> Codec:
    """It refuses a reply that would not come back the same."""
    return Codec(Reply)


def plain_request(request: ModelRequest, wrapper: str) -> dict[str, Any]:
    """A copy without the fields left at their default, so that a new field changes no key."""
    try:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(request))
        check_depth(plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(
            f"{wrapper} needs a request that is JSON, and this one is not: {error}. Check its "
            "text and its `options`."
        ) from None
    blank = ModelRequest(messages=())
    return {
        name: value
        for name, value in plain.items()
        if getattr(request, name) != getattr(blank, name)
    }


def check_depth(value: Any) -> None:
    if is_too_deep(value, MAX_DEPTH):
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
