"""Wrappers that a forked process inherits. The model is scripted."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import asyncio, os, signal, threading
from troth.core import Runner
from troth.core.errors import StoreError
from troth.core.testing import ScriptedModel
from troth.providers import ResponseCache, Throttle

holding = threading.Event()

async def reply(request):
    if request.messages[0].text == "Hold":
        holding.set()
        await asyncio.Event().wait()
    return "Hello."

throttled = Throttle(ScriptedModel(reply), concurrency=1)
model, runner = ResponseCache(throttled, store="sqlite:///cache.db"), Runner("sqlite:///runs.db")
model.generate_sync("Hi"), runner.run_sync(lambda: 1)
threading.Thread(target=lambda: asyncio.run(throttled.generate("Hold")), daemon=True).start()
holding.wait()
if os.fork():
    os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(30)
print(model.generate_sync("Again").text, flush=True)
for used in (runner, Runner("sqlite:///runs.db")):
    try:
        used.list_sync()
    except StoreError as error:
        print(error, flush=True)
os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_child_waits_for_nothing_of_its_parents(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)
    assert printed.startswith("Hello.")
    assert printed.count("Close it before forking") == 2
