"""`tool_stats`, over runs of scripted models."""

import time

from troth.core import Agent, Runner, ask, tool
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import MaxTries, Policy, Spread, tool_stats


def test_figures_add_up_over_runs(shop):
    order = ToolCall("get_order", {"number": 7})
    scripts = [[order], [order] * 5, [ToolCall("get_order"), ToolCall("wipe")]]
    tools = [shop.get_order, tool(lambda: None, name="wipe")]
    with Runner() as runner:
        for script in scripts:
            model = ScriptedModel([*script, "Done."])
            runner.run_sync(
                Agent(model, tools=tools, middleware=[MaxTries(3), Policy(deny="wipe")]), "Go"
            )
        orders, wipe = tool_stats(runner.journal_sync(run.id) for run in runner.list_sync())
    assert (orders.tool, orders.runs, orders.calls, orders.failures) == ("get_order", 3, 4, 4)
    assert orders.refusals == {"MaxTries": 2, "bad call": 1}
    assert (orders.calls_per_run, orders.failures_in_a_row) == (Spread(median=1, p95=3, max=3), 3)
    assert (wipe.calls, wipe.refusals, wipe.seconds) == (0, {"Policy": 1}, None)


def test_latency_leaves_out_pauses_and_a_replay_counts_once(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "time", lambda: now[0])

    async def work(seconds: int) -> None:
        now[0] += seconds
        if seconds == 5:
            await ask("Go on?")

    script = [ToolCall("work", {"seconds": seconds}) for seconds in (1, 2, 5)]
    agent = Agent(ScriptedModel([*script, "Done."]), tools=[work])
    with Runner() as runner:
        paused = runner.run_sync(agent, "Go")
        now[0] += 3600
        runner.resume_sync(agent, paused.run_id, answers={paused.pending[0].id: "yes"})
        (stats,) = tool_stats(runner.journal_sync(paused.run_id))
    assert (stats.calls, stats.failures, stats.seconds) == (3, 0, Spread(median=2, p95=10, max=10))
