"""`troth eval`, `pairwise` and `agreement`. The targets are plain functions, or scripted."""

import json
import signal
import subprocess
import sys

import pytest

TARGETS = """
import os, threading
from troth.core.testing import ScriptedModel

def good(n: int) -> int:
    print("noise")
    return n

def bad(n: int) -> int:
    return n if n > 7 else -1

def mortal(n: int) -> int:
    if n == 5 and os.path.exists("trap"):
        os.remove("trap")
        print("trapped", flush=True)
        threading.Event().wait()
    with open("paid", "a") as file:
        file.write(f"{n} ")
    return n

lenient = ScriptedModel(['{"reason": "Fine.", "verdict_mark": 5}'])
"""
SUITE = "target: targets.py:good\ncases: cases.csv\nevaluators: [exact_match]\n"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "targets.py").write_text(TARGETS)
    (tmp_path / "suite.yaml").write_text(SUITE)
    rows = (f"c{n},{n},{n},{'odd' if n % 2 else 'even'}\n" for n in range(10))
    (tmp_path / "cases.csv").write_text("id,input,expected,tags\n" + "".join(rows))


@pytest.fixture
def troth(in_process, monkeypatch):
    monkeypatch.delenv("TROTH_EVAL_STORE", raising=False)
    return lambda line, status=0: in_process(f"troth {line}", status)


def test_the_list(troth):
    listed = json.loads(troth("eval --list --json").stdout)
    assert {"name": "rouge_l", "kind": "deterministic"} in listed
    assert {"name": "faithfulness", "kind": "judge"} in listed
    assert len(troth("eval --list").stdout.splitlines()) == len(listed)


def test_a_failure_or_a_regression_is_a_non_zero_exit(troth, tmp_path):
    assert troth("eval suite.yaml -o base.json").stdout.endswith("\nOK\n")
    worse = "eval suite.yaml --target targets.py:bad"
    assert "FAILED: 8 cases failed." in troth(worse, 1).stdout
    troth(f"{worse} --min-pass-rate 0.2")
    ran = troth(f"{worse} --min-pass-rate 0 --baseline base.json -o out/r.xml -o out/r.html", 1)
    assert "Worse (8): c0, c1, c2, c3, c4, c5, c6, c7" in ran.stdout
    assert "regressed from the baseline, from 100% to 20%" in ran.stdout
    assert len(list((tmp_path / "out" / "r-traces").iterdir())) == 10
    run_id = ran.stdout.partition("  run: ")[2].split()[0]
    troth(f"trace {run_id} --store sqlite:///.troth/evals.db -o one.html")


def test_a_regression_does_not_replace_the_baseline_that_showed_it(troth, tmp_path):
    troth("eval suite.yaml -o base.json")
    before = (tmp_path / "base.json").read_text()
    ran = troth("eval suite.yaml --target targets.py:bad --baseline base.json -o base.json", 1)
    assert "base.json was kept" in ran.stderr
    assert (tmp_path / "base.json").read_text() == before


def test_three_cases_are_said_to_be_too_few_for_a_regression(troth):
    few = "eval suite.yaml --case c0 --case c1 --case c2 --min-pass-rate 0"
    troth(f"{few} -o base.json")
    assert "too few to show" in troth(f"{few} --target targets.py:bad --baseline base.json").stdout


def test_a_suite_takes_a_model_object_as_a_spec_does_and_no_variable(troth, tmp_path):
    judged = f"{SUITE.replace('exact_match', 'coherence')}judge: "
    (tmp_path / "suite.yaml").write_text(judged + "{python: targets.py:lenient}")
    troth("eval suite.yaml")
    (tmp_path / "suite.yaml").write_text(judged + '{use: "ollama:x", base_url: "${URL}"}')
    assert "A suite has no variables" in troth("eval suite.yaml", 2).stderr


def test_another_target_of_the_same_name_does_not_go_on_from_this_ones_runs(troth, tmp_path):
    (tmp_path / "other.py").write_text("def good(n): return -1")
    troth("eval suite.yaml --run-id e")
    troth("eval suite.yaml --target other.py:good --resume", 2)
    troth("eval suite.yaml --target other.py:good --run-id e", 2)


def test_json_is_alone_on_stdout_and_cases_can_be_picked(troth):
    report = json.loads(troth("eval suite.yaml --json --tag odd --case c0 --repeats 2").stdout)
    assert [result["id"] for result in report["results"]] == ["c0", "c1", "c3", "c5", "c7", "c9"]
    assert report["summary"]["pass_all"] == {"1": 1, "2": 1}


def test_a_suite_in_python(troth, tmp_path):
    (tmp_path / "smoke.py").write_text(
        "from troth.evals import Suite\nsuite = Suite(str, [{'input': 1}], [lambda s: False])"
    )
    troth("eval smoke.py", 1)
    troth("eval smoke.py:suite --min-pass-rate 0")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval", "Give a SUITE"),
        ("eval absent.yaml", "Cannot read the suite"),
        ("eval cases.csv", "is no suite"),
        ("eval targets.py:good", "is a function, and not a"),
        ("eval suite.yaml -o r.txt", "must end in"),
        ("eval suite.yaml -o cases.csv/r.json", "no writable folder"),
        ("eval suite.yaml --tag od", "Did you mean 'odd'"),
        ("eval suite.yaml --case c1 --baseline b.json -o b.json", "replace the whole baseline"),
        ("eval suite.yaml --retry", "Add --resume"),
        ("eval suite.yaml --resume", "no earlier evaluation"),
        ("eval suite.yaml --baseline suite.yaml", "is no saved report"),
        ("eval suite.yaml --base-url x", "Name that too"),
        ("pairwise a.json b.json", "Name the model"),
        ("agreement suite.yaml cases.csv", "has no `label`"),
        ("agreement suite.yaml cases.csv --evaluator exact", "Did you mean 'exact_match'"),
    ],
)
def test_bad_input_runs_nothing(troth, line, message):
    ran = troth(line, 2)
    assert message in ran.stderr
    assert "noise" not in ran.output


def test_a_target_that_fails_to_load_is_shown_with_its_line(troth, tmp_path):
    (tmp_path / "targets.py").write_text("\n1 / 0")
    assert 'targets.py", line 2' in troth("eval suite.yaml", 2).stderr


@pytest.mark.parametrize("column", ["input", "question"])
def test_agreement_measures_the_suites_judge(troth, tmp_path, column):
    (tmp_path / "judged.yaml").write_text(
        "target: absent.py:f\ncases: absent.csv\njudge: targets.py:lenient\n"
        "evaluators: [exact_match, relevance]\ncolumns: {input: question}"
    )
    (tmp_path / "labels.csv").write_text(f"{column},output,label\nq,a,pass\nq,b,pass\nq,c,FAIL\n")
    found = json.loads(troth("agreement judged.yaml labels.csv --json").stdout)
    assert (found["evaluator"], found["true_passes"], found["false_passes"]) == ("relevance", 2, 1)
    assert found["kappa"] == 0


@pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_suite_that_is_killed_goes_on_without_paying_twice(shell, troth, tmp_path, name):
    (tmp_path / "trap").touch()
    line = "eval suite.yaml --target targets.py:mortal --concurrency 1"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(["troth", *line.split()], cwd=tmp_path, env=shell.env, **pipes) as child:
        assert child.stdout.readline() == "trapped\n"
        child.send_signal(getattr(signal, name))
        if name == "SIGINT":
            assert any("with --resume" in said for said in child.stderr)
            child.kill()  # Python would wait for the trapped thread.
    assert "not run again: 5 trials" in troth(f"{line} --resume").stdout
    assert (tmp_path / "paid").read_text().split() == list("0123456789")
