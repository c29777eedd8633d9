"""Real servers for the integration tests. Start them with `eval "$(tools/servers start)"`."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
from typing import NamedTuple

import pytest

collect_ignore = ["api_fuzz_hooks.py", "run_blocks.py"]  # Only processes of their own import them.

# The browser asks no host for anything: the pages under test are files, or on loopback.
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
    async with _tab(server_setting("TROTH_TEST_CHROMIUM"), is_served=False) as tab:
        yield tab


@pytest.fixture
async def served_page(server_setting):
    """Like `page`, but it may ask servers on 127.0.0.1, and be refused or cut off by them."""
    async with _tab(server_setting("TROTH_TEST_CHROMIUM"), is_served=True) as tab:
        yield tab


@contextlib.asynccontextmanager
async def _tab(program, *, is_served):
    from playwright.async_api import async_playwright

    faults = []

    def on_console(line):
        is_refusal = is_served and line.text.startswith("Failed to load resource")
        if line.type == "error" and not is_refusal:
            faults.append(line.text)

    def on_request(sent):
        is_ours = is_served and sent.url.startswith("http://127.0.0.1:")
        if sent.url.startswith("http") and not is_ours:
            faults.append(sent.url)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        tab = await browser.new_page(viewport={"width": 1280, "height": 800})
        tab.set_default_timeout(15_000)
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        tab.on("console", on_console)
        tab.on("request", on_request)
        yield tab
        await browser.close()
    assert faults == []


class Served:
    """A `troth` command that listens. `url` is its root, and `link` is all that it printed."""

    def __init__(self, words, folder, env):
        self._command = [sys.executable, "-m", "troth.cli", *map(str, words)]
        self._folder, self._env = folder, env
        self.port = 0
        self.start()

    def start(self):
        """After `kill` or `stop`, it comes back on the same port."""
        self.process = subprocess.Popen(
            [*self._command, "--port", str(self.port)],
            cwd=self._folder,
            env=self._env,
            stderr=subprocess.PIPE,
            text=True,
        )
        said = ""
        while not (found := re.search(r"(http://127\.0\.0\.1:(\d+))\S*", said)):
            said += (line := self.process.stderr.readline())
            if not line:
                with self.process:
                    pytest.fail(f"It ended with {self.process.wait()}: {said}")
        self.link, self.url, self.port = found[0], found[1], int(found[2])
        # Read as it comes, since a full pipe would stop the server at its next line of log.
        self._rest = []
        self._reader = threading.Thread(target=self._rest.extend, args=[self.process.stderr])
        self._reader.start()

    def kill(self):
        return self.stop(signal.SIGKILL)

    def stop(self, number=signal.SIGTERM):
        """Gives the rest of what it wrote to stderr."""
        if self.process.stderr.closed:
            return ""
        self.process.send_signal(number)
        with self.process:
            self._reader.join()
        return "".join(self._rest)


@pytest.fixture
def serving(tmp_path):
    """`serving("serve", "agent.yaml")` starts that command in `tmp_path`, on a free port."""
    started = []

    def start(*words, env=None, folder=tmp_path):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("TROTH_")}
        started.append(Served(words, folder, kept | (env or {})))
        return started[-1]

    yield start
    logs = [server.kill() for server in started]
    assert not any("Traceback" in log for log in logs), logs
