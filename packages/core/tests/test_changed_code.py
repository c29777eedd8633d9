"""Code that is mended or rearranged between two turns at a run repeats no finished effect."""

import pytest

from troth.core import END, START, Agent, AgentGraph, Retry, ask, parallel, retry, step, workflow
from troth.core.errors import Diverged
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel


class Shop:
    def __init__(self):
        self.effects, self.card_works = [], True

    @step
    async def charge(self) -> str:
        if not self.card_works:
            raise OSError("declined")
        self.effects.append("charge")
        return "receipt"

    @step
    async def invoice(self) -> None:
        self.effects.append("invoice")


def then_ask(work):
    @workflow(name="order")
    async def flow():
        await work()
        await ask("Ship?")

    return flow


EDITS = {
    "a branch put first": (
        lambda shop: parallel(shop.charge),
        lambda shop: parallel(shop.invoice, shop.charge),
    ),
    "a branch removed": (
        lambda shop: parallel(shop.invoice, shop.charge),
        lambda shop: parallel(shop.charge),
    ),
    "wrapped": (lambda shop: shop.charge(), lambda shop: retry(shop.charge)()),
    "unwrapped": (lambda shop: retry(shop.charge)(), lambda shop: shop.charge()),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(("choice", "charges"), [("reuse", 1), ("rerun", 2)])
async def test_a_call_that_has_moved_needs_a_ruling(memory, edit, choice, charges):
    shop, (old, new) = Shop(), EDITS[edit]
    await memory.run(then_ask(lambda: old(shop)), run_id="r")
    edited = then_ask(lambda: new(shop))
    for _ in range(2):
        assert isinstance((await memory.resume(edited, "r")).error, Diverged)
    assert shop.effects.count("charge") == 1
    question = (await memory.resume(edited, "r", diverged=choice)).pending[0]
    assert (await memory.resume(edited, "r", answers={question.id: "yes"})).status == "done"
    assert shop.effects.count("charge") == charges


async def test_like_calls_in_branches_that_wait_their_turn_have_not_moved(memory):
    shop = Shop()

    async def first():
        await ask("Charge?")
        await shop.charge()

    async def flow():
        await parallel(first, shop.charge, concurrency=1)

    paused = await memory.run(flow)
    done = await memory.resume(flow, paused.run_id, answers={paused.pending[0].id: "yes"})
    assert (done.status, shop.effects) == ("done", ["charge", "charge"])


@pytest.mark.parametrize(("falls_back", "effects"), [(True, ["invoice"]), (False, ["charge"])])
async def test_a_retry_spares_a_failure_that_had_its_fallback(memory, falls_back, effects):
    shop = Shop()

    async def flow():
        try:
            await shop.charge()
        except OSError:
            if falls_back:
                await shop.invoice()
            if not shop.card_works:
                {}["a bug"]

    shop.card_works = False
    await memory.run(flow, run_id="r")
    shop.card_works = True
    assert ((await memory.resume(flow, "r", retry=True)).status, shop.effects) == ("done", effects)


async def test_a_retry_reaches_a_failure_that_was_noted_and_raised_anew(memory):
    shop = Shop()

    async def flow():
        try:
            await shop.charge()
        except OSError:
            await shop.invoice()
            raise RuntimeError("no payment") from None
        await retry(shop.invoice)()

    shop.card_works = False
    await memory.run(flow, run_id="r")
    shop.card_works = True
    assert (await memory.resume(flow, "r", retry=True)).status == "done"
    assert shop.effects == ["invoice", "charge", "invoice"]


async def test_a_step_that_noted_a_failure_can_note_the_retrys_success(memory):
    shop, notes = Shop(), []

    @step
    async def note(text: str) -> None:
        notes.append(text)
        shop.card_works = True

    @step(retry=Retry(2, delay=0))
    async def order() -> None:
        try:
            await shop.charge()
        except OSError:
            await note("failed")
            raise
        await note("paid")

    shop.card_works = False
    assert ((await memory.run(order)).error, notes) == (None, ["failed", "paid"])


def one_node(name, node):
    return AgentGraph(dict).add_node(name, node).add_edge(START, name)


async def test_a_graph_refuses_the_run_of_another_with_its_name(memory):
    paused = await memory.run(one_node("review", lambda state: ask("Fine?")), {})
    with pytest.raises(Diverged, match="'review', which this graph lacks"):
        await memory.resume(one_node("wipe", lambda state: None), paused.run_id)


async def test_a_subgraph_goes_on_once_its_limit_is_raised(memory):
    def counting(max_steps):
        inner = AgentGraph(dict, max_steps=max_steps).add_edge(START, "add")
        inner.add_node("add", lambda state: {"n": state["n"] + 1})
        inner.add_router("add", lambda state: "add" if state["n"] < 5 else END)
        return one_node("inner", inner)

    assert (await memory.run(counting(2), {"n": 0}, run_id="r")).status == "limit"
    assert (await memory.resume(counting(2), "r")).status == "limit"
    assert (await memory.resume(counting(9), "r")).output == {"n": 5}


async def test_a_scripted_agent_node_goes_on_once_its_limit_is_raised(memory):
    model = ScriptedModel([ToolCall("absent"), ToolCall("absent"), "Done."])

    def team(max_turns):
        return AgentGraph().add_node("a", Agent(model, max_turns=max_turns)).add_edge(START, "a")

    assert (await memory.run(team(2), "Go", run_id="r")).status == "limit"
    assert ((await memory.resume(team(9), "r")).status, len(model.requests)) == ("done", 3)
