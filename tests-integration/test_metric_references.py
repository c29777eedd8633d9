"""Each standard metric against an established library, on seeded random and on real sentences."""

import random
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from troth.core.models import Embedder, Embeddings
from troth.evals import Case, Sample
from troth.evals.deterministic import (
    NDCG,
    EditDistance,
    EmbeddingSimilarity,
    JSONSchema,
    Readability,
    Recall,
    ReciprocalRank,
    RougeL,
    TokenF1,
)

pytestmark = pytest.mark.slow

VOCABULARY = "the a an Cat cat, sat. on mat! dog's 3.5 well-known (ran) U.S. far? x_y --"


def close_to(figure):
    return pytest.approx(figure, abs=1e-9)


@pytest.fixture(scope="module")
def pairs():
    """Expected and found: random ones, neighbours in the manual, and the same with words lost."""
    rng = random.Random(7)

    def jumble():
        return " ".join(["word", *rng.choices(VOCABULARY.split(), k=rng.randint(0, 14))])

    manual = (Path(__file__).parent.parent / "docs" / "verdicts.md").read_text()
    real = [s for s in re.findall(r"[A-Z][^.|\n]{30,120}\.", manual) if s.isascii()][:60]
    assert len(real) == 60
    thinned = [(s, " ".join(w for w in s.split() if rng.random() < 0.7)) for s in real]
    return [*((jumble(), jumble()) for _ in range(100)), *pairwise(real), *thinned]


@pytest.fixture(scope="module")
def searches():
    """Grades, a ranking that may miss relevant sources, and a cut-off."""
    rng, ids = random.Random(7), [f"d{n}" for n in range(20)]
    return [
        (
            {id: rng.randint(0, 3) for id in rng.sample(ids, 6)} | {rng.choice(ids): 2},
            rng.sample(ids, rng.randint(1, 20)),
            rng.choice([1, 3, 5, 10]),
        )
        for _ in range(200)
    ]


def value(evaluator, output, **case):
    return evaluator.score(Sample(output, Case(**case))).value


def test_edit_distance_agrees_with_nltk(pairs):
    from nltk import edit_distance

    for expected, found in [*pairs[::3], ("naïve 😀 東京", "naive 😀😀 京都")]:
        assert value(EditDistance(), found, expected=expected) == edit_distance(expected, found)


def test_rouge_l_agrees_with_rouge_score_which_drops_other_scripts(pairs):
    from rouge_score.rouge_scorer import RougeScorer

    reference = RougeScorer(["rougeL"]).score
    for expected, found in pairs:
        figure = reference(expected, found)["rougeL"].fmeasure
        assert value(RougeL(), found, expected=expected) == close_to(figure)
    assert reference("привет мир", "привет мир")["rougeL"].fmeasure == 0
    assert value(RougeL(), "привет мир", expected="привет мир") == 1


def test_token_f1_agrees_with_scikit_learn(pairs):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.metrics import f1_score

    split = CountVectorizer(
        preprocessor=lambda text: re.sub(r"[^a-z0-9\s]", "", text.lower()),
        token_pattern=r"\S+",
        stop_words=["a", "an", "the"],
    ).build_analyzer()
    for expected, found in pairs:
        # A word's second occurrence is a label of its own.
        sides = [
            {(word, n) for word, count in Counter(split(text)).items() for n in range(count)}
            for text in (expected, found)
        ]
        labels = sorted(sides[0] | sides[1])
        figure = f1_score(*([label in side for label in labels] for side in sides))
        assert value(TokenF1(), found, expected=expected) == close_to(figure)


def test_readability_agrees_with_textstat(pairs, monkeypatch):
    import nltk
    import textstat

    monkeypatch.setattr(nltk, "download", lambda *_, **__: pytest.fail("It tried to download."))
    for first, second in pairs:
        figure = textstat.automated_readability_index(f"{first} {second}")
        assert value(Readability(8), f"{first} {second}") == close_to(figure)


async def test_the_cosine_agrees_with_scikit_learn():
    from sklearn.metrics.pairwise import cosine_similarity

    def vector(text):
        rng = random.Random(text)
        return [rng.gauss(0, 3) for _ in range(32)]

    class Seeded(Embedder):
        async def compute(self, texts, purpose):
            return Embeddings([vector(text) for text in texts])

    for n in range(100):
        score = await EmbeddingSimilarity("a", embedder=Seeded()).score(Sample(f"b{n}"))
        assert score.value == close_to(cosine_similarity([vector("a")], [vector(f"b{n}")])[0, 0])


def test_rankings_agree_with_trec_eval(searches):
    from pytrec_eval import RelevanceEvaluator

    for grades, ranking, k in searches:
        ours = {
            "recip_rank": ReciprocalRank(),
            "set_recall": Recall(),
            f"recall_{k}": Recall(k),
            "ndcg": NDCG(),
            f"ndcg_cut_{k}": NDCG(k),
        }
        run = {"q": {id: -float(rank) for rank, id in enumerate(ranking)}}
        figures = RelevanceEvaluator({"q": grades}, set(ours)).evaluate(run)["q"]
        for measure, evaluator in ours.items():
            assert value(evaluator, ranking, relevant=grades) == close_to(figures[measure])


def test_ndcg_agrees_with_scikit_learn(searches):
    from sklearn.metrics import ndcg_score

    for grades, ranking, k in searches:
        whole = list(dict.fromkeys([*ranking, *grades]))  # It has no notion of "not retrieved".
        figure = ndcg_score([[grades.get(id, 0) for id in whole]], [range(len(whole), 0, -1)], k=k)
        assert value(NDCG(k), whole, relevant=grades) == close_to(figure)


def test_guarded_schemas_rule_as_the_stock_validator_does():
    from jsonschema import Draft202012Validator

    rng, rulings = random.Random(7), Counter()

    def schema(depth):
        if not depth:
            return rng.choice([True, False, {"pattern": "^a"}, {"type": "integer"}])
        options = {
            "patternProperties": {rng.choice(["^a", "b$", r"\d"]): schema(depth - 1)},
            "properties": {"ab": schema(depth - 1)},
            "additionalProperties": schema(0),
            "unevaluatedProperties": schema(0),
            "anyOf": [schema(depth - 1), schema(depth - 1)],
            "propertyNames": {"pattern": "[ab]"},
        }
        return dict(rng.sample(sorted(options.items()), 2))

    for drawn in (schema(2) for _ in range(40)):
        ours, stock = JSONSchema(drawn), Draft202012Validator(drawn)
        for _ in range(10):
            found = {
                key: rng.choice([1, "a", "b"]) for key in rng.sample(["ab", "a1", "b", "c"], 2)
            }
            rulings[ours.score(Sample(found)).passed, stock.is_valid(found)] += 1
    assert rulings.keys() == {(True, True), (False, False)}
