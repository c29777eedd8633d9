"""What a person is told of a spec that cannot be used."""

import copy
import json
import random
import traceback
import warnings
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from troth.serve import SpecError, load_spec, spec_schema

KEY = "0123456789abcdef0123456789"


def graph(*nodes):
    return "graph:\n  start: a\n  nodes:\n" + "".join(f"    {node}\n" for node in nodes)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("instrutions: Hi", 3, "instrutions: There is no such key. Did you mean 'instructions'?"),
        ("system_prompt: Hi", 3, "Did you mean 'instructions'?"),
        ("temperature: 0", 3, "Did you mean to put it under `model`?"),
        ("budget: {cost: 1}", 3, "goes in the `limits` at the top"),
        ("format: 2\nnovel: 1", 3, "in format 2, and this Troth reads up to 1"),
        ("tools:", 3, "This is empty. Give text or a mapping or a list"),
        ("instructions: 42", 3, "Expected text; got 42. If it is text, put it in quotes."),
        ("limits:\n  max_turns: 0", 4, "limits.max_turns: Expected 1 or more; got 0."),
        ("limits: {max_turns: 3.0}", 3, "Expected a whole number; got 3.0."),
        ("limits: {max_tries: true}", 3, "Give a number, or false"),
        ("limits: {max_tries: off}", 3, "Only true and false are truths"),
        ("limits: {max_tries: {per: converstion}}", 3, "Did you mean 'conversation'?"),
        ("tools:\n- shop.py:get_order\n- shop.py:refnd", 5, "Did you mean 'refund'?"),
        ("tools: [absent.py:f]", 3, "There is no file"),
        ("tools: [web]", 3, "go under `toolkits`"),
        ("tools: [agent.yaml:f]", 3, "Expected FILE.py:NAME"),
        ("tools: [os:sep]", 3, "'os:sep' is of type str"),
        ("tools:\n- shop.py\n- shop.py:refund", 5, "Line 4 gives a tool named 'refund' too"),
        ("tools: {use: shop.py, name: x}", 3, "This is for one tool, and `use` gives 2"),
        ("tools: shop.py\nlimits: {tools: {get_ordr: 1}}", 4, "Did you mean 'get_order'?"),
        ("tools: shop.py\napprovals: {ask: [refnd]}", 4, "Did you mean 'refund'?"),
        ("tools: shop.py\napprovals: {ask: {tool: refund, when: {euro: 1}}}", 4, "mean 'euros'?"),
        ("tools: shop.py\napprovals: {allow: refund}", 4, "Add `default: ask`"),
        ("tools: shop.py\ntool_choice: refnd", 4, "Did you mean 'refund'?"),
        ("toolkits: {files: absent}", 3, "toolkits.files: The root of Files must be a folder"),
        ("toolkits:\n  files:\n    root: .\n    only: red_file", 6, "Did you mean 'read_file'?"),
        ("mcp: {a: {}}", 3, "Give either `command` or `url`."),
        ("mcp: {a: {command: python server.py}}", 3, "Write it as a list"),
        ("mcp: {a: {command: x, headers: {}}}", 3, "This goes with `url`"),
        ("documents: absent", 3, "There is no folder"),
        ("documents: {folders: ., search: keyword, include: '*.x'}", 3, "No document was found"),
        ("output:\n  type: object\n  requierd: [a]", 5, "Did you mean 'required'?"),
        ("output: {properties: {a: {type: strng}}}", 3, "Did you mean 'string'?"),
        ("output: {score: integer}", 3, "Fields go under `properties`"),
        ("output:\n  type: string\n  pattern: '['", 5, "no valid JSON Schema"),
        ("output: {$ref: 'other.json'}", 3, "leads to nothing in the schema"),
        ("contract: reserch", 3, "Did you mean 'research'?"),
        ("contract: {profile: research, advisory: nope}", 3, "which is no rule of this contract"),
        ("contract: {file: c.yaml, checks: pytest}", 3, "This goes with `profile`"),
        ("checks: {input: mask_secret}", 3, "Did you mean 'mask_secrets'?"),
        ("team: {strategy: magnetic, members: {a: {}}}", 3, "Did you mean 'magentic'?"),
        ("team: {max_stalls: 1, members: {a: {}}}", 3, "an option of magentic"),
        ("team: {members: {a: {contract: research}}}", 3, "Only the spec's own contract"),
        ("contract: {profile: research, max_blocks: 1}", 3, "This is for a gate"),
        ("documents: {folders: ., search: keyword, embedder: 'ollama:x'}", 3, "needs no embedder"),
        ("documents: {folders: ., embedder: {python: 'shop.py:refund'}}", 3, "an embedder"),
        ("team: {members: {a: {skills: sql}}}", 3, "Only the strategy team_lead"),
        ("team: {strategy: reflect, members: {a: {}, b: {}}}", 3, "has one member, the critic"),
        (graph("a: {type: agent}") + "limits: {max_turns: 2}", 7, "`limits` of an agent node"),
        (graph("a: {type: agent}") + "team: {members: {a: {}}}", 7, "and not both"),
        (
            graph("a: {type: agent}") + "contract: {profile: research, gate: true}",
            7,
            "no one agent",
        ),
        ("team: {agents: {a: {}}}", 3, "Did you mean 'members'?"),
        (graph("a: {type: agnt}"), 6, "Did you mean 'agent'?"),
        (graph("a: {type: agent, next: pya}", "pay: {type: agent}"), 6, "Did you mean 'pay'?"),
        (graph("a: {type: agent}", "b: {type: agent}"), 7, "No path from `start` leads here"),
        (graph("a: {type: agent}", "end: {type: agent}"), 7, "'end' is reserved"),
        (graph("a: {type: agent}", "b c: {type: agent}"), 7, "A name has letters"),
        (graph("a: {type: agent, writes: x.y}"), 6, "a plain name with no dot"),
        (graph("a: {type: parallel, next: [end]}"), 6, "Expected 2 or more items"),
        (graph("a: {type: approval}"), 6, "`prompt` is missing"),
        (graph("a: {type: router, use: 'shop.py:refund'}"), 6, "`targets` is missing"),
        (graph("a: {type: router, routes: [{when: {key: k}, to: end}]}"), 6, "exactly one of"),
        (graph("a: {type: tool, use: 'shop.py:refund'}"), 6, "refund needs order"),
        (graph("a: {type: tool, use: 'shop.py:refund', arguments: {ordr: k}}"), 6, "mean 'order'?"),
        (graph("a: {type: agent}") + "approvals: {ask: x}", 7, "goes on each agent node"),
        ("instructions: ${NOT_SET_ANYWHERE}", 3, "The variable NOT_SET_ANYWHERE is not set."),
        ("instructions: ${a.b}", 3, "a literal ${ as $${"),
        ("mcp: {a: {url: ${URL}}}", 3, "a variable needs quotes"),
        (f"mcp: {{a: {{url: u, headers: {{Authorization: Bearer {KEY}}}}}}}", 3, "A secret does"),
        ("mcp: {a: {url: 'https://bob:hunter2@example.com'}}", 3, "A secret does not belong"),
        ("name: again", 3, "'name' is set on line 1 too"),
        ("```", 3, "a Markdown fence"),
        ("instructions:\xa0Hi\ndescription: x", 3, "A no-break space"),
        ("\xa0\xa0instructions: Hi", 3, "a no-break space"),
        ("limits: {max_turns: '12'}", 3, "Remove its quotes."),
        ("limits:\n\tmax_turns: 3", 4, "indented with a tab"),
        ("instructions: 'open\n\ndescription: x", 3, "not valid YAML"),
        ("instructions: Note: this", 3, "needs quotes"),
        ("instructions: !!python/object/apply:print [1]", 3, "A tag has no meaning"),
        ("instructions: a\x1bb", 3, "U+001B is no character of text"),
        ('tools: "a\\0.py:f"', 3, "cannot hold a NUL"),
        ("---\nname: other", 3, "A second document"),
        pytest.param("examples: " + "[" * 100_000, 3, "more than 32 deep", id="deep"),
        pytest.param(
            "x: [&a0 [a, a], " + ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(30)) + "]",
            3,
            "over 20,000 values",
            id="aliases",
        ),
    ],
)
def test_a_fault_is_told_once_with_its_line_and_its_fix(project, text, line, words):
    [fault] = project.faults(text).split("\n")
    assert fault.startswith(f"{line}: ")
    assert words in fault
    assert KEY not in fault
    assert "hunter2" not in fault


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "This file is empty"),
        ("- a", "This file is no spec"),
        ("cases: c.csv", "This is an eval suite"),
        ("name: a", "`model` is missing"),
        ("name: a\nmodle: ollama:x", "Did you mean 'model'?"),
        ("name: a\nmodel: olama:x", "'ollama:NAME'"),
        ("name: a\nmodel: models.py:model", "write {python: 'models.py:model'}"),
        ("name: a\nmodel: {python: 'shop.py:paid'}", "Expected a model object"),
        ("name: a\nmodel: {python: 'models.py:model', retries: 1}", "This goes with `use`"),
        (f"name: a\nmodel: {{use: 'ollama:x', api_key: '${{K:-{KEY}}}'}}", "A secret does not"),
        ("name: a\n" + graph("a: {type: agent}"), "graph.nodes.a: `model` is missing"),
        pytest.param("#" * 1_000_001, "over 1,000,000 bytes", id="huge"),
    ],
)
def test_faults_of_the_whole_file(project, text, words):
    [fault] = project.faults(text, head="").split("\n")
    assert words in fault


def test_all_faults_of_shape_come_at_once_in_the_files_order(project):
    nodes = ["a: {type: agent, next: bb}", "b: {type: approval, promt: Go}"]
    faults = project.faults("descripton: x\n" + graph(*nodes) + "version: ${NOT_SET_ANYWHERE}")
    assert [fault.partition(":")[0] for fault in faults.split("\n")] == ["3", "7", "8", "9"]


def test_past_twenty_faults_the_rest_are_counted(project):
    faults = project.faults("".join(f"key{n}: 1\n" for n in range(500))).split("\n")
    assert (len(faults), faults[-1]) == (21, "There are 480 more faults.")


def test_a_file_that_fails_to_import_is_the_cause(project):
    project.write("broken.py", "1 / 0")
    with pytest.raises(SpecError, match=r"yaml:3: tools: Loading broken.py failed: Zero") as caught:
        project.load("tools: broken.py:f")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    "text",
    [
        "limits: {max_turns: '${SECRET}'}",
        "tools: ['${SECRET}.py:f']",
        "tools: ['shop.py:${SECRET}']",
        "tools: ['${SECRET}:f']",
        "approvals: {default: '${SECRET}'}",
        "approvals: {ask: '${SECRET}'}",
        "contract: ${SECRET}",
        "mcp: {a: {url: '${SECRET}'}}",
        "output: {minimum: '${SECRET}'}",
        "toolkits: {files: {root: ., legacy_encoding: '${SECRET}'}}",
        "team: {members: {a: {model: '${SECRET}'}}}",
    ],
)
@pytest.mark.parametrize("secret", ["Hunter2Hunter2", "Hunter2" * 60], ids=["short", "long"])
def test_what_a_variable_holds_is_in_no_error(project, monkeypatch, text, secret):
    monkeypatch.setenv("SECRET", secret)
    with pytest.raises(SpecError) as caught:
        project.load(text)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value)).lower()


def test_a_short_key_gets_a_warning_that_does_not_show_it(project):
    with pytest.warns(UserWarning, match=r"yaml:2: model.api_key: This may be a secret") as caught:
        project.load("model: {use: 'ollama:x', api_key: hunter2-2}", head="name: a\n")
    [w] = caught
    assert "hunter2" not in warnings.formatwarning(w.message, w.category, w.filename, w.lineno)
    assert project.load("model: {use: 'ollama:x', api_key: none}", head="name: a\n").name == "a"


def test_variables(project, monkeypatch):
    monkeypatch.setenv("WHO", "${NOT_SET_ANYWHERE}: a")
    monkeypatch.setenv("EMPTY", "")
    agent = project.load("""
        instructions: ${WHO}|${EMPTY}|${EMPTY:-b}|${NOT_SET_ANYWHERE:-}|$${WHO}|$5
        limits: {max_turns: "${NOT_SET_ANYWHERE:-7}"}
        approvals: {default: "${NOT_SET_ANYWHERE:-ask}"}
    """).runnable
    assert (agent.instructions, agent.max_turns) == ("${NOT_SET_ANYWHERE}: a||b||${WHO}|$5", 7)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(project, encoding, newline):
    text = (
        f"---\n{project.HEAD}\ninstructions: |\n  Zoë\n  \tno\nexamples: [no, 2024-01-02, 1:30]\n"
    )
    project.path.write_text(text, encoding=encoding, newline=newline)
    with load_spec(project.path) as spec:
        assert (spec.text, spec.runnable.instructions) == (text, "Zoë\n\tno\n")
        assert spec.examples == ("no", "2024-01-02", "1:30")


def test_files_that_cannot_be_read(project):
    with pytest.raises(SpecError, match=r"Cannot read .*agent\.yaml: No such file"):
        load_spec(project.path)
    project.path.write_bytes("name: a\ninstructions: Zoë".encode("cp1252"))
    with pytest.raises(SpecError, match=r"agent\.yaml:2: This is not UTF-8"):
        load_spec(project.path)


def test_anchors_share_settings(project):
    members = "{a: &base {instructions: Hi, description: A}, b: {<<: *base, description: B}}"
    b = project.load(f"team: {{members: {members}}}").runnable.members["b"]
    assert (b.instructions, b.description) == ("Hi", "B")


def places(data, route=()):
    yield route
    inside = (
        data.items() if isinstance(data, dict) else enumerate(data) if type(data) is list else ()
    )
    for key, value in inside:
        yield from places(value, (*route, key))


AGENT = {
    "tools": [{"use": "shop.py:refund", "max_tries": {"limit": 2}, "rate": {"calls": 1}}],
    "toolkits": {"files": {"root": ".", "only": ["read_file"]}},
    "limits": {"tools": {"refund": {"timeout": 1}}, "max_repeats": 3, "breaker": {"failures": 1}},
    "approvals": {"ask": [{"tool": "refund", "when": {"euros": {"in": [1]}}}]},
    "output": {"type": "object", "properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {}}},
    "contract": {
        "profile": "research",
        "gate": True,
        "tools": {"refund": "shell"},
        "checks": ["make"],
    },
}
NODES = {
    "a": {"type": "agent", "reads": ["x"], "next": "r"},
    "r": {"type": "router", "routes": [{"when": {"key": "k", "in": [1]}, "to": "p"}]},
    "p": {"type": "parallel", "next": ["t", "y"]},
    "t": {"type": "tool", "use": "shop.py:refund", "arguments": {"order": {"value": 1}}},
    "y": {"type": "approval", "prompt": "Go?", "shows": "x", "rejected": "a"},
}


@pytest.mark.parametrize(
    "keys",
    [
        AGENT,
        {"graph": {"start": "a", "merge": {"x": "append"}, "nodes": NODES}},
        {"team": {"strategy": "team_lead", "members": {"a": {"skills": ["x"]}}, "prompts": {}}},
    ],
    ids=["agent", "graph", "team"],
)
@pytest.mark.slow
def test_any_value_in_any_place_loads_or_is_a_spec_error(project, keys):
    whole = {"name": "a", "model": {"python": "models.py:model"}, **keys}
    odd = [None, True, False, 0, -1, 1.5, 10**30, "", " ", "x", "a:b", "~x/y", "x" * 300]
    odd += [[], [None], [[]], ["x"], [{}], {}, {"x": None}, {"type": []}, "end", "\n", "$${"]
    project.load(json.dumps(whole), head="")
    routes, chance = list(places(whole))[1:], random.Random(9)
    for route, value in ((r, v) for r in routes for v in chance.sample(odd, 12)):
        holder = changed = copy.deepcopy(whole)
        for step in route[:-1]:
            holder = holder[step]
        holder[route[-1]] = value
        try:
            project.load(json.dumps(changed), head="")
        except SpecError as error:
            named = str(error).startswith(f"{project.path}:1: ")
            assert named, (route, value)


def test_the_published_schema_is_current_valid_and_described():
    schema = spec_schema()
    published = Path(__file__).parents[2] / "spec.schema.json"
    assert json.loads(published.read_text()) == schema, f"Run: troth schema > {published}"
    Draft202012Validator.check_schema(schema)
    for route in places(schema):
        if route[-2:-1] == ("properties",) and "if" not in route:
            key = schema
            for step in route:
                key = key[step]
            assert key["description"], route
    for wrong in ({"instrutions": ""}, {"limits": {"max_turns": "7"}}, {"graph": {"start": "a"}}):
        assert not Draft202012Validator(schema).is_valid({"name": "a", **wrong})
