"""A graph as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from troth.core._graph.routing import END, START
from troth.core._graph.shape import Shape


def mermaid(shape: Shape) -> str:
    return "\n".join(["flowchart TD", *(f"    {line}" for line in _lines(shape, "n"))]) + "\n"


def _lines(shape: Shape, prefix: str) -> Iterator[str]:
    # Made-up ids, since a name such as `end` is a Mermaid keyword.
    ids = {name: f"{prefix}{i}" for i, name in enumerate([START, *shape.nodes, END])}
    yield f"{ids[START]}([START])"
    for name, node in shape.nodes.items():
        if node.subgraph is None:
            yield f"{ids[name]}[{_quoted(name)}]"
        else:
            yield f"subgraph {ids[name]} [{_quoted(name)}]"
            yield from (f"    {line}" for line in _lines(node.subgraph, f"{ids[name]}_"))
            yield "end"
    yield f"{ids[END]}([END])"
    for source in (START, *shape.nodes):
        for target in shape.edges.get(source, () if source in shape.routers else (END,)):
            arrow = "==>|each item|" if target in shape.fan_outs else "-->"
            yield f"{ids[source]} {arrow} {ids[target]}"
        if (router := shape.routers.get(source)) is not None:
            anywhere = {name: name for name in (*shape.nodes, END)}
            for label, target in (router.targets or anywhere).items():
                text = "" if label == target else f"|{_quoted(str(label))}|"
                yield f"{ids[source]} -.->{text} {ids[target]}"


def _quoted(text: str) -> str:
    return '"' + re.sub(r"[^\w .,-]", lambda match: f"#{ord(match[0])};", text) + '"'
