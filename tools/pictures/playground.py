"""Makes docs/images/playground.png: `python tools/pictures/playground.py`. It needs Chromium.

The model is scripted. The server, the tools, the guard, the pause and the verdict are real.
"""

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile

from troth.contract_verifier import ExecutionContract, Gate
from troth.core import Agent
from troth.core.evidence import Retrieved, attach
from troth.core.models import Price, ToolCall, Usage, UserMessage
from troth.core.testing import ScriptedModel
from troth.tool_guard import Policy

STATUS = """Order 7 was **delivered on Monday**, in one parcel.

| Item | Quantity | Price |
|---|--:|--:|
| Espresso machine | 1 | €420 |
| Filter baskets | 2 | €18 |"""
SCRIPTS = {
    "Has order 12 shipped?": [ToolCall("get_order", {"number": 12}), "Yes, it has."],
    "What did I pay for order 9?": [ToolCall("get_order", {"number": 9}), "You paid €438."],
    "Where is order 7?": [ToolCall("get_order", {"number": 7}), STATUS],
    "The machine arrived broken. I want my money back.": [
        ToolCall("refund", {"order": 7, "euros": 420, "reason": "Damaged in delivery"}),
        "I am sorry. €420 is on its way back to you.",
    ],
}


def next_turn(request):
    start = max(at for at, one in enumerate(request.messages) if isinstance(one, UserMessage))
    prompt, *since = request.messages[start:]
    return SCRIPTS[prompt.text][sum(hasattr(message, "tool_calls") for message in since)]


def get_order(number: int) -> dict:
    attach(Retrieved(f"order {number}", ("orders",)))
    return {"number": number, "status": "delivered", "euros": 438}


def refund(order: int, euros: int, reason: str) -> str:
    return f"Refunded {euros} euros."


agent = Agent(
    ScriptedModel(
        next_turn, usage=Usage(input_tokens=640, output_tokens=45), price=Price(input=3, output=15)
    ),
    name="support",
    tools=[get_order, refund],
    middleware=[Policy(ask=refund), Gate(ExecutionContract.text_answer("Answer from the orders"))],
)


@contextlib.contextmanager
def served():
    command = [sys.executable, "-m", "troth.cli", "serve", f"{os.path.abspath(__file__)}:agent"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*command, "--port", "0"], cwd=folder, stderr=subprocess.PIPE) as server,
    ):
        try:
            links = (re.search(rb"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            yield next(filter(None, links))[0].decode()
        finally:
            server.terminate()


async def converse(page, url: str) -> None:
    *earlier, first, second = SCRIPTS
    for number, text in enumerate(earlier):
        body = {"input": text, "conversation": f"earlier-{number}"}
        await page.request.post(f"{url}/runs?wait=20", data=body)
    await page.goto(url)
    for text, last_shown in [(first, "VERIFIED"), (second, "Cancel run")]:
        await page.get_by_label("Message").fill(text)
        await page.keyboard.press("Enter")
        await page.get_by_text(last_shown).wait_for()
    await page.locator("#inbox-count").wait_for()


async def main() -> None:
    from playwright.async_api import async_playwright
    from screenshots import IMAGES

    program = os.environ.get("TROTH_TEST_CHROMIUM") or shutil.which("chromium")
    with served() as url:
        async with async_playwright() as playwright:
            offline = ["--disable-background-networking"]
            browser = await playwright.chromium.launch(executable_path=program, args=offline)
            page = await browser.new_page(viewport={"width": 1280, "height": 860})
            await converse(page, url)
            await page.screenshot(path=IMAGES / "playground.png")
            await browser.close()


if __name__ == "__main__":
    asyncio.run(main())
