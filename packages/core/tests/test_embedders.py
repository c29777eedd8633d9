"""Embedding calls in and out of runs. The embedder is scripted."""

import pytest

from troth.core import Budget, Runner, ask
from troth.core.errors import UsageError
from troth.core.models import Embedder, Embeddings, Price, Usage


class ScriptedEmbedder(Embedder):
    def __init__(self, price=None):
        self.name, self.price, self.seen = "scripted", price, []

    async def compute(self, texts, purpose):
        self.seen.append((list(texts), purpose))
        return Embeddings([[len(text), 0.1] for text in texts], Usage(input_tokens=1000))


def test_outside_a_run_the_vectors_come_as_they_are():
    embedder = ScriptedEmbedder(Price(input=2, output=0))
    found = embedder.embed_sync(["a", "bb"], purpose="query")
    assert found == Embeddings(
        [[1, 0.1], [2, 0.1]], Usage(input_tokens=1000, requests=1, cost=0.002)
    )
    assert embedder.embed_sync([]).vectors == []
    assert embedder.seen == [(["a", "bb"], "query")]


def test_a_resume_pays_for_no_vector_twice(tmp_path):
    embedder, got = ScriptedEmbedder(), []

    def work(text: str) -> str:
        got.append(embedder.embed_sync([text]).vectors)
        return ask("Go on?")

    with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        (question,) = runner.run_sync(work, "abc", run_id="r").pending
    with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        done = runner.resume_sync(work, "r", answers={question.id: "yes"})
    assert (done.status, done.usage.input_tokens, len(embedder.seen)) == ("done", 1000, 1)
    assert got[0] == got[1] == [[3, pytest.approx(0.1)]]


@pytest.mark.parametrize(
    ("budget", "status", "calls"),
    [(Budget(tokens=1500), "limit", 2), (Budget(cost=9), "failed", 0)],
)
async def test_budgets_count_embeddings(budget, status, calls):
    embedder = ScriptedEmbedder()

    async def work() -> None:
        for text in "abc":
            await embedder.embed([text])

    async with Runner() as runner:
        result = await runner.run(work, budget=budget)
    assert (result.status, len(embedder.seen)) == (status, calls)


@pytest.mark.parametrize(
    ("texts", "purpose", "words"),
    [
        ("one text", "query", "a list of texts"),
        (["a", " \n"], "query", "Text 1 is blank"),
        ([None], "query", "Text 0 is a NoneType"),
        (["a"], "search", "'document' or 'query'"),
    ],
)
def test_bad_input_is_named(texts, purpose, words):
    with pytest.raises(UsageError, match=words):
        ScriptedEmbedder().embed_sync(texts, purpose=purpose)
