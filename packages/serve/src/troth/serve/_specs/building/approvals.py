"""`approvals`, as a `Policy`."""

import inspect
import math
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import Any

from troth.core import Tool
from troth.core.kernel import choices_hint
from troth.serve._specs.building.code import function_at
from troth.serve._specs.building.conditions import ABSENT, as_number, holds, read
from troth.serve._specs.format.source import Fault, Part
from troth.tool_guard import Policy, Rule

_ACTIONS = ("allow", "ask", "deny")


def policy_of(approvals: Part, tools: Collection[Tool]) -> Policy:
    """`tools` are all that the policy will see, the members' too."""
    given = {action: approvals[action].each() for action in _ACTIONS}
    approvals.source.refuse(f for some in given.values() for r in some for f in _slips(r, tools))
    rules = {
        action: [_rule(part, restricts=action != "allow") for part in parts]
        for action, parts in given.items()
    }
    with approvals.blamed():
        return Policy(**rules, default=approvals.get("default", "allow"))


def _slips(rule: Part, tools: Collection[Tool]) -> Iterator[Fault]:
    """A misspelt name would guard nothing."""
    name = rule.main("tool")
    pattern = name.value.strip().lower()
    fitting = [t for t in tools if fnmatchcase(t.name.lower(), pattern)]
    if not fitting:
        if not any(t.is_agent for t in tools):  # Whose own tools are out of sight.
            yield name.route, no_such_tool(name.value, [t.name for t in tools])
        return
    known = [key for t in fitting for key in t.schema.parameters.get("properties", ())]
    is_open = any(t.parameters is not None and not t.parameters.get("properties") for t in fitting)
    for path, part in rule["when"].items():
        if (argument := path.partition(".")[0]) not in known and not is_open:
            hint = choices_hint(argument, known)
            yield part.route, f"{name.shown} has no argument {argument!r}. {hint}"


def no_such_tool(name: str, known: Collection[str]) -> str:
    prefixed = [one for one in known if one.endswith(f"__{name}")]
    hint = f"Did you mean {prefixed[0]!r}?" if prefixed else choices_hint(name, known)
    return f"There is no tool {name!r}. {hint}"


def _rule(rule: Part, *, restricts: bool) -> Rule:
    patterns, tests = {}, []
    for path, part in rule["when"].items():
        if isinstance(part.value, dict):
            tests += [(path, test, wanted) for test, wanted in part.value.items()]
        elif "." in path:
            raise part.fault("A path into an argument takes a test, such as {equals: VALUE}.")
        else:
            patterns[path] = part.value
    own = function_at(rule["use"]) if "use" in rule else None
    if inspect.iscoroutinefunction(own):
        raise rule["use"].fault("A rule's function must be a plain `def`, and this one is async.")

    def when(arguments: dict[str, Any]) -> object:
        fits = (
            _fits(test, read(arguments, path), wanted, restricts) for path, test, wanted in tests
        )
        return all(fits) and (own is None or own(arguments))

    return Rule(rule.main("tool").value, patterns, when=when, reason=rule.get("reason", ""))


def _fits(test: str, value: Any, wanted: Any, restricts: bool) -> bool:
    """In doubt, a rule restricts: an amount of "$900" is not under 50 for being no number."""
    is_given = value is not ABSENT and value is not None
    if test in ("greater_than", "less_than") and is_given and math.isnan(as_number(value)):
        return restricts
    return holds(test, value, wanted)
