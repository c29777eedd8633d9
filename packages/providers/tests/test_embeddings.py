"""The three embedding APIs. The replies are scripted."""

import pytest

from troth.core.errors import UsageError
from troth.providers import connect_embedder
from troth.providers.errors import ProviderError


def reply(prefix, *vectors):
    if prefix == "openai":
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        return {"data": data[::-1], "usage": {"prompt_tokens": 1000}}
    if prefix == "gemini":
        return {"embeddings": [{"values": vector} for vector in vectors]}
    return {"embeddings": vectors, "prompt_eval_count": 1000}


def embedder(server, prefix, name="m", **settings):
    return connect_embedder(f"{prefix}:{name}", base_url=server.url, **{"retries": 0, **settings})


GEMINI = {"model": "models/m", "taskType": "RETRIEVAL_QUERY", "outputDimensionality": 2}
COMMON = {"model": "m", "input": ["a", "b"], "dimensions": 2}


@pytest.mark.parametrize(
    ("prefix", "path", "body"),
    [
        ("openai", "/embeddings", COMMON | {"encoding_format": "float"}),
        ("ollama", "/api/embed", COMMON | {"truncate": False}),
        (
            "gemini",
            "/v1beta/models/m:batchEmbedContents",
            {"requests": [GEMINI | {"content": {"parts": [{"text": text}]}} for text in "ab"]},
        ),
    ],
)
async def test_vectors_come_in_the_texts_order(server, prefix, path, body):
    server.will_send(reply(prefix, [1, 0], [0, 0.5]))
    async with embedder(server, prefix, options={"dimensions": 2}) as model:
        found = await model.embed(["a", "b"], purpose="query")
    assert (model.name, found.vectors) == (f"{prefix}:m@2", [[1, 0], [0, 0.5]])
    assert (server.seen[0].path, server.seen[0].body) == (path, body)
    assert (found.usage.input_tokens, found.usage.cost) == (0 if prefix == "gemini" else 1000, None)


@pytest.mark.parametrize(
    ("texts", "sizes"),
    [(["a"] * 300, [256, 44]), (["é" * 70_000] * 3, [2, 1])],
    ids=["many", "long"],
)
async def test_texts_go_in_batches_and_a_failed_one_is_retried_alone(server, texts, sizes):
    server.will_send(reply("openai", *[[1]] * sizes[0]))
    server.will_send(status=429, headers={"retry-after": "0"})
    server.will_send(reply("openai", *[[2]] * sizes[1]))
    found = await embedder(server, "openai", "text-embedding-3-small", retries=1).embed(texts)
    assert [len(seen.body["input"]) for seen in server.seen] == [*sizes, sizes[1]]
    assert found.vectors == [[1]] * sizes[0] + [[2]] * sizes[1]
    assert found.usage.cost == pytest.approx(2000 * 0.02 / 1e6)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (reply("openai", [1, 2]), "not 2 vectors"),
        (reply("openai", [1, 2], [1]), "of one size"),
        (reply("openai", [1], [2]), "1 dimensions where 2"),
        (reply("openai", [1, None], [1, 2]), "not a reply"),
        ({"error": {"message": "No such model"}}, "No such model"),
    ],
)
async def test_vectors_that_do_not_fit_are_refused(server, body, said):
    server.will_send(body)
    with pytest.raises(ProviderError, match=said):
        await embedder(server, "openai", options={"dimensions": 2}).embed(["a", "b"])


async def test_what_cannot_work_is_refused_before_any_request(server):
    with pytest.raises(UsageError, match="Choose from: openai"):
        embedder(server, "anthropic")
    with pytest.raises(UsageError, match="whole number"):
        embedder(server, "openai", options={"dimensions": "2"})
    with pytest.raises(UsageError, match="lone surrogate"):
        await embedder(server, "openai").embed(["a"] * 300 + ["\ud83d"])
    assert server.seen == []
