"""Runs a graph in steps. It is plain code over recorded calls, and knows nothing of resuming."""

import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from troth.core._graph.schedule import Names, Schedule
from troth.core._graph.shape import END, START, Router, Shape
from troth.core._graph.stalls import StallWatch
from troth.core._graph.state import State, Written
from troth.core._kernel.calls import call
from troth.core._kernel.parallel import parallel, run_branches
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.scope import SCOPE
from troth.core._kernel.values import record_value
from troth.core._wording import choices_hint, shorten
from troth.core.errors import DefinitionError, Diverged, InvalidValue, LimitReached


async def execute(shape: Shape, state: State) -> None:
    schedule, stalls = Schedule(shape), StallWatch(shape)
    ran: Names = (START,)
    for step in range(shape.max_steps + 1):
        ways = []
        for source in ran:
            targets = shape.edges.get(source, [])
            if (router := shape.routers.get(source)) is not None:
                targets = targets + await _route(shape, source, router, state)
            ways.append((source, targets))
        triggered, ready = schedule.advance(ways)
        stalls.check(ran, state.digest, triggered)
        if not (ran := ready):
            return
        if step == shape.max_steps:
            break
        if len(ran) == 1:
            state.merge(await _run_node(shape, ran[0], state))
        else:
            state.merge(await _run_side_by_side(shape, ran, state))
    raise LimitReached(
        f"Graph {shape.name!r} has used its {shape.max_steps} steps, with "
        f"{', '.join(map(repr, ran))} still to run. Raise its `max_steps` and resume, or give "
        "the loop a way to END."
    )


async def _run_side_by_side(shape: Shape, names: Names, state: State) -> list[Written]:
    state.is_shared = True
    branches = (functools.partial(_run_node, shape, name, state) for name in names)
    results = await parallel(*branches, limit=shape.max_concurrency)
    return [written for branch in results for written in branch]


async def _run_node(shape: Shape, name: str, state: State) -> list[Written]:
    node = shape.nodes[name]
    if name in shape.fan_outs:
        return await _fan_out(shape, name, state)
    return [(name, await call(node.spec, functools.partial(node.body, state, ())))]


async def _fan_out(shape: Shape, name: str, state: State) -> list[Written]:
    node, fan_out = shape.nodes[name], shape.fan_outs[name]
    codec, what = node.item_codec(), f"An item for node {name!r}"

    def list_items() -> list[Any]:
        items = fan_out.items(state.view())
        if not isinstance(items, Iterable) or isinstance(items, str | bytes | Mapping):
            raise InvalidValue(f"The fan-out to {name!r} needs a list; got {shorten(repr(items))}.")
        return [codec.store(item, what)[0] for item in items]

    def visit(index: int, item: Any) -> Awaitable[Any]:
        return call(
            node.spec,
            lambda: node.body(state, (codec.load(item, what),)),
            identity=b"%d" % index,
            describe=lambda: {"item": index},
        )

    items = record_value(f"fan out to {name}", list_items, anchored=True)
    visits = [functools.partial(visit, index, item) for index, item in enumerate(items)]
    results = await run_branches(SCOPE.get(), visits, fan_out.limit or shape.max_concurrency)
    return [(f"{name}[{index}]", updates) for index, updates in enumerate(results)]


async def _route(shape: Shape, source: str, router: Router, state: State) -> list[str]:
    targets: list[str]
    if router.is_async:
        targets = await call(
            _router_spec(source), functools.partial(_await_choice, shape, source, state)
        )
    else:
        choose = functools.partial(_choose, shape, source, state)
        targets = record_value(f"route {source}", choose, codec=_NAMES)
    for target in targets:
        if target != END and target not in shape.nodes:
            raise Diverged(f"The run went on to node {target!r}, which the graph no longer has.")
    return targets


def _choose(shape: Shape, source: str, state: State) -> list[str]:
    return _checked(shape, source, state, shape.routers[source].choose(state.view()))


async def _await_choice(shape: Shape, source: str, state: State) -> list[str]:
    return _checked(shape, source, state, await shape.routers[source].choose(state.view()))


def _checked(shape: Shape, source: str, state: State, choice: Any) -> list[str]:
    state.check_untouched(f"The router after {source!r}")
    router = shape.routers[source]
    if isinstance(choice, (list, tuple)):
        return list(dict.fromkeys(_target(shape, source, router, one) for one in choice))
    return [_target(shape, source, router, choice)]


class _NodeNames:
    """A route is JSON as it stands, and no user's code gets hold of it."""

    def store(self, names: list[str], what: str) -> tuple[list[str], list[str]]:
        return names, names

    def load(self, stored: Any, what: str) -> Any:
        return stored


_NAMES = _NodeNames()


@functools.lru_cache(maxsize=256)
def _router_spec(source: str) -> CallSpec:
    return CallSpec(kind="router", name=source, effect="none", output=_NAMES)


def _target(shape: Shape, source: str, router: Router, choice: Any) -> str:
    if router.targets is None:
        if isinstance(choice, str) and (choice == END or choice in shape.nodes):
            return choice[:]  # A slice turns a StrEnum member into plain text.
    else:
        for label, target in router.targets.items():
            if label == choice:
                return target[:]
        if choice == END:
            return END
    if isinstance(choice, Awaitable):
        closer: Callable[[], object] = getattr(choice, "close", lambda: None)
        closer()
        raise DefinitionError(f"The router after {source!r} calls a step, so make it `async def`.")
    allowed = map(str, shape.nodes if router.targets is None else router.targets)
    raise DefinitionError(
        f"The router after {source!r} chose {shorten(repr(choice))}, which is neither END nor "
        f"one of its targets. {choices_hint(choice, allowed)}"
    )
