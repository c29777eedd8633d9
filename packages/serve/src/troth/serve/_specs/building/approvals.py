"""`approvals`, as a `Policy`."""

import inspect
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from troth.core import Agent, Tool
from troth.core.diagnostics import choices_hint
from troth.core.teams import TeamAgent
from troth.serve._specs.building.arguments import Argument, argument_at, as_its_type
from troth.serve._specs.building.code import function_at
from troth.serve._specs.building.conditions import ABSENT, COMPARISONS, holds, is_number
from troth.serve._specs.format.source import Part
from troth.tool_guard import Policy, Rule

_ACTIONS = ("allow", "ask", "deny")
_WILDCARDS = frozenset("*?[")


def policy_of(approvals: Part, tools: Iterable[Tool]) -> Policy:
    """`tools` are those of the agent and of its members."""
    seen = list(with_inner_ones(tools))
    given = {action: approvals[action].each() for action in _ACTIONS}
    names = (rule.main("tool") for rules in given.values() for rule in rules)
    idle = [name for name in names if not _named(name.value, seen)]
    known = [one.name for one in seen]
    # A misspelt name would guard nothing. A pattern may be meant for tools that are yet to come.
    misspelt = (name for name in idle if _WILDCARDS.isdisjoint(name.value))
    approvals.source.refuse((name.route, no_such_tool(name.value, known)) for name in misspelt)
    for name in idle:
        name.warn(f"No tool fits {name.shown}.")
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
    schemas = [one.schema.parameters for one in _named(name.value, tools)] or [{}]
    patterns, tests = {}, []
    for path, part in rule["when"].items():
        argument = argument_at(schemas, path, part, name.shown)
        if part.get("greater_than", -math.inf) >= part.get("less_than", math.inf):
            raise part.fault("No number is both. For either, write a rule for each.")
        if isinstance(part.value, dict):
            tests += [
                _Test(path.split("."), test, _wanted(test, at, argument), argument, restricts)
                for test, at in part.items()
            ]
        elif "." in path:
            raise part.fault("A path into an argument takes a test, such as {equals: VALUE}.")
        else:
            patterns[path] = as_its_type(part, argument)
    own = function_at(rule["use"]) if "use" in rule else None
    if inspect.iscoroutinefunction(own):
        raise rule["use"].fault("A rule's function must be a plain `def`, and this one is async.")

    def when(arguments: dict[str, Any]) -> object:
        return all(test.fits(arguments) for test in tests) and (own is None or own(arguments))

    return Rule(name.value, patterns, when=when, reason=rule.get("reason", ""))


def _wanted(test: str, part: Part, argument: Argument) -> Any:
    if test == "exists" or test in COMPARISONS:
        return part.value
    if test == "in":
        return [as_its_type(one, argument) for one in part.each()]
    return as_its_type(part, argument, is_piece=test == "contains")


@dataclass(frozen=True, slots=True)
class _Test:
    """In doubt, a rule restricts. Of a list, one item is enough for that; to allow takes all."""

    steps: list[str]
    test: str
    wanted: Any
    argument: Argument
    restricts: bool

    def fits(self, value: Any, depth: int = 0) -> bool:
        is_there = depth == len(self.steps)
        if isinstance(value, list) and value and not (is_there and self._is_of_a_whole_list):
            return self._enough(self.fits(item, depth) for item in value)
        if is_there:
            return self._holds(value)
        if not isinstance(value, Mapping):
            return self._holds(ABSENT)
        step = self.steps[depth]
        inner = [value[step]] if step in value else self.argument.defaults[depth] or [ABSENT]
        return self._enough(self.fits(one, depth + 1) for one in inner)

    @property
    def _is_of_a_whole_list(self) -> bool:
        if self.test == "contains":
            return not self.restricts
        return self.test == "exists" or (self.test != "in" and isinstance(self.wanted, list))

    def _enough(self, fitting: Iterable[bool]) -> bool:
        return any(fitting) if self.restricts else all(fitting)

    def _holds(self, value: Any) -> bool:
        if self.test == "exists":  # An optional argument that is left out arrives as null.
            return (value not in (ABSENT, None)) is self.wanted
        is_given = value not in (ABSENT, None, [])
        if self.test in COMPARISONS and is_given and not is_number(value):
            return self.restricts  # An amount of "$900" is not under 50 for being no number.
        return holds(self.test, value, self.wanted)
