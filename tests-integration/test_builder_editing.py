"""The offline builder in Chromium, by mouse, keyboard and touch. Its model is scripted."""

from troth.serve import load_spec

from .builder_driver import Builder, agreed_outcomes, assert_tidy_python, write_code

PAIR = """
name: pair
model: ollama:qwen3
graph:
  start: first
  nodes:
    first: {type: agent, next: second}
    second: {type: approval, prompt: "Go on?", rejected: first}
"""


async def test_a_graph_built_with_the_mouse_runs_the_same_as_yaml_and_as_python(page, tmp_path):
    code = write_code(tmp_path)
    builder = await Builder(page, tmp_path).open()
    await builder.field("Model").fill(f"{code}:scripted")
    await builder.drop("agent", (570, 220), Name="classify", Instructions="Sort.", Writes="kind")
    await builder.drop("router", (570, 320), Name="route")
    await builder.drop("approval", (330, 460), Name="check", Question="Pay?", Shows="input, kind")
    await builder.drop("tool", (300, 600), Name="pay", Function=f"{code}:refund")
    for number, name in enumerate(["request", "amount"], 1):
        await builder.button("Add an argument").click()
        await builder.field(f"Argument {number} name").fill(name)
    await builder.field("Argument 2 source").select_option("Fixed value")
    await builder.field("Argument 2 value").fill("25")
    await builder.drop("parallel", (720, 460), Name="both")
    await builder.drop("agent", (600, 580), Name="kind", Instructions="Be kind.")
    await builder.drop("agent", (830, 580), Name="brief", Instructions="Be brief.")
    await builder.connect("@start", "start", "classify")
    await builder.connect("classify", "next", "route")
    await builder.connect("route", "new-route", "check")
    await page.keyboard.type("REFUND")
    await builder.connect("route", "otherwise", "both")
    await builder.connect("check", "next", "pay")
    await builder.connect("pay", "next", "@end")
    await builder.connect("both", "next", "kind")
    await builder.connect("both", "next", "brief")
    labels = await page.locator(".edge-label").all_text_contents()
    assert sorted(labels) == ["kind contains REFUND", "no", "otherwise", "yes"]
    [clash] = await builder.problems()
    assert clash.startswith('brief: kind writes "output" too')
    await page.mouse.click(900, 100)
    await builder.field("output").select_option("Append to a list")
    assert await builder.problems() == []

    files = await builder.download_both()

    assert_tidy_python(files[1])
    assert "troth.serve" not in files[1].read_text()
    cases = [({"input": "refund"}, "yes"), ({"input": "refund"}, "no"), ({"input": "hi"}, "no")]
    (paid, asked), (refused, _), (answered, unasked) = await agreed_outcomes(*files, cases)
    assert asked == [("Pay?", {"input": "refund", "kind": "Sort. <refund> []"})]
    assert paid["output"] == [{"paid": 25, "for": "refund"}]
    assert (refused["approved"], "output" in refused) == (False, False)
    assert (answered["output"], unasked) == (["Be kind. <hi> []", "Be brief. <hi> []"], [])


async def test_a_graph_can_be_built_with_the_keyboard_alone(page, tmp_path):
    builder = await Builder(page, tmp_path).open()

    async def press(*keys):
        for key in keys:
            await page.keyboard.press(key)

    for _ in range(20):
        await press("Tab")
        if await page.evaluate("document.activeElement.id") == "canvas":
            break
    await press("5", "Enter", *"ask", "Tab", *"Sure?", "Escape")
    await builder.expect(builder.button("Approval ask")).to_be_focused()
    await press("2", "d", "Delete", "Tab", "c", "Enter")  # From Start to the first node.
    await press("Tab", "c", "ArrowDown", "Tab", "Enter")  # From its "no" to the tool.
    await press("Tab", "Shift+ArrowRight", "ArrowDown", "Enter", "Tab", *"os:getcwd", "Escape")

    graph = (await builder.spec())["graph"]
    assert (graph["start"], graph["layout"]["tool"]) == ("ask", [50, 250])
    assert graph["nodes"] == {
        "ask": {"type": "approval", "prompt": "Sure?", "rejected": "tool"},
        "tool": {"type": "tool", "use": "os:getcwd"},
    }
    load_spec(tmp_path / "graph.yaml", text=await builder.yaml()).close()
    await press("?")
    await builder.expect(page.get_by_role("dialog", name="Keys and gestures")).to_be_visible()
    await press("Escape")
    await builder.expect(builder.node("tool")).to_be_focused()


async def test_each_kind_of_change_is_undone_in_one_step(page, tmp_path):
    builder = await Builder(page, tmp_path).open(PAIR)
    versions = [await builder.yaml()]

    async def changed():
        versions.append(await builder.yaml())
        assert versions[-1] != versions[-2]
        return (await builder.spec())["graph"]

    x, y = await builder.centre(builder.node("first"))
    await builder.drag((x, y), (x + 200, y))
    assert (await changed())["layout"]["first"][0] == 200
    for name, fault in [("second", "already"), ("end", "reserved"), ("a b", "has letters")]:
        await builder.field("Name").fill(name)
        await builder.expect(page.locator("#form .fault")).to_contain_text(fault)
        assert await builder.yaml() == versions[-1]
    await builder.field("Name").clear()
    await page.keyboard.type("draft")
    graph = await changed()
    assert (graph["start"], graph["nodes"]["second"]["rejected"]) == ("draft", "draft")
    await page.get_by_text("More settings (YAML)").click()
    for text in ("arguments: 5", "limits: {max_turns", "next: end"):
        await builder.field("More settings (YAML)").fill(text)
        await builder.expect(page.locator("#form .fault")).to_contain_text("Not applied")
    await builder.field("More settings (YAML)").fill("limits: {max_turns: 2}")
    assert (await changed())["nodes"]["draft"]["limits"] == {"max_turns": 2}
    await builder.field("Next").select_option("End")
    assert (await changed())["nodes"]["draft"]["next"] == "end"
    await page.locator(".edge-label", has_text="no").click()
    await page.keyboard.press("Delete")
    assert "rejected" not in (await changed())["nodes"]["second"]
    await builder.node("draft").click()
    await builder.button("Delete").click()
    assert "start" not in await changed()
    await page.click("#export")
    await builder.button("Copy").click()
    await builder.expect(builder.button("Copied")).to_be_visible()
    await page.keyboard.press("Escape")
    await builder.button("New").click()
    assert (await changed())["nodes"] == {}
    await page.keyboard.press("Control+v")
    await builder.expect(builder.node("second")).to_be_visible()
    await changed()
    assert versions[-1] == versions[-3]

    for version in reversed(versions[:-1]):
        await page.keyboard.press("Control+z")
        assert await builder.yaml() == version
    await builder.expect(builder.button("Undo")).to_be_disabled()
    for version in versions[1:]:
        await page.keyboard.press("Control+Shift+z")
        assert await builder.yaml() == version


async def test_refused_settings_stay_with_their_node_and_block_the_export(page, tmp_path):
    builder = await Builder(page, tmp_path).open(PAIR)
    more, broken = builder.field("More settings (YAML)"), "limits: {max_tries: 1"
    await builder.node("first").click()
    await page.get_by_text("More settings (YAML)").click()
    await more.fill(broken)
    await builder.field("Name").fill("draft")
    await builder.node("second").click()
    await builder.open(PAIR)

    [problem] = await builder.problems()
    assert problem.startswith("draft: Not applied from More settings. Line 1")
    await page.click("#export")
    for form in ("yaml", "python"):
        await page.click(f"#export-{form}")
        await builder.expect(page.locator("#export-notes")).to_contain_text(problem)
        await builder.expect(builder.button("Download")).to_be_disabled()
    await page.keyboard.press("Escape")
    await builder.node("draft").click()
    await builder.button("Duplicate").click()
    await builder.expect(more).to_have_value(broken)
    await builder.button("Delete").click()
    assert await builder.problems() == [problem]
    await page.click("#problem-list button")
    await builder.expect(more).to_be_focused()
    await more.fill(broken + "}")
    assert await builder.problems() == []
    assert (await builder.spec())["graph"]["nodes"]["draft"]["limits"] == {"max_tries": 1}
    await page.keyboard.press("Control+z")
    await builder.expect(more).to_have_value(broken)


async def test_a_resize_keeps_the_whole_graph_in_view(page, tmp_path):
    builder = await Builder(page, tmp_path).open(PAIR)
    for width, height in [(390, 700), (1280, 400)]:
        await page.set_viewport_size({"width": width, "height": height})
        for name in ("@start", "second", "@end"):
            await builder.expect(builder.node(name)).to_be_in_viewport(ratio=0.99)


async def test_fingers_work_it_on_a_narrow_screen(page, tmp_path):
    await page.set_viewport_size({"width": 390, "height": 800})
    screen = await page.context.new_cdp_session(page)
    await screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    builder = await Builder(page, tmp_path).open()

    async def touch(*moments):
        kinds = ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"]
        for kind, fingers in zip(kinds, [*moments, []], strict=True):
            points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(fingers)]
            await screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    await touch([await builder.centre(builder.button("Add tool"))])
    await touch([await builder.centre(builder.button("Add agent"))], [(150, 350)], [(195, 420)])
    dot = await builder.centre(builder.node("@start").locator(".port"))
    await touch([dot], [(150, 350)], [await builder.centre(builder.node("agent"))])
    await builder.expect(builder.node("@start")).to_have_attribute(
        "aria-description", "First node: agent"
    )
    assert list((await builder.spec())["graph"]["nodes"]) == ["tool", "agent"]

    before = (await builder.node("tool").bounding_box())["width"]
    await touch([(20, 500), (60, 500)], [(20, 500), (80, 500)], [(20, 500), (100, 500)])
    assert (await builder.node("tool").bounding_box())["width"] > before * 1.4
    await builder.button("Fit").click()
    await builder.expect(builder.node("@start")).to_be_in_viewport(ratio=1)
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
