"""The commands for evals and their options. Each imports its work late."""

from typing import Any

import click

from troth.cli._options import PathType, all_of, json_option, store_option
from troth.cli._terminal import BadInput

DEFAULT_STORE = "sqlite:///.troth/evals.db"
_FILE = PathType(dir_okay=False)


_evaluating = all_of(
    click.option("--judge", metavar="PREFIX:NAME", help="The model that judges."),
    click.option("--base-url", metavar="URL", help="With --judge, its server."),
    click.option("--concurrency", type=click.IntRange(1, 10_000), help="Trials at once."),
    store_option(DEFAULT_STORE, "TROTH_EVAL_STORE", "Where the trials' journals are kept."),
    click.option("--resume", is_flag=True, help="Go on with the latest evaluation."),
    json_option,
)


@click.command(
    "eval", epilog="Exit status: 0 ok, 1 a failure, an error or a regression, 2 bad input."
)
@click.argument("suite", metavar="SUITE", required=False)
@click.option("--list", "lists", is_flag=True, help="List the ready evaluators, and run nothing.")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=_FILE,
    multiple=True,
    help="Save a report: .json, .html, or .xml for JUnit. It can be given more than once.",
)
@click.option("--no-traces", is_flag=True, help="Save an HTML report without its traces.")
@click.option("--baseline", type=_FILE, help="An earlier JSON report, to test for a regression.")
@click.option(
    "--target", metavar="SPEC|FILE.py:OBJECT", help="Test this instead of the suite's own."
)
@click.option("--case", "ids", metavar="ID", multiple=True, help="Only this case.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only the cases with this tag.")
@click.option("--repeats", type=click.IntRange(1), help="Trials for each case.")
@click.option("--min-pass-rate", type=click.FloatRange(0, 1), help="The least that passes.")
@_evaluating
@click.option("--run-id", help="This evaluation's id. If the store has it, it goes on.")
@click.option("--retry", is_flag=True, help="When going on, run the failed runs again.")
def evaluate(suite: str | None, lists: bool, **options: Any) -> None:
    """Run a suite of test cases on an agent, a team, a graph or a function.

    SUITE is a YAML file, or FILE.py:OBJECT.
    """
    from troth.cli._evals import list_all, run_suite

    if lists == (suite is not None):
        raise BadInput("Give a SUITE to run, or --list to see the evaluators.")
    if suite is None:
        list_all(as_json=options["as_json"])
    else:
        raise SystemExit(run_suite(suite, **options))


@click.command(epilog="Exit status: 0 compared, 1 some case could not be, 2 bad input.")
@click.argument("a", metavar="A.json", type=_FILE)
@click.argument("b", metavar="B.json", type=_FILE)
@click.option("--criterion", metavar="TEXT", help="What makes an answer the better one.")
@_evaluating
def pairwise(**options: Any) -> None:
    """Ask a judge which of two saved reports has the better outputs, in both orders."""
    from troth.cli._judging import compare_reports

    raise SystemExit(compare_reports(**options))


@click.command(epilog="Exit status: 0 measured, 1 some case could not be, 2 bad input.")
@click.argument("suite", metavar="SUITE")
@click.argument("labels", metavar="LABELS")
@click.option("--evaluator", metavar="NAME", help="Which of the suite's, if not its only judge.")
@_evaluating
def agreement(**options: Any) -> None:
    """Measure how often a suite's judge agrees with your own labels.

    LABELS is a file of cases, each with an `output` and a `label` of pass or fail.
    """
    from troth.cli._judging import measure_agreement

    raise SystemExit(measure_agreement(**options))
