import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.evals import Case, CaseResult, EvalError, Grade, Report, Score, Suite, Trial
from troth.evals.deterministic import ExactMatch, Length

KEY = "sk-" + "a1" * 12
NASTY = "\0\x1b[31m\ufffe]]></failure><script>&\u202e\ud800"


def target(text):
    if text == "crash":
        raise ValueError(f"bad {KEY} {NASTY}")
    return text


def noted(sample):
    return Score(True, 0.5, f"saw {sample.text}", {"seen": sample.text})


@pytest.fixture(scope="module")
def report():
    cases = [
        Case("fine", expected="fine", id="good", tags=["easy"]),
        Case(f"{KEY} {NASTY}", expected=f"not {KEY}", id=f"bad {NASTY}", tags=[NASTY]),
        Case("crash", expected="x", id="../crash"),
    ]
    suite = Suite(
        target,
        cases,
        [ExactMatch(), noted, Length(999, name=KEY)],
        name=NASTY,
        repeats=2,
        min_pass_rate=0.5,
    )
    return suite.run_sync(baseline=suite.run_sync())


def test_no_form_holds_a_secret_or_a_control_character(report, tmp_path):
    for name in ("r.json", "r.xml", "r.html"):
        report.save(tmp_path / name)
    pages = [path.read_text() for path in tmp_path.rglob("*.*")]
    assert len(pages) == 3 + 6
    for text in [str(report), *pages]:
        assert [bad for bad in (KEY, "\0", "\x1b") if bad in text] == []
    assert KEY in report.results[1].trials[0].output


def test_the_terminal_report_ends_with_what_is_wrong(report):
    lines = str(report).splitlines()
    assert lines[-1] == (
        "FAILED: 1 case ended in an error. The pass rate is 33.3%, and must be at least 50%."
    )
    assert "ERROR ../crash (0 of 2 trials passed)" in lines
    assert "pass@2: 33.3%, pass^2: 33.3%" in lines
    assert "Baseline: 33.3% then, 33.3% now, over 3 cases: too few to show" in "\n".join(lines)


def test_a_saved_report_reads_back(report, tmp_path):
    report.save(tmp_path / "new" / "r.JSON")
    loaded = Report.load(tmp_path / "new" / "r.JSON")
    assert (loaded.summary, loaded.comparison) == (report.summary, report.comparison)
    assert loaded.results[0] == report.results[0]
    plain = json.loads(report.to_json())
    assert (plain["ok"], plain["summary"]["passed"]) == (False, 1)
    assert [result["outcome"] for result in plain["results"]] == ["passed", "failed", "error"]
    with pytest.raises(EvalError, match="no journal"):
        loaded.journal(loaded.results[0].trials[0])


def test_a_report_in_format_1_opens_and_pairs_with_its_cases():
    baseline = Report.load(Path(__file__).parent / "stored" / "report-1.json")
    assert [(r.id, r.tally) for r in baseline.results] == [("up", (2, 2)), ("cdfa728c8a", (0, 2))]
    cases = [Case("a", expected="A", id="up"), Case({"k": [1]}, expected="x", context=["c"])]
    report = Suite(lambda _: "x", cases, [ExactMatch()]).run_sync(baseline=baseline)
    assert (len(report.comparison.worse), len(report.comparison.better)) == (1, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"type": "troth.eval_report", "format": 2}', "format 2.*Upgrade"),
        ('{"type": "troth.eval_report", "format": 1}', "no saved report"),
        ('{"results": []}', "no saved report"),
        ("[" * 100_000, "no saved report"),
        ("", "no saved report"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_report_is_refused(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(EvalError, match=message):
        Report.load(tmp_path / "r.json")


def test_a_junit_reader_sees_each_case_and_gate(report):
    from junitparser import JUnitXml

    (suite,) = JUnitXml.fromstring(report.to_junit().encode())
    outcomes = [[type(fault).__name__ for fault in test.result] for test in suite]
    assert outcomes == [[], ["Failure"], ["Error"], ["Failure"], []]
    assert [test.name for test in suite][2:] == ["../crash", "pass rate", "baseline"]
    assert (suite.tests, suite.failures, suite.errors) == (5, 2, 1)
    assert "]]></failure>" in list(suite)[2].result[0].text


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.text(st.characters() | st.sampled_from("\0\x0b\ud800\udfff\uffff<&\r")))
def test_junit_is_well_formed_whatever_the_text(text):
    trial = Trial(output=text, error=text, grades=(Grade(text, "failed", reason=text),))
    result = CaseResult(id=text, digest="", input={text: text}, trials=(trial,))
    report = Report(name=text, run_id=text, started_at=0, seconds=0, results=(result,))
    assert ElementTree.fromstring(report.to_junit().encode()).get("errors") == "1"


def test_a_new_page_replaces_the_old_ones_traces_and_nothing_else(report, tmp_path):
    report.save(tmp_path / "my r.html")
    (tmp_path / "my r-traces" / "trace-mine.html").write_text("mine")
    Suite(str, [Case("a", expected="a")], [ExactMatch()]).run_sync().save(tmp_path / "my r.html")
    trace, mine = sorted((tmp_path / "my r-traces").iterdir())
    assert mine.read_text() == "mine"
    assert f'href="my%20r-traces/{trace.name}"' in (tmp_path / "my r.html").read_text()
    report.save(tmp_path / "bare.html", traces=False)
    assert "href=" not in (tmp_path / "bare.html").read_text()


def test_a_report_that_cannot_be_saved_says_why(report, tmp_path):
    (tmp_path / "folder.json").mkdir()
    with pytest.raises(EvalError, match="Cannot write"):
        report.save(tmp_path / "folder.json")
    with pytest.raises(EvalError, match=r"must end in \.json"):
        report.save(tmp_path / "r.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["folder.json"]
