"""An agent from its keys."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from troth import tool_guard
from troth.core import Agent, Middleware, Tool
from troth.core.diagnostics import choices_hint
from troth.core.models import Model
from troth.serve._errors import SpecError
from troth.serve._specs.building.approvals import no_such_tool, policy_of
from troth.serve._specs.building.code import function_at, object_at, wrong_kind
from troth.serve._specs.building.limits import agent_limits
from troth.serve._specs.building.models import model_of
from troth.serve._specs.building.outputs import output_of
from troth.serve._specs.building.resources import Resources
from troth.serve._specs.building.tools import limited, tools_of
from troth.serve._specs.format.agent_keys import MASKS
from troth.serve._specs.format.reading import read_text
from troth.serve._specs.format.source import Part

if TYPE_CHECKING:
    from troth.contract_verifier import ExecutionContract

_FILE_NAME = re.compile(r"(?i)\S+\.(?:md|txt)")


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What the agents of one spec share. `tools` gathers all of theirs, as they are built."""

    resources: Resources
    model: Model | None
    version: str | None
    contract: "ExecutionContract | None"
    tools: list[Tool] = field(default_factory=list)


def agent_of(
    part: Part, name: str, setting: Setting, *, inherits: bool = False, sees: Iterable[Tool] = ()
) -> Agent:
    """Build one.

    Args:
        inherits: Whether it is a member, which has its lead's guards.
        sees: Its members' tools, which its approvals rule on too.
    """
    is_top, limits = not part.route, part["limits"]
    has_own = "model" in part and not is_top
    model = model_of(part["model"], setting.resources) if has_own else setting.model
    assert model is not None
    output = output_of(part["output"])
    tools = _with_limits(tools_of(part, setting.resources), limits["tools"])
    setting.tools.extend(tools)
    # In this order nobody approves a call that is over its limit, and checks see whole results.
    middleware = agent_limits(limits, inherits=inherits)
    if "approvals" in part:
        middleware.append(policy_of(part["approvals"], [*tools, *sees]))
    middleware += [*_checks(part["checks"]), *_own(part["middleware"]), *_gate(part, name, setting)]
    with (part if part.get("tool_choice") is None else part["tool_choice"]).blamed():
        return Agent(
            model,
            name=name,
            version=setting.version if is_top else None,
            tools=tools,
            middleware=middleware,
            output=output,
            instructions=_instructions(part),
            **part.options("description", "tool_choice"),
            **limits.options("max_turns", "max_repairs", "tool_concurrency"),
        )


def _instructions(agent: Part) -> str:
    if "instructions_file" not in agent:
        text: str = agent.get("instructions", "")
        if _FILE_NAME.fullmatch(text.strip()):
            raise agent["instructions"].fault("This is the text itself. Use `instructions_file`.")
        return text
    file = agent["instructions_file"]
    try:
        return read_text(file.path).replace("\r\n", "\n").replace("\r", "\n").strip()
    except SpecError as error:
        raise file.fault(str(error)) from None


def _with_limits(tools: dict[str, Tool], limits: Part) -> list[Tool]:
    unknown = [(name, part) for name, part in limits.items() if name not in tools]
    limits.source.refuse((part.route, no_such_tool(name, tools)) for name, part in unknown)
    return [limited(one, limits[name]) if name in limits else one for name, one in tools.items()]


def _checks(part: Part) -> Iterator[Middleware]:
    if part.value:
        stages = part.others("max_rewrites")
        checks: dict[str, Any] = {s: [_check(one) for one in part[s].each()] for s in stages}
        with part.blamed():
            guard = tool_guard.Checks(**checks, **part.options("max_rewrites"))
        yield guard


def _check(part: Part) -> Any:
    if part.value in MASKS:
        return getattr(tool_guard, part.value)
    if ":" not in part.value:
        hint = choices_hint(part.value, MASKS)
        raise part.fault(f"{part.shown} is no ready check, and no FILE.py:NAME. {hint}")
    return function_at(part)


def _own(part: Part) -> Iterator[Middleware]:
    for item in part.each():
        found = object_at(item)
        for one in found if isinstance(found, list | tuple) else [found]:
            if not isinstance(one, Middleware):
                raise wrong_kind(item, one, "an instance of Middleware")
            yield one


def _gate(part: Part, name: str, setting: Setting) -> Iterator[Middleware]:
    if part["contract"].get("gate"):
        from troth.serve._specs.building.contracts import check_tool_names, contract_of, gate_of

        check_tool_names(part["contract"], setting.tools)
        shared = None if part.route else setting.contract
        yield gate_of(part["contract"], shared or contract_of(part["contract"], name))
