"""The builder's Python export means what its YAML means. The model is scripted."""

import json
import random
import shlex
import subprocess
import sys

import pytest

from troth.core import Agent, Runner
from troth.core.errors import TrothError
from troth.core.loading import load_module
from troth.serve import SpecError, load_spec

from .builder_driver import Builder, agreed_outcomes, assert_tidy_python, write_code

VALUES = [" Refund\n", "a REFUND", "straße", "", "7", " 7.5 ", "nan", 7, 7.0, 1, 0, True, False]
VALUES += [None, ["Refund", 1], [True], [1], {"a": 1}, {"a": True}, 2**70 + 1]
TESTS = [
    *(("equals", wanted) for wanted in ("refund", "STRASSE", 7, True, None, [1], {"a": 1})),
    *(("not_equals", wanted) for wanted in ("refund", 1)),
    *(("in", wanted) for wanted in (["REFUND", 0], [[True], "7"], "Refund")),
    *(("contains", wanted) for wanted in ("refund ", 1, True)),
    ("exists", True),
    ("exists", False),
]
NO_NUMBERS = ["$900", "", "nan", "inf", "1e999", True, None, [900], {"a": 1}]
HOSTILE = [
    '"""\'\'\' \\ \\n {x} %s """',
    "</script><img src=x onerror=alert(1)>",
    "two\nlines\n\n  # and: more\t\r\n",
    "no",
    "日本語のとても長い文章" * 12 + " 🦦 \u2028\u202e\x85\x01",
    'It\'s "long", and it goes on. ' * 9 + "x" * 130,
    "$${HOME} and ${BUILDER_TEST} and ${BUILDER_UNSET:-else} for $5",
]


def spec_of(code, nodes, graph=None, **more):
    graph = {"start": next(iter(nodes)), "nodes": nodes, **(graph or {})}
    spec = {"name": "test", "model": {"python": f"{code}:scripted"}, "graph": graph, **more}
    return json.dumps(spec, ensure_ascii=False).replace("\x85", "\\u0085").replace("\u2028", "\\L")


def noting(code, value, **more):
    arguments = {"value": {"value": value}}
    return {"type": "tool", "use": f"{code}:echo", "arguments": arguments, "writes": "notes"} | more


async def exported(builder, text):
    """The original YAML, and the Python. The exported YAML must be the same spec."""
    await builder.open(text)
    yaml_file, python_file = await builder.download_both()
    assert_tidy_python(python_file)
    (original := builder.folder / "original.yaml").write_text(text, encoding="utf-8")
    return original, yaml_file, python_file


async def test_both_forms_agree_on_every_condition(page, tmp_path):
    code, nodes = write_code(tmp_path), {}
    for number, (test, wanted) in enumerate(TESTS):
        after = f"test{number + 1}" if number + 1 < len(TESTS) else "end"
        routes = [{"when": {"key": "in.it", test: wanted}, "to": f"held{number}"}]
        nodes[f"test{number}"] = {"type": "router", "routes": routes, "otherwise": after}
        nodes[f"held{number}"] = noting(code, number, next=after)
    text = spec_of(code, nodes, {"merge": {"notes": "append"}})
    _, *files = await exported(Builder(page, tmp_path), text)

    states = [*({"in": {"it": value}} for value in VALUES), {"in": "it"}, {}]
    outcomes = await agreed_outcomes(*files, [(state,) for state in states])

    held = [state["notes"] for state, _ in outcomes]
    assert all(0 < sum(n in notes for notes in held) < len(held) for n in range(len(TESTS)))
    assert [TESTS[n] for n in held[-1]] == [*TESTS[7:9], ("exists", False)]


async def test_both_forms_compare_numbers_and_fail_on_what_is_none(page, tmp_path):
    code = write_code(tmp_path)
    tests = [("equals", "free"), ("greater_than", 2**70), ("greater_than", 7), ("less_than", 7)]
    routes = [
        {"when": {"key": "order.sum", test: wanted}, "to": f"way{number}"}
        for number, (test, wanted) in enumerate(tests)
    ]
    nodes = {"size": {"type": "router", "routes": routes}}
    nodes |= {f"way{number}": noting(code, number) for number in range(len(tests))}
    _, *files = await exported(Builder(page, tmp_path), spec_of(code, nodes))

    sums = ["Free", 2**70 + 1, " 7.5 ", "1e3", 0, -0.5, 7, "7"]
    outcomes = await agreed_outcomes(*files, [({"order": {"sum": one}},) for one in sums])

    assert [state.get("notes") for state, _ in outcomes] == [0, 1, 2, 2, 3, 3, None, None]
    cases = [*(({"sum": one}, repr(one)) for one in NO_NUMBERS), ({}, "")]
    async with load_spec(files[0]) as spec, Runner() as runner:
        for form in (spec, load_module(str(files[1])).graph):
            for order, shown in cases:
                result = await runner.run(form, {"order": order})
                assert result.status == "failed", order
                assert all(part in str(result.error) for part in ("size", "order.sum", shown))


async def test_the_python_keeps_the_loaders_safety(page, tmp_path):
    code = write_code(tmp_path)
    builder = await Builder(page, tmp_path).open()
    paying = {"type": "agent", "tools": f"{code}:refund"}
    refused = [
        (paying | {"approvals": {"ask": "issue_refund"}}, "no tool 'issue_refund'"),
        (paying | {"approvals": {"ask": "refund", "deny": ["del_x"]}}, "no tool 'del_x"),
        (paying | {"tools": f"{code}:clerk", "approvals": {"ask": "refnud"}}, "no tool 'refnud'"),
        (paying | {"tools": {"use": f"{code}:kit", "name": "both"}}, "for one tool"),
        ({"type": "agent", "instructions_file": "absent.md"}, "absent.md"),
        (noting(code, 1, use=f"{code}:guarded"), "only an agent runs"),
    ]
    for number, (node, said) in enumerate(refused):
        text = spec_of(code, {"a": node})
        with pytest.raises(SpecError, match=said):
            load_spec(tmp_path / "a.yaml", text=text)
        file = await builder.python(text, f"refused{number}")
        with pytest.raises(TrothError, match=said):
            load_module(str(file))

    (tmp_path / "brief.md").write_bytes("\ufeff\r\nBe brief.\r\nCafé ${NO}\r\n".encode())
    kit = {"use": f"{code}:kit", "idempotent": False, "polling": False, "timeout": 3}
    nodes = {
        "a": paying | {"tools": kit, "approvals": {"ask": " REF* "}, "next": "b"},
        "b": paying | {"tools": f"{code}:clerk", "approvals": {"ask": "refund"}, "writes": "b"},
    }
    nodes["a"]["instructions_file"] = "brief.md"
    _, *files = await exported(builder, spec_of(code, nodes))

    [(state, _)] = await agreed_outcomes(*files, [({"input": "hi"},)])
    assert state["output"] == "Be brief.\nCafé ${NO} <hi> ['refund', 'echo']"
    tools = load_module(str(files[1])).a_agent.tools
    assert [(one.idempotent, one.polling, one.timeout) for one in tools] == [(False, False, 3)] * 2
    await builder.node("a").click()
    more = builder.field("More settings (YAML)")
    assert "instructions_file: brief.md" in await more.input_value()


async def test_hostile_text_and_names_stay_what_they_are(page, tmp_path, monkeypatch):
    monkeypatch.setenv("BUILDER_TEST", 'a "value"')
    code = write_code(tmp_path)
    (tmp_path / "json.py").write_text("def echo(value):\n    return [value]\n")
    names = ["class", "a-b", "a_b", "__proto__", "constructor", "graph", "None", "true", "n" * 64]
    nodes = {
        name: {"type": "agent", "instructions": text, "writes": name}
        for name, text in zip(names, HOSTILE, strict=False)
    }
    nodes["true"] = {"type": "approval", "prompt": HOSTILE[0], "shows": ["a-b", "absent"]}
    nodes["n" * 64] = noting(code, dict.fromkeys(HOSTILE[:4], HOSTILE), writes='it\'s "x"')
    for name in (f"{code}:graph", f"{code}:connect", "json.py:echo"):
        nodes[f"tool{len(nodes)}"] = noting(code, 1.0, use=name, writes=f"n{len(nodes)}")
    for name, after in zip(nodes, list(nodes)[1:], strict=False):
        nodes[name]["next"] = after
    text = spec_of(code, nodes, name='a """ \\', description=" ".join(HOSTILE), examples=HOSTILE)
    builder = Builder(page, tmp_path)
    original, yaml_file, python_file = await exported(builder, text)

    [(state, asked)] = await agreed_outcomes(yaml_file, python_file, [({"input": "hi"},)])

    assert await agreed_outcomes(original, python_file, [({"input": "hi"},)]) == [(state, asked)]
    assert [state[name] for name in names[:6]] == [f"{text} <hi> []" for text in HOSTILE[:6]]
    assert state["None"] == '${HOME} and a "value" and else for $5 <hi> []'
    assert asked == [(HOSTILE[0], {"a-b": state["a-b"]})]
    assert json.dumps([state["n9"], state["n11"]]) == "[1.0, [1.0]]"
    await builder.expect(builder.node("a-b")).to_contain_text(HOSTILE[1])

    draw = random.Random(9)
    pieces = [*"\"'\\ \n\t#{}é日🦦", '"""', "word ", "x" * 30, " " * 9]
    texts = ["".join(draw.choices(pieces, k=draw.randrange(60))) for _ in range(150)]
    await builder.paste(spec_of(code, {"a": noting(code, 0)}, examples=texts, name="fuzz"))
    _, python_file = await builder.download_both()
    assert_tidy_python(python_file)
    assert texts == load_module(str(python_file)).EXAMPLES


async def test_settings_are_expressed_or_refused_by_name(page, tmp_path, monkeypatch):
    code = write_code(tmp_path)
    schema = {"type": "object", "properties": {"score": {"type": "integer"}}}
    grader = {"type": "agent", "instructions": "Grade."}
    asking = {"type": "approval", "writes": "ok"}
    nodes = {
        "typed": grader | {"output": f"{code}:Grade", "writes": "typed", "next": "shaped"},
        "shaped": grader | {"output": schema, "writes": "shaped", "next": "pick"},
        "pick": {"type": "router", "use": f"{code}:pick", "targets": ["both", "far", "end"]},
        "both": {"type": "parallel", "next": ["one", "two"]},
        "one": asking | {"prompt": "yes", "next": "helper"},
        "two": asking | {"prompt": "no", "next": "far"},
        "helper": {
            "type": "agent",
            "instructions": "Help.",
            "reads": ["typed.score", "shaped"],
            "tools": [f"{code}:several", {"use": f"{code}:echo", "name": "say", "retry": 2}],
            "limits": {"max_tries": 2, "max_turns": "${BUILDER_UNSET:-3}", "timeout": 5},
            "approvals": {"ask": "refund"},
        },
        "far": {
            "type": "agent",
            "model": {"use": "openai-chat:x", "base_url": "http://127.0.0.1:9", "api_key": "${KEY}"}
            | {"temperature": 0.5, "price": {"input": 1, "output": 2}},
        },
    }
    monkeypatch.setenv("KEY", "scripted")
    builder = Builder(page, tmp_path)
    text = spec_of(code, nodes, {"merge": {"ok": "last_wins"}, "max_steps": 9}, version=1.5)
    _, *files = await exported(builder, text)

    cases = [({"input": "x", "way": way}, lambda asked: asked.prompt) for way in ("both", "end")]
    (both, _), (ended, _) = await agreed_outcomes(*files, cases)

    assert both["output"] == "Help. <typed.score: 7\n\nshaped: {\"score\": 7}> ['refund', 'say']"
    assert (ended["typed"], "output" in ended) == ({"score": 7}, False)
    module = load_module(str(files[1]))
    assert isinstance(module.far_agent, Agent)
    assert 'api_key=os.environ["KEY"]' in files[1].read_text()
    guards = [type(guard).__name__ for guard in module.helper_agent.middleware]
    assert sorted(guards) == ["MaxResult", "MaxTries", "NoLoops", "Policy", "Timeout"]
    with load_spec(files[0]) as spec:
        assert module.graph.version == spec.runnable.version == "1.5"
    advised = module.__doc__.partition("Run it with: troth")[2]
    words = shlex.split(advised.replace('"TEXT"', '"x", "way": "end"'))
    command = [sys.executable, "-m", "troth.cli", *words, "--store", "sqlite:///runs.db"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, '"score": 7' in done.stdout) == (0, True), done.stderr

    nodes["far"] |= {"toolkits": {"web": True}, "limits": {"rate": {"calls": 1}}}
    await builder.paste(spec_of(code, nodes, {"merge": {"ok": "append"}}, contract="research"))
    await page.click("#export")
    await page.click("#export-python")
    notes = await page.locator("#export-notes p").all_text_contents()
    assert notes[1:] == ["Graph: contract", "far: toolkits", "far: limits.rate"]
    await builder.expect(builder.button("Download")).to_be_disabled()
