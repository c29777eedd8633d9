"""Real servers for the integration tests. Start them with `eval "$(tools/servers start)"`."""

from typing import NamedTuple

import pytest

# The browser asks no host for anything: the pages under test are files.
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Ollama(NamedTuple):
    url: str
    model: str
    embedder: str


@pytest.fixture(scope="session")
def ollama(server_setting) -> Ollama:
    return Ollama(*(server_setting(f"TROTH_TEST_OLLAMA_{name.upper()}") for name in Ollama._fields))


@pytest.fixture(scope="session")
def downloads(ollama) -> None:
    """For tests that get a model from Hugging Face, which run only where the servers do."""


@pytest.fixture
async def page(server_setting):
    """A Chromium tab. The test fails if the page raises, logs an error or uses the network."""
    program = server_setting("TROTH_TEST_CHROMIUM")
    from playwright.async_api import async_playwright

    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        tab = await browser.new_page(viewport={"width": 1280, "height": 800})
        tab.set_default_timeout(15_000)
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
        tab.on("request", lambda sent: sent.url.startswith("http") and faults.append(sent.url))
        yield tab
        await browser.close()
    assert faults == []
