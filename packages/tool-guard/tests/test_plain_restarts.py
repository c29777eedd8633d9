"""Approvals in a LangGraph node of one's own, which starts over after each pause."""

import os
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from troth.tool_guard import Limits, Policy, Rule

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"


class State(TypedDict, total=False):
    said: list


def paying(paid, when=lambda _: True):
    limits = Limits(Policy(ask=Rule("pay", when=when)), ask=interrupt)
    return limits(lambda amount: paid.append(amount) or "Paid.", name="pay")


def answering(work, answer):
    graph = StateGraph(State).add_node("work", lambda _: {"said": work()}).add_edge(START, "work")
    app, config = graph.compile(InMemorySaver()), {"configurable": {"thread_id": "t"}}
    state = app.invoke({}, config)
    while "__interrupt__" in state:
        state = app.invoke(Command(resume=answer), config)
    return state["said"]


@pytest.mark.parametrize("amounts", [[1, 2, 3], [1, 1]])
@pytest.mark.parametrize("one_limits", [True, False])
def test_no_approved_call_runs_twice(amounts, one_limits):
    paid = []
    first = paying(paid)
    functions = [first if one_limits else paying(paid) for _ in amounts]
    said = answering(lambda: [pay(n) for pay, n in zip(functions, amounts, strict=True)], "yes")
    assert paid == [1]
    assert "not run" in said[-1]


def test_an_approval_covers_no_other_arguments():
    paid, prices = [], iter([10, 9999])
    pay = paying(paid)
    assert "did not run" in answering(lambda: [pay(next(prices))], "yes")[0]
    assert paid == []


def test_a_no_holds_when_the_rule_has_stopped_fitting():
    paid, fits = [], iter([True, False])
    pay = paying(paid, lambda _: next(fits))
    assert "declined" in answering(lambda: [pay(500)], "no")[0]
    assert paid == []
