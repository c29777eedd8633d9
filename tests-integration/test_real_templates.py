"""Each template on a real Ollama, through `troth new` and `troth serve agent.yaml`.

The model is too small to do the work: it seldom gets a tool's arguments right, and it may ramble.
So `agent.yaml` gets lower caps on turns and tokens, as a user could give it. This proves that the
prompt and tools reach a real server, that each run ends by itself, and that its own rules judge
it. It proves nothing about the prompts' quality.
"""

import re
import subprocess
import sys

import httpx
import pytest

from troth.core import Runner
from troth.serve import list_templates, load_spec, write_template

MAX_TURNS, MAX_TOKENS = 3, 150
FIRST_TOOL_AND_OWN_RULE = {
    "customer-support": ("get_order", "refund_has_a_receipt"),
    "data-analyst": ("sql_schema", "figures_come_from_queries"),
    "research-assistant": ("read_source", "cites_a_source"),
    "code-reviewer": ("run_tests", "tests_are_as_reported"),
    "rag-chatbot": ("search_documents", "cites_the_handbook"),
}


@pytest.fixture
def ask(ollama, serving, tmp_path):
    """Gives the ended run, its verdict and its journal. The default text is the first example."""

    def run_once(name, text=None):
        new = ["new", name, "--model", f"ollama:{ollama.model}", "--base-url", ollama.url]
        subprocess.run([sys.executable, "-m", "troth.cli", *new], cwd=tmp_path, check=True)
        spec = (tmp_path / "agent.yaml").read_text()
        spec = re.sub(r"max_turns: \d+", f"max_turns: {MAX_TURNS}", spec)
        spec = spec.replace("model: {", f"model: {{max_tokens: {MAX_TOKENS}, ")
        (tmp_path / "agent.yaml").write_text(spec)
        server = serving("serve", "agent.yaml")
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as api:
            run = until_it_ends(api, text or api.get("/agent").json()["examples"][0])
            verdict = api.get(f"/runs/{run['id']}/verdict").json()
        server.stop()
        print(name, run["status"], verdict["outcome"], run["error"], repr(run["text"]))
        with Runner(f"sqlite:///{tmp_path}/.troth/runs.db") as runner:
            return run, verdict, runner.journal_sync(run["id"])

    return run_once


def until_it_ends(api, text):
    """No approval is answered: this model calls only the first tool, which needs none."""
    run = api.post("/runs", json={"input": text}).raise_for_status().json()
    for _ in range(10):  # Other tests may be queueing for the model.
        run = api.get(f"/runs/{run['id']}?wait=30").raise_for_status().json()
        if run["status"] != "running":
            break
    return run


@pytest.mark.parametrize("name", list_templates())
def test_a_new_template_runs_to_an_end_and_is_judged(name, ask):
    run, verdict, journal = ask(name)
    first_tool, own_rule = FIRST_TOOL_AND_OWN_RULE[name]

    assert run["workflow"] == name
    assert 1 <= run["usage"]["requests"] <= MAX_TURNS
    assert 0 < run["usage"]["output_tokens"] <= MAX_TURNS * MAX_TOKENS
    offered = next(item["tools"] for item in journal.content.values() if "tools" in item)
    assert offered[0]["name"] == first_tool

    # Only the caps may end it short of an answer, or a review that is no JSON.
    assert run["status"] in ("done", "limit", "failed")
    if run["status"] != "done":
        assert re.search("max_turns|token limit|max_repairs", run["error"]["message"])
        assert verdict["outcome"] == "BLOCKED"
    reasons = {rule["id"]: rule["reason"] for rule in verdict["rules"]}
    assert not re.search("is not loaded|The rule raised", reasons[own_rule])


def test_a_source_that_the_real_model_reads_is_evidence(ask):
    _, verdict, journal = ask("research-assistant", "Please read seal-survey.md.")
    read = next(call for call in journal.calls.values() if call.kind == "tool")
    assert "[doc:library/seal-survey.md#L" in read.output
    assert {rule["id"]: rule["status"] for rule in verdict["rules"]}["grounded"] == "pass"


def test_one_line_gives_the_chatbot_search_by_meaning(downloads, tmp_path):
    write_template("rag-chatbot", tmp_path)
    file = tmp_path / "agent.yaml"

    def found():
        with load_spec(file) as spec, Runner() as runner:
            [search] = spec.runnable.tools

            async def ask():
                return await search(query="My computer went missing")

            return runner.run_sync(ask).output

    assert found().startswith("No passage was found.")
    file.write_text(file.read_text().replace("  search: keyword", "  search: hybrid"))
    assert found().startswith("[doc:handbook/equipment.md#L")
