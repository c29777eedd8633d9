"""Finds the credentials in a model's settings, and masks them in text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import parse_qsl, quote

_SHORTEST_REAL_KEY = 8
_SECRET_NAME = "(?i)key|auth|token|secret|cookie|pass|sig|code"
_SECRET_OPTION = "(?i)(api.?key|token|secret|password|authorization|credentials?)$"


def masked(text: str, secrets: Iterable[str]) -> str:
    for key in sorted(secrets, key=len, reverse=True):
        spellings = {key, quote(key, safe=""), key.replace("/", r"\/")}
        pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        if len(key) < _SHORTEST_REAL_KEY:  # A placeholder such as "x" is in many words.
            pattern = rf"(?<!\w)(?:{pattern})(?!\w)"
        text = re.sub(pattern, "[masked]", text)
    return text


def in_headers(headers: Mapping[str, str]) -> list[str]:
    return _named(headers.items(), _SECRET_NAME)


def in_query(query: str) -> list[str]:
    """Both decoded and as written."""
    as_written = (part.partition("=")[::2] for part in query.split("&"))
    return _named([*parse_qsl(query), *as_written], _SECRET_NAME)


def in_options(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from in_options(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from in_options(item, name)
    elif isinstance(value, str) and re.match("https?://", value):
        yield from in_query(value.partition("?")[2])
    elif isinstance(value, str):
        yield from _named([(name, value)], _SECRET_OPTION)


def _named(fields: Iterable[tuple[str, str]], pattern: str) -> list[str]:
    """The last word of each, since a scheme such as `Bearer` is no secret."""
    return [text.split()[-1] for name, text in fields if text.strip() and re.search(pattern, name)]
