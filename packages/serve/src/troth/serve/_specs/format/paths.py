"""Faults that lie in how a graph's nodes lead to each other."""

import re
from collections.abc import Collection, Iterable, Iterator

from troth.core.diagnostics import choices_hint
from troth.serve._specs.format.schema import BAD_NAME, END, NAME
from troth.serve._specs.format.source import MOST_SHOWN, Fault, Part, Route

_WRITES = {"agent": "output", "tool": "output", "approval": "approved"}
_RULINGS = ("next", "rejected")
Nodes = dict[str, Part]
Links = dict[str, list[str]]


def faults(graph: Part, *, is_whole: bool, unsound: set[Route]) -> Iterator[Fault]:
    nodes = dict(graph["nodes"].items())
    if END in nodes:
        yield nodes[END].route, f"The name {END!r} is reserved. Rename this node."
    for name, node in nodes.items():
        if name.endswith("\n") and re.match(NAME, name):  # Which `$` lets through.
            yield node.route, BAD_NAME
    targets = nodes | {END: graph}
    links = [(graph["start"], nodes.keys())] if isinstance(graph.get("start"), str) else []
    links += [(link, targets.keys()) for node in nodes.values() for link in _exits(node)]
    lost = [(at, known) for at, known in links if at.value not in known and at.route not in unsound]
    for number, (link, known) in enumerate(lost if nodes else ()):
        hint = choices_hint(link.value, known) if number < MOST_SHOWN else ""
        yield link.route, f"There is no node {link.shown}. {hint}"
    if lost or not is_whole:
        return
    follows = {name: [link.value for link in _exits(node)] for name, node in nodes.items()}
    reached = _reach(follows, [graph.get("start")])
    for name, node in nodes.items():
        if name not in reached and name != END:
            yield node.route, "No path from `start` leads here. Connect this node, or remove it."
        elif node.get("type") == "parallel":
            yield from _clashing_writes(graph, nodes, node)
            yield from _bypassed_approvals(nodes, follows, name)


def warn_of_misspelt_keys(graph: Part) -> None:
    """Any key may come with the input, so only one that is nearly a written one is suspect."""
    nodes = [node for _, node in graph["nodes"].items()]
    written = {"input", *filter(None, map(_written_key, nodes))}
    for node in nodes:
        arguments = [part for _, part in node["arguments"].items() if isinstance(part.value, str)]
        tested = [route["when"]["key"] for route in node["routes"].each()]
        for part in (*node["reads"].each(), *node["shows"].each(), *arguments, *tested):
            if (key := part.value.partition(".")[0]) not in written:
                hint = choices_hint(key, written) if len(nodes) <= 10 * MOST_SHOWN else ""
                if hint.startswith("Did you mean"):
                    part.warn(f"No node writes {key!r}. {hint}")


def _exits(node: Part) -> list[Part]:
    """Each place at which a node names another."""
    routes = [route["to"] for route in node["routes"].each()]
    named = [*node["next"].each(), *node["targets"].each(), node["rejected"], node["otherwise"]]
    return [part for part in (*routes, *named) if isinstance(part.value, str)]


def _reach(links: Links, starts: Iterable[str], stops: Collection[str] = ()) -> set[str]:
    """The nodes that these lead to, without going on from a stop."""
    reached, waiting = set(), list(starts)
    while waiting:
        if (name := waiting.pop()) in links and name not in reached:
            reached.add(name)
            waiting += [] if name in stops else links[name]
    return reached


def _written_key(node: Part) -> str | None:
    return node.get("writes", _WRITES[kind]) if (kind := node.get("type")) in _WRITES else None


def _clashing_writes(graph: Part, nodes: Nodes, parallel: Part) -> Iterator[Fault]:
    writers: dict[str, str] = {}
    for name in parallel["next"].listed():
        key = _written_key(nodes[name]) if name in nodes else None
        if key and key not in graph["merge"] and (first := writers.setdefault(key, name)) != name:
            advice = f"Give each its own `writes`, or the graph `merge: {{{key}: append}}`."
            yield nodes[name].route, f"It runs beside {first!r}, and both write {key!r}. {advice}"


def _bypassed_approvals(nodes: Nodes, follows: Links, fork: str) -> Iterator[Fault]:
    """A "no" ends only its own branch, and a join runs if any branch comes to it."""
    precedes: Links = {name: [] for name in follows}
    for name, targets in follows.items():
        for target in precedes.keys() & targets:
            precedes[target].append(name)
    for head in follows[fork]:
        others = [other for other in follows[fork] if other != head]
        branch = _reach(follows, [head], stops={fork})
        for gate in (name for name in nodes if name in branch and _is_gate(nodes[name])):
            node, stops = nodes[gate], {fork, gate}
            # A branch that joins this one before the approval waits for it too.
            before = _reach(follows, [head], stops) & _reach(precedes, [gate], {fork}) | stops
            on_yes, on_no = (_reach(follows, [node.get(key)], stops) for key in _RULINGS)
            if bypassed := (on_yes - on_no - before) & _reach(follows, others, before):
                first = next(name for name in nodes if name in bypassed)
                fault = f"Another branch of {fork!r} leads to {first!r}, even after a no."
                advice = (
                    "Ask after the branches join, or if that is meant, lead `rejected` there too."
                )
                yield node["next"].route, f"{fault} {advice}"


def _is_gate(node: Part) -> bool:
    return bool(node.get("type") == "approval" and node.get("next", END) != END)
