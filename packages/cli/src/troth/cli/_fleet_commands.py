"""The commands that operate workers and stores. Each imports its work late."""

from typing import Any

import click

from troth.cli._durations import duration
from troth.cli._options import (
    TEMPORAL_SETTINGS,
    deps_option,
    json_option,
    run_store_option,
    target_argument,
    temporal_option,
)

_ENDINGS = ["done", "cancelled", "failed", "stalled", "limit"]


@click.command(epilog=TEMPORAL_SETTINGS)
@target_argument
@temporal_option("The Temporal server that hands out the runs.", required=True)
@run_store_option
@deps_option
@click.option("--max-runs", "runs", type=click.IntRange(1), help="Runs at once.  [default: 100]")
@click.option(
    "--longest-sleep",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="A run that would sleep longer gives up its place.  [default: 10]",
)
@click.option(
    "--drain-seconds",
    type=click.FloatRange(0),
    help="How long a shutdown waits for calls in flight.  [default: 25]",
)
@click.option(
    "--durability",
    type=click.Choice(["default", "full"], case_sensitive=False),
    help="With full, the store syncs at every step.",
)
@click.option("--adopt", is_flag=True, help="Also take on unfinished runs begun without workers.")
def worker(**options: Any) -> None:
    """Advance the runs that are handed to a fleet. Start as many workers as you need.

    On Ctrl-C, SIGTERM or SIGHUP, calls in flight finish and the runs go to other workers.
    A second signal cuts them off.
    """
    from troth.cli._working import work

    raise SystemExit(work(**options))


@click.command(epilog="Exit status: 0 cancelled, 1 it was done already, 2 bad input or a fault.")
@click.argument("run_id")
@run_store_option
def cancel(**options: Any) -> None:
    """End a run for good, in whichever process it is."""
    from troth.cli._upkeep import cancel_run

    raise SystemExit(cancel_run(**options))


@click.group()
def store() -> None:
    """Copy runs between stores, and remove old ones."""


@store.command(epilog="Exit status: 0 all were copied, 1 a run was left, 2 bad input or a fault.")
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--run", "run_ids", metavar="ID", multiple=True, help="Only this run. Repeatable.")
@click.option("--move", is_flag=True, help="Delete each run from FROM once TO has it.")
@click.option("--replace-values", is_flag=True, help="Overwrite shared values that differ in TO.")
@json_option
def copy(**options: Any) -> None:
    """Copy runs, paused ones too, with their conversations and other shared values.

    FROM and TO are URLs, such as sqlite:///.troth/runs.db. It can be repeated, and then adds
    only what is new.
    """
    from troth.cli._upkeep import copy_store

    raise SystemExit(copy_store(**options))


@store.command()
@click.option(
    "--older-than",
    type=duration,
    required=True,
    help="The time since a run ended, such as 30d, 12h or 90m (minutes).",
)
@click.option(
    "--status",
    "statuses",
    type=click.Choice(_ENDINGS, case_sensitive=False),
    multiple=True,
    default=_ENDINGS[:2],
    show_default=True,
    help="Repeatable.",
)
@click.option("--workflow", metavar="NAME", help="Only the runs of this agent or graph.")
@click.option("--dry-run", is_flag=True, help="Count them, and delete nothing.")
@run_store_option
@json_option
def prune(**options: Any) -> None:
    """Delete old runs that have ended. Paused and unfinished ones always stay."""
    from troth.cli._upkeep import prune_store

    raise SystemExit(prune_store(**options))


COMMANDS = (worker, cancel, store)
