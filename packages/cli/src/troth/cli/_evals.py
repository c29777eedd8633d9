"""`troth eval`."""

import contextlib
import dataclasses
import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from troth.cli._loading import closed_at_the_end, load, showing_faults
from troth.cli._process import own_stdout, program, status_after, termination_as_interrupt
from troth.cli._repeating import store_flag
from troth.cli._terminal import BadInput, printable, tell
from troth.core.diagnostics import choices_hint
from troth.core.models import Model
from troth.core.sync import block_on
from troth.evals import EvalError, Report, Suite, list_evaluators


def list_all(*, as_json: bool) -> None:
    found = list_evaluators()
    if as_json:
        click.echo(json.dumps([{"name": one.name, "kind": one.kind} for one in found]))
        return
    width = max(len(one.name) for one in found)
    for one in found:
        click.echo(f"{one.name:{width}}  {one.kind:13}  {one.description}")


def run_suite(
    source: str, *, outputs: Sequence[Path], no_traces: bool, as_json: bool, **options: Any
) -> int:
    for path in outputs:  # Before anything is paid for.
        _check_writable(path)
    how = {name: options.pop(name) for name in ("baseline", "store", "run_id", "resume", "retry")}
    is_partial = options["ids"] or options["tags"]
    if is_partial and how["baseline"] and how["baseline"].resolve() in map(Path.resolve, outputs):
        raise BadInput(
            "Only some cases would run, and replace the whole baseline. Give another -o."
        )
    if how["retry"] and not (how["resume"] or how["run_id"]):
        raise BadInput("--retry is for an evaluation that goes on. Add --resume.")
    with own_stdout(as_json), judging(options.pop("judge"), options.pop("base_url")) as judge:
        suite = _chosen(source, judge=judge, **options)
        if not (how["resume"] or how["run_id"]):
            how["run_id"] = _taken_up(suite, how["store"])
        with closing(suite.judge):
            report = suite.run_sync(**how)
    click.echo(report.to_json() if as_json else _coloured(report), nl=not as_json)
    has_regressed = report.comparison is not None and report.comparison.regressed
    for path in outputs:
        if has_regressed and path.resolve() == how["baseline"].resolve():
            tell(f"{path} was kept. To accept this regression, save over it without --baseline.")
            continue
        try:
            report.save(path, traces=not no_traces)
        except EvalError as error:
            advice = "Nothing is lost: with --resume, the report is made again from the store."
            raise BadInput(printable(f"{error} {advice}")) from None
        tell(f"Saved {path}", dim=True)
    if report.summary.passed < report.summary.cases and suite.target is not None:
        _point_to_traces(how["store"])
    return 0 if report.ok else 1


@contextlib.contextmanager
def judging(name: str | None, base_url: str | None) -> Iterator[Model | None]:
    """The model of `--judge`, for work that can be interrupted and taken up again."""
    from troth.providers import connect

    if base_url is not None and name is None:
        raise BadInput("--base-url is the server of --judge. Name that too.")
    model = None if name is None else connect(name, base_url=base_url)
    try:
        with closing(model), termination_as_interrupt():
            yield model
    except KeyboardInterrupt as interrupt:
        tell("\nInterrupted. To go on from here, run the same command with --resume.")
        raise SystemExit(status_after(interrupt)) from None


@contextlib.contextmanager
def closing(model: Model | None) -> Iterator[None]:
    try:
        yield
    finally:
        if model is not None:
            block_on(model.aclose)


def load_suite(source: str, **overrides: Any) -> Suite:
    if source.lower().endswith((".yaml", ".yml", ".json", ".jsonl", ".csv", ".tsv")):
        with showing_faults():
            suite = Suite.load(source, **overrides)
        if "target" not in overrides and _is_spec(suite.target):
            closed_at_the_end(suite.target)
        return suite
    if ":" not in source and not source.lower().endswith(".py"):
        raise BadInput(f"{source!r} is no suite. Name a YAML file, or FILE.py:OBJECT.")
    if not isinstance(suite := load(source, "suite"), Suite):
        raise BadInput(f"{source} is a {type(suite).__name__}, and not a `troth.evals.Suite`.")
    return dataclasses.replace(suite, **overrides)


def _is_spec(target: Any) -> bool:
    """Without importing `troth.serve`, which only a spec needs."""
    serve = sys.modules.get("troth.serve")
    return serve is not None and isinstance(target, serve.Spec)


def _chosen(
    source: str, *, target: str | None, ids: Sequence[str], tags: Sequence[str], **settings: Any
) -> Suite:
    settings["target"] = target and load(target)
    suite = load_suite(source, **{k: v for k, v in settings.items() if v is not None})
    if target is not None:  # So that it is never taken for an evaluation of the usual target.
        suite = dataclasses.replace(suite, name=f"{suite.name} ({target})")
    if not (ids or tags):
        return suite
    cases: list[Any] = list(suite.cases)  # type: ignore[arg-type]
    known = {"id": [case.id for case in cases], "tag": {t for case in cases for t in case.tags}}
    for what, wanted in (("id", ids), ("tag", tags)):
        for unknown in sorted(set(wanted).difference(known[what])):
            hint = choices_hint(unknown, sorted(known[what]))
            raise BadInput(printable(f"No case has the {what} {unknown!r}. {hint}"))
    kept = [case for case in cases if case.id in ids or not set(tags).isdisjoint(case.tags)]
    return dataclasses.replace(suite, cases=kept)


def _taken_up(suite: Suite, store: str) -> str | None:
    """Never without asking: the target may have changed since, and old results would hide that."""
    if (run_id := suite.interrupted(store)) is None:
        return None
    tell(f"The latest evaluation of this suite, {run_id}, did not finish.")
    if not (sys.stdin and sys.stdin.isatty()):
        tell(f"This is a new one. To go on with that instead, add --run-id {shlex.quote(run_id)}.")
        return None
    question = "Go on with it? Say no if the target has changed since"
    try:
        return run_id if click.confirm(question, default=True, err=True) else None
    except click.Abort:
        raise KeyboardInterrupt from None


def _check_writable(path: Path) -> None:
    if path.suffix.lower() not in (".json", ".xml", ".html", ".htm"):
        raise BadInput(printable(f"{path} must end in .json, .xml for JUnit, or .html."))
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BadInput(printable(f"Cannot write {path}: {folder} is no writable folder."))


def _coloured(report: Report) -> str:
    colours = {"FAILED": "red", "FAILED:": "red", "ERROR": "yellow", "OK": "green"}
    lines = (line.partition(" ") for line in str(report).split("\n"))
    return "\n".join(
        (click.style(first, fg=colours[first], bold=True) if first in colours else first)
        + gap
        + rest
        for first, gap, rest in lines
    )


def _point_to_traces(store: str) -> None:
    if not store.lower().startswith("memory"):
        command = shlex.join([program(), "trace", "RUN", *store_flag(store)])
        tell(f"To see what a run did: {command}", dim=True)
