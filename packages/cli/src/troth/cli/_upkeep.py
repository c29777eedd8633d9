"""`troth cancel`, `troth store copy` and `troth store prune`."""

import dataclasses
import json
from collections.abc import Sequence

import click

from troth.cli._durations import Duration
from troth.cli._opening_store import check_exists, opened
from troth.cli._passwords import without_password
from troth.cli._process import status_after, termination_as_interrupt
from troth.cli._terminal import BadInput, counted, printable, tell
from troth.core import Runner
from troth.core.journal import Stop
from troth.core.stores import CopyReport, MemoryStore, copy_runs, prune_runs
from troth.core.sync import block_on

_MOST_LISTED = 20


def cancel_run(*, run_id: str, store: str) -> int:
    with Runner(store) as runner:
        is_cancelled = runner.cancel_sync(run_id)
    tell(f"Run {run_id} {'is cancelled' if is_cancelled else 'was done already, and stays so'}.")
    return 0 if is_cancelled else 1


def copy_store(
    *,
    source: str,
    target: str,
    run_ids: Sequence[str],
    move: bool,
    replace_values: bool,
    as_json: bool,
) -> int:
    check_exists(source)
    with opened(source) as old, opened(target) as new:
        if isinstance(old, MemoryStore) or isinstance(new, MemoryStore):
            raise BadInput("A memory store ends with this command. Name a file or a database.")
        try:
            with termination_as_interrupt():
                report = block_on(
                    lambda: copy_runs(
                        old, new, run_ids=run_ids or None, move=move, replace_values=replace_values
                    )
                )
        except KeyboardInterrupt as interrupt:
            tell("\nInterrupted. No run is lost, and the same command copies the rest.")
            return status_after(interrupt)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(report)))
    else:
        places = without_password(source), without_password(target)
        click.echo(printable(_summary(report, *places, move=move)))
    _warn(report)
    return 1 if report.left else 0


def _summary(report: CopyReport, source: str, target: str, *, move: bool) -> str:
    if not (report.copied or report.present or report.left or report.values):
        return f"No runs in {source}."
    values = f", with {counted(report.values, 'shared value')}," if report.values else ""
    runs = f"{'Moved' if move else 'Copied'} {counted(report.copied, 'run')}{values}"
    lines = [f"{runs} from {source} to {target}."]
    if report.present:
        deleted = ", and now deleted from the source" if move else ""
        lines.append(f"Already there{deleted}: {counted(report.present, 'run')}.")
    if report.left:
        lines.append(f"Left behind: {counted(len(report.left), 'run')}.")
        lines += [f"  {id}: {why}" for id, why in list(report.left.items())[:_MOST_LISTED]]
    if len(report.left) > _MOST_LISTED:
        lines.append("  --json lists the rest.")
    return "\n".join(lines)


def _warn(report: CopyReport) -> None:
    if report.open_in_both:
        tell(
            f"Now open in both stores: {counted(report.open_in_both, 'unfinished run')}. Resuming "
            "one in both repeats its effects. Stop using the source, or repeat this with --move.",
            fg="yellow",
        )
    if report.values_kept:
        tell(
            f"Different in the target, and kept: {counted(report.values_kept, 'shared value')}. "
            "--replace-values overwrites them.",
            fg="yellow",
        )


def prune_store(
    *,
    older_than: Duration,
    statuses: Sequence[Stop],
    workflow: str | None,
    dry_run: bool,
    store: str,
    as_json: bool,
) -> int:
    check_exists(store)
    try:
        with opened(store) as runs, termination_as_interrupt():
            if not Runner(runs).list_sync(limit=1):
                tell(
                    f"There is no run at all in {without_password(store)}. Is that the store?",
                    fg="yellow",
                )
            counts = block_on(
                lambda: prune_runs(
                    runs,
                    older_than=older_than.seconds,
                    statuses=statuses,
                    workflow=workflow,
                    dry_run=dry_run,
                )
            )
    except KeyboardInterrupt as interrupt:
        tell("\nInterrupted. The same command does the rest.")
        return status_after(interrupt)
    if as_json:
        click.echo(json.dumps({"dry_run": dry_run, "runs": counts}))
        return 0
    which = counted(sum(counts.values()), "run") + ("" if workflow is None else f" of {workflow!r}")
    each = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    summary = f"{which} older than {older_than.words} from {without_password(store)}: {each}."
    click.echo(printable(f"{'Would delete' if dry_run else 'Deleted'} {summary}"))
    return 0
