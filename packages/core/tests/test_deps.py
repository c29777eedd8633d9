"""`deps` hold credentials: they stay out of what is stored or sent, and cannot be lost unseen."""

import pytest

from troth.core import Agent, Middleware, ask, current, step
from troth.core.diagnostics import told_to_a_model
from troth.core.errors import AnswerRejected, UsageError
from troth.core.kernel import with_approval
from troth.core.loading import load_object
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

KEY = "sk_live_" + "a1B2" * 6


class Approving(Middleware):
    async def on_tool(self, request, proceed):
        return await with_approval(request, proceed)


def refunder(paid):
    def refund() -> str:
        paid.append(current().deps["key"])
        return "Paid."

    scripted = ScriptedModel([ToolCall("refund"), "Done."])
    return Agent(scripted, tools=[refund], middleware=[Approving()])


async def test_an_approval_outlasts_a_resume_that_forgot_the_deps(runner):
    agent, deps = refunder(paid := []), {"key": KEY}
    (question,) = (await runner.run(agent, "Refund.", run_id="r", deps=deps)).pending
    stopped = await runner.resume(agent, "r", answers={question.id: "yes"})
    assert (stopped.status, type(stopped.error), paid) == ("failed", UsageError, [])
    assert "resume it with `deps=` again" in str(stopped.error)
    assert len(agent.model.requests) == 1

    (question,) = (await runner.resume(agent, "r", deps=deps)).pending
    done = await runner.resume(agent, "r", answers={question.id: "retry"}, deps=deps)
    assert (done.output, paid) == ("Done.", [KEY])


@pytest.mark.parametrize(
    ("given", "status"),
    [([None, None, None], "done"), ([None, 1, None], "failed"), ([1, None, 1], "done")],
)
async def test_deps_are_missed_only_by_code_that_reads_them_after_they_were_given(
    memory, given, status
):
    async def twice():
        await ask("One?"), await ask("Two?")
        return await step(lambda: current().deps)()

    result = await memory.run(twice, run_id="r", deps=given[0])
    for deps in given[1:]:
        result = await memory.resume(twice, "r", answers={result.pending[0].id: 1}, deps=deps)
    assert result.status == status


async def test_a_key_in_a_tools_exception_does_not_reach_the_model():
    def look() -> str:
        raise ConnectionError(f"401 for url 'https://api.example/o?api_key={current().deps}'")

    scripted = ScriptedModel([ToolCall("look"), "Sorry."])
    await Agent(scripted, tools=[look]).run("Look.", deps=KEY)
    told = scripted.requests[-1].messages[-1]
    assert (told.role, KEY in told.text, "401 for url" in told.text) == ("tool", False, True)


@pytest.mark.parametrize(
    ("message", "told"),
    [
        ("api_key: Field required", "api_key: Field required"),
        ("Invalid password: must have 8 letters", "Invalid password: must have 8 letters"),
        ("token: a1b2c3d4", "token: [masked]"),
        ("Authorization: Basic dXNlcjpodW50ZXIy", "Authorization: Basic [masked]"),
    ],
)
def test_an_error_keeps_its_prose_and_loses_its_secrets(message, told):
    assert told_to_a_model(ValueError(message)) == f"ValueError: {told}"


async def test_a_bad_answer_to_an_approval_is_told_the_good_ones(memory):
    paused = await memory.run(refunder([]), "Refund.")
    with pytest.raises(AnswerRejected, match='Answer "yes", "no", '):
        await memory.answer(paused.run_id, {paused.pending[0].id: "reject"})


def test_a_factory_stands_for_what_it_makes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "deps_wiring.py").write_text(
        "def make(size=1): return [size]\nclass Client: pass\ndef send(text): pass\n"
        "import functools\ncached, fixed = functools.cache(make), functools.partial(make, 2)\n"
        "def forgets(): pass\n"
        "async def later(): pass\ndef broken(): return {}['KEY']\n"
    )

    def made(name):
        return load_object(f"deps_wiring.py:{name}", folder=tmp_path, factory=True)

    assert (made("make"), type(made("Client")).__name__) == ([1], "Client")
    assert made("send").__name__ == "send"
    assert (made("cached"), made("fixed")) == ([1], [2])
    with pytest.raises(UsageError, match="gave None"):
        made("forgets")
    with pytest.raises(UsageError, match="is async"):
        made("later")
    with pytest.raises(UsageError, match="broken failed: KeyError"):
        made("broken")
