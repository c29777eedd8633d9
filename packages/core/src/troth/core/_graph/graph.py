"""`AgentGraph`: how users put a graph together."""

import typing
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from troth.core._agent.agent import Agent
from troth.core._agent.base import BaseAgent
from troth.core._graph import nodes
from troth.core._graph.context_mode import ContextMode
from troth.core._graph.execute import execute
from troth.core._graph.mermaid import mermaid
from troth.core._graph.routing import END, START, Router
from troth.core._graph.shape import FanOut, Shape
from troth.core._graph.state import State
from troth.core._graph.state_type import Chat, MergePolicy, StateType
from troth.core._graph.updates import UpdateStorage
from troth.core._graph.validate import validate
from troth.core._kernel.calls import call
from troth.core._kernel.policy import CallSpec, Retry, as_retry, check_count, check_name
from troth.core._kernel.scope import current_scope
from troth.core._kernel.signature import Signature, stored_arguments
from troth.core._kernel.threads import from_anywhere, is_async
from troth.core._runner.workflow import Report, Workflow
from troth.core._stability import stable
from troth.core._values.plain import canonical
from troth.core.errors import DefinitionError

if TYPE_CHECKING:
    from troth.core._teams.team_agent import TeamAgent


@stable
class AgentGraph:
    """Nodes that read a typed state and return updates to it.

    The graph moves in steps. All nodes that are ready run in parallel on the same state, and
    their updates are then merged in declared order.

    >>> from troth.core import Runner
    >>> graph = AgentGraph(dict).add_node("add", lambda state: {"n": state["n"] + 1})
    >>> graph = graph.add_edge(START, "add")
    >>> graph = graph.add_router("add", lambda state: "add" if state["n"] < 3 else END)
    >>> Runner().run_sync(graph, {"n": 0}).output
    {'n': 3}

    Args:
        state: A TypedDict, dataclass, attrs or pydantic class, or `dict` for untyped JSON.
            The default has one key, `messages`, for a graph of agents.
        version: A run is resumed only by a graph with the same name and version.
        max_steps: The run stops with the status `limit` rather than take more steps.
        stall_after: The run is `stalled` when it comes to the same nodes with the same state
            this many times. None turns that off.
        concurrency: The most nodes of a step, and items of a fan-out, that run at once.
        merge: Policies by key, for a `dict` state, which has no annotations to hold them.
    """

    def __init__(
        self,
        state: Any = Chat,
        *,
        name: str = "graph",
        version: str | None = None,
        max_steps: int = 100,
        stall_after: int | None = 3,
        concurrency: int | None = None,
        merge: Mapping[str, MergePolicy] | None = None,
    ) -> None:
        check_name("A graph's name", name)
        check_count("max_steps", max_steps)
        if stall_after is not None:
            check_count("stall_after", stall_after, least=2)
        if concurrency is not None:
            check_count("concurrency", concurrency)
        self.name, self.version = name, version
        self._workflow: Workflow | None = None
        self._shape = Shape(
            name=name,
            state_type=StateType(state, merge),
            max_steps=max_steps,
            stall_after=stall_after,
            concurrency=concurrency,
        )

    def add_node(
        self,
        name: str,
        node: "Callable[..., Any] | Agent | TeamAgent | AgentGraph",
        *,
        retry: Retry | int | None = None,
        timeout: float | None = None,
        polling: bool = False,
    ) -> Self:
        """Add a function of the state, a generator, an agent, a team or a subgraph.

        A function returns a dict of the keys that it changes. A generator yields such dicts,
        and `InterruptRequest`s. A subgraph gets and writes the keys that both states have.

        Args:
            timeout: Seconds for each attempt. Time spent paused does not count.
            polling: Whether a loop through this node may see the same state again and again.
        """
        if isinstance(node, BaseAgent):
            agent = typing.cast("Agent | TeamAgent", node)
            return self.add_agent(name, agent, retry=retry, timeout=timeout, polling=polling)
        spec = self._new_spec(name, retry, timeout)
        if isinstance(node, AgentGraph):
            self._shape.nodes[name] = nodes.subgraph_node(spec, node._shape, polling=polling)
        else:
            self._shape.nodes[name] = nodes.function_node(spec, node, polling=polling)
        return self._changed()

    def add_agent(
        self,
        name: str,
        agent: "Agent | TeamAgent",
        *,
        context: ContextMode = ContextMode.LAST_MESSAGE,
        reads: str | Callable[[Any], Any] = "messages",
        writes: str = "messages",
        retry: Retry | int | None = None,
        timeout: float | None = None,
        polling: bool = False,
    ) -> Self:
        """Add an agent or a team, and say what it sees and where its answer goes.

        Args:
            context: Which of the messages that it reads are sent to the model.
            reads: The key, or a function of the state, that gives its messages or its prompt.
            writes: The key for its answer. `messages` gets its tool rounds as well.
        """
        spec, state_type = self._new_spec(name, retry, timeout), self._shape.state_type
        self._shape.nodes[name] = nodes.agent_node(
            spec, agent, state_type, context=context, reads=reads, writes=writes, polling=polling
        )
        return self._changed()

    def add_edge(self, source: str, target: str) -> Self:
        """Run `target` after `source`. Several edges from one node run in parallel.

        A node that several branches lead to waits for them all, and runs once.
        """
        if not (isinstance(source, str) and isinstance(target, str)):
            raise DefinitionError("An edge joins two node names. For a join, add one per branch.")
        if source == END or target == START:
            raise DefinitionError("No edge can leave END or lead to START.")
        if target not in (targets := self._shape.edges.setdefault(source, [])):
            targets.append(target)
        return self._changed()

    def add_router(
        self,
        source: str,
        router: Callable[[Any], Any],
        targets: Iterable[str] | Mapping[Any, str] | None = None,
    ) -> Self:
        """After `source`, go where `router(state)` says: a node, END, or a list to run at once.

        The choice is recorded. A sync router must be quick, and an async one may call steps.

        Args:
            targets: The nodes that it may choose, or a dict from its results to nodes. A
                `Literal` return type says the same. Without them, validation cannot see past
                the router, and joins further down wait for it in case it leads to them.
        """
        signature = Signature(router, f"The router after {source!r}")
        if not signature.accepts(1):
            raise DefinitionError(f"The router after {source!r} must take one argument, the state.")
        if source in self._shape.routers:
            raise DefinitionError(f"{source!r} has a router already. Return a list from that one.")
        targets = _literal_targets(signature) if targets is None else targets
        if isinstance(targets, str):
            targets = [targets]
        if targets is not None:
            targets = dict(targets) if isinstance(targets, Mapping) else {n: n for n in targets}
        self._shape.routers[source] = Router(source, router, targets, self._shape.nodes)
        return self._changed()

    def add_fan_out(
        self,
        source: str,
        target: str,
        over: Callable[[Any], Any],
        *,
        concurrency: int | None = None,
    ) -> Self:
        """After `source`, call `target(state, item)` in parallel for each of `over(state)`.

        An agent gets the item as its prompt, and a subgraph as more keys of its input. What
        follows `target` runs once, after all items, even if there were none.

        Args:
            concurrency: The most items that run at once.
        """
        if concurrency is not None:
            check_count("A fan-out's concurrency", concurrency)
        if not callable(over) or is_async(over):
            raise DefinitionError("`over` must be a sync function from the state to a list.")
        self._changed()
        fan_out = self._shape.fan_outs.setdefault(target, FanOut(over, concurrency))
        if fan_out != FanOut(over, concurrency):
            raise DefinitionError(f"{target!r} is the target of another fan-out already.")
        return self.add_edge(source, target)

    def validate(self) -> None:
        """Raise `DefinitionError` for an unknown or unreachable node. Every run starts so."""
        validate(self._shape)

    def to_mermaid(self) -> str:
        """The graph as a Mermaid flowchart, with routes dotted."""
        self.validate()
        return mermaid(self._shape)

    def __call__(self, state: Any = None) -> Any:
        """Inside a run, give the graph's final state. Async code awaits it."""
        scope, flow = current_scope("Calling a graph"), self.as_workflow()
        stored, loaded = flow.input.store(state, f"The input of {self.name!r}")
        identity = canonical(stored)
        spec = CallSpec(kind="graph", name=self.name, effect="none", output=flow.output)
        return from_anywhere(
            scope,
            spec,
            lambda: call(
                spec,
                lambda: flow.body(loaded, lambda _: None),
                identity=identity,
                describe=lambda: stored_arguments(identity),
            ),
        )

    def as_workflow(self) -> Workflow:
        """The form in which a `Runner` runs it."""
        self.validate()
        flow = self._workflow
        if flow is None or (flow.name, flow.version) != (self.name, self.version):
            flow = self._workflow = _as_workflow(self._shape, self.name, self.version)
        return flow

    @property
    def __troth_recorded__(self) -> "AgentGraph":
        return self

    def _changed(self) -> Self:
        self._shape.checked_subgraphs = self._workflow = None
        return self

    def _new_spec(self, name: str, retry: Retry | int | None, timeout: float | None) -> CallSpec:
        check_name("A node's name", name)
        if name in (START, END) or name in self._shape.nodes:
            raise DefinitionError(f"Graph {self.name!r} has a node {name!r} already. Rename one.")
        return CallSpec(
            kind="node",
            name=name,
            effect="none",
            output=UpdateStorage(self._shape.state_type),
            timeout=timeout,
            retry=as_retry(retry),
            anchored=True,  # So that adding a branch during a pause leaves the others' records.
        )


def _as_workflow(shape: Shape, name: str, version: str | None) -> Workflow:
    state_type = shape.state_type

    async def body(initial: dict[str, Any], report: Report) -> Any:
        state = State(state_type, initial)
        report(lambda: state_type.build(state.stored))
        await execute(shape, state)
        return state_type.build(state.stored)

    return Workflow(
        name=name,
        version=version,
        body=body,
        input=state_type,
        input_type=state_type.cls,
        output=_FinalState(state_type),
        replays_output=True,
        nodes=frozenset(shape.nodes),
    )


class _FinalState:
    def __init__(self, state_type: StateType) -> None:
        self._type = state_type

    def store(self, state: Any, what: str) -> tuple[Any, Any]:
        return self._type.store(state, what)[0], state

    def load(self, stored: Any, what: str) -> Any:
        return self._type.build(stored)


def _literal_targets(signature: Signature) -> tuple[str, ...] | None:
    try:
        returned = signature.hints.get("return")
    except DefinitionError:
        return None  # Its annotations need not be readable: they are only a convenience here.
    return typing.get_args(returned) if typing.get_origin(returned) is Literal else None
