"""Starting, reading, answering, cancelling and deleting runs. The model is scripted."""

import asyncio
import contextlib
import json
import re
import sqlite3
import sys
from dataclasses import dataclass, replace

import pytest

from troth.contract_verifier import ExecutionContract, Gate
from troth.core import START, AgentGraph, Budget, Runner, ask, parallel, step, workflow


async def test_a_run_is_started_read_listed_and_deleted(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("hello")
    assert (run["status"], run["input"]) == ("done", "hello")
    assert run["text"] == run["output"] == "You said hello, in message 1."
    assert run["usage"] == {"requests": 1, "input_tokens": 10, "output_tokens": 5, "cost": 2e-5}
    assert await client.read(f"/runs/{run['id']}") == run
    assert await client.read("/runs") == {"runs": [run], "next": None}
    await client.expect(204, "DELETE", f"/runs/{run['id']}")
    assert "run_not_found" in await client.refusal(404, "GET", f"/runs/{run['id']}")


async def test_an_approval_is_listed_answered_and_acted_on_once(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("refund")
    (question,) = run["pending"]
    assert question["payload"] == {"tool": "refund", "arguments": {"order": 7}}
    assert await client.read("/questions") == {"questions": [question], "next": None}
    answered = await asyncio.gather(*(client.answer(run, "yes") for _ in range(5)))
    assert {each["text"] for each in answered} == {"The tool said: Paid 7."}
    assert shop.refunds == [7]
    assert (await client.read("/questions"))["questions"] == []
    assert "already answered" in (await client.answer(run, "no", 422))["error"]["message"]


@pytest.mark.parametrize("answers", [{"ID": "maybe"}, {"q-other": "yes"}, {"ID": "yes", "q": 1}])
async def test_a_bad_answer_leaves_the_question_open(serve, shop, answers):
    client = await serve(shop.agent())
    run = await client.start("refund")
    body = {"answers": {id.replace("ID", run["pending"][0]["id"]): a for id, a in answers.items()}}
    said = await client.refusal(422, "POST", f"/runs/{run['id']}/answers", json=body)
    assert said.startswith("answer_rejected")
    assert await client.read(f"/runs/{run['id']}") == run


async def test_two_people_answer_two_questions_at_the_same_moment(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("two refunds")
    await asyncio.gather(*(client.answer(run | {"pending": [q]}, "yes") for q in run["pending"]))
    assert (await client.read(f"/runs/{run['id']}", wait=30))["status"] == "done"
    assert sorted(shop.refunds) == [1, 2]


async def test_an_answer_waits_for_the_sibling_that_delays_the_pause(serve, store):
    asked, release = asyncio.Event(), asyncio.Event()

    @step
    async def slow() -> None:
        asked.set()
        await release.wait()

    async def both():
        return await parallel(lambda: ask("Go?"), slow)

    client = await serve(both)
    run = await client.start(None, wait=0)
    await asked.wait()
    async with Runner(store) as runner:
        (id,) = (await runner.journal(run["id"])).questions
    answering = asyncio.create_task(client.answer(run | {"pending": [{"id": id}]}, "go"))
    assert (await client.read(f"/runs/{run['id']}"))["status"] == "running"
    release.set()
    assert (await answering)["output"] == ["go", None]


async def test_a_key_makes_a_retry_safe_even_on_two_servers_at_once(serve, shop):
    first, second = await serve(shop.agent(), runs=1), await serve(shop.agent(), runs=1)
    request = {"json": {"input": "hold", "conversation": "c"}, "headers": {"Idempotency-Key": "k"}}
    replies = await asyncio.gather(*(c.post("/runs", **request) for c in [first, second] * 3))
    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [201]
    (id,) = {reply.json()["id"] for reply in replies}
    shop.release.set()
    for client in (first, second):
        assert (await client.expect(200, "POST", "/runs?wait=30", **request))["status"] == "done"
    assert (shop.holds, len((await first.read("/runs"))["runs"])) == (1, 1)
    request["json"]["input"] = "other"
    said = await first.refusal(409, "POST", "/runs", **request)
    assert said.startswith(f"idempotency_key_reused: This Idempotency-Key started {id}")


async def test_a_run_under_way_is_cancelled_before_it_can_be_deleted(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("hold", wait=0)
    path = f"/runs/{run['id']}"
    await shop.holding.wait()
    assert (await client.read(path, wait=0.01))["status"] == "running"
    assert "Cancel it first" in await client.refusal(409, "DELETE", path)
    assert "run_busy" in await client.refusal(409, "POST", f"{path}/resume")
    assert (await client.expect(200, "POST", f"{path}/cancel"))["status"] == "cancelled"
    await client.expect(204, "DELETE", path)


async def test_a_cancelled_run_takes_no_answer(serve, shop):
    client = await serve(shop.agent())
    run = await client.start("refund")
    await client.expect(200, "POST", f"/runs/{run['id']}/cancel")
    assert "is cancelled" in (await client.answer(run, "yes", 422))["error"]["message"]
    assert shop.refunds == []


async def test_a_failed_run_is_retried_from_the_call_that_failed(serve):
    calls = []

    @step
    async def work(name: str) -> str:
        calls.append(name)
        if calls == ["paid", "flaky"]:
            raise ConnectionError("postgresql://bob:hunter2@db is down")
        return name

    async def job():
        return [await work("paid"), await work("flaky")]

    client = await serve(job)
    run = await client.start(None)
    error = {"type": "ConnectionError", "message": "postgresql://bob:[masked]@db is down"}
    assert (run["status"], run["error"]) == ("failed", error)
    run = await client.expect(200, "POST", f"/runs/{run['id']}/resume?wait=9", json={"retry": True})
    assert (run["output"], calls) == (["paid", "flaky"], ["paid", "flaky", "flaky"])


async def test_lists_are_paged_and_filtered_and_hide_other_workflows(serve, shop):
    ours, theirs = await serve(shop.agent()), await serve(shop.agent(name="other"))
    ids = []
    for prompt in ("one", "refund", "three"):
        ids.append((await ours.start(prompt))["id"])
        foreign = await theirs.start("refund")
    page = await ours.read("/runs", limit=2)
    assert ([run["id"] for run in page["runs"]], page["next"]) == ([ids[2], ids[1]], ids[1])
    page = await ours.read("/runs", limit=2, before=page["next"])
    assert ([run["id"] for run in page["runs"]], page["next"]) == ([ids[0]], None)
    assert [run["id"] for run in (await ours.read("/runs", status="paused"))["runs"]] == [ids[1]]
    await ours.answer(foreign, "yes", 404)
    for method, tail in [("GET", ""), ("DELETE", ""), ("POST", "/cancel"), ("GET", "/events")]:
        await ours.refusal(404, method, f"/runs/{foreign['id']}{tail}")


async def test_a_conversation_is_continued_listed_and_forgotten(serve, shop):
    client = await serve(shop.agent())
    first = await client.start("  I am\nAda", conversation="ada")
    await client.start("hi", conversation="bob")
    second = await client.start("again", conversation="ada")
    assert second["text"] == "You said again, in message 3."
    page = await client.read("/conversations", limit=1)
    assert [(each["id"], each["title"]) for each in page["conversations"]] == [("ada", "I am Ada")]
    page = await client.read("/conversations", before=page["next"])
    assert [each["id"] for each in page["conversations"]] == ["bob"]
    whole = await client.read("/conversations/ada")
    assert whole["runs"] == [first, second]
    assert [said["role"] for said in whole["messages"]] == ["user", "assistant"] * 2
    await client.expect(204, "DELETE", "/conversations/ada")
    await client.refusal(404, "GET", "/conversations/ada")
    assert (await client.start("new", conversation="ada"))["text"].endswith("in message 1.")
    assert len((await client.read("/conversations/ada"))["runs"]) == 1


async def test_a_conversation_takes_one_turn_at_a_time(serve, shop):
    client = await serve(shop.agent())
    await client.start("hold", wait=0, conversation="c")
    body = {"input": "hi", "conversation": "c"}
    assert "conversation_busy" in await client.refusal(409, "POST", "/runs", json=body)
    assert "conversation_busy" in await client.refusal(409, "DELETE", "/conversations/c")


async def test_a_run_has_a_trace_and_a_verdict(serve, shop):
    contract = ExecutionContract.text_answer("Help.")
    judged, plain = await serve(shop.agent(Gate(contract))), await serve(shop.agent(name="plain"))
    for client, prompt, outcome, note in [
        (judged, "look", "VERIFIED", None),
        (judged, "break", "BLOCKED", None),
        (judged, "refund", None, "The run has not ended."),
        (plain, "look", None, "The run has no contract."),
    ]:
        path = f"/runs/{(await client.start(prompt))['id']}"
        verdict = await client.read(f"{path}/verdict")
        assert (verdict["outcome"], verdict["note"]) == (outcome, note)
        assert bool(verdict["rules"]) == bool(outcome)
    for form in ("trace", "trace.html"):
        text = (await plain.get(f"{path}/{form}")).text
        assert "look_up" in text
        assert "hunter2" not in text


async def test_a_contract_s_own_rules_are_judged_by_the_served_code(serve, shop):
    rules = {"polite": lambda run: run.final_output.startswith("You said")}
    client = await serve(shop.agent(Gate(ExecutionContract.text_answer("Help.", rules=rules))))
    verdict = await client.read(f"/runs/{(await client.start('please'))['id']}/verdict")
    assert [rule["status"] for rule in verdict["rules"] if rule["id"] == "polite"] == ["pass"]


async def test_a_run_at_its_limit_goes_on_once_the_served_budget_is_raised(serve, shop):
    def with_steps(steps):
        return replace(workflow(shop.agent()), budget=Budget(steps=steps))

    client = await serve(with_steps(1))
    path = f"/runs/{(await client.start('look'))['id']}/resume?wait=30"
    assert (await client.expect(200, "POST", path))["status"] == "limit"
    assert (await (await serve(with_steps(9))).expect(200, "POST", path))["status"] == "done"


async def test_input_is_checked_against_its_type_before_a_run_is_stored(serve):
    @dataclass
    class Order:
        count: int

    async def double(order: Order) -> Order:
        return Order(2 * order.count)

    client = await serve(double)
    assert (await client.start({"count": 4}))["output"] == {"count": 8}
    said = await client.refusal(422, "POST", "/runs", json={"input": {"count": "four"}})
    assert said.startswith("invalid_input")
    assert "count" in said
    said = await client.refusal(422, "POST", "/runs", json={"conversation": "c"})
    assert "keeps no conversation" in said
    assert len((await client.read("/runs"))["runs"]) == 1
    served = await client.read("/agent")
    assert (served["kind"], served["takes_text"], served["yaml"]) == ("function", False, None)
    assert served["schema"]["properties"]["input"]["properties"] == {"count": {"type": "integer"}}


async def test_a_final_state_too_large_to_store_twice_is_still_given(serve):
    graph = AgentGraph(dict).add_node("write", lambda state: {"output": "x" * 100_000})
    client = await serve(graph.add_edge(START, "write"))
    run = await client.start({})
    again = await asyncio.gather(*(client.read(f"/runs/{run['id']}") for _ in range(3)))
    assert {each["text"] for each in [run, *again]} == {"x" * 100_000}
    assert "x" * 100_000 in (await client.get(f"/runs/{run['id']}/events")).text


@pytest.mark.parametrize("place", ["itself", "branch", "thread"])
async def test_code_that_exits_fails_its_run_and_the_log_has_the_line(serve, caplog, place):
    def leave():
        sys.exit(3)

    async def leave_here():
        leave()

    async def in_a_branch():
        await parallel(leave_here, leave_here)

    client = await serve({"itself": leave_here, "branch": in_a_branch, "thread": leave}[place])
    run = await client.start(None)
    assert run["error"]["message"] == "The run's code called sys.exit(3)."
    assert f"Run {run['id']} stopped as failed" in caplog.text
    assert re.search(r"test_runs.py:\d+, in leave\n", caplog.text)


async def test_one_agent_cannot_use_another_s_conversation(serve, shop):
    ours, theirs = await serve(shop.agent()), await serve(shop.agent(name="other"))
    await ours.start("a secret", conversation="user-1")
    body = {"input": "hi", "conversation": "user-1"}
    assert "conversation_taken" in await theirs.refusal(409, "POST", "/runs", json=body)
    await theirs.refusal(404, "DELETE", "/conversations/user-1")
    await ours.expect(204, "DELETE", "/conversations/user-1")
    assert (await theirs.start(**body))["text"].endswith("in message 1.")


async def test_a_conversation_that_a_command_began_is_not_served(serve, shop, store):
    async with Runner(store) as runner:
        await runner.run(shop.agent(name="hr"), "a secret", conversation="c")
    body = {"input": "hi", "conversation": "c"}
    said = await (await serve(shop.agent())).refusal(409, "POST", "/runs", json=body)
    assert said.startswith("conversation_taken")


async def test_a_wait_ends_when_its_client_leaves_and_none_starts_without_room(serve, shop):
    client = await serve(shop.agent(), streams=1)
    path = f"/runs/{(await client.start('hold', wait=0))['id']}"
    streams = client.server.config.app.state.troth_site.streams
    waiting = asyncio.create_task(client.read(path, wait=300))
    while not streams.open:
        await client.read("/healthz")
    assert (await client.read(path, wait=300))["status"] == "running"
    waiting.cancel()
    while streams.open:
        await client.read("/healthz")


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
async def test_a_damaged_run_hides_no_other_and_can_be_deleted(serve, shop, tmp_path, caplog):
    client = await serve(shop.agent())
    damaged, sound = await client.start("refund"), await client.start("refund")
    with contextlib.closing(sqlite3.connect(tmp_path / "runs.db")) as db, db:
        db.execute("UPDATE records SET crc32 = 0 WHERE id = (SELECT min(id) FROM records)")
    assert (await client.read("/questions"))["questions"] == sound["pending"]
    assert damaged["id"] in caplog.text
    await client.refusal(503, "GET", f"/runs/{damaged['id']}")
    await client.expect(204, "DELETE", f"/runs/{damaged['id']}")


async def test_a_repeated_answer_starts_a_run_that_was_answered_elsewhere(serve, shop, store):
    client = await serve(shop.agent())
    run = await client.start("refund")
    async with Runner(store) as runner:
        await runner.answer(run["id"], {run["pending"][0]["id"]: "yes"})
    assert ((await client.answer(run, "yes"))["status"], shop.refunds) == ("done", [7])


async def test_only_a_graph_s_output_key_is_its_text_and_lists_cut_long_values(serve):
    async def check(log: str) -> dict:
        return {"output": "3 failed", "exit": 1}

    client = await serve(check)
    run = await client.start("x" * 100_000)
    assert json.loads(run["text"]) == run["output"]
    (listed,) = (await client.read("/runs"))["runs"]
    assert listed == run | {"input": "x" * 8192 + "…"}
