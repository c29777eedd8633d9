"""`troth pairwise` and `troth agreement`."""

import dataclasses
from pathlib import Path
from typing import Any

import click

from troth.cli._evals import closing, judging, load_suite
from troth.cli._loading import showing_faults
from troth.cli._process import own_stdout
from troth.cli._terminal import BadInput, printable
from troth.core.diagnostics import choices_hint
from troth.evals import Evaluator, Report, Suite, agreement_sync, pairwise_sync


def compare_reports(
    *, a: Path, b: Path, judge: str | None, base_url: str | None, as_json: bool, **options: Any
) -> int:
    if judge is None:
        raise BadInput("Name the model that judges, as in --judge ollama:qwen3.")
    given = {name: value for name, value in options.items() if value is not None}
    reports = [dataclasses.replace(Report.load(path), name=path.name) for path in (a, b)]
    with judging(judge, base_url) as model:
        found = pairwise_sync(*reports, model=model, **given)
    click.echo(found.to_json().rstrip() if as_json else str(found))
    return 1 if found.errors else 0


def measure_agreement(
    *,
    suite: str,
    labels: str,
    evaluator: str | None,
    judge: str | None,
    base_url: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    with own_stdout(as_json), judging(judge, base_url) as model:
        own = {"judge": model} if model else {}
        with showing_faults():  # The labels may be a Python file too.
            loaded = load_suite(suite, target=None, cases=labels, **own)
        cases = loaded.cases
        with closing(loaded.judge):
            found = agreement_sync(_chosen(loaded, evaluator), cases, model=loaded.judge, **options)
    click.echo(found.to_json().rstrip() if as_json else str(found))
    return 1 if found.errors else 0


def _chosen(suite: Suite, name: str | None) -> Evaluator:
    every = [one for one in suite.evaluators if isinstance(one, Evaluator)]
    if name is None:
        fitting = [one for one in every if one.kind == "judge"] or every
    else:
        fitting = [one for one in every if one.label == name]
    if len(fitting) == 1:
        return fitting[0]
    if len({one.label for one in fitting}) == 1:
        fault = f"Several evaluators are called {fitting[0].label!r}. Give each its own `name`."
    else:
        hint = choices_hint(name or "", [one.label for one in every])
        fault = f"Say which of the suite's evaluators to measure, with --evaluator. {hint}"
    raise BadInput(printable(fault))
