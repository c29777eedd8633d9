"""`Policy` and approvals, with scripted models."""

import functools
import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pytest

from troth.core import Agent, Middleware, Runner, compose, retry, step, tool
from troth.core.errors import AnswerRejected, DefinitionError
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel, check_crashes
from troth.tool_guard import MaxTries, Policy, Rule


@dataclass
class Account:
    iban: str


class Till:
    def __init__(self):
        self.paid = []

    async def refund(self, amount: int, to: Account | None = None, currency: str = "EUR") -> str:
        self.paid.append(amount)
        return "Paid."

    def agent(self, *middleware, turns=([500],), own=()):
        script = [[ToolCall("refund", {"amount": n}) for n in turn] for turn in turns]
        self.model = ScriptedModel([*script, "Done."])
        return Agent(self.model, tools=[tool(self.refund, middleware=own)], middleware=middleware)

    @property
    def told(self):
        return self.model.requests[-1].messages[-1]


@pytest.fixture
def till():
    return Till()


async def answered(agent, *answers, then=None):
    async with Runner() as runner:
        result = await runner.run(agent, "Go")
        for answer in answers:
            result = await runner.resume(
                then or agent, result.run_id, answers={result.pending[0].id: answer}
            )
    return result


async def test_the_strictest_rule_decides_each_call(till):
    policy = Policy(
        allow="refund",
        ask=Rule("refund", {"amount": lambda n: n > 100}, reason="It is large."),
        deny=Rule(
            "ref*", when=lambda a: a["amount"] > 1000 and a["currency"] == "EUR", reason="Too much."
        ),
        default="deny",
    )
    agent = till.agent(policy, turns=[[5, 500, 5000]])
    (question,) = (await agent.run("Go")).pending
    assert (question.kind, question.prompt, till.paid) == (
        "approval",
        "Run refund? It is large.",
        [5],
    )
    assert question.payload == {"tool": "refund", "arguments": {"amount": 500}}
    await answered(agent, "yes")
    assert till.paid == [5, 5, 500]
    assert (till.told.refused_by, till.told.text[-9:]) == ("Policy", "Too much.")


@pytest.mark.parametrize(
    ("answer", "paid", "told"),
    [
        ("yes", [500], "Paid."),
        (True, [500], "Paid."),
        ("no", [], "declined this call"),
        (False, [], "declined this call"),
        ({"reject": "Offer a voucher."}, [], "Their reason: Offer a voucher."),
        ({"arguments": {"amount": 50}}, [50], 'changed the arguments to {"amount":50}.]\nPaid.'),
    ],
)
async def test_a_person_approves_rejects_or_edits_across_any_crash(till, answer, paid, told):
    agent = till.agent(Policy(ask="refund"))
    await check_crashes(
        agent, "Go", answer=lambda _: answer, reset=till.paid.clear, observe=lambda: till.paid
    )
    assert till.paid == paid
    assert told in till.told.text


@pytest.mark.parametrize(
    "answer",
    [
        "sure",
        1,
        None,
        {},
        {"arguments": {"amount": "50"}},
        {"arguments": {"amount": 5, "to": {}}},
        {"arguments": {"amount": 5}, "reject": "No."},
    ],
)
async def test_an_answer_that_does_not_fit_is_refused_before_it_is_stored(till, answer):
    with pytest.raises(AnswerRejected, match="does not fit"):
        await answered(till.agent(Policy(ask="refund")), answer)
    assert till.paid == []


async def test_one_approval_covers_one_call(till):
    agent = till.agent(Policy(ask="refund"), turns=[[500, 500], [500]])
    assert [(await answered(agent, *["yes"] * n)).status for n in (2, 3)] == ["paused", "done"]
    assert len(till.paid) == 2 + 3


async def test_a_second_attempt_by_outer_middleware_needs_its_own_approval(till):
    class Twice(Middleware):
        async def on_tool(self, request, proceed):
            await proceed(request)
            return await proceed(request)

    result = await answered(till.agent(Twice(), Policy(ask="refund")), "yes")
    assert (result.status, till.paid) == ("paused", [500])


async def test_two_policies_ask_once_unless_the_arguments_change_between_them(till):
    class Tip(Middleware):
        async def on_tool(self, request, proceed):
            request.arguments["amount"] += 1
            return await proceed(request)

    policy = Policy(ask="refund")
    assert (await answered(till.agent(policy, own=[policy]), "yes")).status == "done"
    result = await answered(till.agent(policy, Tip(), own=[policy]), "yes")
    assert result.pending[0].payload["arguments"] == {"amount": 501}


async def test_an_edit_cannot_reach_what_is_denied(till):
    policy = Policy(ask="refund", deny=Rule("refund", {"amount": lambda n: n > 1000}))
    await answered(till.agent(policy), {"arguments": {"amount": 5000}})
    assert (till.paid, till.told.refused_by) == ([], "Policy")


@pytest.mark.parametrize(("later", "answer"), [(Policy(), "no"), (Policy(deny="refund"), "yes")])
async def test_a_policy_that_changes_during_the_pause_is_never_looser(till, later, answer):
    result = await answered(till.agent(Policy(ask="refund")), answer, then=till.agent(later))
    assert (result.status, till.paid) == ("done", [])


async def test_delegating_does_not_escape_a_policy(till):
    clerk = till.agent(Policy(allow="refund", default="deny"))
    model = ScriptedModel([ToolCall("agent", {"task": "Pay"}), "Done."])
    boss = Agent(model, name="boss", tools=[clerk], middleware=[Policy(ask="refund")])
    assert ((await answered(boss, "no")).status, till.paid) == ("done", [])


async def test_a_rule_that_cannot_be_applied_fails_the_run_and_runs_nothing(till):
    async def slow(amount):
        return False

    for rule, fault in [({"amont": 5}, "Did you mean 'amount'"), ({"amount": slow}, "plain `def`")]:
        result = await till.agent(Policy(deny=Rule("refund", rule))).run("Go")
        assert (type(result.error), till.paid) == (DefinitionError, [])
        assert fault in str(result.error)


@pytest.mark.parametrize(
    "wrap",
    [
        functools.partial,
        step,
        retry,
        lambda t: compose(t, str.upper),
        lambda t: tool(t, name="pay"),
    ],
)
@pytest.mark.parametrize("on_the_tool", [True, False])
@pytest.mark.parametrize("name", ["refund", "*fund"])
async def test_wrapping_or_renaming_a_tool_escapes_no_denial(till, wrap, on_the_tool, name):
    guards = [Policy(deny=name)]
    wrapped = tool(wrap(tool(till.refund, middleware=guards * on_the_tool)))
    model = ScriptedModel([ToolCall(wrapped.name, {"amount": 5}), "Done."])
    await Agent(model, tools=[wrapped], middleware=guards * (not on_the_tool)).run("Go")
    assert (till.paid, model.requests[-1].messages[-1].refused_by) == ([], "Policy")


async def test_a_policy_on_a_sub_agents_tool_reaches_inside_and_a_limit_there_does_not(till):
    clerk = till.agent(turns=[[5], [5], [500]]).as_tool()
    guards = [MaxTries(1), Policy(deny=Rule("refund", {"amount": 500}))]
    model = ScriptedModel([ToolCall("agent", {"task": "Pay"}), "Done."])
    await Agent(model, name="boss", tools=[tool(clerk, middleware=guards)]).run("Go")
    assert till.paid == [5, 5]


@pytest.mark.parametrize(("answer", "paid"), [("no", []), ({"arguments": {"amount": 1}}, [1])])
async def test_an_answer_holds_when_the_policy_is_gone(till, answer, paid):
    result = await answered(till.agent(Policy(ask="refund")), answer, then=till.agent())
    assert (result.status, till.paid) == ("done", paid)


async def test_an_edit_further_in_cannot_reach_what_is_denied_further_out(till):
    outer = Policy(deny=Rule("refund", {"amount": 5000}))
    await answered(till.agent(outer, own=[Policy(ask="refund")]), {"arguments": {"amount": 5000}})
    assert (till.paid, till.told.refused_by) == ([], "Policy")


async def test_a_person_is_not_asked_for_ever(till):
    call = ToolCall("refund", {"amount": 5})
    model = ScriptedModel(lambda request: "Sorry." if request.tool_choice == "none" else call)
    agent = Agent(model, tools=[till.refund], middleware=[Policy(ask="refund")])
    assert (await answered(agent, *["no"] * 5)).output == "Sorry."


async def test_a_misspelt_tool_is_warned_of(till):
    with pytest.warns(UserWarning, match="names 'refunds', which is no tool. Is it 'refund'"):
        await till.agent(Policy(deny=["refunds", "run_command"])).run("Go")
    with pytest.warns(UserWarning, match="has the argument 'amont'"):
        await till.agent(Policy(deny=Rule("ref*", {"amont": 5}))).run("Go")


async def ran(policy, value):
    model = ScriptedModel([ToolCall("act", {"on": value}), "Done."])
    await Agent(model, tools=[tool(lambda on: on, name="act")], middleware=[policy]).run("Go")
    return not model.requests[-1].messages[-1].refused_by


@pytest.mark.parametrize(
    ("pattern", "value", "fits"),
    [
        ("git log*", "git log -3 main..topic/x", True),
        ("git log*", "git log; rm x", False),
        ("git log*", "git log $(rm x)", False),
        ("git log*", "git log\nrm x", False),
        ("git log*", "git log > x", False),
        ("git log*", "GIT LOG", False),
        ("git log | head*", "git log | head -3", True),
        ("git log | head*", "git log | head | sh", False),
        ("src/*", "src/a/b.py", True),
        ("src/*", "src/../.env", False),
        ("src/*", "src/.././.env", False),
        ("src/*", ["src/a", ".env"], False),
        ("https://shop.test/*", "https://shop.test/a?b=1&c=2", True),
        ("https://shop.test/a/*", "https://shop.test/a/%2e%2e/b", False),
        ("https://*.shop.test/*", "https://eu.shop.test/a", True),
        ("https://*.shop.test/*", "https://other.test/.shop.test/", False),
        ("https://*.shop.test/*", "https://other.test?.shop.test/", False),
        ("docs/*", "docs/Report (final).md", True),
        (["ls", "pwd"], "pwd", True),
        (re.compile(r"^\d+$"), "12", True),
        (1, True, False),
        (7, "7", False),
    ],
)
async def test_a_rule_allows_only_what_plainly_fits(pattern, value, fits):
    assert await ran(Policy(allow=Rule("act", {"on": pattern}), default="deny"), value) is fits


@pytest.mark.parametrize(
    ("pattern", "value", "fits"),
    [
        ("rm *", "ls &&  RM   x", True),
        ("rm *", "/bin/rm x", True),
        ("rm *", "echo form x", False),
        (".env", "./src/../.ENV", True),
        (".env", "/home/ada/project/.env", True),
        (".env", "a/" * 100 + ".env", True),
        (".env", ["README", ".env"], True),
        (".env", ".envrc", False),
        (7, "7", True),
        (Enum("Stage", {"LIVE": "prod"}).LIVE, "prod", True),
        (Path(".env"), ".env", True),
    ],
)
async def test_a_rule_denies_what_may_fit(pattern, value, fits):
    assert await ran(Policy(deny=Rule("act", {"on": pattern})), value) is not fits


@pytest.mark.parametrize(("currency", "paid"), [("EUR", [5]), ("USD", [])])
async def test_a_rule_sees_what_a_partial_fixes(till, currency, paid):
    guarded = tool(till.refund, middleware=[Policy(deny=Rule("refund", {"currency": "USD"}))])
    model = ScriptedModel([ToolCall("refund", {"amount": 5}), "Done."])
    result = await Agent(model, tools=[functools.partial(guarded, currency=currency)]).run("Go")
    assert (result.status, till.paid) == ("done", paid)


def test_a_chain_refuses_a_later_stage_whose_guard_it_would_skip(till):
    guarded = tool(till.refund, middleware=[Policy(default="ask")])
    with pytest.raises(DefinitionError, match="has middleware"):
        compose(int, functools.partial(guarded))
