"""What the workers run: an order is paid, reserved and announced at once, then asked about."""

from typing import Annotated, TypedDict

from troth.core import END, START, Agent, AgentGraph, MergePolicy, ask, sleep, step, tool
from troth.core.models import ModelRequest, ToolCall, ToolResult
from troth.core.testing import ScriptedModel

from . import outside
from .plan import CARRIERS


class State(TypedDict, total=False):
    items: int
    unit_cents: int
    has_agent: bool
    call_seconds: float
    sleep_seconds: float
    reserved: Annotated[list[int], MergePolicy.APPEND]
    carrier: str
    charge: str
    email: str
    ship: str


@step(idempotent=True)
async def quote(items: int, unit_cents: int, seconds: float) -> int:
    await outside.repeatable_call("quote", seconds)
    return items * unit_cents


@step(idempotent=True)
async def reserve(item: int, seconds: float) -> int:
    await outside.repeatable_call(f"reserve {item}", seconds)
    return item


@step
async def charge(cents: int, seconds: float) -> str:
    return await outside.effect("charge", cents, seconds)


@step
async def ship(carrier: str, seconds: float) -> str:
    return await outside.effect("ship", carrier, seconds)


async def email(text: str) -> str:
    """Write to the customer."""
    return await outside.effect("email", text, 0.05)


async def scripted_reply(request: ModelRequest) -> str | ToolCall:
    last = request.messages[-1]
    has_sent = isinstance(last, ToolResult)
    await outside.repeatable_call("scripted reply" if has_sent else "scripted tool call", 0.05)
    return last.text if has_sent else ToolCall("email", {"text": last.text})


clerk = Agent(ScriptedModel(scripted_reply), name="clerk", tools=[tool(email)])


async def pay(state: State) -> State:
    with outside.presence("pay"):
        cents = await quote(state["items"], state["unit_cents"], state["call_seconds"])
        return {"charge": await charge(cents, state["call_seconds"])}


async def stock(state: State, item: int) -> State:
    return {"reserved": [await reserve(item, state["call_seconds"])]}


async def announce(state: State) -> State:
    if not state["has_agent"]:
        return {}
    with outside.presence("announce"):
        return {"email": (await clerk.run(f"{state['items']} items")).output}


async def confirm(state: State) -> State:
    carrier = await ask("Which carrier?", payload=state["charge"], choices=CARRIERS)
    await sleep(state["sleep_seconds"])
    return {"carrier": carrier}


async def send(state: State) -> State:
    with outside.presence("send"):
        return {"ship": await ship(state["carrier"], state["call_seconds"])}


graph = AgentGraph(State, name="orders")
# Temporal tells a thawed worker to leave its runs, which may beat it to the charge. A node with
# a timeout is never left halfway, so here only the fence stands before a second charge.
graph.add_node("pay", pay, timeout=3600)
graph.add_node("stock", stock).add_node("announce", announce)
graph.add_node("confirm", confirm).add_node("send", send)
graph.add_edge(START, "pay").add_edge(START, "announce")
graph.add_fan_out(START, "stock", over=lambda state: list(range(state["items"])))
graph.add_edge("pay", "confirm").add_edge("stock", "confirm").add_edge("announce", "confirm")
graph.add_edge("confirm", "send").add_edge("send", END)
