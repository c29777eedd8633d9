"""What a released Troth stored still opens, whole, and a program written for it still works.

A call's key and a question's id are part of the journal's format. So each kind of workflow has a
paused run here, which must go on with the work that was left and no other.
"""

import json
import shutil
from pathlib import Path

import pytest

from troth.contract_verifier import ExecutionContract, verify
from troth.core import Runner
from troth.core.errors import TrothError
from troth.evals import Report, Suite
from troth.trace import Trace, TraceStore

from .stored_samples import finish, program_of, restore

RELEASES = sorted(Path(__file__).parent.glob("stored/release_*"))
RUNS = [
    pytest.param(release, run_id, ending, id=f"{release.name}-{run_id}")
    for release in RELEASES
    for run_id, ending in json.loads((release / "endings.json").read_text()).items()
]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.fixture
def store(release, tmp_path):
    return restore(release / "runs.sql", tmp_path / "runs.db")


@pytest.mark.parametrize(("release", "run_id", "ending"), RUNS)
def test_a_stopped_run_ends_as_it_would_have(release, run_id, ending, store):
    program = program_of(release)
    workflow, _ = program.runs()[run_id]
    with Runner(store) as runner:
        shown = runner.journal_sync(run_id).pending
        assert shown or run_id == "crashed"
        assert finish(program, runner, run_id, workflow) == ending
        answered = runner.journal_sync(run_id).answers
    assert {question.id for question in shown} <= set(answered)


@each_release
def test_a_conversation_and_a_cached_result_are_kept(release, store):
    program = program_of(release)
    program.WORK.clear()
    with Runner(store) as runner:
        assert [one.text for one in runner.conversation_sync("ada")] == ["I am Ada.", "Hello, Ada."]
        assert runner.run_sync(*program.runs()["function"]).status == "paused"
    assert "reserve" in program.WORK
    assert "rate" not in program.WORK


@each_release
def test_an_evaluation_is_reused_and_its_report_is_a_baseline(release, store):
    program, baseline = program_of(release), Report.load(release / "baseline.json")
    program.WORK.clear()
    report = program.suite.run_sync(store=store, resume=True, baseline=baseline)
    assert (report.ok, report.reused, report.comparison.paired, program.WORK) == (True, 1, 1, [])


@each_release
def test_a_suite_and_a_contract_load_and_newer_ones_are_refused(release, tmp_path):
    assert Suite.load(release / "suite.yaml").run_sync(baseline=release / "baseline.json").ok
    contract = ExecutionContract.load(release / "contract.yaml")
    assert verify(release / "export.jsonl", contract).outcome == "VERIFIED"
    (newer := tmp_path / "newer.yaml").write_text("format: 99\nunheard_of: 1\n")
    for load in (Suite.load, ExecutionContract.load):
        with pytest.raises(TrothError, match=r"in format 99.* upgrade troth-"):
            load(newer)


@each_release
def test_an_export_is_judged_by_the_contract_that_it_records(release):
    verdict = verify(release / "export.jsonl")
    assert verdict.outcome == "VERIFIED"
    assert "citations_fetched" in [rule.id for rule in verdict.rules]


@each_release
@pytest.mark.parametrize("kind", ["sql", "jsonl"])
def test_a_trace_store_is_queried_read_and_written(release, kind, tmp_path):
    sample, path = release / f"traces.{kind}", tmp_path / f"traces.{kind}"
    with TraceStore(restore(sample, path) if kind == "sql" else shutil.copy(sample, path)) as store:
        (found,) = store.query_sync(tool="refund", status="done", min_cost=1e-9)
        trace = store.get_sync(found.run_id)
        store.save_sync(trace)
        assert store.get_sync("agent") == Trace.from_json(trace.to_json())
    spans = [(span.name, span.status) for span in trace.walk() if span.kind != "model"]
    allowed = [(name, "done") for name in ("get_order", "Run refund?", "refund")]
    assert spans == [*allowed, ("get_order", "refused")]
    last = [span for span in trace.walk() if span.kind == "model"][-1]
    assert trace.request_of(last)["messages"][0]["text"] == "I am Ada."
