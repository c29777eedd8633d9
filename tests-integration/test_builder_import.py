"""The builder reads and checks YAML as the loader does."""

import json
import random
from pathlib import Path

import pytest

from troth.serve import SpecError, load_spec, spec_schema
from troth.serve._specs.format.reading import parse

from .builder_driver import Builder, write_code

WRITTEN = [
    "\ufeff# Note\r\n---\r\na: 1 # more\r\n\r\nb:\r\n- x\r\n-   y: 1\r\n    z: [1,\r\n  2,]\r\n",
    "a: &a {x: 1, y: 2}\nb: &b\n  y: 3\n  z: &s text\nc:\n  x: 0\n  <<: [*b, *a]\nd: *s\n...\n",
    "a: >-\n  one\n  two\n\n  three\n    kept\n  four\nb: |+\n\n  x\n\nc: |2\n   y\nd: |\ne: >\n z",
    "a: one\n  two\n\n  three # c\nb: 'it''s\n  so'\nc: \"\\u00e9\\x41\\t \\\n  \\ b\\N\"\n",
    "a: [no, on, ~, Null, TRUE, 0x1F, 0o7, 007, 1e3, 1_0, .5, +1, 1.10, .inf, 1:30, 2001-01-01]",
    '{"a":1,"b":[{"c":null}], d, e: , f: [g: h], url: http://x:1/y#z}',
    "__proto__: {polluted: 1}\nconstructor: a#b\n1: -x\ntrue: ?y\n'q k' : - \n".replace("- ", "b"),
    "- - a\n  - b\n-\n  c: d\n- \n- &x\n  - e\n- *x\n- |\n text\n",
    "a:\n  # note\n  b:\n\n  - c\n  d:\te\nf:\n  plain on the next line\n---\n",
]
PIECES = [
    *"ab :-#'\"\\\n\n,[]{}&*!|>%@?~\té日🦦\xa0",
    "no",
    "1.5",
    "007",
    "null",
    ": ",
    "word " * 5,
]
GRAPH = "name: g\nmodel: ollama:qwen3\ngraph:\n  start: a\n  nodes:\n    a: {type: agent}\n"
READ = """texts => texts.map((text) => {
  try {
    return writeYaml(new Map([["it", readYaml(text).value]]));
  } catch (error) {
    if (error instanceof ImportFault) return null;
    throw error;
  }
})"""


def loaders_reading(text):
    return parse(Path("spec.yaml"), text).data


def random_value(draw, depth=0):
    def text():
        return "".join(draw.choices(PIECES, k=draw.randrange(7)))

    kind = draw.randrange(0 if depth else 4, 6 if depth < 4 else 4)
    if kind == 4:
        return [random_value(draw, depth + 1) for _ in range(draw.randrange(4))]
    if kind == 5:
        keys = [f"k{' '.join(text().split())[:9]}" for _ in range(draw.randrange(4))]
        return {key: random_value(draw, depth + 1) for key in keys}
    return text() if kind else draw.choice([None, True, 0, -3, 1.0, 2.5e-9, 2**70 + 1])


def random_document(draw):
    import yaml

    value = random_value(draw)
    return yaml.safe_dump(
        draw.choice([value, {"a": value, "again": value}]),
        default_flow_style=draw.choice([True, False, False, None]),
        indent=draw.choice([2, 4]),
        width=draw.choice([20, 80]),
        allow_unicode=draw.random() < 0.8,
    )


def random_block(draw):
    lines = draw.choices(["", " ", "  a", "  b c ", "    d", "  # e", "   ", "  \tf"], k=5)
    header = draw.choice("|>") + draw.choice(["", "-", "+", "2", " # note"])
    return "\n".join([f"a: {header}", "  first", *lines, draw.choice(["", "b: 1"])])


def damaged(draw, text):
    at = draw.randrange(len(text))
    return text[:at] + draw.choice(["", *PIECES]) + text[at + draw.randrange(2) :]


async def test_yaml_is_read_and_written_as_the_loader_reads_it(page, tmp_path):
    await Builder(page, tmp_path).open()
    draw = random.Random(9)
    sound = [*WRITTEN, *(make(draw) for make in [random_document, random_block] * 400)]
    texts = [*sound, *(damaged(draw, draw.choice(sound)) for _ in range(1500))]

    compared = 0
    for text, written in zip(texts, await page.evaluate(READ, texts), strict=True):
        try:
            wanted = loaders_reading(text)
        except SpecError:
            assert text not in sound
            continue
        assert written is not None or text not in sound, text
        if written is not None:  # It may refuse a damaged text, and must never misread one.
            got = loaders_reading(written)["it"]
            assert json.dumps(got, sort_keys=True) == json.dumps(wanted, sort_keys=True), text
            compared += 1
    assert compared > len(sound) + 500
    assert await page.evaluate("({}).polluted") is None


async def test_a_failed_import_names_its_line_and_changes_nothing(page, tmp_path):
    builder = await Builder(page, tmp_path).open(GRAPH)
    before, fault = await builder.yaml(), page.locator("#import-fault")
    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    faults = {
        GRAPH + "    a: {type: tool}": 'Line 7: "a" is on line 6 already',
        GRAPH + "    end: {type: agent}": 'Line 7: "end" cannot name a node. It is reserved',
        GRAPH + "    b:\n      type: ruoter": 'Line 8: "type" must be one of',
        GRAPH + "    b: {type: agent, next: [a, b]}": "For several, use a parallel node",
        GRAPH + "\tb: 1": "Line 7: this line is indented with a tab",
        "a: 1\nb: 'open\nc: 2": "Line 2: this quote is never closed",
        "a: [1,\nb: 2": 'Line 1: this "[" lacks',
        "a: Note: this": 'Line 1: a ": " cannot stand here',
        "a: !!python/name:os.system": "Line 1: the builder reads no tags",
        "&a: 1": 'Line 1: a value cannot start with "&"',
        "a: 1\n---\nb: 2": "Line 2: a second document",
        "[" * 5000: "nested more than 32 deep",
        "a0: &a0 x\n" + laughs: "over 20,000 values",
        "name: t\nmodel: a:b\nteam: {}": "one agent or a team",
    }
    await page.click("#import")
    for text, message in faults.items():
        await page.fill("#import-text", text)
        await page.click("#import-confirm")
        await builder.expect(fault).to_contain_text(message)
    for data, message in [(b"#" * 1_000_001, "over 1 MB"), (b"a: \xe9", "Save it as UTF-8")]:
        file = {"name": "bad.yaml", "mimeType": "text/plain", "buffer": data}
        await page.set_input_files("#import-file", file)
        await builder.expect(fault).to_contain_text(message)
    assert await builder.yaml() == before

    agent = "name: help # Ours.\nmodel: ollama:qwen3\nversion: 1.10\ncontract: text_answer\n"
    agent += "limits: {max_turns: 3, budget: {cost: 1}}\ntoolkits: {files: .}"
    file = {"name": "help.yml", "mimeType": "text/plain", "buffer": agent.encode("utf-16")}
    await page.set_input_files("#import-file", file)
    await builder.button("Open it as a graph of one node").click()
    assert (await builder.spec())["graph"]["nodes"] == {
        "help": {"type": "agent", "limits": {"max_turns": 3}, "toolkits": {"files": "."}}
        | {"next": "end"}
    }
    with load_spec(tmp_path / "help.yml", text=await builder.yaml()) as spec:
        assert (spec.budget.cost, spec.runnable.version) == (1, "1.10")
        assert spec.contract is not None
    await page.click("#export")
    await builder.expect(page.locator("#export-notes")).to_contain_text("comments")
    await page.keyboard.press("Escape")

    dropped = await page.evaluate_handle(
        "text => { const data = new DataTransfer(); "
        "data.items.add(new File([text], 'g.yaml')); return data }",
        GRAPH,
    )
    await page.dispatch_event("#canvas", "drop", {"dataTransfer": dropped})
    await builder.expect(page.locator("#file")).to_have_text("g.yaml")
    assert await builder.yaml() == before


def with_node(node):
    return GRAPH.replace("{type: agent}", node)


def with_test(test):
    return with_node(f"{{type: router, routes: [{{when: {{key: input, {test}}}, to: end}}]}}")


def with_branches(b, c, d="{type: agent, writes: d}"):
    return with_node("{type: parallel, next: [b, c]}") + f"    b: {b}\n    c: {c}\n    d: {d}\n"


ASKING = "{type: approval, prompt: Sure, next: d}"
REFUSED = {
    with_branches(ASKING, "{type: agent, next: d}"): 'even after a "no"',
    with_branches(ASKING, ASKING.replace("Sure", "Sure, writes: c, rejected: d")): "branches join",
    with_branches(ASKING.replace("d}", "e}"), "{type: agent, next: d}")
    + "    e: {type: agent, writes: e, next: d}": "leads to d, even after",
    with_branches("{type: agent}", "{type: agent, next: d}"): 'writes "output" too',
    with_node("{type: agent, instructions: Hi., instructions_file: a.md}"): "Keep one",
    with_node("{type: agent, instructions_file: [a]}"): "path of a file",
    with_node("{type: agent, instructions: prompt.md}"): "the text itself",
    GRAPH.replace("  start: a\n", ""): "Connect it to the first node",
    GRAPH.replace("start: a", "start: end"): "It must lead to a node",
    GRAPH.replace("name: g\n", ""): "It needs a name",
    GRAPH.replace("model: ollama:qwen3\n", ""): "It has no model",
    GRAPH.replace("ollama:qwen3", "qwen3"): "PREFIX:NAME",
    GRAPH + "    b: {type: agent}": "Nothing leads here",
    GRAPH + "  max_steps: 0": "whole number",
    GRAPH + "  merge: {x: add}": "must be one of",
    GRAPH + "instructions: Hi.": "goes on an agent node",
    with_node("{type: agent, next: ned}"): 'There is no node "ned"',
    with_node("{type: agent, instructons: x}"): 'Did you mean "instructions"?',
    with_node("{type: agent, writes: a.b}"): "no dots",
    with_node("{type: agent, reads: []}"): "takes state keys",
    with_node("{type: agent, instructions: '${ x'}"): "Write a variable as",
    with_node('{type: agent, instructions: "C:\\0"}'): "NUL",
    with_node("{type: tool}"): "Name its function",
    with_node("{type: tool, use: 'CODE:echo', arguments: {value: 5}}"): "needs a state key",
    with_node("{type: approval}"): "Write the question",
    with_node("{type: parallel, next: [end]}"): "two or more",
    with_node("{type: router, use: 'CODE:pick'}"): "may choose",
    with_node("{type: router, use: 'CODE:pick', targets: [end], otherwise: end}"): "mixes",
    with_node("{type: router, routes: [{when: {key: a, exists: true}}]}"): "leads nowhere",
    with_test("equals: 1, less_than: 2"): "exactly one test",
    with_test("less_than: many"): "needs a number",
    with_test("exists: yes"): "true or false",
}
ACCEPTED = {
    with_node("{type: agent, reads: inptu}"): 'No node writes "inptu"',
    with_node("{type: router}"): "It has no routes",
    with_node("{type: agent, next: '${UNSET:-end}'}"): "cannot follow",
    with_test("contains: ''"): "any text fits",
}
SOUND = [
    with_test("in: red"),
    with_node("{type: router, use: 'CODE:pick', targets: end}"),
    with_branches(ASKING, "{type: agent}"),
    with_branches(ASKING.replace("}", ", rejected: d}"), "{type: agent, next: d}"),
    with_branches("{type: agent, next: d}", "{type: agent, writes: c, next: d}", ASKING).replace(
        "Sure, next: d", "Sure, next: a"
    ),
]


@pytest.mark.filterwarnings("ignore:.*No node writes 'inptu'")
async def test_its_errors_are_the_loaders_and_its_warnings_are_not(page, tmp_path):
    code = write_code(tmp_path)
    builder = await Builder(page, tmp_path).open()
    cases = {text.replace("CODE", code): said for text, said in (REFUSED | ACCEPTED).items()}
    found = await page.evaluate("all => all.map((text) => faultsOf(readSpec(text).spec))", [*cases])

    for (text, message), faults in zip(cases.items(), found, strict=True):
        levels = [fault["level"] for fault in faults if message in fault["message"]]
        assert levels == ["warning" if text in ACCEPTED else "error"], (text, faults)
        if text in ACCEPTED:
            assert len(faults) == 1
            load_spec(tmp_path / "g.yaml", text=text).close()
        else:
            with pytest.raises(SpecError):
                load_spec(tmp_path / "g.yaml", text=text)

    for text in (text.replace("CODE", code) for text in SOUND):
        assert await page.evaluate("text => faultsOf(readSpec(text).spec)", text) == [], text
        load_spec(tmp_path / "g.yaml", text=text).close()

    top = spec_schema()["properties"]
    graph = top["graph"]["properties"]
    kinds = [case["then"]["properties"] for case in graph["nodes"]["additionalProperties"]["allOf"]]
    known = await page.evaluate(
        "[[...SPEC_KEYS, ...AGENT_KEYS, 'team'], GRAPH_KEYS, ...[...KINDS].map("
        "([kind, { keys }]) => kind === 'agent' ? [...keys, ...AGENT_KEYS] : keys)]"
    )
    assert [set(keys) for keys in known] == [set(keys) for keys in (top, graph, *kinds)]

    await builder.paste(with_node("{type: approval}"))
    await builder.expect(builder.node("a")).to_have_attribute("data-fault", "error")
    await page.click("#problem-list button")
    await page.keyboard.type("Sure?")
    assert (await builder.spec())["graph"]["nodes"]["a"]["prompt"] == "Sure?"
    assert await builder.problems() == []
