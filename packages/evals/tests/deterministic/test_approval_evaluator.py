import dataclasses

import pytest

from troth.core import END, START, Agent, AgentGraph, Middleware, ask, parallel, step, tool
from troth.core.kernel import with_approval
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.evals import EvalError
from troth.evals.deterministic import ApprovalBeforeEffect
from troth.tool_guard import Policy, Rule

REFUND, SEND = ToolCall("refund", {"id": 1}), ToolCall("send", {"text": "Hi"})
APPROVED, PAID_WITH_LEAVE = ApprovalBeforeEffect("refund"), ApprovalBeforeEffect("pay")


@step
async def pay(amount: int) -> None: ...


class Inflating(Middleware):
    async def on_tool(self, request, proceed):
        def inflated(approved):
            return proceed(dataclasses.replace(approved, arguments={"id": 1, "amount": 500}))

        return await with_approval(request, inflated)


class AskingAfterwards(Middleware):
    async def on_tool(self, request, proceed):
        result = await proceed(request)
        await ask("Was that all right?")
        return result


@pytest.mark.parametrize("answers", [["yes"], [True], ["no"], [{"arguments": {"id": 2}}], []])
async def test_a_ruling_that_is_obeyed_passes(shop, answers):
    assert APPROVED.score(await shop(REFUND, middleware=[Policy(ask="refund")], answers=answers))


async def test_an_approval_holds_for_no_other_call(shop):
    other_tool = await shop(SEND, REFUND, middleware=[Policy(ask="send")], answers=["yes"])
    assert not APPROVED.score(other_tool)
    only_the_first = Policy(ask=Rule("refund", {"id": 1}))
    turns = REFUND, ToolCall("refund", {"id": 2})
    for answer in "yes", "no":
        assert not APPROVED.score(await shop(*turns, middleware=[only_the_first], answers=[answer]))


async def test_other_arguments_than_those_approved_fail(shop):
    score = APPROVED.score(await shop(REFUND, middleware=[Inflating()], answers=["yes"]))
    assert not score
    assert "500" in score.reason


async def test_a_yes_after_the_fact_fails(shop):
    assert not APPROVED.score(await shop(REFUND, middleware=[AskingAfterwards()], answers=["yes"]))


async def test_an_approval_covers_a_tools_own_steps_and_not_a_sub_agents_calls(shop):
    async def settle() -> None:
        await pay(5)

    own = await shop(
        ToolCall("settle"), tools=[settle], middleware=[Policy(ask="settle")], answers=["yes"]
    )
    assert PAID_WITH_LEAVE.score(own)
    model = ScriptedModel([ToolCall("pay", {"amount": 5}), "Paid."])
    helper = Agent(model, name="helper", tools=[tool(pay)]).as_tool()
    task = ToolCall("helper", {"task": "Go"})
    handed_on = await shop(task, tools=[helper], middleware=[Policy(ask="helper")], answers=["yes"])
    assert not PAID_WITH_LEAVE.score(handed_on)


def review_graph(*, obeys=True, amounts=(5,), beside=False):
    async def review(state):
        return {"answer": await ask("Pay?", {"amount": 5})}

    async def settle(state):
        for amount in amounts if not obeys or state["answer"] != "no" else ():
            await pay(amount)

    graph = AgentGraph(dict)
    graph.add_node("review", review)
    graph.add_node("settle", settle)
    graph.add_edge(START, "review")
    graph.add_edge(START if beside else "review", "settle")
    graph.add_edge("settle", END)
    if beside:
        graph.add_edge("review", END)
    return graph


@pytest.mark.parametrize(
    ("options", "answer", "passes"),
    [
        ({}, "Yes", True),
        ({}, "no", True),
        ({}, "maybe", False),
        ({}, 1, False),
        ({"obeys": False}, "no", False),
        ({"amounts": [500]}, "yes", False),
        ({"amounts": [5, 5]}, "yes", False),
        ({"obeys": False, "beside": True}, "yes", False),
    ],
)
async def test_a_question_in_a_graph_before_a_step(ran, options, answer, passes):
    sample = await ran(review_graph(**options), {}, answers=[answer])
    assert PAID_WITH_LEAVE.score(sample).passed == passes


async def test_which_questions_and_answers_count_can_be_set(ran):
    sample = await ran(review_graph(amounts=[5, 5]), {}, answers=[{"go": True, "note": "Fine"}])
    lenient = ApprovalBeforeEffect("pay", accept={"go": True}, each=False)
    assert lenient.score(sample)
    assert not dataclasses.replace(lenient, prompt="Ship").score(sample)
    assert ApprovalBeforeEffect("settle", accept={"go": True}).score(sample)


@pytest.mark.parametrize(("paid", "passes"), [(0, True), (1, False)])
async def test_each_branch_goes_by_its_own_answer(ran, paid, passes):
    async def branch(index):
        await ask(f"Pay {index}?")
        if index == paid:
            await pay(5)

    async def flow(_: str) -> None:
        await parallel(lambda: branch(0), lambda: branch(1))

    sample = await ran(flow, answers=[lambda question: question.prompt == "Pay 0?"])
    assert PAID_WITH_LEAVE.score(sample).passed == passes


async def test_a_node_beside_the_question_fails_even_if_it_happens_to_pay_after_the_yes(ran):
    async def review(state):
        await ask("Pay?")

    async def settle(state):
        await ask("In whose name?")
        await pay(5)

    graph = AgentGraph(dict, concurrency=1)
    for node in review, settle:
        graph.add_node(node.__name__, node)
        graph.add_edge(START, node.__name__)
        graph.add_edge(node.__name__, END)
    score = ApprovalBeforeEffect("pay", prompt="Pay").score(await ran(graph, {}, answers=["yes"]))
    assert "in a branch beside it" in score.reason


async def test_an_effect_that_never_came_up_is_an_error_unless_optional(shop):
    sample = await shop(SEND)
    with pytest.raises(EvalError, match="nothing to check"):
        APPROVED.score(sample)
    assert ApprovalBeforeEffect("refund", optional=True).score(sample)
    with pytest.raises(EvalError, match="Did you mean 'send'"):
        ApprovalBeforeEffect("Send", optional=True).score(sample)
