"""`graph`: five kinds of node over an untyped JSON state."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from troth.core import END, START, AgentGraph, MergePolicy, ask, current, tool
from troth.core.diagnostics import choices_hint, displayable
from troth.core.errors import InvalidValue
from troth.core.kernel import Workflow
from troth.serve._specs.building.agents import Setting, agent_of
from troth.serve._specs.building.code import function_at
from troth.serve._specs.building.conditions import (
    ABSENT,
    COMPARISONS,
    as_number,
    holds,
    is_number,
    read,
)
from troth.serve._specs.format.paths import warn_of_misspelt_keys
from troth.serve._specs.format.schema import END as SPEC_END
from troth.serve._specs.format.source import Part

State = Mapping[str, Any]


def graph_of(root: Part, setting: Setting) -> AgentGraph:
    part = root["graph"]
    merge = {key: MergePolicy(policy.value) for key, policy in part["merge"].items()}
    with part.blamed():
        name, steps = root.get("name"), part.options("max_steps")
        graph = _TakingText(dict, name=name, version=setting.version, merge=merge, **steps)
        graph.add_edge(START, part.get("start"))
        for name, node in part["nodes"].items():
            with node.blamed():
                _ADD[node.get("type")](_Node(graph, name, node, merge, setting))
        graph.validate()
    warn_of_misspelt_keys(part)
    return graph


class _TakingText(AgentGraph):
    """Text stands for the state `{"input": TEXT}`."""

    def as_workflow(self) -> Workflow:
        plain = super().as_workflow()
        return replace(plain, input=_TextOrState(plain.input))


@dataclass(frozen=True, slots=True)
class _TextOrState:
    state: Any

    def store(self, value: Any, what: str) -> tuple[Any, Any]:
        stored, loaded = self.state.store(_as_state(value), what)
        return stored, loaded

    def load(self, stored: Any, what: str) -> Any:
        return self.state.load(_as_state(stored), what)


def _as_state(value: Any) -> Any:
    return {"input": value} if isinstance(value, str) else value


@dataclass(frozen=True, slots=True)
class _Node:
    graph: AgentGraph
    name: str
    part: Part
    merge: Mapping[str, MergePolicy]
    setting: Setting

    def add(self, body: Callable[[State], Any]) -> None:
        self.graph.add_node(self.name, body)

    def go_on(self) -> None:
        for target in self.part["next"].listed() or [SPEC_END]:
            self.graph.add_edge(self.name, _target(target))

    def route(self, choose: Callable[[State], Any], targets: list[str]) -> None:
        self.graph.add_router(self.name, choose, {name: _target(name) for name in targets})

    def update(self, value: Any, default_key: str = "output") -> dict[str, Any]:
        key = self.part.get("writes", default_key)
        return {key: [value] if self.merge.get(key) is MergePolicy.APPEND else value}

    def needed(self, state: State, path: str) -> Any:
        if (value := read(state, path)) is ABSENT:
            parent, dot, last = path.rpartition(".")
            holder = read(state, parent) if dot else state
            hint = choices_hint(last, holder) if isinstance(holder, Mapping) else ""
            raise InvalidValue(
                f"Node {self.name!r} reads the key {path!r}, which the state lacks. {hint}".strip()
            )
        return value

    def number(self, state: State, path: str) -> float:
        """Were "$900" just not above 50, it would go the way of the small amounts."""
        if not is_number(value := self.needed(state, path)):
            raise InvalidValue(
                f"Node {self.name!r} compares {path!r} with a number, and it is {value!r:.80}. "
                "Give the node that writes it an `output` of the type number."
            )
        return as_number(value)


def _target(name: str) -> str:
    return END if name == SPEC_END else name


def _add_agent(node: _Node) -> None:
    agent = agent_of(node.part, node.name, node.setting)
    keys = node.part["reads"].listed() or ["input"]

    async def answer(state: State) -> dict[str, Any]:
        texts = [_as_text(node.needed(state, key)) for key in keys]
        labelled = (f"{key}: {text}" for key, text in zip(keys, texts, strict=True))
        prompt = texts[0] if len(keys) == 1 else "\n\n".join(labelled)
        return node.update(displayable(await agent(prompt)))

    node.add(answer)
    node.go_on()


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _add_tool(node: _Node) -> None:
    use, given = node.part["use"], node.part["arguments"]
    with use.blamed():
        called = tool(function_at(use))
    if called.parameters is None:
        _check_arguments(given, called.name, called.schema.parameters)
    if called.middleware:
        advice = f"Use its plain function, as {use.value}.function, after an approval node."
        raise use.fault(f"This tool has guards of its own, which only an agent runs. {advice}")
    node.setting.tools.append(called)

    async def call(state: State) -> dict[str, Any]:
        arguments = {
            name: part.get("value") if "value" in part else node.needed(state, part.value)
            for name, part in given.items()
        }
        return node.update(await called.attempt(displayable(arguments)))

    node.add(call)
    node.go_on()


def _check_arguments(given: Part, name: str, schema: Mapping[str, Any]) -> None:
    known = schema["properties"]
    unknown = [
        (part.route, f"{name} has no such parameter. {choices_hint(key, known)}")
        for key, part in given.items()
        if key not in known
    ]
    missing = [key for key in schema["required"] if key not in given]
    advice = "Give each a state key, or {value: CONSTANT}."
    lacking = [(given.route, f"{name} needs {', '.join(missing)}. {advice}")] if missing else []
    given.source.refuse(unknown or lacking)


def _add_router(node: _Node) -> None:
    node.add(_change_nothing)
    if "use" in node.part:
        node.route(function_at(node.part["use"]), node.part["targets"].listed())
        return
    otherwise = node.part.get("otherwise", SPEC_END)
    routes = [
        (route["when"].get("key"), test, at.listed() if test == "in" else at.value, route.get("to"))
        for route in node.part["routes"].each()
        for test, at in route["when"].items()
        if test != "key"
    ]

    def choose(state: State) -> Any:
        for key, test, wanted, to in routes:
            value = node.number(state, key) if test in COMPARISONS else read(state, key)
            if holds(test, value, wanted):
                return to
        return otherwise

    node.route(choose, [*(to for *_, to in routes), otherwise])


def _add_parallel(node: _Node) -> None:
    node.add(_change_nothing)
    node.go_on()


async def _change_nothing(state: State) -> None:
    return None


def _add_approval(node: _Node) -> None:
    part, key = node.part, node.part.get("writes", "approved")
    on_yes, on_no = part.get("next", SPEC_END), part.get("rejected", SPEC_END)

    async def rule(state: State) -> dict[str, Any]:
        shown = {path: read(state, path) for path in part["shows"].listed()}
        payload = {path: v for path, v in shown.items() if v is not ABSENT} if shown else None
        answer = await ask(part.get("prompt"), displayable(payload), choices=["yes", "no"])
        return node.update(answer == "yes", key)

    def choose(state: State) -> Any:
        ruling = _own_write(node.name, key) if key in node.merge else state[key]
        return on_yes if ruling in (True, [True]) else on_no

    node.add(rule)
    node.route(choose, [on_yes, on_no])


def _own_write(name: str, key: str) -> Any:
    """A merged key may hold the ruling of an approval that ran beside this one."""
    calls = reversed(current().journal.calls.values())
    return next(call for call in calls if (call.kind, call.name) == ("node", name)).output[key]


_ADD = {
    "agent": _add_agent,
    "tool": _add_tool,
    "router": _add_router,
    "parallel": _add_parallel,
    "approval": _add_approval,
}
