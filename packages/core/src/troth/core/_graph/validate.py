"""Finds a graph's faults before its first step."""

from troth.core._graph.routing import END, START
from troth.core._graph.shape import Shape
from troth.core._wording import choices_hint
from troth.core.errors import DefinitionError


def validate(shape: Shape, enclosing: tuple[Shape, ...] = ()) -> None:
    if shape in enclosing:
        raise DefinitionError(f"Graph {shape.name!r} contains itself. Use a loop instead.")
    if shape.checked_subgraphs is None:
        _check_own_parts(shape)
        shape.checked_subgraphs = [n.subgraph for n in shape.nodes.values() if n.subgraph]
    for subgraph in shape.checked_subgraphs:  # Each can change without its parent's knowledge.
        validate(subgraph, (*enclosing, shape))


def _check_own_parts(shape: Shape) -> None:
    if START not in shape.edges and START not in shape.routers:
        raise DefinitionError(f"Graph {shape.name!r} has no entry. Add `add_edge(START, node)`.")
    for source in (*shape.edges, *shape.routers):
        _check_known(shape, source, START)
        for target in shape.successors(source):
            _check_known(shape, target, END)
    reachable = shape.reachable(START)
    lost = [name for name in shape.nodes if name not in reachable]
    if lost and not any(map(shape.is_open_ended, reachable)):
        raise DefinitionError(
            f"In graph {shape.name!r}, {', '.join(map(repr, lost))} is unreachable from START. "
            "Add an edge to it, or name it among a router's targets."
        )
    for name, node in shape.nodes.items():
        node.check(name in shape.fan_outs)


def _check_known(shape: Shape, name: str, marker: str) -> None:
    if name != marker and name not in shape.nodes:
        raise DefinitionError(
            f"Graph {shape.name!r} connects the unknown node {name!r}. "
            + choices_hint(name, shape.nodes)
        )
