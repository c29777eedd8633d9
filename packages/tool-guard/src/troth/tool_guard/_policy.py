"""`Policy`: allow, deny or ask, by tool and argument."""

import dataclasses
import warnings
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from troth.core import Middleware, Tool, ToolRequest, stable
from troth.core.errors import DefinitionError
from troth.core.kernel import record_value, with_approval
from troth.core.models import ModelRequest, Reply, ToolResult, ToolSchema
from troth.tool_guard._guard import Limit, check_choice
from troth.tool_guard._place import IN_RUN, Proceed, has_started, place_of
from troth.tool_guard._rules import Rule, applies, slips

Action = Literal["allow", "ask", "deny"]
Rules = Iterable[Rule | Tool | str] | Rule | Tool | str
_STRICTEST_FIRST: tuple[Action, ...] = ("deny", "ask", "allow")


class _Decision(NamedTuple):
    action: Action
    reason: str = ""


@stable
class Policy(Limit):
    """Decides whether each call runs, is refused, or waits for a person. The strictest rule wins.

    >>> policy = Policy(deny="delete_*", ask=Rule("refund", {"amount": lambda n: n > 100}))

    Policies add up: one on a tool or a sub-agent never loosens one that is set further out.

    Args:
        allow: Rules, each a `Rule`, a tool, a tool's name or a pattern. So are `ask` and `deny`.
        default: What happens to a call that no rule is about.
    """

    def __init__(
        self, *, allow: Rules = (), ask: Rules = (), deny: Rules = (), default: Action = "allow"
    ) -> None:
        check_choice("default", default, _STRICTEST_FIRST)
        self._rules = {"deny": _as_rules(deny), "ask": _as_rules(ask), "allow": _as_rules(allow)}
        self._default = default
        self._tools_seen: set[str] = set()
        if default == "allow" and self._rules["allow"]:
            raise DefinitionError(
                "With default='allow', rules in `allow` change nothing. To allow only those "
                "calls, pass default='ask' or default='deny'."
            )

    def replaces(self, outer: Middleware) -> bool:
        return False

    async def on_model(
        self, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[Reply]]
    ) -> Reply:
        warn_of_slips(self, request.tools)
        return await proceed(request)

    async def on_tool(self, request: ToolRequest, proceed: Proceed) -> ToolResult:
        place, decision = place_of(request), self._decide(request)
        if place is IN_RUN:
            decision = _reconciled(decision)
        if decision.action == "deny":
            return _denial(request, decision)
        request = dataclasses.replace(request, vetoes=(*request.vetoes, self._veto))
        if decision.action == "allow":
            return await proceed(request)
        prompt = f"Run {request.tool.name}? {decision.reason}".rstrip()
        return await with_approval(request, proceed, prompt=prompt, asker=place.asker)

    def _veto(self, edited: ToolRequest) -> ToolResult | None:
        if place_of(edited) is IN_RUN and has_started():
            return None
        decision = self._decide(edited)
        return _denial(edited, decision) if decision.action == "deny" else None

    def _decide(self, request: ToolRequest) -> _Decision:
        for action in _STRICTEST_FIRST:
            for rule in self._rules[action]:
                if applies(rule, request.tool, request.arguments, allows=action == "allow"):
                    return _Decision(action, rule.reason)
        return _Decision(self._default)


def warn_of_slips(policy: Policy, tools: Sequence[ToolSchema]) -> None:
    """A misspelt name guards nothing. It is no error, as the tool may be another agent's."""
    if policy._tools_seen.issuperset(offered := [tool.name for tool in tools]):
        return
    policy._tools_seen.update(offered)
    rules = [rule for some in policy._rules.values() for rule in some]
    for slip in slips(rules, tools, policy._tools_seen):
        warnings.warn(slip, stacklevel=1)


def _reconciled(now: _Decision) -> _Decision:
    """A policy can change during a pause. A question then stays asked, and a new denial holds."""
    stored: list[Any] = record_value("policy decision", lambda: list(now))  # A stored name.
    first = _Decision(*stored)
    if has_started():
        return first  # The tool has started, and the model must hear how that went.
    return min(first, now, key=lambda decision: _STRICTEST_FIRST.index(decision.action))


def _denial(request: ToolRequest, decision: _Decision) -> ToolResult:
    advice = decision.reason or "Do not try to reach the same end in another way."
    return request.refusal(f"This call is not allowed, and did not run. {advice}", by="Policy")


def _as_rules(given: Rules) -> list[Rule]:
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping):
        return [_as_rule(given)]
    return [_as_rule(item) for item in given]


def _as_rule(given: object) -> Rule:
    if isinstance(given, Rule):
        return given
    name = given if isinstance(given, str) else getattr(given, "__name__", "<")
    if name.startswith("<"):
        raise DefinitionError(
            f"A rule is a Rule, a tool or a tool's name; got {given!r}. For a test of the "
            "arguments, write Rule('NAME', when=…)."
        )
    return Rule(name)
