"""The comparison's arithmetic and checks, and Troth's side at a tiny size. No time is judged."""

import contextlib
import importlib
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parent.parent / "tools")
    from benchmarks import chart, comparison, measure, rounds
    from benchmarks.cases import CASES, Row
    from benchmarks.peers import floor, troth
    from benchmarks.rounds import Entry
    from benchmarks.standings import standing
    from benchmarks.work import FanOut, Import, Loop, Turns
    from benchmarks.worker import Worker

ASYNC = ("async",)
ROW = Row("Step", "s", Loop("memory"), over_best=1.5, over_langgraph=15)
X, TO = comparison.TIMES, "\N{EN DASH}"


def stand(row=ROW, **seconds):
    """How a row stands on made-up figures, given as a list of rounds for each runtime."""
    results = {
        Entry(name, row.work, ASYNC): [each and {"seconds": each} for each in figures]
        for name, figures in seconds.items()
    }
    return standing(row, results)


def test_a_ratio_is_the_peer_over_troth_round_by_round():
    found = stand(troth=[1, 2, 4], burr=[3, 4, 4], agno=[5, 9, 9], langgraph=[20, 30, 100])
    assert (found.best.ratio.values, found.langgraph.ratio.values) == ((3, 2, 1), (20, 15, 25))
    assert (
        f"| Step | 2.00 s | Burr, 4.00 s | 2.00{X} (1.00{TO}3.00) | 1.5{X} "
        f"| 30.0 s | 20.0{X} (15.0{TO}25.0) | 15{X} | met |"
    ) in comparison.markdown([found], {"troth": "1", "burr": "2"}, 3)


@pytest.mark.parametrize(
    ("peers", "verdict"),
    [
        ({"burr": [3], "langgraph": [30]}, "met"),
        ({"burr": [2.9], "langgraph": [30]}, "MISSED"),
        ({"burr": [3], "langgraph": [29]}, "MISSED"),
        ({"burr": [3], "langgraph": [30], "floor": [0.1]}, "met"),
        ({"burr": [3], "langgraph": [30], "agno": [None]}, "unknown"),
        ({"burr": [1], "langgraph": [30], "agno": [None]}, "MISSED"),
        ({"burr": [3], "langgraph": [None]}, "unknown"),
        ({"burr": [3]}, "unknown"),
        ({"burr": [3], "langgraph": [30], "troth": [None]}, "unknown"),
    ],
)
def test_a_target_is_met_only_when_every_figure_is_there_and_says_so(peers, verdict):
    found = stand(**{"troth": [2]} | peers)
    text = comparison.markdown([found], dict.fromkeys(["troth", *peers], "1"), 1)
    assert f"| {verdict} |" in text
    assert ("| failed |" in text) == ([None] in peers.values())


def test_a_peer_that_was_dropped_is_not_the_best_on_one_lucky_round():
    assert stand(troth=[9, 1, 1], burr=[9, 4, 4], agno=[27]).best.entry.runtime == "burr"


def test_the_import_is_judged_against_burr():
    found = stand(CASES["import"][0], troth=[2], burr=[1], agno=[0.1], langgraph=[8])
    assert (found.best.entry.runtime, found.verdict) == ("burr", "met")


@pytest.mark.parametrize(
    ("own", "default", "verdict"), [(2, 500, "met"), (2.1, 900, "MISSED"), (2, 499, "MISSED")]
)
def test_size_is_judged_against_langgraphs_default_and_time_against_its_best(own, default, verdict):
    time, _, size = CASES["growth"]
    figures = {
        Entry("troth", size.work, ASYNC): (1, own),
        Entry("langgraph", size.their_work, ("sync", "delta")): (5, 3),
        Entry("langgraph", size.their_work, ("sync", "plain-reducer")): (2, default),
    }
    results = {entry: [{"seconds": s, "database_mb": mb}] for entry, (s, mb) in figures.items()}
    assert standing(size, results).verdict == verdict
    assert standing(time, results).langgraph.ratio.values == (5,)


def test_rounds_alternate_share_work_and_drop_only_the_far_behind():
    asked, seconds = [], {"troth": 0.1, "selectools": 0.1, "dbos": 1, "langgraph": 2}

    def sampler(entry):
        asked.append(entry)
        return {"seconds": seconds[entry.runtime] * (1 if entry.variant == ASYNC else 2)}

    full, default, _ = CASES["step-sqlite"]
    results = rounds.measure_case([full, default], list(seconds), 3, sampler)
    kept = ["langgraph", "troth", "troth", "selectools"]
    assert [entry.runtime for entry in asked[len(results) :]] == [*reversed(kept), *kept]
    assert len(results[Entry("dbos", full.work, ASYNC)]) == 1


def test_a_hopeless_peer_is_shown_at_its_trials_size_and_a_slow_langgraph_has_three_rounds():
    a_run = {"troth": 0.001, "selectools": 0.004, "dbos": 0.05, "langgraph": 0.03}
    row = CASES["at-once-sqlite"][0]
    results = rounds.measure_case(
        [row], list(a_run), 5, lambda entry: {"seconds": a_run[entry.runtime] * entry.work.runs}
    )
    found = standing(row, results)
    assert (found.best.ratio.values, found.langgraph.ratio.values) == ((4,) * 5, (30,) * 3)
    text = comparison.markdown([found], dict.fromkeys(a_run, "1"), 5)
    assert "| 1.00 | 4.00 | 5.00 for 100 runs | 30.0 |" in text


def test_the_chart_is_on_a_log_scale_with_each_target_in_its_place():
    found = stand(replace(ROW, label="A & <b>"), troth=[1], burr=[1.5], langgraph=[150])
    svg = ElementTree.fromstring(chart.svg([found, stand(troth=[None])]))
    dots = [float(dot.get("cx")) for dot in svg.findall("{*}g/{*}circle")]
    marks = [float(mark.get("x1")) for mark in svg.findall("{*}g/{*}line[@class='target']")]
    assert marks[:2] == pytest.approx([dots[0], sum(dots) / 2], abs=0.1)
    assert "A & <b>" in svg.itertext()


def tiny(work):
    match work:
        case Loop():
            return replace(work, steps=3, runs=min(work.runs, 3), wait_seconds=0)
        case FanOut() | Turns():
            return type(work)(3)
    return work


@pytest.mark.parametrize("case", sorted(CASES.keys() - {"import"}))
async def test_troth_does_the_work_of_each_row(case, tmp_path):
    for row in CASES[case]:
        assert (await measure.sample(troth, tiny(row.work), row.style, tmp_path))[row.quantity] > 0


async def test_the_import_is_timed_with_bytecode_and_fails_without(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    assert (await measure.sample(troth, Import(), ASYNC, tmp_path))["seconds"] > 0
    (tmp_path / "uncompiled.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with pytest.raises(measure.WrongResult, match="no bytecode"):
        await measure.sample(SimpleNamespace(IMPORT="import uncompiled"), Import(), (), tmp_path)


def spoiled(part, spoil):
    """Troth, with what `run` or `stored` gives changed on its way out."""

    def wrap(prepare):
        @contextlib.asynccontextmanager
        async def prepare_spoiled(*arguments):
            async def call():
                return spoil(await getattr(prepared, part)())

            async with prepare(*arguments) as prepared:
                yield replace(prepared, **{part: call})

        return prepare_spoiled

    return SimpleNamespace(**{n: wrap(getattr(troth, n)) for n in ("loop", "fan_out", "agent")})


@pytest.mark.parametrize("work", [Loop("memory", 3), Loop("sqlite", 3), FanOut(3), Turns(3)])
@pytest.mark.parametrize("part", ["run", "stored"])
async def test_a_wrong_result_or_a_lost_step_fails_the_case(work, part, tmp_path):
    with pytest.raises(measure.WrongResult) as raised:
        await measure.sample(spoiled(part, lambda found: found[1:]), work, ASYNC, tmp_path)
    assert ("the stored" in str(raised.value)) == (part == "stored")


def test_a_worker_reports_a_crash_as_a_failure_and_starts_again(monkeypatch, tmp_path):
    monkeypatch.setattr("benchmarks.worker.HOME", tmp_path)
    with contextlib.closing(Worker(floor.NAME.lower(), Path(sys.executable))) as worker:
        assert worker.sample(FanOut(3), ("sync",)) is None  # The floor has only async branches.
        assert worker.sample(FanOut(3), ASYNC)["seconds"] > 0


def test_threads_that_share_a_runner_each_get_their_own_answers(tmp_path):
    threads = importlib.import_module("benchmarks.scale.threads")
    found = [finding.measured for finding in threads.findings(tmp_path, 1, size=1)]
    assert found == ["16 of 16 runs right"] * 4
