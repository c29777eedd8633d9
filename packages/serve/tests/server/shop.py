"""A support agent on a scripted model, and a reader of event streams."""

import asyncio
import json

from troth.core import Agent, tool
from troth.core.models import AssistantMessage, Model, Price, Reply, ToolCall, ToolResult, Usage
from troth.core.testing import ScriptedModel
from troth.tool_guard import MaxTries, Policy


class Shop:
    """The prompt picks the script. "hold" waits in a tool until `release` is set."""

    def __init__(self):
        self.refunds, self.holds = [], 0
        self.holding, self.release = asyncio.Event(), asyncio.Event()
        self.model = ScriptedModel(self._script, price=Price(input=1, output=2))

    def agent(self, *middleware, name="support", **options):
        async def refund(order: int) -> str:
            self.refunds.append(order)
            return f"Paid {order}."

        async def hold() -> str:
            self.holds += 1
            self.holding.set()
            await self.release.wait()
            return "Released."

        async def look_up(order: int) -> dict:
            return {"order": order, "api_key": "hunter2hunter2"}

        tools = [refund, tool(hold, idempotent=True), look_up]
        guards = [MaxTries(2), Policy(ask="refund"), *middleware]
        return Agent(self.model, name=name, tools=tools, middleware=guards, **options)

    def _script(self, request):
        last = request.messages[-1]
        if isinstance(last, ToolResult):
            return f"The tool said: {last.text}" if last.name != "look_up" else "I looked."
        return {
            "refund": ToolCall("refund", {"order": 7}),
            "two refunds": [ToolCall("refund", {"order": n}) for n in (1, 2)],
            "hold": ToolCall("hold"),
            "look": [ToolCall("look_up", {"order": n}) for n in (1, 2, 3)],
            "break": RuntimeError("The model is down."),
        }.get(last.text, f"You said {last.text}, in message {len(request.messages)}.")


class Dictated(Model):
    """Scripted: it says each piece that is put in `pieces`, until None."""

    name, price = "dictated", None

    def __init__(self):
        self.pieces = asyncio.Queue()

    async def complete(self, request, on_delta):
        said = []
        while (piece := await self.pieces.get()) is not None:
            said.append(piece)
            on_delta(piece)
        return Reply(AssistantMessage("".join(said)), Usage(input_tokens=1, output_tokens=1))


async def events_in(reply):
    """Each event's data, with its `id` as `at`."""
    assert reply.headers["content-type"].startswith("text/event-stream")
    fields = {}
    async for line in reply.aiter_lines():
        if line:
            name, _, fields[name] = line.partition(": ")
        elif "data" in fields:
            data = json.loads(fields["data"])
            assert data["type"] == fields["event"]
            yield {"at": fields.get("id"), **data}
            fields = {}


def following(client, run, after=None):
    headers = {} if after is None else {"Last-Event-ID": after}
    return client.stream("GET", f"/runs/{run['id']}/events", headers=headers)


async def all_events(client, run, after=None):
    async with following(client, run, after) as reply:
        return [event async for event in events_in(reply)]
