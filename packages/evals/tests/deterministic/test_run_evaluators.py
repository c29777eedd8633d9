"""Paths, endings, verdicts, budgets and rankings."""

import math
from types import SimpleNamespace

import pytest

from troth.contract_verifier import ExecutionContract, Gate
from troth.core import END, START, Agent, AgentGraph, Budget, ask, step
from troth.core.evidence import Retrieved, attach
from troth.core.models import Price, ToolCall, Usage
from troth.core.testing import ScriptedModel
from troth.evals import Case, EvalError, Sample, Suite
from troth.evals.deterministic import (
    NDCG,
    ContractVerdict,
    MaxCost,
    MaxSeconds,
    MaxSteps,
    MaxTokens,
    NodePath,
    Recall,
    ReciprocalRank,
    RunStatus,
    ToolOrder,
)

LOOK = ToolCall("get_order", {"id": 1})


def graph_of(*edges, **nodes):
    def visit(name):
        async def work() -> None: ...

        async def node(state):
            await step(name=f"{name}_work")(work)()

        return node

    graph = AgentGraph(dict)
    for name in dict.fromkeys(end for edge in edges for end in edge if end not in (START, END)):
        graph.add_node(name, nodes.get(name) or visit(name))
    for edge in edges:
        graph.add_edge(*edge)
    return graph


async def test_a_path_lets_parallel_nodes_come_in_any_order(ran):
    edges = (START, "a"), "ab", "ac", "bd", "ce", ("d", END), ("e", END)
    sample = await ran(graph_of(*edges), {})
    assert NodePath(["a", ["c", "b"], ["d", "e"]]).score(sample)
    assert not NodePath(["a", ["b", "d"], ["c", "e"]]).score(sample)
    assert NodePath(["a", "b", "e"], exact=False).score(sample)
    assert not NodePath(["e", "b"], exact=False).score(sample)
    assert not NodePath(["a", "a"], exact=False).score(sample)
    assert NodePath(["a"]).score(sample).reason == "Expected the path a; found a → b → c → d → e."


async def test_the_calls_of_nodes_that_overlapped_have_no_order(ran):
    async def work() -> None: ...

    async def waiting(state):
        await step(name="b_work")(work)()
        await ask("Go on?")

    edges = (START, "b"), (START, "c"), ("b", END), "cd", ("d", END)
    sample = await ran(graph_of(*edges, b=waiting), {}, answers=["yes"])
    assert not ToolOrder(["b_work", "c_work"]).score(sample)
    assert ToolOrder(["b_work", "d_work"]).score(sample)


async def test_a_fan_out_is_one_visit_and_each_turn_of_a_loop_is_one(ran):
    async def count(state):
        return {"turns": state["turns"] + 1}

    async def each(state, item: int): ...

    graph = graph_of((START, "a"), a=count)
    graph.add_node("each", each)
    graph.add_fan_out("a", "each", lambda state: [1, 2, 3])
    graph.add_router("each", lambda state: "a" if state["turns"] < 2 else END)
    assert NodePath(["a", "each", "a", "each"]).score(await ran(graph, {"turns": 0}))


async def test_a_resumed_node_is_one_visit_and_a_subgraph_has_its_own_path(ran, shop):
    async def asking(state):
        await ask("Go on?")

    inner = graph_of((START, "x"), "xy", ("y", END), x=asking)
    sample = await ran(graph_of((START, "a"), "ab", ("b", END), b=inner), {}, answers=["yes"])
    assert NodePath(["a", "b"]).score(sample)
    assert NodePath(["x", "y"], inside="b").score(sample)
    assert not NodePath(["x", "y"], inside="a").score(sample)
    with pytest.raises(EvalError, match="no node"):
        NodePath(["a"]).score(await shop())


async def test_a_status_other_than_done_can_be_the_right_one(shop):
    stopped = RunStatus(["paused", "limit"])
    assert stopped.score(await shop(LOOK, budget=Budget(steps=1)))
    assert not stopped.score(await shop(LOOK))
    assert [stopped.expects_status(status) for status in ("limit", "failed")] == [True, False]


async def test_a_partial_verdict_passes_only_when_allowed(shop, tmp_path):
    sample = await shop("It is Paris.")
    (path := tmp_path / "contract.yaml").write_text("profile: text_answer\ngoal: Answer\n")
    for contract in str(path), path, ExecutionContract.text_answer("Answer"):
        score = ContractVerdict(contract, allow_partial=True).score(sample)
        assert (score.passed, score.details["verdict"]["outcome"]) == (False, "BLOCKED")
        assert "grounded" in score.reason
    advisory = {"profile": "text_answer", "advisory": ["grounded"]}
    assert not ContractVerdict(advisory).score(sample)
    score = ContractVerdict(advisory, allow_partial=True).score(sample)
    assert (score.passed, score.details["verdict"]["outcome"]) == (True, "PARTIAL")


async def test_a_recorded_contracts_own_rules_come_from_the_suites_target():
    def is_polite(run):
        return "please" in run.final_output

    contract = ExecutionContract.text_answer("Answer", rules=[is_polite], advisory=["grounded"])
    model = ScriptedModel(lambda request: request.messages[-1].text)
    agent = Agent(model, middleware=[Gate(contract, max_blocks=0)])
    holder = SimpleNamespace(as_workflow=agent.as_workflow, contract=contract)

    async def statuses(target, evaluator):
        report = await Suite(target, [Case("Go, please"), Case("Go")], [evaluator]).run()
        grades = [result.trials[0].grades[0] for result in report.results]
        return [grade.details["verdict"]["rules"][-1]["status"] for grade in grades]

    assert await statuses(holder, ContractVerdict()) == ["pass", "fail"]
    assert await statuses(agent, ContractVerdict()) == ["unknown", "unknown"]
    assert await statuses(agent, ContractVerdict(rules=contract.rules)) == ["pass", "fail"]
    other = ExecutionContract.text_answer("Answer", rules={"is_polite": lambda run: False})
    assert await statuses(holder, ContractVerdict(other)) == ["fail", "fail"]
    with pytest.raises(EvalError, match="ids to functions"):
        ContractVerdict(rules={"is_polite": "rules.py:is_polite"})
    with pytest.raises(EvalError, match="left out"):
        ContractVerdict(contract, rules=contract.rules)


async def test_steps_are_counted_as_a_budget_counts_them(ran):
    async def look() -> None: ...

    async def consult(state):
        await Agent(ScriptedModel([ToolCall("look"), "Done."]), tools=[look])("Go")

    graph = graph_of((START, "a"), "ab", ("b", END), b=consult)
    steps = MaxSteps(99).score(await ran(graph, {})).value
    assert RunStatus("done").score(await ran(graph, {}, budget=Budget(steps=steps)))
    assert RunStatus("limit").score(await ran(graph, {}, budget=Budget(steps=steps - 1)))


async def test_time_is_the_journals_running_time(shop):
    sample = await shop(LOOK)
    assert MaxSeconds(100).score(sample).value == sample.journal.seconds > 0


async def test_unknown_usage_is_an_error_and_never_zero(ran, shop):
    with pytest.raises(EvalError, match="cost of scripted is unknown"):
        MaxCost(1).score(await shop())
    silent = await ran(Agent(ScriptedModel("Hi", usage=Usage(), price=Price(input=1, output=1))))
    for evaluator in MaxTokens(100), MaxCost(1):
        with pytest.raises(EvalError, match="unknown"):
            evaluator.score(silent)
    assert MaxCost(0).score(await ran(graph_of((START, "a"), ("a", END)), {}))


def test_a_duplicate_takes_up_a_rank_and_earns_nothing():
    sample = Sample(["a", "a", "b"], Case(relevant=["a", "b", "b"]))
    assert [Recall(k).score(sample).value for k in (2, 3)] == [0.5, 1]
    assert NDCG().score(sample).value == pytest.approx(1.5 / (1 + 1 / math.log2(3)))


def test_a_ranking_is_ids_or_objects_and_a_grade_of_zero_is_not_relevant():
    case = Case(relevant={"1": 0, "2": 3})
    for output in [1, 2], '["1", "2"]', [{"id": 1}, {"source": "2"}]:
        assert ReciprocalRank().score(Sample(output, case)).value == 0.5
    assert ReciprocalRank().score(Sample([], case)).value == 0
    for sample in Sample("1, 2", case), Sample([True], case), Sample([1], Case(relevant={"1": 0})):
        with pytest.raises(EvalError):
            Recall().score(sample)


async def test_a_runs_ranking_is_what_its_successful_searches_retrieved(shop):
    async def search(query: str) -> str:
        attach(Retrieved(query, tuple(query.split())))
        if "lost" in query:
            raise ConnectionError
        return query

    case = Case(relevant=["b", "lost"])
    turns = [ToolCall("search", {"query": query}) for query in ("lost", "x y", "b")]
    sample = await shop(*turns, '["b", "lost"]', tools=[search], case=case)
    assert Recall().score(sample).value == 1
    assert Recall(of="run").score(sample).value == 0.5
    sample = await shop(*turns, tools=[search], case=case)
    assert ReciprocalRank().score(sample).value == pytest.approx(1 / 3)
    with pytest.raises(EvalError, match="no `Retrieved` evidence"):
        Recall().score(await shop(LOOK, case=case))
