"""Faults of shape that lie between keys: what excludes what."""

from collections.abc import Callable, Iterator, Sequence

from troth.core.diagnostics import choices_hint
from troth.serve._specs.format import paths
from troth.serve._specs.format.agent_keys import AGENT, TESTS
from troth.serve._specs.format.schema import STRATEGIES
from troth.serve._specs.format.source import Fault, Part, Route

_OF_ANY_TEAM = ("strategy", "members", "max_rounds", "prompts")
_OF_A_GRAPH = ("description", "model", "limits", "contract")


def faults(root: Part, broken: Sequence[Route]) -> Iterator[Fault]:
    """Each rule looks only at parts that the schema passed, so that no fault is told twice."""
    unsound = {route[:length] for route in broken for length in range(len(route) + 1)}

    def checked(rule: Callable[[Part], Iterator[Fault]], *parts: Part) -> Iterator[Fault]:
        for part in parts:
            if part.value is not None and part.route not in unsound:
                yield from rule(part)

    graph, team = root["graph"], root["team"]
    nodes = [node for _, node in graph["nodes"].items()]
    inner = [m for _, m in team["members"].items()] + [n for n in nodes if n.get("type") == "agent"]
    for agent in (root, *inner):
        yield from checked(_model, agent["model"], agent["documents"]["embedder"])
        yield from checked(_server, *(server for _, server in agent["mcp"].items()))
        yield from checked(_contract, agent["contract"])
        yield from checked(_documents, agent["documents"])
        yield from checked(_approvals, agent["approvals"])
        if "instructions" in agent and "instructions_file" in agent:
            yield agent["instructions_file"].route, "Give this or `instructions`, and not both."
    yield from checked(_model, team["executor"])
    yield from checked(_team, team)
    yield from checked(_router, *(node for node in nodes if node.get("type") == "router"))
    if "model" not in root and not choices_hint("model", root.value).startswith("Did you mean"):
        lacking = [node for node in inner if "model" not in node] if "graph" in root else [root]
        yield from ((one.route, "`model` is missing. Add `model: ollama:NAME`.") for one in lacking)
    if "graph" in root:
        yield from _beside_a_graph(root)
        yield from paths.faults(graph, is_whole=graph.route not in unsound, unsound=unsound)


def _one_of(part: Part, **alternatives: Sequence[str]) -> Iterator[Fault]:
    """Each alternative comes with the keys that make sense only beside it."""
    given = [key for key in alternatives if key in part]
    if len(given) != 1:
        names = " or ".join(f"`{key}`" for key in alternatives)
        yield part.route, f"Give either {names}{', and not both' if given else ''}."
        return
    for other, keys in alternatives.items():
        for key in part.options(*keys) if other not in given else ():
            yield part[key].route, f"This goes with `{other}`, and not with `{given[0]}`."


def _model(model: Part) -> Iterator[Fault]:
    if isinstance(model.value, dict):
        yield from _one_of(model, use=list(model.others("python")), python=())


def _server(server: Part) -> Iterator[Fault]:
    return _one_of(server, command=("args", "env", "cwd"), url=("headers",))


def _contract(contract: Part) -> Iterator[Fault]:
    if isinstance(contract.value, dict):
        inline = list(contract.others("file", "gate", "max_blocks"))
        yield from _one_of(contract, profile=inline, file=())
    if "max_blocks" in contract and not contract.get("gate"):
        yield contract["max_blocks"].route, "This is for a gate. Add `gate: true`."
    if len(contract.route) > 1 and not contract.get("gate"):
        advice = "Move it to the top, or add `gate: true` to have it send this agent back."
        yield contract.route, f"Only the spec's own contract judges a run. {advice}"


def _documents(documents: Part) -> Iterator[Fault]:
    if documents.get("search") == "keyword" and "embedder" in documents:
        yield documents["embedder"].route, "A search by keyword needs no embedder. Remove one."


def _approvals(approvals: Part) -> Iterator[Fault]:
    if approvals.get("allow") and approvals.get("default", "allow") == "allow":
        advice = "Add `default: ask` or `default: deny`."
        yield approvals["allow"].route, f"Every other call is allowed too. {advice}"


def _team(team: Part) -> Iterator[Fault]:
    strategy, members = team.get("strategy", "plan_and_execute"), team["members"]
    for key in team.others(*_OF_ANY_TEAM, *STRATEGIES[strategy]):
        owners = " or ".join(name for name, keys in STRATEGIES.items() if key in keys)
        yield team[key].route, f"This is an option of {owners}, and not of {strategy}."
    for _, member in members.items():
        if "skills" in member and strategy != "team_lead":
            yield member["skills"].route, "Only the strategy team_lead assigns work by skill."
    if strategy == "reflect" and len(members.value) > 1:
        yield members.route, "The strategy reflect has one member, the critic."


def _router(node: Part) -> Iterator[Fault]:
    if node.options("use", "targets"):  # With no routes at all, it leads to `otherwise`.
        yield from _one_of(node, routes=("otherwise",), use=("targets",))
    if "use" in node and "targets" not in node:
        yield node.route, "`targets` is missing. List the nodes that the function may return."
    for route in node["routes"].each():
        if len(route["when"].options(*TESTS)) != 1:
            yield route["when"].route, f"Give exactly one of {', '.join(TESTS)}."


def _beside_a_graph(root: Part) -> Iterator[Fault]:
    for key in root.options(*(key for key in AGENT if key not in _OF_A_GRAPH)):
        yield (key,), "In a graph, this goes on each agent node that needs it."
    for key in root["limits"].others("budget"):
        yield ("limits", key), "In a graph, this goes in the `limits` of an agent node."
    if "team" in root:
        yield ("team",), "A spec has a team or a graph, and not both."
    if root["contract"].get("gate") is True:
        advice = "Give an agent node a `contract` with `gate: true`."
        yield ("contract", "gate"), f"A graph has no one agent to send back. {advice}"
