"""Every team on a real Ollama. The model is tiny, so this proves plumbing and not quality."""

import json
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from troth.core import Agent, Runner
from troth.core.errors import GaveUp, LimitReached, MemberFailed, ModelError, Stalled
from troth.core.models import Usage
from troth.patterns import SearchPlanner
from troth.providers import connect

from .team_shapes import WITH_MEMBERS, team_of

MAX_TOKENS = 250
TASK = "What is the capital of France?"
# Without this, the lead of `dynamic` calls the task done before any member has had a turn.
NUDGE = (
    'If the geographer has not replied, the status is "continue", and the geographer must answer.'
)
UNUSABLE_REPLY = r"gave no valid output within its `max_repairs`|cut off by the model's token limit"
# What a weak model may bring about. No fault of the code or of the server fits any of these.
ENDINGS = {
    ("failed", ModelError): UNUSABLE_REPLY,
    ("failed", MemberFailed): f"failed with ModelError: .*({UNUSABLE_REPLY})",
    ("failed", GaveUp): "gave up",
    ("limit", LimitReached): "did not finish within max_rounds=1",
    ("stalled", Stalled): "still stuck",
}


def connected(ollama, *, penalty=0):
    name, url = f"openai-chat:{ollama.model}", f"{ollama.url}/v1"
    options = {"temperature": 0, "max_tokens": MAX_TOKENS, "frequency_penalty": penalty}
    return connect(name, base_url=url, api_key="", retries=0, options=options)


async def run_to_an_ending(team, task):
    async with Runner() as runner:
        result = await runner.run(team, task)
        calls = (await runner.journal(result.run_id)).calls.values()
    if result.status == "done":
        assert result.error is None
    else:
        ending = result.status, type(result.error)
        assert ending in ENDINGS, repr(result.error)
        assert re.search(ENDINGS[ending], str(result.error))
    paid = [call.usage for call in calls if call.usage is not None]
    assert all(one.input_tokens and 0 < one.output_tokens <= MAX_TOKENS for one in paid)
    assert result.usage == sum(paid, Usage())
    assert result.usage.requests == len(paid) > 0
    return result


@pytest.mark.parametrize("shape", WITH_MEMBERS)
async def test_a_team_runs_to_a_well_defined_ending(ollama, shape):
    # Without a penalty, this model fills the lists of a plan or a ledger without end.
    model = connected(ollama, penalty=0 if shape == "dynamic" else 1)
    members = [
        Agent(model, name="geographer", instructions="Answer in one short sentence."),
        Agent(model, name="writer", instructions="Write one short sentence."),
    ]
    prompts = {"choose": NUDGE} if shape == "dynamic" else None
    options = {"rounds" if shape == "debate" else "max_rounds": 1, "prompts": prompts}
    team = team_of(shape, Agent(model, name="supervisor"), *members, **options)
    result = await run_to_an_ending(team, TASK)
    output = result.output
    assert bool(output.answer) if result.status == "done" else output.answer is None
    assert output.costs.total == result.usage
    assert {turn.agent for turn in output.turns} == {
        line.agent for line in output.costs.lines if line.role == "executor"
    }
    assert bool(output.failures) == isinstance(result.error, MemberFailed)


def assert_is_a_plan(searches):
    assert [list(search) for search in searches] == [["reason", "query"]] * 3
    assert all(text.strip() for search in searches for text in search.values())
    assert len({search["query"].casefold() for search in searches}) == 3


async def test_the_search_planner_gives_a_plan_or_a_clear_error(ollama):
    question = "Các framework AI phổ biến trong năm 2025 là gì?"
    result = await run_to_an_ending(SearchPlanner(connected(ollama)), question)
    if result.status == "done":
        assert_is_a_plan(msgspec.to_builtins(result.output.searches))
    else:
        assert (type(result.error), result.output) == (ModelError, None)


def test_troth_plan_gives_a_plan_or_a_clear_error(ollama, tmp_path):
    """The command has no options for sampling. The server's are temperature 0 and 400 tokens."""
    server = ["--model", f"ollama:{ollama.model}", "--base-url", ollama.url]
    question = "Which AI frameworks are popular in 2025?"
    command = [Path(sys.executable).with_name("troth"), "plan", question, *server]
    done = subprocess.run([*command, "--json"], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "Traceback" not in done.stderr
    if done.returncode == 0:
        assert_is_a_plan(json.loads(done.stdout)["searches"])
    else:
        assert (done.returncode, done.stdout) == (1, "")
        assert re.search(f"No plan was made.\nModelError: .*({UNUSABLE_REPLY})", done.stderr)
