import dataclasses
import operator
from collections.abc import Sequence
from typing import Annotated, TypedDict

import attrs
import msgspec
import pydantic
import pytest

from troth.core import END, START, Agent, AgentGraph, InterruptRequest, MergePolicy, ask
from troth.core.errors import InvalidValue, MergeConflict, ReadOnlyState
from troth.core.testing import ScriptedModel

Notes = Annotated[list[str], MergePolicy.APPEND]


@dataclasses.dataclass
class Author:
    name: str


class Doc(TypedDict, total=False):
    title: str
    notes: Notes
    author: Author
    tags: dict[str, list[str]]
    first: Annotated[str, MergePolicy.FIRST_WINS]
    last: Annotated[str, MergePolicy.LAST_WINS]
    total: Annotated[int, operator.add]


@dataclasses.dataclass
class DataclassDoc:
    title: str
    notes: Notes = dataclasses.field(default_factory=list)


@attrs.frozen
class AttrsDoc:
    title: str
    notes: Notes = attrs.Factory(list)


class PydanticDoc(pydantic.BaseModel):
    title: str
    notes: Notes = []


def side_by_side(*nodes, state=Doc):
    graph = AgentGraph(state)
    for index, node in enumerate(nodes):
        graph.add_node(f"n{index}", node).add_edge(START, f"n{index}")
    return graph


@pytest.mark.parametrize("cls", [DataclassDoc, AttrsDoc, PydanticDoc])
@pytest.mark.parametrize("as_dict", [True, False])
async def test_a_class_can_be_the_state(runner, cls, as_dict):
    def node(state):
        assert isinstance(state, cls)
        yield {"notes": [state.title, (yield InterruptRequest("Note?"))]}

    graph = side_by_side(node, state=cls)
    paused = await runner.run(graph, {"title": "t"} if as_dict else cls(title="t"), run_id="r")
    result = await runner.resume(graph, "r", answers={paused.pending[0].id: "a"})
    assert result.output == (await runner.resume(graph, "r")).output
    assert result.output == cls(title="t", notes=["t", "a"])


async def test_each_policy_merges_in_declared_order(memory):
    def writer(text, amount):
        return lambda state: {"notes": [text], "first": text, "last": text, "total": amount}

    graph = side_by_side(writer("a", 1), writer("b", 2))
    output = (await memory.run(graph, {"first": "in", "total": 10})).output
    assert output == {"notes": ["a", "b"], "first": "a", "last": "b", "total": 13}


async def test_two_writers_with_no_policy_are_named(memory):
    graph = side_by_side(lambda state: {"title": "a"}, lambda state: {"title": "b"})
    error = (await memory.run(graph, {})).error
    assert isinstance(error, MergeConflict)
    assert all(word in str(error) for word in ("'n0'", "'n1'", "'title'", "MergePolicy"))


def lowest(old: int, new: int) -> int:
    return min(old, new)


def add_one(old: list[str], new: str) -> list[str]:
    return [*old, new]


class Merged(TypedDict, total=False):
    low: Annotated[int, lowest]
    items: Annotated[list[str], add_one]
    unique: Annotated[list[int], lambda old, new: sorted({*old, *new})]


async def test_a_merge_function_can_write_a_key_that_is_still_absent(memory):
    graph = side_by_side(lambda _: {"low": 5, "items": "a", "unique": [2, 1, 2]}, state=Merged)
    assert (await memory.run(graph, {})).output == {"low": 5, "items": ["a"], "unique": [1, 2]}


async def test_a_custom_merge_is_recorded(memory):
    merges = []

    def merge(old, new):
        merges.append(new)
        return old + new

    async def pause(state):
        await ask("Go?")

    state = TypedDict("State", {"n": Annotated[int, merge]})  # noqa: UP013
    graph = side_by_side(lambda _: {"n": 2}, state=state).add_node("p", pause).add_edge("n0", "p")
    await memory.run(graph, {"n": 1}, run_id="r")
    assert ((await memory.resume(graph, "r")).output, merges) == ({"n": 3}, [2])


@pytest.mark.parametrize(
    ("change", "key"),
    [
        (lambda state: operator.setitem(state, "title", "x"), "title"),
        (lambda state: state.update({"title": "x"}), "title"),
        (lambda state: state["notes"].append("x"), "notes"),
        (lambda state: state["tags"]["a"].clear(), "tags"),
        (lambda state: setattr(state["author"], "name", "x"), "author"),
    ],
)
async def test_a_change_in_place_shows_what_to_return(memory, change, key):
    state = {"notes": ["n"], "tags": {"a": ["b"]}, "author": Author("a")}
    error = (await memory.run(side_by_side(change), state)).error
    assert isinstance(error, ReadOnlyState)
    assert f"return {{'{key}': " in str(error)


@pytest.mark.parametrize("cls", [DataclassDoc, PydanticDoc])
async def test_assigning_to_a_state_object_is_refused(memory, cls):
    graph = side_by_side(lambda state: setattr(state, "title", "x"), state=cls)
    assert isinstance((await memory.run(graph, {"title": "t"})).error, ReadOnlyState)


async def test_handing_back_the_whole_state_does_not_double_a_list(memory):
    graph = side_by_side(lambda state: {**state, "title": "t"})
    assert (await memory.run(graph, {"notes": ["a"]})).output == {"notes": ["a"], "title": "t"}


@pytest.mark.parametrize(
    ("update", "reason"),
    [
        ({"titel": "t"}, "'title'"),
        ({"title": None}, "'title' from node 'n0'"),
        ({"notes": "one"}, "Expected `array`"),
        ("text", "gave a str"),
        (InterruptRequest("Go?"), "Yield it"),
    ],
)
async def test_a_bad_update_is_explained(memory, update, reason):
    error = (await memory.run(side_by_side(lambda state: update), {})).error
    assert isinstance(error, InvalidValue)
    assert reason in str(error)


async def test_the_input_is_left_as_it_was_and_the_output_is_the_callers_own(memory):
    given = {"notes": ["a"]}
    output = (await memory.run(side_by_side(lambda state: {"notes": ["b"]}), given)).output
    output["notes"].append("c")
    assert (given, output) == ({"notes": ["a"]}, {"notes": ["a", "b", "c"]})


class Totals(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    cost: Annotated[int, operator.add]
    tags: Annotated[dict[str, str], operator.or_]
    plain: list[int]
    author: Author
    authors: list[Author]
    greeting: str


def only_node(state_type, node):
    return AgentGraph(state_type).add_node("only", node).add_edge(START, "only")


async def test_a_merge_function_never_counts_an_inherited_value_twice(memory):
    logs = only_node(Totals, only_node(dict, lambda state: {"log": [*state["log"], "b"]}))
    assert (await memory.run(logs, {"log": ["a"]})).output == {"log": ["a", "b"]}
    tags = only_node(Totals, only_node(dict, lambda state: {"tags": state["tags"] | {"b": "2"}}))
    assert (await memory.run(tags, {"tags": {"a": "1"}})).output == {"tags": {"a": "1", "b": "2"}}
    costs = only_node(Totals, only_node(dict, lambda state: {"cost": state["cost"] + 1}))
    assert "same merge function" in str((await memory.run(costs, {"cost": 10})).error)


async def test_a_whole_state_cannot_stand_for_a_numbers_change(memory):
    @dataclasses.dataclass
    class Bill:
        cost: Annotated[int, operator.add] = 10

    graph = only_node(Bill, lambda bill: dataclasses.replace(bill, cost=bill.cost + 1))
    assert "Return only the change" in str((await memory.run(graph, {})).error)


async def test_a_generator_can_undo_its_own_write(memory):
    async def undo(state):
        yield {"plain": [9]}
        yield {"plain": state["plain"]}

    assert (await memory.run(only_node(Totals, undo), {"plain": [1]})).output == {"plain": [1]}


async def test_a_pydantic_state_is_bounded_at_each_write(memory):
    class Stock(pydantic.BaseModel):
        count: int = pydantic.Field(0, ge=0)
        price: float = pydantic.Field(0, multiple_of=0.01)

    error = (await memory.run(only_node(Stock, lambda _: {"count": -1}), {})).error
    assert "'count' from node 'only'" in str(error)
    assert (await memory.run(only_node(Stock, lambda _: {"price": 19.99}), {})).error is None


async def test_typed_items_fan_out_to_a_subgraph_and_a_scripted_agent(memory):
    graph = AgentGraph(Totals)
    graph.add_node("sign", only_node(Totals, lambda state: {"log": [state["author"].name]}))
    graph.add_fan_out(START, "sign", lambda state: [{"author": a} for a in state["authors"]])
    model = ScriptedModel(lambda request: "Hi.")
    graph.add_agent("greet", Agent(model), writes="greeting")
    graph.add_fan_out(START, "greet", lambda state: state["authors"])
    assert (await memory.run(graph, {"authors": [Author("Ada")]})).output["log"] == ["Ada"]
    assert model.requests[0].messages[0].text == '{"name":"Ada"}'


@pytest.mark.parametrize("cls", [Doc, DataclassDoc, AttrsDoc, PydanticDoc])
@pytest.mark.parametrize("hold", ["state", "list", "iterator", "nothing"])
async def test_an_appended_list_never_grows_under_code_that_holds_it(memory, cls, hold):
    kept, places = [], set()

    def notes(state):
        return state["notes"] if cls is Doc else state.notes

    async def write(state):
        places.add(id(notes(state)))
        ways = {"state": state, "list": notes(state), "iterator": iter(notes(state))}
        if hold in ways:
            kept.append(ways[hold])
        return {"notes": [f"note {len(notes(state))}"]}

    graph = AgentGraph(cls).add_node("write", write).add_edge(START, "write")
    graph.add_router("write", lambda state: "write" if len(notes(state)) < 4 else END)
    result = await memory.run(graph, {"title": "", "notes": []})
    assert notes(result.output) == [f"note {n}" for n in range(4)]
    if hold == "nothing":
        assert len(places) == 1  # Never copied, or a long run would take quadratic time.
    else:
        lists = map(notes, kept) if hold == "state" else map(list, kept)
        assert [len(held) for held in lists] == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", [list, Sequence])
async def test_a_list_under_operator_add_grows_in_declared_order(memory, kind):
    class Added(TypedDict, total=False):
        items: Annotated[kind[int], operator.add]
        few: Annotated[list[int], operator.add, msgspec.Meta(max_length=2)]

    graph = side_by_side(lambda _: {"items": [2]}, lambda _: {"items": (3, 4)}, state=Added)
    assert (await memory.run(graph, {"items": [1]})).output == {"items": [1, 2, 3, 4]}
    assert (await memory.run(graph, {})).output == {"items": [2, 3, 4]}
    graph = side_by_side(lambda _: {"few": [1, 2]}, lambda _: {"few": [3]}, state=Added)
    assert "The merged value of 'few'" in str((await memory.run(graph, {})).error)
