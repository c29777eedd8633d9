"""`approvals`, as a `Policy`."""

import inspect
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from troth.core import Agent, Tool
from troth.core.kernel import choices_hint
from troth.core.teams import TeamAgent
from troth.serve._specs.building.arguments import as_its_type, types_at
from troth.serve._specs.building.code import function_at
from troth.serve._specs.building.conditions import ABSENT, COMPARISONS, as_number, holds
from troth.serve._specs.format.source import Part
from troth.tool_guard import Policy, Rule

_ACTIONS = ("allow", "ask", "deny")


def policy_of(approvals: Part, tools: Iterable[Tool]) -> Policy:
    """`tools` are those of the agent and of its members."""
    seen = list(with_inner_ones(tools))
    given = {action: approvals[action].each() for action in _ACTIONS}
    names = (rule.main("tool") for rules in given.values() for rule in rules)
    approvals.source.refuse(  # A misspelt name would guard nothing.
        (name.route, no_such_tool(name.value, [one.name for one in seen]))
        for name in names
        if not _named(name.value, seen)
    )
    rules = {
        action: [_rule(part, seen, restricts=action != "allow") for part in parts]
        for action, parts in given.items()
    }
    with approvals.blamed():
        return Policy(**rules, default=approvals.get("default", "allow"))


def with_inner_ones(tools: Iterable[Tool]) -> Iterator[Tool]:
    """These tools, and those of the agents and teams among them."""
    for one in tools:
        yield one
        yield from with_inner_ones(_tools_of(one.agent))


def no_such_tool(name: str, known: Collection[str]) -> str:
    prefixed = [one for one in known if one.endswith(f"__{name}")]
    hint = f"Did you mean {prefixed[0]!r}?" if prefixed else choices_hint(name, known)
    return f"There is no tool {name!r}. {hint}"


def _tools_of(agent: object) -> list[Tool]:
    if isinstance(agent, TeamAgent):
        return [one for inner in (agent.lead, *agent.members.values()) for one in _tools_of(inner)]
    return list(agent.tools) if isinstance(agent, Agent) else []


def _named(pattern: str, tools: Iterable[Tool]) -> list[Tool]:
    return [one for one in tools if fnmatchcase(one.name.lower(), pattern.strip().lower())]


def _rule(rule: Part, tools: list[Tool], *, restricts: bool) -> Rule:
    name = rule.main("tool")
    schemas = [one.schema.parameters for one in _named(name.value, tools)]
    patterns, tests = {}, []
    for path, part in rule["when"].items():
        types = types_at(schemas, path, part, name.shown)
        if isinstance(part.value, dict):
            tests += [(path, test, _wanted(test, at, types)) for test, at in part.items()]
        elif "." in path:
            raise part.fault("A path into an argument takes a test, such as {equals: VALUE}.")
        else:
            patterns[path] = as_its_type(part.value, types, part)
    own = function_at(rule["use"]) if "use" in rule else None
    if inspect.iscoroutinefunction(own):
        raise rule["use"].fault("A rule's function must be a plain `def`, and this one is async.")

    def when(arguments: dict[str, Any]) -> object:
        fits = (
            _fits(test, arguments, path.split("."), wanted, restricts)
            for path, test, wanted in tests
        )
        return all(fits) and (own is None or own(arguments))

    return Rule(name.value, patterns, when=when, reason=rule.get("reason", ""))


def _wanted(test: str, part: Part, types: set[str]) -> Any:
    if test == "exists" or test in COMPARISONS:
        return part.value
    return as_its_type(part.listed() if test == "in" else part.value, types, part)


def _fits(test: str, value: Any, steps: list[str], wanted: Any, restricts: bool) -> bool:
    """In doubt, a rule restricts. Of a list, one item is enough for that; to allow takes all."""
    is_whole = not steps and (test == "exists" or (test != "in" and isinstance(wanted, list)))
    if isinstance(value, list) and value and not is_whole:
        if not (restricts or steps) and test == "contains":
            return holds(test, value, wanted)
        fitting = (_fits(test, item, steps, wanted, restricts) for item in value)
        return any(fitting) if restricts else all(fitting)
    if steps:
        inner = value.get(steps[0], ABSENT) if isinstance(value, Mapping) else ABSENT
        return _fits(test, inner, steps[1:], wanted, restricts)
    if test in COMPARISONS and value not in (ABSENT, None, []) and math.isnan(as_number(value)):
        return restricts  # An amount of "$900" is not under 50 for being no number.
    return holds(test, value, wanted)
