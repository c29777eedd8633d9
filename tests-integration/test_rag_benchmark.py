"""The retrieval benchmark still runs, on a tiny corpus in this process. No time is judged."""

import importlib
import json
import math
from pathlib import Path

import pytest

from troth.rag import Index


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "tools")
    return lambda name: importlib.import_module(f"benchmarks.rag.{name}")


@pytest.mark.slow
def test_both_sides_index_and_search_the_same_corpus(benchmark):
    speed, phases = benchmark("speed"), benchmark("measure").PHASES
    troth, chroma = speed.measured(100, 5, lambda side, phase, *at: phases[phase](side, *at))
    assert troth["chunks"] == chroma["chunks"] == 100
    assert troth["recall"] == 1
    assert chroma["recall"] > 0.9
    assert "| 100 | Vector recall@10 | 1.00 |" in speed.markdown({100: [troth, chroma]})
    assert speed.recall([[1, 2], [3, 4]], [[2, 1], [4, 5]]) == 0.75


async def test_quality_is_the_discounted_rank_of_a_questions_own_paragraph(benchmark, tmp_path):
    quality = benchmark("quality")
    paragraphs = [
        {"context": "Green tea is brewed.", "qas": [{"question": "green tea"}]},
        {"context": "Black tea is dried.", "qas": [{"question": "green tea"}, {"question": "rum"}]},
    ]
    (file := tmp_path / "xquad.en.json").write_text(
        json.dumps({"data": [{"paragraphs": paragraphs}]})
    )
    documents, questions = quality.read(file)
    async with Index(":memory:", embedder=None) as index:
        await index.add(documents)
        assert await quality.ndcg(index, questions) == pytest.approx((1 + 1 / math.log2(3)) / 3)
    assert quality.without_diacritics("Đội nào đã thắng?") == "Doi nao da thang?"
    assert f"skipped, since there is no {tmp_path / 'xquad.vi.json'}" in quality.report(tmp_path)
