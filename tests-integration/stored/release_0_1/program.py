"""A user's program, as written against release 0.1. Its models are scripted.

Never change this folder: the files beside it are what this program stored with that release.
"""

import asyncio
import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, TypedDict

from troth.contract_verifier import ExecutionContract, Gate
from troth.core import (
    END,
    START,
    Agent,
    AgentGraph,
    InterruptRequest,
    MergePolicy,
    ask,
    cache_step,
    compose,
    now,
    parallel,
    retry,
    sleep,
    step,
    tool,
    uuid,
)
from troth.core.evidence import Fetched, attach
from troth.core.models import Price, ToolCall, ToolResult
from troth.core.testing import ScriptedModel
from troth.evals import Case, Suite
from troth.evals.deterministic import Contains
from troth.evals.judges import Relevance
from troth.patterns import (
    DebateAgent,
    PlanAndExecuteAgent,
    ReflectiveAgent,
    SearchPlanner,
    TeamLeadAgent,
)
from troth.serve import load_spec
from troth.supervisors import SupervisorAgent
from troth.tool_guard import Checks, MaxTries, Policy, default_guards, mask_secrets

WORK = []  # Every model call and every effect that really happens.
PAGE = "https://shop.example/orders/7"


def did(what: str) -> str:
    WORK.append(what)
    return what


@dataclass
class Order:
    number: int
    due: date
    tags: frozenset[str]


@step
async def reserve(order: Order, *, weight: float = 1.5) -> Order:
    did("reserve")
    return order


@step(key=lambda cents, client: cents)
def charge(cents: int, client: object) -> bytes:
    return did(f"charge {cents}").encode()


@step
async def notify(text: str) -> None:
    raise ConnectionError(did("notify"))


def rate(currency: str) -> int:
    return len(did("rate"))


async def checkout(order: Order) -> list[object]:
    now(), uuid(), await sleep(0)
    order = await reserve(order)
    try:
        await notify("Xin chào")
    except ConnectionError as error:
        caught = str(error)
    price = await retry(compose(cache_step(rate, ttl=10**10, name="rate"), str))("EUR")
    await parallel(lambda: charge(1, object()), lambda: charge(2, object()))
    if await ask("Ship?", order, expect=bool):
        await charge(3, object())
    return [order.due.isoformat(), caught, price]


class Review(TypedDict, total=False):
    parts: list[str]
    notes: Annotated[list[str], MergePolicy.APPEND]
    words: Annotated[int, lambda old, new: old + new]
    approved: bool


async def review(state):
    await charge(len(state["notes"]), None)
    decision = yield InterruptRequest("Approve?", state["notes"], choices=["yes", "no"])
    yield {"approved": decision == "yes", "notes": [did("approved")]}


def graph():
    inner = AgentGraph(Review).add_node("sum", lambda state: {"notes": [did("sum")]})
    outer = AgentGraph(Review, name="review", version="1")
    outer.add_node("read", lambda state, part: {"notes": [did(part)], "words": 1})
    outer.add_node("inner", inner.add_edge(START, "sum")).add_node("review", review)
    outer.add_fan_out(START, "read", over=lambda state: state["parts"])
    outer.add_edge("read", "inner").add_edge("inner", "review")
    return outer.add_router("review", lambda state: END if state["approved"] else "review")


@tool(idempotent=True)
def get_order(number: int) -> str:
    """Look up an order."""
    attach(Fetched(PAGE, 200))
    return did("get_order")


def refund(number: int) -> str:
    """Pay a customer back."""
    return did("refund")


def support_turn(request):
    turns = [ToolCall(name, {"number": 7}) for name in ("get_order", "refund", "get_order")]
    results = [message for message in request.messages if isinstance(message, ToolResult)]
    did("model")
    if len(results) < len(turns):
        return turns[len(results)]
    return f"{len(request.messages)} messages, last by {results[-1].refused_by!r}. See {PAGE}"


model = ScriptedModel(support_turn, price=Price(input=1, output=2))
support = Agent(
    model,
    name="support",
    tools=[get_order, refund],
    middleware=[
        *default_guards(max_tries=1),
        Policy(ask="refund"),
        Checks(tool_results=mask_secrets),
        Gate(ExecutionContract.research(goal="Refund order 7.")),
    ],
)
greeter = Agent(ScriptedModel(["Hello, Ada."]), name="greeter")


def lead_turn(request):
    did("lead")
    if not request.output_schema:
        return "Concluded."
    fields = request.output_schema["properties"]
    is_done = "Reported." in str(request.messages)
    reply = {
        "subtasks": [{"id": 1, "instruction": "Refund it."}],
        "status": "done" if is_done else "continue",
        "agent": "ana",
        "instruction": "Refund it.",
        "request_satisfied": is_done,
        "plan": ["Ask Ana."],
        "feedback": "Good.",
        "score": 9,
        "searches": [{"reason": "It matters.", "query": query} for query in "abc"],
    }
    if '"agent"' in json.dumps(request.output_schema):
        reply["subtasks"][0]["agent"] = "ana"
    return json.dumps({name: value for name, value in reply.items() if name in fields})


def member_turn(request):
    did("member")
    return "Reported." if isinstance(request.messages[-1], ToolResult) else CALL


CALL = ToolCall("refund", {"number": 7})
lead = ScriptedModel(lead_turn)
ana = Agent(
    ScriptedModel(member_turn),
    name="ana",
    tools=[refund],
    middleware=[MaxTries(5), Policy(ask="refund")],
)
bo = Agent(ScriptedModel(lambda request: did("bo")), name="bo")


async def research(question: str) -> str:
    return await ana((await SearchPlanner(lead)(question)).searches[0].query)


@step
async def wire() -> bytes:
    did("wire")
    return await asyncio.Future()  # The process dies before the bank replies.


async def interrupted_payment() -> bytes:
    return await wire()


def runs():
    """Each paused run's workflow and input, by its id."""
    here = Path(__file__).parent
    teams = {
        name: SupervisorAgent(lead, [bo, ana], strategy=name, max_rounds=3)
        for name in ("plan_and_execute", "round_robin", "dynamic", "magentic")
    } | {
        "planning": PlanAndExecuteAgent(ana, planner=lead),
        "reflective": ReflectiveAgent(ana, critic=lead),
        "debate": DebateAgent(lead, [bo, ana], rounds=1),
        "team_lead": TeamLeadAgent(lead, {"ana": ana}),
        "search": research,
        "as_a_tool": Agent(ScriptedModel([ToolCall("ana", {"task": "Go."}), "OK."]), tools=[ana]),
    }
    return {
        "function": (checkout, Order(7, date(2027, 1, 2), frozenset("ab"))),
        "crashed": (interrupted_payment, None),
        "graph": (graph(), {"parts": ["one", "two"]}),
        "agent": (support, "Refund order 7."),
        "agent_spec": (load_spec(here / "agent.yaml"), "Refund order 7."),
        "team_spec": (load_spec(here / "team.yaml"), "Refund order 7."),
        "graph_spec": (load_spec(here / "graph.yaml"), {"input": "Refund", "order": {"id": 7}}),
    } | {name: (team, "Refund order 7.") for name, team in teams.items()}


def answer(question):
    if question.kind == "outcome_unknown":
        return {"result": "cGFpZA=="}
    return question.prompt == "Ship?" or "yes"


def shout(text: str) -> str:
    return did(text).upper()


judge = ScriptedModel(lambda request: did("judge") and '{"reason": "It is.", "verdict_mark": 5}')
suite = Suite(shout, [Case("hi", expected="HI")], [Contains(), Relevance()], judge=judge)
lead_model, member_model = lead, ana.model
