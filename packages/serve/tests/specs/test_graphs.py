"""Graph specs, on scripted models."""

import pytest

from troth.contract_verifier import ExecutionContract
from troth.core import AgentGraph, MergePolicy, Runner
from troth.core.errors import DefinitionError
from troth.serve._specs.building.conditions import ABSENT, holds

ECHO = "lambda request: request.messages[-1].text"
TRIAGE = """
contract: text_answer
graph:
  start: classify
  nodes:
    classify: {type: agent, writes: category, next: route}
    route:
      type: router
      routes:
        - {when: {key: category, equals: refund}, to: look}
    look: {type: tool, use: "shop.py:get_order", arguments: {number: {value: 7}}, writes: order, next: check}
    check: {type: approval, prompt: "Pay?", shows: [input, order.euros, absent], next: pay}
    pay: {type: tool, use: "shop.py:refund", arguments: {order: order.id, euros: order.euros}}
  layout: {"@start": [0, 0]}
"""  # noqa: E501


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_an_approval_is_answered_after_a_restart(project, answer):
    project.script(model=ECHO)
    store = f"sqlite:///{project.folder}/runs.db"
    with Runner(store) as runner:
        [question] = runner.run_sync(project.load(TRIAGE), "Refund\n", run_id="r").pending
    assert question.payload == {"input": "Refund\n", "order.euros": 80}
    with Runner(store) as runner:
        state = runner.resume_sync(project.load(TRIAGE), "r", answers={question.id: answer}).output
        journal = runner.journal_sync("r")
        assert runner.resume_sync(project.load(TRIAGE), "r").output == state
    is_yes = answer == "yes"
    assert (state["approved"], state.get("output")) == (is_yes, "Refunded 7." if is_yes else None)
    assert (project.get("shop.py:paid"), project.get("shop.py:looked_up")) == ([80] * is_yes, [7])
    nodes = [call.name for call in journal.calls.values() if call.kind == "node"]
    assert nodes == ["classify", "route", "look", "check", *["pay"] * is_yes]
    assert ExecutionContract.recorded_in(journal).profile == "text_answer"


def test_with_no_route_that_holds_the_graph_ends(project, runner):
    assert runner.run_sync(project.load(TRIAGE), "Hi").output == {
        "input": "Hi",
        "category": "Hello.",
    }


def test_branches_merge_and_a_join_waits_for_all(project, runner):
    project.script(model=ECHO)
    spec = project.load("""
        graph:
          start: both
          merge: {notes: append}
          nodes:
            both: {type: parallel, next: [a, b]}
            a: {type: agent, reads: list, writes: notes, output: {type: array}, next: longer}
            longer: {type: agent, reads: user.name, writes: notes, next: join}
            b: {type: agent, writes: notes, next: join}
            join: {type: agent, reads: [input, notes]}
    """)
    result = runner.run_sync(spec, {"input": "Hi", "list": [1, 2], "user": {"name": "Zoë"}})
    assert result.output["output"] == 'input: Hi\n\nnotes: [[1, 2], "Hi", "Zoë"]'
    assert result.usage.requests == 4


@pytest.mark.parametrize("merge", ["append", "last_wins", "first_wins"])
def test_approvals_side_by_side_each_follow_their_own_answer(project, runner, merge):
    spec = project.load(f"""
        graph:
          start: both
          merge: {{approved: {merge}}}
          nodes:
            both: {{type: parallel, next: [a, b]}}
            a: {{type: approval, prompt: A, next: after_a}}
            b: {{type: approval, prompt: B, next: after_b}}
            after_a: {{type: agent, writes: a}}
            after_b: {{type: agent, writes: b}}
    """)
    paused = runner.run_sync(spec, "Go")
    assert [question.payload for question in paused.pending] == [None, None]
    answers = {q.id: "yes" if q.prompt == "B" else "no" for q in paused.pending}
    state = runner.resume_sync(spec, paused.run_id, answers=answers).output
    assert state.keys() & {"a", "b"} == {"b"}


@pytest.mark.parametrize(("goal", "status", "n"), [(3, "done", 3), (99, "limit", 5)])
def test_a_loop_with_a_router_in_python(project, runner, goal, status, n):
    project.write(
        "steps.py",
        """
        def add(n: int) -> int: return n + 1
        def pick(state): return "end" if state["n"] == state["goal"] else "add"
        """,
    )
    text = """
        graph:
          start: add
          max_steps: 10
          nodes:
            add: {type: tool, use: "steps.py:add", arguments: {n: n}, writes: n, next: again}
            again: {type: router, use: "steps.py:pick", targets: [add, end]}
    """
    result = runner.run_sync(project.load(text, head="name: count\n"), {"n": 0, "goal": goal})
    assert (result.status, result.output["n"]) == (status, n)


def test_an_absent_key_names_the_node_and_the_key(project, runner):
    spec = project.load("graph: {start: a, nodes: {a: {type: agent, reads: user.nme}}}")
    error = runner.run_sync(spec, {"user": {"name": "Ada"}}).error
    assert "Node 'a' reads the key 'user.nme', which the state lacks. Did you mean 'name'?" in str(
        error
    )


def test_an_agent_node_has_the_default_limit(project, runner):
    project.script(model='[[Call("get_order", {"number": n}) for n in range(9)], "Done."]')
    spec = project.load("graph: {start: a, nodes: {a: {type: agent, tools: shop.py}}}")
    assert runner.run_sync(spec, "Go").output["output"] == "Done."
    assert len(project.get("shop.py:looked_up")) == 5


def test_a_tool_nodes_own_guards_are_not_dropped_in_silence(project):
    project.write(
        "own.py",
        """
        from troth.core import tool
        from troth.tool_guard import Policy
        @tool(middleware=[Policy(default="ask")])
        def wipe() -> None: ...
        """,
    )
    graph = 'graph: {start: a, nodes: {a: {type: tool, use: "own.py:wipe"}}}'
    assert "as own.py:wipe.function, after an approval node" in project.faults(graph)
    project.load(graph.replace("wipe", "wipe.function"))


BESIDE = """
graph:
  start: both
  nodes:
    both: {type: parallel, next: [finance, legal]}
    finance: {type: approval, prompt: Fine, writes: f, next: pay}
    legal: LEGAL
    pay: {type: agent}
"""


@pytest.mark.parametrize(
    "legal", ["{type: approval, prompt: Legal, next: pay}", "{type: agent, writes: l, next: pay}"]
)
def test_an_approval_that_another_branch_would_go_around_is_refused(project, legal):
    said = project.faults(BESIDE.replace("LEGAL", legal))
    assert "7: graph.nodes.finance.next: Another branch of 'both' leads to 'pay', even" in said


@pytest.mark.parametrize(
    ("gate", "other", "is_refused"),
    [
        ("next: prep", "agent, writes: b, next: pay", True),
        (
            "next: prep",
            "router, routes: [{when: {key: input, equals: a}, to: ok}], otherwise: pay",
            True,
        ),
        ("next: pay, rejected: prep", "agent, writes: b, next: pay", False),
        ("next: prep", "agent, writes: b, next: ok", False),
        ("next: prep, rejected: both", "agent, writes: b", False),
    ],
)
def test_what_only_a_yes_leads_to_has_no_other_way_in(project, gate, other, is_refused):
    text = f"""
        graph:
          start: both
          nodes:
            both: {{type: parallel, next: [ok, b]}}
            ok: {{type: approval, prompt: Fine, {gate}}}
            prep: {{type: agent, writes: p, next: pay}}
            b: {{type: {other}}}
            pay: {{type: agent}}
    """
    if is_refused:
        assert "leads to 'pay', even after a no" in project.faults(text)
    else:
        assert project.load(text).as_workflow().nodes == {"both", "ok", "prep", "b", "pay"}


def test_an_approval_after_a_join_or_one_that_only_records_is_no_fault(project, runner):
    only_records = BESIDE.replace("next: pay}", "next: pay, rejected: pay}")
    project.load(only_records.replace("LEGAL", "{type: agent, writes: l, next: pay}"))
    spec = project.load("""
        graph:
          start: both
          nodes:
            both: {type: parallel, next: [a, b]}
            a: {type: agent, writes: a, next: size}
            b: {type: agent, writes: b, next: size}
            size: {type: router, routes: [{when: {key: input, in: big}, to: ask}], otherwise: pay}
            ask: {type: approval, prompt: Fine, next: pay}
            pay: {type: agent}
    """)
    assert [runner.run_sync(spec, size).status for size in ("big", "b")] == ["paused", "done"]


def test_branches_that_must_clash_are_refused_before_they_are_paid_for(project):
    text = "graph: {start: p, nodes: {p: {type: parallel, next: [a, b]}, a: A, b: A}}"
    said = project.faults(text.replace("A", "{type: agent}"))
    assert "It runs beside 'a', and both write 'output'" in said


AMOUNTS = """
graph:
  start: size
  nodes:
    size: {type: router, routes: [{when: {key: euros, greater_than: 50}, to: ask}], otherwise: pay}
    ask: {type: approval, prompt: Fine, next: pay}
    pay: {type: tool, use: "shop.py:refund", arguments: {order: {value: 7}}, writes: receipt}
"""


@pytest.mark.parametrize("state", [{"euros": "$900"}, {"euros": "inf"}, {"euros": True}, {}])
def test_an_amount_that_is_no_number_takes_no_route(project, runner, state):
    result = runner.run_sync(project.load(AMOUNTS), state)
    assert (result.status, project.get("shop.py:paid")) == ("failed", [])
    assert "Node 'size'" in str(result.error)


def test_an_amount_too_large_for_a_float_is_still_large(project, runner):
    assert runner.run_sync(project.load(AMOUNTS), {"euros": 10**400}).status == "paused"


def test_a_key_that_is_nearly_a_written_one_gives_a_warning(project):
    with pytest.warns(UserWarning, match="No node writes 'reciept'. Did you mean 'receipt'"):
        project.load(AMOUNTS.replace("prompt: Fine", "prompt: Fine, shows: reciept"))


@pytest.mark.parametrize(
    ("test", "wanted", "true_of", "false_of"),
    [
        ("equals", "Straße", [" STRASSE\n"], ["a Straße", None, ABSENT]),
        ("equals", 1, [1, 1.0], [True, "1"]),
        ("equals", [1, {"a": 0}], [[1, {"a": 0}]], [[True, {"a": 0}], [1, {"a": False}], [1]]),
        ("equals", None, [None], [ABSENT, ""]),
        ("not_equals", "a", ["b", ABSENT, None], ["A "]),
        ("in", ["a", 2], ["A", 2], ["2", ABSENT, ["a"]]),
        ("contains", "fund", ["A REFUND.", ["Fund"]], [["refund"], {"fund": 1}, 3, ABSENT]),
        ("contains", 1, [[1]], ["1", [True]]),
        ("greater_than", 0, [1, " 0.5\n", 10**400], [0, True, "nan", "many", None, [1], ABSENT]),
        ("less_than", 1, [0, "-1e3"], [1, False, None, ABSENT]),
        ("exists", True, [None, 0], [ABSENT]),
        ("exists", False, [ABSENT], [None]),
    ],
)
def test_conditions(test, wanted, true_of, false_of):
    found = [holds(test, value, wanted) for value in [*true_of, *false_of]]
    assert found == [True] * len(true_of) + [False] * len(false_of)


def test_an_ended_run_is_left_alone_by_a_spec_that_has_gained_a_contract(project, runner):
    graph = "graph: {start: a, nodes: {a: {type: agent}}}\n"
    done = runner.run_sync(project.load(graph), "Go " * 100_000)
    again = runner.resume_sync(project.load(graph + "contract: research"), done.run_id)
    assert again.output == done.output
    assert ExecutionContract.recorded_in(runner.journal_sync(done.run_id)) is None


def test_merge_in_python_is_for_policies_and_a_dict_state():
    with pytest.raises(DefinitionError, match="must be a MergePolicy"):
        AgentGraph(dict, merge={"notes": "append"})
    with pytest.raises(DefinitionError, match="Annotate the keys of Chat"):
        AgentGraph(merge={"notes": MergePolicy.APPEND})


def test_a_nodes_gate_sends_it_back_and_is_not_the_runs_contract(project, runner):
    project.script(model='["A guess.", "Another."]')
    node = "{type: agent, contract: {profile: research, gate: true, max_blocks: 1}}"
    spec = project.load(f"contract: text_answer\ngraph: {{start: a, nodes: {{a: {node}}}}}")
    result = runner.run_sync(spec, "Go")
    assert result.output["output"] == "Another."
    assert ExecutionContract.recorded_in(runner.journal_sync(result.run_id)) == spec.contract
