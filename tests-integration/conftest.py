"""Real servers for the integration tests. Start them with `eval "$(tools/servers start)"`."""

import os
from typing import NamedTuple

import pytest


class Ollama(NamedTuple):
    url: str
    model: str
    embedder: str


def server_setting(variable: str) -> str:
    """A contributor may have no servers, but CI must not pass without them."""
    if value := os.environ.get(variable):
        return value
    reason = f'{variable} is not set. Run `eval "$(tools/servers start)"` first.'
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def ollama() -> Ollama:
    return Ollama(*(server_setting(f"TROTH_TEST_OLLAMA_{name.upper()}") for name in Ollama._fields))
