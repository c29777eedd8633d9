"""Runs a graph in steps. It is plain code over recorded calls, and knows nothing of resuming."""

import functools
from collections.abc import Awaitable, Iterable, Mapping
from typing import Any

from troth.core._graph.routing import START
from troth.core._graph.schedule import Names, Schedule
from troth.core._graph.shape import Node, Shape
from troth.core._graph.stalls import StallWatch
from troth.core._graph.state import State, Written
from troth.core._graph.updates import Update
from troth.core._kernel.calls import call
from troth.core._kernel.parallel import run_branches
from troth.core._kernel.scope import SCOPE, current_scope
from troth.core._kernel.values import record_value
from troth.core._wording import shorten
from troth.core.errors import InvalidValue, LimitReached


async def execute(shape: Shape, state: State) -> None:
    scope, schedule, stalls = current_scope("A graph"), Schedule(shape), StallWatch(shape)

    async def nodes_after(ran: Names) -> Names:
        ways = []
        for source in ran:
            targets = shape.edges.get(source, [])
            if (router := shape.routers.get(source)) is not None and router.is_async:
                targets = targets + await router.route_async(state)
            elif router is not None:
                targets = targets + router.route(scope, state)
            ways.append((source, targets))
        triggered, ready = schedule.advance(ways)
        stalls.check(ran, state.digest, triggered)
        return ready

    ran = await nodes_after((START,))
    for _ in range(shape.max_steps):
        if not ran:
            return
        if len(ran) == 1 and ran[0] not in shape.fan_outs:
            state.apply(await _visit(shape.nodes[ran[0]], state))
        else:
            state.merge(await _run_side_by_side(shape, ran, state))
        ran = await nodes_after(ran)
    if not ran:
        return
    raise LimitReached(
        f"Graph {shape.name!r} has used its {shape.max_steps} steps, with "
        f"{', '.join(map(repr, ran))} still to run. Raise its `max_steps` and resume, or give "
        "the loop a way to END."
    )


def _visit(node: Node, state: State) -> Awaitable[list[Update]]:
    return call(node.spec, functools.partial(node.body, state, ()))


async def _run_side_by_side(shape: Shape, names: Names, state: State) -> list[Written]:
    async def run(index: int) -> list[Written]:
        if (name := names[index]) in shape.fan_outs:
            return await _fan_out(shape, name, state)
        return [(name, await _visit(shape.nodes[name], state))]

    if len(names) == 1:
        return await run(0)
    state.is_shared = True
    results = await run_branches(SCOPE.get(), len(names), run, shape.concurrency)
    return [written for branch in results for written in branch]


async def _fan_out(shape: Shape, name: str, state: State) -> list[Written]:
    node, fan_out = shape.nodes[name], shape.fan_outs[name]
    codec, what = node.item_codec(), f"An item for node {name!r}"

    def list_items() -> list[Any]:
        items = fan_out.items(state.view())
        if not isinstance(items, Iterable) or isinstance(items, str | bytes | Mapping):
            raise InvalidValue(f"The fan-out to {name!r} needs a list; got {shorten(repr(items))}.")
        return [codec.store(item, what)[0] for item in items]

    def visit(index: int) -> Awaitable[Any]:
        return call(
            node.spec,
            lambda: node.body(state, (codec.load(items[index], what),)),
            identity=b"%d" % index,
            describe=lambda: {"item": index},
        )

    items = record_value(f"fan out to {name}", list_items, anchored=True)
    results = await run_branches(
        SCOPE.get(), len(items), visit, fan_out.concurrency or shape.concurrency
    )
    return [(f"{name}[{index}]", updates) for index, updates in enumerate(results)]
