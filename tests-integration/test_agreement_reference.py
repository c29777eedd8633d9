"""The judges' figures beside scikit-learn's and SciPy's. The models here are scripted."""

import itertools
import json
import random

import pytest

from troth.core.testing import ScriptedModel
from troth.evals import Case, CaseResult, Report, Sample, Trial, agreement, pairwise
from troth.evals.deterministic import ExactMatch
from troth.evals.judges import ContextPrecision

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
async def test_agreement_has_scikit_learns_figures():
    from sklearn.metrics import accuracy_score, cohen_kappa_score, confusion_matrix

    draw = random.Random(0)
    tables = [*itertools.product((0, 2), repeat=4)][1:]
    for table in tables + [[draw.randrange(1, 9) for _ in range(4)] for _ in range(10)]:
        cells = zip(itertools.product((False, True), repeat=2), table, strict=True)
        pairs = [pair for pair, count in cells for _ in range(count)]
        cases = [Case(output=str(ruling), expected="True", label=label) for label, ruling in pairs]
        found = await agreement(ExactMatch(), cases)
        labels, rulings = zip(*pairs, strict=True)
        assert confusion_matrix(labels, rulings, labels=[False, True]).tolist() == [
            [found.true_fails, found.false_passes],
            [found.false_fails, found.true_passes],
        ]
        assert found.accuracy == pytest.approx(accuracy_score(labels, rulings))
        kappa = float("nan") if found.kappa is None else found.kappa
        assert kappa == pytest.approx(cohen_kappa_score(labels, rulings), nan_ok=True)


async def test_context_precision_is_scikit_learns_average_precision():
    from sklearn.metrics import average_precision_score

    sample = Sample(None, Case("Why?", context=list("abcd")))
    for useful in filter(any, itertools.product((0, 1), repeat=4)):
        reply = {
            f"passage_{rank}": {"reason": "", "verdict_mark": 1 + one}
            for rank, one in enumerate(useful, 1)
        }
        score = await ContextPrecision(model=ScriptedModel(json.dumps(reply))).score(sample)
        assert score.value == pytest.approx(average_precision_score(useful, [4, 3, 2, 1]))


@pytest.mark.parametrize(("a_wins", "b_wins"), [(0, 1), (3, 3), (2, 9), (7, 4)])
async def test_pairwise_has_scipys_test_and_interval(a_wins, b_wins):
    from scipy.stats import binomtest

    def report(outputs):
        results = tuple(
            CaseResult(id=str(n), digest="", trials=(Trial(output=output),))
            for n, output in enumerate(outputs)
        )
        return Report(name="", run_id="", started_at=0, seconds=0, results=results)

    def prefers_yes(request):
        text = request.messages[0].text
        return json.dumps({"reason": "", "verdict_mark": 1 + (text.find("YES") > text.find("NO"))})

    a = report(["YES"] * a_wins + ["NO"] * b_wins)
    b = report(["NO"] * a_wins + ["YES"] * b_wins)
    found = await pairwise(a, b, model=ScriptedModel(prefers_yes))
    reference = binomtest(b_wins, a_wins + b_wins)
    assert found.p_value == pytest.approx(reference.pvalue)
    assert found.interval == pytest.approx(tuple(reference.proportion_ci(method="wilson")))
