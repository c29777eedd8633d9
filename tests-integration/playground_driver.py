"""Opens the playground on a real `troth serve`, and acts in it as a person would."""

import shutil
from pathlib import Path

SHOP = Path(__file__).with_name("playground_shop.py")
SPEC = """\
name: shop
description: Answers questions about orders.
model: {python: "shop.py:model"}
tools: [shop.py:get_order, shop.py:refund]
limits: {max_tries: 2}
approvals: {ask: [refund]}
contract: text_answer
examples: ["Where is order 7?", "Refund order 7."]
"""
GRAPH = """\
name: packing
model: {python: "shop.py:model"}
graph:
  start: note
  nodes:
    note: {type: agent, instructions: Note it., writes: note, next: wrap}
    wrap: {type: tool, use: "shop.py:pack", arguments: {item: input}}
"""
ASKING = """\
name: asking
graph: {start: check, nodes: {check: {type: approval, prompt: "Ship it?"}}}
"""


def expect(target):
    from playwright.async_api import expect

    expect.set_options(timeout=20_000)
    return expect(target)


class Playground:
    def __init__(self, page, serving, folder, target="shop.yaml", *options):
        shutil.copy(SHOP, folder / "shop.py")
        (folder / "shop.yaml").write_text(SPEC)
        (folder / "graph.yaml").write_text(GRAPH)
        (folder / "asking.yaml").write_text(ASKING)
        self.page, self.folder = page, folder
        self.server = serving("serve", target, *options)
        self.box = page.locator(".composer textarea")
        self.turns = page.get_by_role("article")
        self.questions = page.locator(".question.open")

    async def open(self, address=""):
        await self.page.goto(f"{self.server.url}/{address}")
        return self

    async def say(self, text):
        await expect(self.page.locator(".composer .primary")).to_be_visible()
        await self.box.fill(text)
        await self.box.press("Enter")
        await expect(self.box).to_have_value("")

    async def click(self, name, within=None):
        await (within or self.page).get_by_role("button", name=name, exact=True).click()

    async def go_to(self, view):
        await (
            self.page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()
        )

    async def start_elsewhere(self, input, **more):
        """As another client would. Gives the run once it has stopped."""
        return await self.api("POST", "runs?wait=20", {"input": input, **more})

    async def api(self, method, path, body=None):
        reply = await self.page.request.fetch(f"{self.server.url}/{path}", method=method, data=body)
        assert reply.ok, await reply.text()
        return await reply.json()

    async def next_poll(self):
        """Does what a return to the tab does, rather than wait for the timer."""
        await self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def release(self):
        (self.folder / "go").touch()

    @property
    def refunds(self):
        ledger = self.folder / "refunds.txt"
        return ledger.read_text().splitlines() if ledger.exists() else []
