"""Agent specs. Every model is scripted, apart from that of the last test."""

import os

import pytest

from troth.contract_verifier import ExecutionContract, verify
from troth.core import Budget
from troth.serve import load_spec

TEN_LOOKUPS = '[[Call("get_order", {"number": n}) for n in range(10)], "Done."]'
GRADE = """
output:
  type: object
  properties: {score: {$ref: "#/$defs/mark"}}
  required: [score]
  $defs: {mark: {type: integer, maximum: 10}}
"""


def test_the_smallest_spec_loads_with_no_server(project):
    model = '{use: "openai-chat:NAME", base_url: "http://127.0.0.1:8000/v1"}'
    text = f"name: assistant\nmodel: {model}\ninstructions: Answer briefly.\n"
    spec = project.load(text, head="")
    assert (spec.name, spec.description, spec.examples, spec.text) == ("assistant", "", (), text)
    assert (spec.runnable.instructions, spec.model.name) == ("Answer briefly.", "openai-chat:NAME")


def test_text_is_read_as_if_it_were_the_file(project, runner):
    with load_spec(project.path, text=project.HEAD + "version: 1.10\nexamples: [Hi]") as spec:
        assert runner.run_sync(spec, "Hi").output == "Hello."
    assert (spec.as_workflow().version, spec.examples) == ("1.10", ("Hi",))


def test_a_conversation_goes_on(project, runner):
    project.script(model='lambda request: f"{len(request.messages)} messages"')
    spec = project.load("contract: text_answer")
    answers = [runner.run_sync(spec, "Hi", conversation="ada").output for _ in range(2)]
    assert answers == ["1 messages", "3 messages"]


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("tools: [shop.py:get_order]", 5),
        ("tools: shop.py\nlimits: {max_tries: false}", 10),
        ("tools: shop.py\nlimits: {max_tries: 2}", 2),
        ("tools: shop.py\nlimits: {max_tries: {limit: 3, per: conversation}}", 3),
        ("tools: shop.py\nlimits: {max_tries: 2, tools: {get_order: 7}}", 7),
        ("tools: shop.py\nlimits: {tools: {get_order: false}}", 10),
        ("tools: shop.py\nlimits: {tools: {get_order: {max_tries: 1}}}", 1),
        ("tools: shop.py\nlimits: {rate: {calls: 4, max_wait: 0}}", 4),
        ("tools: [{use: shop.py:get_order, max_tries: 6}]", 6),
    ],
)
def test_limits_on_calls(project, runner, text, calls):
    project.script(model=TEN_LOOKUPS)
    assert runner.run_sync(project.load(text), "Go").output == "Done."
    assert len(project.get("shop.py:looked_up")) == calls


def test_a_tools_options_replace_its_own(project):
    text = "tools: [{use: shop.py:refund, name: pay, idempotent: false, timeout: 3, retry: 2}]"
    [tool] = project.load(text).runnable.tools
    assert (tool.name, tool.idempotent, tool.timeout, tool.retry.attempts) == ("pay", False, 3, 2)


def test_a_folder_gives_all_its_tools(project):
    project.write("kit/a.py", "from troth.core import tool\n@tool\ndef ping() -> int: return 1")
    assert [tool.name for tool in project.load("tools: kit").runnable.tools] == ["ping"]


def test_the_budget_applies_and_a_callers_limits_go_on_top(project, runner):
    project.script(model=TEN_LOOKUPS)
    spec = project.load("tools: shop.py\nlimits: {budget: {tokens: 10}}")
    assert runner.run_sync(spec, "Go", run_id="own").status == "limit"
    assert runner.run_sync(spec, "Go", run_id="both", budget=Budget(seconds=60)).status == "limit"
    assert runner.journal_sync("both").budget == Budget(seconds=60, tokens=10)
    assert runner.resume_sync(spec, "both", budget=Budget(seconds=90)).status == "limit"
    assert runner.resume_sync(spec, "own", budget=Budget(tokens=99)).output == "Done."


@pytest.mark.parametrize(
    ("euros", "status", "is_paid"),
    [(50, "done", True), (51, "paused", False), ("$900", "done", False), (1001, "done", False)],
)
def test_approvals_by_argument(project, runner, euros, status, is_paid):
    project.script(model=f'[Call("refund", {{"order": 7, "euros": {euros!r}}}), "Done."]')
    spec = project.load("""
        tools: shop.py
        approvals:
          ask: {tool: refund, when: {euros: {greater_than: 50}}, reason: Large.}
          deny: [{tool: "ref*", when: {euros: {greater_than: 1000}}}]
    """)
    result = runner.run_sync(spec, "Refund it.")
    assert (result.status, project.get("shop.py:paid")) == (status, [euros] * is_paid)
    if status == "paused":
        assert result.pending[0].prompt == "Run refund? Large."
        runner.resume_sync(spec, result.run_id, answers={result.pending[0].id: "yes"})
        assert project.get("shop.py:paid") == [euros]


@pytest.mark.parametrize(("number", "status"), [(1, "done"), (2, "paused"), (3, "paused")])
def test_a_rule_that_allows_needs_its_values_and_its_function(project, runner, number, status):
    project.script(model=f'[Call("get_order", {{"number": {number}}}), "Done."]')
    project.write("rules.py", "def is_odd(arguments): return arguments['number'] % 2")
    spec = project.load("""
        tools: shop.py
        approvals:
          default: ask
          allow: {tool: get_order, when: {number: [1, 2]}, use: "rules.py:is_odd"}
    """)
    assert runner.run_sync(spec, "Go").status == status


def test_an_answer_that_misfits_the_schema_is_repaired(project, runner):
    project.script(model="""['{"score": 11}', '{"score": 9}']""")
    assert runner.run_sync(project.load(GRADE), "Grade it.").output == {"score": 9}
    first, second = project.get("models.py:model").requests
    assert first.output_schema["required"] == ["score"]
    assert "at $.score, 11 is greater than the maximum of 10" in second.messages[-1].text


def test_an_answer_that_never_fits_fails_the_run(project, runner):
    project.script(model="lambda request: '{}'")
    result = runner.run_sync(project.load(GRADE + "limits: {max_repairs: 1}"), "Grade it.")
    assert (result.status, result.usage.requests) == ("failed", 2)
    assert "'score' is a required property" in str(result.error)


def test_a_schema_need_not_be_of_an_object(project, runner):
    project.script(model="""['{"value": "maybe"}', '{"value": "no"}']""")
    assert runner.run_sync(project.load("output: {enum: [yes, no]}"), "Well?").output == "no"


def test_the_output_may_be_a_python_type(project, runner):
    project.script(model="""['{"score": 9}']""")
    project.write(
        "shapes.py", "import dataclasses\n@dataclasses.dataclass\nclass Grade: score: int"
    )
    output = runner.run_sync(project.load("output: shapes.py:Grade"), "Grade it.").output
    assert output == project.get("shapes.py:Grade")(9)


def test_checks_and_middleware_of_ones_own(project, runner):
    project.script(model="lambda request: request.messages[-1].text")
    project.write(
        "own.py",
        """
        from troth.core import Middleware
        class Again(Middleware):
            async def on_answer(self, answer): return None if "!" in answer else answer + "!"
        again = Again()
        def shout(text): return text.upper()
        """,
    )
    text = "checks: {input: mask_personal_data, output: [own.py:shout]}\nmiddleware: own.py:again"
    assert runner.run_sync(project.load(text), "To ada@example.com").output == "TO [EMAIL]!"


@pytest.mark.parametrize(
    "contract", ["text_answer", "c.yaml", "{file: c.yaml}", "{profile: text_answer, goal: Help}"]
)
def test_a_contract_is_recorded_and_only_judges(project, runner, contract):
    project.write("c.yaml", "profile: text_answer\ngoal: Help")
    result = runner.run_sync(project.load(f"contract: {contract}"), "Hi")
    journal = runner.journal_sync(result.run_id)
    goal = "Do what helper is asked" if contract == "text_answer" else "Help"
    assert ExecutionContract.recorded_in(journal) == ExecutionContract.text_answer(goal)
    assert (result.output, verify(journal).outcome) == ("Hello.", "BLOCKED")


def test_a_gate_sends_a_blocked_answer_back_and_one_contract_is_recorded(project, runner):
    project.script(model='["A guess.", Call("read_file", {"path": "a.txt"}), "It says otters."]')
    project.write("data/a.txt", "Otters.")
    project.write("rules.py", "def is_short(run): return len(run.final_output) < 20")
    spec = project.load("""
        toolkits: {files: data}
        approvals: {ask: read_file}
        contract: {profile: text_answer, gate: true, rules: "rules.py:is_short"}
    """)
    paused = runner.run_sync(spec, "What does it say?")
    result = runner.resume_sync(spec, paused.run_id, answers={paused.pending[0].id: "yes"})
    verdict = verify(runner.journal_sync(result.run_id), rules=spec.contract.rules)
    assert (result.output, verdict.outcome) == ("It says otters.", "VERIFIED")


@pytest.mark.skipif("TROTH_TEST_OLLAMA_URL" not in os.environ, reason="needs tools/servers")
@pytest.mark.slow
def test_a_real_model_answers_in_the_schema(project, runner):
    spec = project.load(
        """
        name: geographer
        model:
          use: openai-chat:${TROTH_TEST_OLLAMA_MODEL}
          base_url: ${TROTH_TEST_OLLAMA_URL}/v1
          temperature: 0
          max_tokens: 40
        output: {type: object, properties: {city: {enum: [Paris, Rome]}}, required: [city]}
        """,
        head="",
    )
    result = runner.run_sync(spec, "What is the capital of France?")
    assert result.status == "done", result.error
    assert result.output["city"] in ("Paris", "Rome")
