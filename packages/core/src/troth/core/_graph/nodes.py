"""Turns functions, generators, agents and subgraphs into nodes."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from troth.core._agent.agent import Agent
from troth.core._graph.context_mode import ContextMode, select
from troth.core._graph.execute import execute
from troth.core._graph.shape import Node, Shape
from troth.core._graph.state import State
from troth.core._graph.state_type import MergePolicy, StateType
from troth.core._graph.updates import Update, gain, make_update
from troth.core._kernel.generators import run_generator
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.signature import Signature, is_generator
from troth.core._kernel.threads import awaitable_form
from troth.core._models.messages import Message, UserMessage
from troth.core._values.codec import ANY, Codec
from troth.core._values.plain import as_text
from troth.core._wording import choices_hint
from troth.core.errors import DefinitionError, InvalidValue

if TYPE_CHECKING:
    from troth.core._teams.team_agent import TeamAgent


def function_node(spec: CallSpec, function: Callable[..., Any], *, polling: bool) -> Node:
    signature = Signature(function, f"node {spec.name!r}")
    run, generates, who = awaitable_form(function), is_generator(function), f"Node {spec.name!r}"

    def keep(state: State, given: Any) -> Update:
        if state.is_watched:
            state.check_untouched(who)
        return make_update(state.type, given, state.values(), spec.name, only=not generates)

    async def body(state: State, item: tuple[Any, ...]) -> list[Update]:
        if not generates:
            return [keep(state, await run(state.view(), *item))]
        start = functools.partial(function, state.view(), *item)
        updates = await run_generator(start, keep=functools.partial(keep, state))
        if state.is_watched:
            state.check_untouched(who)
        return updates

    @functools.cache
    def item_codec() -> Codec:
        return signature.parameter(1) if len(signature.parameters) > 1 else ANY

    @functools.cache
    def check(fanned_out: bool) -> None:
        if not signature.accepts(2 if fanned_out else 1):
            wanted = "(state, item), as it is a fan-out's target" if fanned_out else "(state)"
            raise DefinitionError(f"{who} must be a function that takes {wanted}.")
        if fanned_out:
            item_codec()

    return Node(spec=spec, body=body, item_codec=item_codec, check=check, polling=polling)


def agent_node(
    spec: CallSpec,
    agent: "Agent | TeamAgent",
    state_type: StateType,
    *,
    context: ContextMode,
    reads: str | Callable[[Any], Any],
    writes: str,
    polling: bool,
) -> Node:
    if not isinstance(context, ContextMode) or context == ContextMode.CUSTOM:
        raise DefinitionError("context must be a ContextMode, and CUSTOM needs its function.")

    async def body(state: State, item: tuple[Any, ...]) -> list[Update]:
        source = item[0] if item else _read(state, reads, spec.name)
        answer, said = await agent.converse(await select(context, _messages(source), agent.model))
        if writes == "messages":
            value = [*state.values().get(writes, ()), *said]
            value = said if state_type.key(writes).accumulates else value
        else:
            value = [answer] if state_type.key(writes).policy is MergePolicy.APPEND else answer
        return [make_update(state_type, {writes: value}, {}, spec.name)]

    def check(fanned_out: bool) -> None:
        for key in [writes] if fanned_out or callable(reads) else [reads, writes]:
            if key not in state_type.keys and (key == "messages" or not state_type.is_open):
                raise DefinitionError(
                    f"Agent node {spec.name!r} uses the key {key!r}, which the state lacks. Add "
                    "`messages: Annotated[list[Message], MergePolicy.APPEND]` to it, or name keys "
                    f"with `add_agent(…, reads=, writes=)`. {choices_hint(key, state_type.keys)}"
                )

    item_codec = functools.cache(_PromptItem)
    return Node(spec=spec, body=body, item_codec=item_codec, check=check, polling=polling)


class _PromptItem:
    """An agent's item is stored as the messages that it becomes, so it needs no annotation."""

    def __init__(self) -> None:
        self._codec = Codec(list[Message])

    def store(self, item: Any, what: str) -> tuple[Any, Any]:
        return self._codec.store(_messages(item), what)

    def load(self, stored: Any, what: str) -> Any:
        return self._codec.load(stored, what)


@dataclass(frozen=True, slots=True)
class _KeysItem:
    """A subgraph's item takes its types from that graph's state, which reads it as JSON."""

    state_type: StateType

    def store(self, item: Any, what: str) -> tuple[Any, Any]:
        if not isinstance(item, Mapping):
            raise InvalidValue(f"{what} must be a dict of the subgraph's keys.")
        return self.state_type.store_keys(item, what)

    def load(self, stored: Any, what: str) -> Any:
        return stored


def _read(state: State, reads: str | Callable[[Any], Any], node: str) -> Any:
    source = reads(state.view()) if callable(reads) else state.values().get(reads)
    if source is None or source == []:
        raise InvalidValue(f"Agent node {node!r} has no prompt: what it reads is still empty.")
    return source


def _messages(source: Any) -> list[Message]:
    if isinstance(source, Message):
        return [source]
    if isinstance(source, list | tuple) and all(isinstance(item, Message) for item in source):
        return list(source)
    return [UserMessage(as_text(source))]


def subgraph_node(spec: CallSpec, inner: Shape, *, polling: bool) -> Node:
    async def body(state: State, item: tuple[Any, ...]) -> list[Update]:
        shared = {k: v for k, v in state.stored.items() if inner.state_type.has(k)}
        what = f"The input of subgraph {spec.name!r}"
        writes: dict[str, list[Any]] = {}
        own = State(inner.state_type, inner.state_type.load(shared | dict(*item), what), writes)
        await execute(inner, own)
        deltas = _deltas(state, own, writes, spec.name)
        return [make_update(state.type, delta, {}, spec.name) for delta in deltas]

    return Node(
        spec=spec,
        body=body,
        item_codec=lambda: _KeysItem(inner.state_type),
        check=lambda _: None,
        polling=polling,
        subgraph=inner,
    )


def _deltas(
    outer: State, inner: State, written: dict[str, list[Any]], node: str
) -> list[dict[str, Any]]:
    """What a subgraph wrote to the keys that it shares, never what it merely inherited."""
    deltas: list[dict[str, Any]] = []
    for name, writes in written.items():
        if not outer.type.has(name):
            continue
        key = outer.type.key(name)
        if key.accumulates and inner.type.key(name).accumulates:
            deltas += [{name: write} for write in writes]
        elif key.accumulates:
            advice = "Give the subgraph's key the same merge function."
            change = gain(name, inner.stored[name], outer.stored.get(name), node, advice)
            deltas.append({name: change})
        else:
            deltas.append({name: inner.stored[name]})
    return deltas
