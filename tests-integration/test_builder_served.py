"""The builder runs graphs on a real server, and lights them up. The model is scripted."""

import os

from .builder_driver import Builder, write_code

SPEC = """
name: triage
examples: [A refund]
model: {python: "CODE:scripted"}
graph:
  start: classify
  nodes:
    classify: {type: agent, instructions: Sort., writes: kind, next: route}
    route:
      type: router
      routes: [{when: {key: kind, contains: refund}, to: check}]
      otherwise: broken
    check: {type: approval, prompt: "Pay <i>this</i>?", shows: input, next: pay}
    pay: {type: tool, use: "CODE:refund", arguments: {request: input, amount: {value: 25}}}
    broken: {type: tool, use: "CODE:explode"}
"""
TWO_APPROVALS = """
name: twice
graph:
  start: pay
  nodes:
    pay: {type: approval, prompt: "Pay?", shows: input, next: close}
    close: {type: approval, prompt: "Close?", shows: input, writes: closed}
"""


def write_spec(folder):
    (folder / "triage.yaml").write_text(SPEC.replace("CODE", write_code(folder)))


async def start(builder, text=None):
    await builder.button("Run…").click()
    if text:
        await builder.page.fill("#run-input", text)
    await builder.button("Start run").click()


async def lights_at(builder, status):
    page = builder.page
    await builder.expect(page.locator("#run-status")).to_have_text(status)
    nodes = await page.locator('.node:not([data-state=""])').evaluate_all(
        "all => Object.fromEntries(all.map(({dataset}) => [dataset.node, dataset.state]))"
    )
    edges = await page.locator(".edge.taken").evaluate_all("all => all.map(e => e.dataset.edge)")
    return nodes, set(edges)


async def test_an_edited_draft_runs_and_lights_its_way(served_page, serving, tmp_path):
    page = served_page
    write_spec(tmp_path)
    server = serving("builder", "triage.yaml", "--serve")
    builder = await Builder(page, tmp_path).visit(server.link)
    await builder.node("pay").click()
    await builder.field("Argument 2 value").fill("9007199254740993")

    await start(builder)

    nodes, edges = await lights_at(builder, "paused")
    assert nodes == {"classify": "done", "route": "done", "check": "waiting"}
    assert edges == {"@start start classify", "classify next route", "route route-1 check"}
    await builder.expect(page.locator(".question")).to_contain_text("Pay <i>this</i>?inputA refund")
    await builder.expect(page.locator(".question .primary")).to_have_text("Approve")
    await builder.button("Approve").click()
    nodes, later = await lights_at(builder, "done")
    assert nodes == dict.fromkeys(["classify", "route", "check", "pay", "@end"], "done")
    assert later - edges == {"check next pay", "pay next @end"}
    await builder.expect(page.locator("#run-state")).to_contain_text('"paid": 9007199254740993')

    os.mkfifo(tmp_path / "pipe")
    await start(builder, '{"input": "Hello"}')
    await builder.expect(builder.button("Tool broken, running")).to_be_visible()
    (tmp_path / "pipe").write_text("The <b>till</b> is shut.")
    nodes, edges = await lights_at(builder, "failed")
    assert nodes == {"classify": "done", "route": "done", "broken": "failed"}
    assert "route otherwise broken" in edges
    await builder.expect(page.locator("#run-fault")).to_contain_text("The <b>till</b> is shut.")

    await builder.node("broken").click()
    await builder.field("Function").fill("missing.py:f")
    await builder.expect(builder.node("broken")).to_have_attribute("data-state", "")
    await start(builder)
    await builder.expect(page.locator("#run-fault")).to_contain_text("missing.py")


async def test_a_plain_server_asks_for_its_token_and_runs_only_its_own_graph(
    served_page, serving, tmp_path
):
    page, token = served_page, "a-token-for-this-test"
    write_spec(tmp_path)
    server = serving("serve", "triage.yaml", "--token", token)
    builder = Builder(page, tmp_path)
    await page.goto(f"{server.url}/builder")
    for given, fault in [("wrong", ""), (token, "The server refused that token.")]:
        await builder.expect(page.locator("#token-fault")).to_have_text(fault)
        await page.fill("#token", given)
        await page.keyboard.press("Enter")
    x, y = await builder.centre(builder.node("pay"))
    await builder.drag((x, y), (x - 60, y))  # A move is no change to what runs.

    await start(builder)
    await builder.button("Reject").click()
    nodes, edges = await lights_at(builder, "done")
    assert ("pay" in nodes, "check rejected @end" in edges) == (False, True)

    await start(builder)
    await lights_at(builder, "paused")
    await builder.button("Cancel run").click()
    assert (await lights_at(builder, "cancelled"))[0]["check"] == "stopped"

    await builder.node("check").click()
    await builder.field("Question").fill("Really?")
    await builder.button("Run…").click()
    await builder.expect(builder.button("Start run")).to_be_disabled()
    obstacle = page.locator("#run-obstacle")
    await builder.expect(obstacle).to_contain_text("troth builder triage.yaml --serve")


async def test_an_approval_on_a_phone_is_in_view_shown_whole_and_answered_alone(
    served_page, serving, tmp_path
):
    page = served_page
    (tmp_path / "twice.yaml").write_text(TWO_APPROVALS)
    await page.set_viewport_size({"width": 390, "height": 660})
    builder = await Builder(page, tmp_path).visit(serving("serve", "twice.yaml").url + "/builder")
    card, approve = page.locator(".question.open"), builder.button("Approve")

    await start(builder, "To \u202e1234")

    await builder.expect(card).to_contain_text("Needs approvalPay?inputTo U+202E1234")
    await builder.expect(approve).to_be_in_viewport(ratio=1)
    await approve.click()
    await builder.expect(card).to_contain_text("Close?")
    await builder.expect(page.get_by_role("region", name="Pay?")).to_be_focused()
    await page.mouse.move(*await builder.centre(approve))
    await page.mouse.down(click_count=2)  # The second half of a double click.
    await page.mouse.up(click_count=2)
    await builder.button("Reject").click()
    await builder.expect(page.locator("#run-state")).to_contain_text("approvedtrueclosedfalse")

    await builder.button("Edit").click()
    await page.get_by_text("More settings (YAML)").click()
    await builder.field("More settings (YAML)").fill("limits: {budget")
    await builder.button("Run…").click()
    await builder.expect(builder.button("Start run")).to_be_disabled()
