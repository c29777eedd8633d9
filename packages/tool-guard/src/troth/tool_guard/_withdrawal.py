"""Steers a model towards its answer, once a guard has refused it a tool for good.

A tool is withdrawn only after a refusal. The model then knows why it has gone, and a run that
stays within its limits keeps one list of tools, which providers' prompt caches depend on.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from troth.core import ToolRequest, current
from troth.core.kernel import record_value
from troth.core.models import ModelRequest

_REFUSALS = "tool withdrawn"  # A stored name.
_PATIENCE = 3  # Turns on which a model may ask for one refused tool, and keep its others.


def withdraw(request: ToolRequest) -> None:
    """From `on_tool`: take this tool from the agent for the rest of its loop."""
    journal = current().journal
    loop = journal.calls[current().call_key or ""].parent_key

    def refusal() -> dict[str, Any]:
        turn = sum(call.kind == "model_request" for call in journal.calls_in(loop))
        return {"loop": loop, "agent": request.agent_name, "tool": request.tool.name, "turn": turn}

    record_value(_REFUSALS, refusal)


def without_withdrawn(request: ModelRequest) -> ModelRequest:
    """From `on_model`. A loop's earlier turns have all ended, so this needs no record."""
    run = current()
    if not (refusals := run.journal.values_named(_REFUSALS)):
        return request
    call = run.journal.calls[run.call_key or ""]
    own = (r for r in refusals if (r["loop"], r["agent"]) == (call.parent_key, call.name))
    turns = {(refusal["tool"], refusal["turn"]) for refusal in own}
    return _narrowed(request, Counter(tool for tool, _ in turns)) if turns else request


def with_room_to_answer(request: ModelRequest) -> ModelRequest:
    """No call of the last turn would run. A model that is getting on ends at the limit instead."""
    if not (request.messages and getattr(request.messages[-1], "is_error", False)):
        return request
    run = current()
    is_last = (run.journal.calls[run.call_key or ""].input or {}).get("last_turn")
    return request.replace(tool_choice="none") if is_last else request


def _narrowed(request: ModelRequest, refused_turns: Mapping[str, int]) -> ModelRequest:
    others = tuple(tool for tool in request.tools if tool.name not in refused_turns)
    patience_left = (_PATIENCE if others else 1) - max(refused_turns.values())
    if patience_left > 0:
        return request.replace(tools=others)
    # Some APIs want tools defined beside a history of calls, and some ignore `tool_choice`.
    tools = (others or request.tools) if patience_left == 0 else ()
    return request.replace(tools=tools, tool_choice="none")
