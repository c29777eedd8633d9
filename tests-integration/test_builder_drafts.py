"""The builder keeps recent work in the browser, whatever replaces it on the canvas."""

from .builder_driver import Builder

GRAPH = "name: saved\nmodel: ollama:qwen3\ngraph: {start: a, nodes: {a: {type: agent}}}\n"


async def listed(builder):
    await builder.button("Drafts").click()
    names = await builder.page.locator("#draft-list strong").all_text_contents()
    await builder.page.keyboard.press("Escape")
    return names


async def name_after_opening(builder, text=GRAPH):
    await builder.open(text)
    return (await builder.spec())["name"]


async def test_edits_outlast_reloads_new_graphs_and_changes_of_the_file(page, tmp_path):
    builder = await Builder(page, tmp_path).open(GRAPH)
    notices = page.locator("#notices")
    await builder.field("Name").fill("one")
    assert await name_after_opening(builder) == "one"
    await builder.expect(notices).to_contain_text("your edits from last time")

    await builder.button("New").click()
    assert await name_after_opening(builder) == "saved"
    await builder.expect(notices).to_contain_text("1 earlier draft")
    for name in ("two", "three"):
        assert await name_after_opening(builder, f"{GRAPH}# {name}") == "saved"
        await builder.field("Name").fill(name)
    assert await name_after_opening(builder) == "saved"
    assert await listed(builder) == ["three", "two", "one"]

    await builder.button("Show drafts").click()
    rows = page.locator("#draft-list li")
    await rows.first.get_by_role("button", name="Delete").click()
    await rows.nth(1).get_by_role("button", name="Delete").click()
    await rows.nth(1).get_by_role("button", name="Undo").click()
    await rows.last.get_by_role("button", name="Open").click()
    assert await name_after_opening(builder) == "one"
    assert await listed(builder) == ["one", "two"]

    importing = "texts => texts.forEach((text) => importText(text))"
    await page.evaluate(importing, [GRAPH.replace("saved", f"n{n}") for n in range(25)])
    assert len(names := await listed(builder)) == 20
    assert "n24" in names

    await page.add_init_script(
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('Denied'); }})"
    )
    await builder.open(GRAPH)
    await builder.field("Name").fill("unkept")
    await builder.expect(notices).to_contain_text("cannot keep your work")


async def test_two_tabs_keep_their_own_work(page, tmp_path):
    first = await Builder(page, tmp_path).open(GRAPH)
    await first.field("Name").fill("shared")
    async with page.expect_popup() as opening:
        await page.evaluate("open(location.href, '', 'noopener')")
    second = await Builder(await opening.value, tmp_path).visit(page.url)
    assert (await second.spec())["name"] == "shared"

    await second.field("Name").fill("second")
    await page.wait_for_function("() => localStorage.length === 2")
    assert await name_after_opening(first) == "shared"
    await first.field("Name").fill("first")

    assert [await name_after_opening(tab) for tab in (first, second)] == ["first", "second"]
    assert sorted(await listed(first)) == ["first", "second"]
