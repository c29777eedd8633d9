"""A graph's nodes and connections, as data."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from troth.core._graph.routing import Router
from troth.core._graph.state import State
from troth.core._graph.state_type import StateType
from troth.core._graph.updates import Update
from troth.core._kernel.policy import CallSpec, Storage

# Takes the state, and then a fan-out's item if there is one.
NodeBody = Callable[[State, tuple[Any, ...]], Awaitable[list[Update]]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    spec: CallSpec
    body: NodeBody
    item_codec: Callable[[], Storage]
    check: Callable[[bool], None]  # Told whether the node is a fan-out's target.
    polling: bool = False
    subgraph: "Shape | None" = None


@dataclass(frozen=True, slots=True)
class FanOut:
    items: Callable[[Any], Any]
    concurrency: int | None


@dataclass(kw_only=True, eq=False)
class Shape:
    name: str
    state_type: StateType
    max_steps: int
    stall_after: int | None
    concurrency: int | None
    nodes: dict[str, Node] = field(default_factory=dict)
    edges: dict[str, list[str]] = field(default_factory=dict)
    routers: dict[str, Router] = field(default_factory=dict)
    fan_outs: dict[str, FanOut] = field(default_factory=dict)  # By target.
    checked_subgraphs: list["Shape"] | None = None  # Set by validation, until the graph changes.

    def successors(self, name: str) -> Iterator[str]:
        """Where a node is declared to lead."""
        yield from self.edges.get(name, ())
        if (router := self.routers.get(name)) is not None and router.targets is not None:
            yield from router.targets.values()

    def is_open_ended(self, name: str) -> bool:
        return name in self.routers and self.routers[name].targets is None

    def may_end_at(self, name: str) -> bool:
        return self.is_open_ended(name) or not (name in self.edges or name in self.routers)

    def reachable(self, start: str, *, stop_at: frozenset[str] = frozenset()) -> set[str]:
        """`start` and all that follows it by declared ways, never going on from `stop_at`."""
        found, waiting = {start}, [start]
        while waiting:
            if (name := waiting.pop()) not in stop_at:
                new = set(self.successors(name)) - found
                found |= new
                waiting.extend(new)
        return found

    def reachable_in_order(self, start: str) -> set[str]:
        """`start` and all that follows it without going back to a node that was added earlier."""
        found, ahead = set(), {start}
        for name in self.nodes:
            if name in ahead:
                found.add(name)
                ahead.update(self.successors(name))
        return found
