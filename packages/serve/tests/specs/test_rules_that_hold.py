"""A rule either holds or is refused at load. It is never silently idle. Models are scripted."""

import pytest

from troth.serve import builder_page

TOOLS = """
from dataclasses import dataclass, field
from typing import Literal
from troth.core import Agent
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

@dataclass
class Order:
    amount: float
    env: Literal["staging", "production"] = "production"
    parts: "list[Order]" = field(default_factory=list)

def price(prices: dict[str, float], ticket: str | None = None) -> str: return "Priced."
def pay(order: Order, account: str = "", number: int = 0, rush: bool = False) -> str: return "Paid."
def pay_all(orders: list[Order]) -> str: return "Paid."
def mail(to: list[str], extra: dict | None = None) -> str: return "Sent."
def wipe() -> str: return "Wiped."

helper = Agent(ScriptedModel([ToolCall("wipe"), "Done."]), name="helper", tools=[wipe])
all = [price, pay, pay_all, mail, helper]
"""
ORDER = {"order": {"amount": 1}}


@pytest.fixture(autouse=True)
def tools(project, monkeypatch):
    project.write("own.py", TOOLS)
    monkeypatch.setenv("N", "7")


def status_of(project, runner, approvals, name, arguments):
    project.script(model=f'[Call({name!r}, {arguments!r}), "Done."]')
    return runner.run_sync(project.load(f"tools: own.py:all\napprovals: {approvals}"), "Go").status


@pytest.mark.parametrize(
    ("name", "when", "arguments", "is_asked"),
    [
        ("pay", "order.amount: {greater_than: 50}", {"order": {"amount": 51}}, True),
        (
            "pay_all",
            "orders.amount: {greater_than: 5}",
            {"orders": [{"amount": n} for n in (1, 9)]},
            True,
        ),
        ("pay_all", "orders.amount: {greater_than: 5}", {"orders": [{"amount": 1}]}, False),
        ("pay_all", "orders.amount: {greater_than: 5}", {"orders": []}, False),
        ("mail", "to: {contains: '@b.test'}", {"to": ["x@a.test", "y@B.test"]}, True),
        ("mail", "to: {in: [y@b.test]}", {"to": ["x@a.test", "y@b.test"]}, True),
        ("mail", "to: {in: y@b.test}", {"to": ["y"]}, False),
        ("mail", "extra.any.key: {exists: true}", {"to": [], "extra": {"any": {"key": 0}}}, True),
        ("pay", "number: {equals: '${N}'}", ORDER | {"number": 7}, True),
        ("pay", "number: {in: ['7']}", ORDER | {"number": 8}, False),
        ("pay", "account: {equals: 123}", ORDER | {"account": "123"}, True),
        ("pay", "account: 007", ORDER | {"account": "007"}, True),
        ("pay", "order.env: {equals: production}", ORDER, True),
        ("pay", "order.env: {contains: stag}", ORDER, False),
        (
            "pay",
            "order.parts.amount: {equals: 2}",
            {"order": {"amount": 1, "parts": [{"amount": 2}]}},
            True,
        ),
        ("price", "prices.a: {equals: '5'}", {"prices": {"a": 5}}, True),
        ("price", "ticket: {exists: false}", {"prices": {}}, True),
        ("price", "ticket: {exists: true}", {"prices": {}}, False),
        ("pay", "rush: {equals: 'true'}", ORDER | {"rush": True}, True),
    ],
)
def test_a_rule_that_asks_sees_into_lists_and_through_quotes(
    project, runner, name, when, arguments, is_asked
):
    approvals = f"{{ask: {{tool: {name}, when: {{{when}}}}}}}"
    status = status_of(project, runner, approvals, name, arguments)
    assert status == ("paused" if is_asked else "done")


@pytest.mark.parametrize(
    ("when", "to", "is_allowed"),
    [
        ("{in: [a, b]}", ["a", "b"], True),
        ("{in: [a, b]}", ["a", "c"], False),
        ("{not_equals: c}", ["a", "c"], False),
    ],
)
def test_a_rule_that_allows_needs_every_item(project, runner, when, to, is_allowed):
    approvals = f"{{default: ask, allow: {{tool: mail, when: {{to: {when}}}}}}}"
    status = status_of(project, runner, approvals, "mail", {"to": to})
    assert status == ("done" if is_allowed else "paused")


def test_a_rule_may_name_the_tool_of_an_agent_that_is_a_tool(project, runner):
    assert status_of(project, runner, "{ask: wipe}", "helper", {"task": "Go"}) == "paused"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("approvals: {ask: erase_all}", "There is no tool 'erase_all'"),
        (
            "approvals: {ask: {tool: pay, when: {order.amout: {greater_than: 5}}}}",
            "has no argument 'order.amout'. Did you mean 'amount'?",
        ),
        ("approvals: {ask: {tool: pay, when: {number: '> 50'}}}", "Write {greater_than: 50}"),
        ("approvals: {ask: {tool: pay, when: {number: many}}}", "never fits 'many'"),
        ("approvals: {ask: {tool: pay, when: {rush: {equals: yes}}}}", "true or false"),
        ("approvals: {ask: {tool: pay, when: {order.parts.amont: {equals: 1}}}}", "'amount'?"),
        ("approvals: {ask: {tool: pay, when: {order.env: {in: [prod]}}}}", "is never 'prod'"),
        ("approvals: {ask: {tool: pay, when: {number: true}}}", "is a number"),
        ("approvals: {ask: {tool: pay, when: {number: {contains: 5}}}}", "is a number"),
        ("approvals: {ask: {tool: pay, when: {number: {greater_than: 5, less_than: 1}}}}", "both"),
        ("contract: {profile: text_answer, tool_order: [pay, mial]}", "Did you mean 'mail'?"),
        ("contract: {profile: text_answer, tools: {wip: shell}}", "Did you mean 'wipe'?"),
        ("instructions: prompts/system.md", "Use `instructions_file`"),
        ("instructions_file: absent.md", "absent.md: No such file"),
        ("mcp: {a: {command: x, env: {TOKEN: $KEY}}}", 'Write "${KEY}"'),
        (f"mcp: {{a: {{url: 'http://127.0.0.1:1/?key={'a1' * 16}'}}}}", "does not belong"),
    ],
)
def test_what_would_do_nothing_is_refused(project, text, words):
    said = project.faults(f"tools: own.py:all\n{text}")
    assert said.startswith("4: ")
    assert words in said


def test_a_pattern_for_tools_that_may_come_is_only_a_warning(project):
    with pytest.warns(UserWarning, match=r"agent.yaml:3: .* No tool fits 'delete_\*'"):
        project.load("approvals: {deny: {tool: delete_*, when: {path: a}}}")


def test_a_limit_that_is_set_twice_is_refused(project):
    said = project.faults("tools: {use: own.py:pay, max_tries: 1}\nlimits: {tools: {pay: 4}}")
    assert said == "3: tools.max_tries: Line 4 sets this too. Keep one of them."


def test_instructions_come_from_a_file_however_it_was_saved(project):
    (project.folder / "prompt.md").write_bytes("Be\r\n${brief}.\r\n\r\n".encode("utf-8-sig"))
    assert project.load("instructions_file: prompt.md").runnable.instructions == "Be\n${brief}."
    assert "not both" in project.faults("instructions_file: prompt.md\ninstructions: Hi")


def test_a_page_shows_a_spec_s_variables_and_not_its_written_secrets():
    key = "sk-proj-" + "a1b2" * 8
    page = builder_page(f'# Was {key}\nmodel: {{use: "openai:x", api_key: "${{KEY}}"}}\n')
    assert ("${KEY}" in page, key in page) == (True, False)
