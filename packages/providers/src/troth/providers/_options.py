"""Users' own fields for a request body."""

from collections.abc import Mapping
from typing import Any

import msgspec

from troth.core.errors import UsageError

Json = dict[str, Any]

# Each `reasoning_effort` in tokens, within what every model that takes a budget accepts.
THINKING_BUDGETS = {
    "none": 0,
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16_384,
    "xhigh": 24_576,
    "max": 24_576,
}
_RESERVED = {
    "model": "Name the model in `connect`.",
    **dict.fromkeys(("messages", "input", "contents"), "Pass that as the prompt."),
    "stream": "Pass `on_delta` to stream.",
    "background": "A call waits for its reply.",
    "n": "A reply holds one answer, so call the model again for another.",
}


def checked_options(options: object) -> Json:
    """A deep copy, known to be JSON."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise UsageError(
            f"`options` must be a dict, such as {{'temperature': 0}}; got a "
            f"{type(options).__name__}."
        )
    for name in _RESERVED:
        if name in options:
            raise UsageError(f"`options` cannot set {name!r}. {_RESERVED[name]}")
    copy: Json = msgspec.json.decode(as_json(dict(options), "`options`"))
    if not isinstance(copy.get("tools"), list | None):
        raise UsageError("The option 'tools' must be a list of the vendor's hosted tools.")
    if isinstance(copy.get("stop"), str):
        copy["stop"] = [copy["stop"]]
    return copy


def output_limit(options: Mapping[str, Any]) -> int:
    """The most tokens that the options allow in a reply, or zero if they do not say."""
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    return max([0, *(limit for name in names if type(limit := options.get(name)) is int)])


def placed(options: Json, places: Mapping[str, str]) -> Json:
    """The options, with each that has a place moved there. A place is a path with dots.

    >>> placed({"max_tokens": 5, "config": {"seed": 1}}, {"max_tokens": "config.limit"})
    {'config': {'seed': 1, 'limit': 5}}
    """
    result = {name: value for name, value in options.items() if name not in places}
    for name in filter(options.__contains__, places):
        put(result, places[name], options[name])
    return result


def put(options: Json, place: str, value: Any) -> None:
    """Set a field, unless the user gave it under the vendor's own name."""
    *parents, field = place.split(".")
    for parent in parents:
        if (options := options.setdefault(parent, {})) is None:
            return
        if not isinstance(options, dict):
            raise UsageError(f"The option {parent!r} must be a dict, since it holds {field!r}.")
    options.setdefault(field, value)


def effort_in(options: Json) -> str | None:
    """The `reasoning_effort`, for an API that has another word or a number for each."""
    effort, known = options.get("reasoning_effort"), list(THINKING_BUDGETS)
    if effort is not None and effort not in known:
        raise UsageError(f"reasoning_effort={effort!r} must be one of {', '.join(known)}.")
    return effort


def overlaid(body: Mapping[str, Any], options: Mapping[str, Any]) -> Json:
    """The body with the options on top. None removes a field.

    >>> overlaid({"a": 1, "b": {"c": 2}}, {"a": None, "b": {"d": 3}, "e": {"f": None}})
    {'b': {'c': 2, 'd': 3}}
    """
    merged = dict(body)
    for name, value in options.items():
        if _are_settings(value):
            below = merged[name] if _are_settings(merged.get(name)) else {}
            inner = overlaid(below, value)
            value = None if value and not inner else inner
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = value
    return merged


def as_json(value: Any, what: str) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        reason = "it holds a lone surrogate, which is not valid Unicode"
    except RecursionError:
        reason = "it contains itself or is nested too deeply"
    except (TypeError, ValueError) as error:
        reason = str(error)
    raise UsageError(f"{what} cannot be sent as JSON: {reason}.")


def _are_settings(value: Any) -> bool:
    """An object with a `type` is one whole value, and half of another type would spoil it."""
    return isinstance(value, dict) and "type" not in value
