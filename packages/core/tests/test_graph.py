import asyncio
import itertools
import os
from typing import Annotated, Literal, TypedDict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.core import (
    END,
    START,
    Agent,
    AgentGraph,
    InterruptRequest,
    MergePolicy,
    Retry,
    Runner,
    ask,
    step,
)
from troth.core.errors import DefinitionError, LimitReached, Stalled
from troth.core.testing import ScriptedModel


class Trail(TypedDict, total=False):
    trail: Annotated[list[str], MergePolicy.APPEND]
    n: int


def visit(name):
    async def node(state):
        return {"trail": [name]}

    return node


def graph_from(paths, **options):
    """`"> a b, > c"` leads from START through a to b, and from START to c."""
    graph, known = AgentGraph(Trail, **options), set()
    for path in paths.split(","):
        names = [START if name == ">" else name for name in path.split()]
        for name in names:
            if name != START and name not in known:
                known.add(name)
                graph.add_node(name, visit(name))
        for source, target in itertools.pairwise(names):
            graph.add_edge(source, target)
    return graph


async def trail(runner, graph):
    result = await runner.run(graph, {})
    assert (result.status, result.error) == ("done", None)
    return " ".join(result.output["trail"])


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("> a b c", "a b c"),
        ("> a j, > b j", "a b j"),
        ("> a j z, > b c d j", "a b c d j z"),
        ("> j, > a b j", "a b j"),
        ("> a j k, > b c j, > d e f g k", "a b d c e j f g k"),
        ("> a x, > b c", "a b x c"),
    ],
)
async def test_a_join_fires_once_after_all_its_branches(memory, paths, expected):
    assert await trail(memory, graph_from(paths)) == expected


@settings(
    derandomize=True, database=None, max_examples=150 if os.environ.get("CI") else 50, deadline=None
)
@given(st.data())
def test_a_loop_that_is_never_taken_changes_no_join(data):
    names, parents = "abcdef", {}
    for index, name in enumerate(names):
        parents[name] = data.draw(st.sets(st.sampled_from([">", *names[:index]]), min_size=1))
    edges = [f"{parent} {name}" for name in names for parent in sorted(parents[name])]
    graph = graph_from(",".join([*edges, *(f"{name} z" for name in names)]))
    graph.add_router("z", lambda state: END, [data.draw(st.sampled_from(names)), END])
    assert sorted(asyncio.run(trail(Runner(), graph)).split()) == [*names, "z"]


@settings(
    derandomize=True, database=None, max_examples=150 if os.environ.get("CI") else 50, deadline=None
)
@given(st.data())
def test_in_any_acyclic_graph_each_node_runs_once_and_after_its_parents(data):
    names = data.draw(st.permutations("abcdefg"))
    edges = [
        (parent, name)
        for index, name in enumerate(names)
        for parent in data.draw(st.lists(st.sampled_from([">", *names[:index]]), min_size=1))
    ]
    graph = graph_from(",".join(map(" ".join, data.draw(st.permutations(edges)))))
    order = [">", *asyncio.run(trail(Runner(), graph)).split()]
    assert sorted(order[1:]) == sorted(names)
    assert all(order.index(parent) < order.index(name) for parent, name in edges)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(("choice", "expected"), [("c", "a b c j"), (END, "a b j")])
async def test_a_join_waits_for_a_routed_branch_only_if_it_comes(
    memory, declared, choice, expected
):
    graph = graph_from("> a j, > b, c j")
    graph.add_router("b", lambda state: choice, ["c", END] if declared else None)
    assert await trail(memory, graph) == expected


@pytest.mark.parametrize("declared", [True, False])
async def test_a_join_waits_for_a_branch_that_loops(memory, declared):
    graph = graph_from("> a j, > b")
    graph.add_router(
        "b",
        lambda state: "b" if state["trail"].count("b") < 3 else "j",
        ["b", "j"] if declared else None,
    )
    assert await trail(memory, graph) == "a b b b j"


@pytest.mark.parametrize("declared", [True, False])
async def test_a_join_inside_a_loop_fires_once_a_round(memory, declared):
    graph = graph_from("> s a j, s b c j")
    graph.add_router(
        "j",
        lambda state: "s" if state["trail"].count("j") < 2 else END,
        ["s", END] if declared else None,
    )
    assert await trail(memory, graph) == "s a b c j s a b c j"


@pytest.mark.parametrize("declared", [True, False])
async def test_a_join_that_can_redo_one_branch_still_waits_for_it(memory, declared):
    graph = graph_from("> a j, > b c d j")
    graph.add_router(
        "j",
        lambda state: "b" if state["trail"].count("j") < 2 else END,
        ["b", END] if declared else None,
    )
    assert await trail(memory, graph) == "a b c d j b c d j"


async def test_a_join_waits_for_a_branch_that_could_end_or_be_redone(memory):
    graph = graph_from("> a, > b c, a j")
    graph.add_router("c", lambda state: "j", ["j", END])
    graph.add_router("j", lambda state: END, ["b", END])
    assert await trail(memory, graph) == "a b c j"


async def test_a_branch_that_may_be_redone_starts_with_the_others(memory):
    graph = graph_from("> a, > b, a j, b j", max_steps=2)
    graph.add_router("j", lambda state: END, ["b", END])
    assert await trail(memory, graph) == "a b j"


async def test_a_join_waits_for_a_branch_that_enters_its_loop_earlier(memory):
    graph = graph_from("> a x j, > j")
    graph.add_router("j", lambda state: END, ["x", END])
    assert await trail(memory, graph) == "a x j"


async def test_a_join_inside_a_loop_waits_for_a_branch_that_could_end(memory):
    graph = graph_from("> s j, s a x")
    graph.add_router("x", lambda state: "j", ["j", END])
    graph.add_router("j", lambda state: END, ["s", END])
    assert await trail(memory, graph) == "s a x j"


async def test_two_routers_may_send_work_to_one_side_node(memory):
    graph = graph_from("> a, b, n").add_router("a", lambda state: ["b", "n"])
    assert await trail(memory, graph.add_router("b", lambda state: "n")) == "a b n n"


async def test_workers_that_share_a_supervisor_start_together(memory):
    graph = graph_from("> a, > b, a s, b s", max_steps=2)
    graph.add_router("s", lambda state: END, ["a", "b", END])
    assert await trail(memory, graph) == "a b s"


async def test_routers_take_lists_labels_and_steps(memory):
    @step
    async def classify() -> bool:
        return True

    async def route(state):
        return await classify()

    graph = graph_from("> a, b, c, d")
    graph.add_router("a", lambda state: ["c", "b"])
    graph.add_router("b", route, {True: "d", False: END})
    assert await trail(memory, graph) == "a c b d"


async def test_a_routers_choice_is_recorded(memory):
    async def pause(state):
        await ask("Go?")

    choices = iter(["pause", END])
    graph = graph_from("> a").add_node("pause", pause).add_router("a", lambda _: next(choices))
    await memory.run(graph, {}, run_id="r")
    assert (await memory.resume(graph, "r")).status == "paused"


async def test_a_router_that_names_no_node_is_told_the_nearest(memory):
    graph = graph_from("> review").add_router("review", lambda state: "reveiw")
    assert "'review'" in str((await memory.run(graph, {})).error).partition("targets")[2]


async def test_a_fan_out_keeps_its_cap_and_its_order(runner):
    running = peak = 0

    async def worker(state, item: int):
        nonlocal running, peak
        running += 1
        peak = max(peak, running)
        await asyncio.sleep(0.02 if item % 2 else 0.01)
        running -= 1
        return {"trail": [str(item)]}

    graph = graph_from("j").add_node("worker", worker).add_edge("worker", "j")
    graph.add_fan_out(START, "worker", lambda state: range(state.get("n", 9)), concurrency=3)
    assert (await trail(runner, graph), peak) == ("0 1 2 3 4 5 6 7 8 j", 3)
    assert (await runner.run(graph, {"n": 0})).output["trail"] == ["j"]


async def test_a_failed_fan_out_is_retried_for_its_failed_items_alone(memory):
    calls, broken = [], {1, 3}

    async def worker(state, item):
        calls.append(item)
        if item in broken:
            raise ConnectionError

    graph = AgentGraph(Trail).add_node("worker", worker)
    graph.add_fan_out(START, "worker", lambda state: range(4))
    assert (await memory.run(graph, {}, run_id="r")).status == "failed"
    broken.clear()
    assert (await memory.resume(graph, "r", retry=True)).status == "done"
    assert calls == [0, 1, 2, 3, 1, 3]


async def test_a_subgraph_returns_only_what_it_added(memory):
    graph = graph_from("> a, z").add_node("sub", graph_from("> b c"))
    graph.add_node("twin", graph_from("> d")).add_edge("a", "sub").add_edge("a", "twin")
    graph.add_edge("sub", "z").add_edge("twin", "z")
    assert await trail(memory, graph) == "a b c d z"


async def test_a_function_can_call_a_graph(memory):
    async def flow():
        return (await graph_from("> a b")({"trail": ["in"]}))["trail"]

    assert (await memory.run(flow)).output == ["in", "a", "b"]


async def test_a_retried_node_reuses_its_finished_steps(runner):
    calls = []

    @step
    async def pay() -> None:
        calls.append("pay")

    async def node(state):
        await pay()
        calls.append("try")
        if calls.count("try") < 3:
            await asyncio.Event().wait()
        return {"n": 1}

    graph = AgentGraph(Trail).add_node("a", node, retry=Retry(3, delay=0), timeout=0.2)
    result = await runner.run(graph.add_edge(START, "a"), {})
    assert (result.output, calls) == ({"n": 1}, ["pay", "try", "try", "try"])


async def test_a_loop_stops_at_its_limit_with_its_state_and_goes_on_under_a_higher_one(memory):
    def looping(max_steps):
        graph = graph_from("> a", max_steps=max_steps)
        return graph.add_router("a", lambda state: "a" if len(state["trail"]) < 5 else END)

    result = await memory.run(looping(3), {}, run_id="r")
    assert (result.status, type(result.error)) == ("limit", LimitReached)
    assert result.output == {"trail": ["a"] * 3}
    assert (await memory.resume(looping(5), "r")).output == {"trail": ["a"] * 5}


@pytest.mark.parametrize(("polling", "status"), [(False, "stalled"), (True, "limit")])
async def test_a_state_that_keeps_coming_back_is_a_stall(memory, polling, status):
    graph = AgentGraph(Trail).add_node("flip", lambda s: {"n": 1 - s["n"]}, polling=polling)
    result = await memory.run(graph.add_edge(START, "flip").add_edge("flip", "flip"), {"n": 0})
    assert (result.status, isinstance(result.error, Stalled)) == (status, not polling)


async def test_a_person_who_keeps_saying_no_is_no_stall(memory):
    def review(state):
        yield {"n": (yield InterruptRequest("Approve?"))}

    graph = AgentGraph(Trail).add_node("review", review).add_edge(START, "review")
    graph.add_router("review", lambda state: END if state["n"] else "review")
    result = await memory.run(graph, {}, run_id="r")
    for answer in [0] * 8 + [1]:
        result = await memory.resume(graph, "r", answers={result.pending[0].id: answer})
    assert result.status == "done"


async def test_a_large_final_state_is_stored_once_and_rebuilt(runner):
    graph = AgentGraph(Trail).add_node("a", lambda state: {"trail": ["x" * 1000]})
    graph.add_edge(START, "a").add_router("a", lambda s: "a" if len(s["trail"]) < 100 else END)
    result = await runner.run(graph, {}, run_id="r")
    assert len(await runner.export("r", mask=False)) < 160_000
    assert (await runner.resume(graph, "r")).output == result.output


def typed_router(state) -> Literal["a", "gone"]:
    return "a"


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda: graph_from("a"), "no entry"),
        (lambda: graph_from("> draft").add_edge("draft", "darft"), "unknown node 'darft'.*'draft'"),
        (lambda: graph_from("> a").add_edge("b", "a"), "unknown node 'b'"),
        (lambda: graph_from("> a, b c"), "'b', 'c' is unreachable"),
        (lambda: graph_from("> a").add_router("a", typed_router), "unknown node 'gone'"),
        (lambda: graph_from("> a").add_node("a", visit("a")), "already"),
        (lambda: graph_from("> a").add_node("b", lambda: 1).add_edge("a", "b"), r"\(state\)"),
        (lambda: graph_from("> a").add_node("s", graph_from("b")).add_edge("a", "s"), "no entry"),
        (lambda: graph_from("a").add_fan_out(START, "a", list), r"\(state, item\)"),
        (lambda: AgentGraph(int), "TypedDict"),
    ],
)
async def test_a_faulty_graph_is_refused_before_its_first_step(memory, build, reason):
    with pytest.raises(DefinitionError, match=reason):
        await memory.run(build(), {})
    assert await memory.list() == []


def test_mermaid_keeps_names_as_text():
    graph = graph_from('> end "];<b>').add_router("end", bool, {True: "end", False: END})
    assert graph.to_mermaid().splitlines() == [
        "flowchart TD",
        "    n0([START])",
        '    n1["end"]',
        '    n2["#34;#93;#59;#60;b#62;"]',
        "    n3([END])",
        "    n0 --> n1",
        "    n1 --> n2",
        '    n1 -.->|"True"| n1',
        '    n1 -.->|"False"| n3',
        "    n2 --> n3",
    ]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda outer, inner: outer.add_node("lost", lambda state: None),
        lambda outer, inner: outer.add_edge("inner", "nowhere"),
        lambda outer, inner: outer.add_router("inner", lambda state: END, ["nowhere"]),
        lambda outer, inner: outer.add_agent("lost", Agent(ScriptedModel(["Hi."]))),
        lambda outer, inner: inner.add_fan_out(START, "work", lambda state: [1]),
        lambda outer, inner: inner.add_node("outer", outer).add_edge("work", "outer"),
    ],
)
async def test_a_graph_that_changes_after_a_run_is_validated_again(memory, spoil):
    inner = AgentGraph(dict).add_node("work", lambda state: None).add_edge(START, "work")
    outer = AgentGraph(dict).add_node("inner", inner).add_edge(START, "inner")
    assert (await memory.run(outer, {})).status == "done"
    spoil(outer, inner)
    with pytest.raises(DefinitionError):
        await memory.run(outer, {})


async def test_a_graph_that_is_extended_after_a_run_knows_its_new_parts(memory):
    graph = AgentGraph(dict).add_node("a", lambda state: {"a": 1}).add_edge(START, "a")
    await memory.run(graph, {})
    graph.add_node("b", lambda state: {"b": 2}).add_edge("a", "b")
    assert graph.as_workflow().nodes == {"a", "b"}
    graph.version = "2"
    assert (await memory.run(graph, {}, run_id="r")).output == {"a": 1, "b": 2}
    assert (await memory.journal("r")).version == "2"
