"""Retrieval with real models: the default embedder, a cross-encoder and the Ollama server."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from troth.providers import connect_embedder
from troth.rag import Document, Index, LocalEmbedder, LocalReranker

DOCS = Path(__file__).parent.parent / "docs"
FACTS = {
    "pets": "Kittens need feeding four times a day.",
    "money": "The central bank raised interest rates.",
    "hanoi": "Hà Nội là thủ đô của Việt Nam.",
    "beijing": "北京是中国的首都。",
}


@pytest.mark.parametrize("kind", ["default", "ollama"])
async def test_meaning_is_searched_in_english_and_keywords_elsewhere(kind, ollama):
    embedder = connect_embedder(f"ollama:{ollama.embedder}", base_url=ollama.url)
    async with (
        embedder,
        Index(":memory:", embedder=embedder if kind == "ollama" else "auto") as index,
    ):
        await index.add(Document(id, text) for id, text in FACTS.items())
        queries = ["How often should a young cat eat?", "thu do cua Viet Nam", "中国的首都是哪里"]
        found = [await index.search(query) for query in queries]
    assert [(hits[0].document_id, hits.method) for hits in found] == [
        ("pets", "hybrid"),
        ("hanoi", "keyword"),
        ("beijing", "keyword"),
    ]


async def test_the_local_model_agrees_with_the_same_model_on_ollama(ollama):
    texts = [FACTS["pets"], FACTS["money"]]
    async with connect_embedder(f"ollama:{ollama.embedder}", base_url=ollama.url) as served:
        theirs = (await served.embed(texts)).vectors
    for ours, same in zip((await LocalEmbedder().embed(texts)).vectors, theirs, strict=True):
        assert sum(a * b for a, b in zip(ours, same, strict=True)) > 0.97


async def test_a_cross_encoder_puts_the_answer_above_an_echo_of_the_question(downloads, tmp_path):
    export = runpy.run_path(Path(__file__).parent / "onnx_reranker.py")["export"]
    reranker = LocalReranker(export(tmp_path))
    question = "How many people live in Berlin?"
    texts = {
        "echo": "Many people ask how to live cheaply in Berlin.",
        "answer": "Berlin has a population of 3,520,031 registered inhabitants.",
    }
    async with Index(":memory:", embedder=None) as index:
        await index.add(Document(id, text) for id, text in texts.items())
        plain, reranked = [await index.search(question, rerank=one) for one in (None, reranker)]
    assert (plain[0].document_id, reranked[0].document_id) == ("echo", "answer")
    assert reranked[0].score > 5
    assert reranker.english_only


@pytest.mark.timeout(400)
@pytest.mark.parametrize(("language", "least"), [("en", 0.968), ("vi", 0.945), ("zh", 0.955)])
async def test_the_defaults_reach_their_ndcg_on_xquad(language, least, downloads, monkeypatch):
    monkeypatch.syspath_prepend(DOCS.parent / "tools")
    from benchmarks.rag import quality

    if not (file := quality.XQUAD / f"xquad.{language}.json").exists():
        pytest.skip(f"There is no {file}.")
    documents, questions = quality.read(file)
    async with Index(":memory:") as index:
        await index.add(documents)
        assert await quality.ndcg(index, questions) >= least


@pytest.mark.timeout(400)
def test_troth_ask_answers_over_the_projects_own_docs(ollama, tmp_path):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TROTH_")}

    def troth(*words):
        ran = subprocess.run(
            [sys.executable, "-m", "troth.cli", *words, "--json"],
            cwd=tmp_path,
            env=kept | {"OLLAMA_HOST": ollama.url, "TROTH_MODEL": f"ollama:{ollama.model}"},
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return json.loads(ran.stdout)

    assert len(troth("index", DOCS, "--include", "pro*.md")["added"]) == 2
    found = troth("ask", "Which command shows which model providers are set up?", "-k", "2")
    # The model is too small to be held to what it says.
    assert found["answer"]
    assert found["usage"]["output_tokens"] > 0
    for source in found["sources"]:
        lines = (DOCS.parent / source["source"]).read_text().split("\n")
        assert source["text"] in "\n".join(
            lines[source["place"]["first"] - 1 : source["place"]["last"]]
        )
    assert any("troth doctor" in source["text"] for source in found["sources"])
