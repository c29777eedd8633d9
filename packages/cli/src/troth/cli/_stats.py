"""`troth stats`."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence

import click

from troth.cli._passwords import without_password
from troth.cli._terminal import BadInput, printable, tell
from troth.core import Runner
from troth.core.errors import FormatTooNew, RunNotFound, StoreDamaged
from troth.core.journal import Journal
from troth.tool_guard import ToolStats, tool_stats

_PAGE = 500
_HEADER = ("TOOL", "RUNS", "CALLS", "FAILED", "IN A ROW", "REFUSED", "CALLS/RUN", "LATENCY")


def show_stats(
    *, run_ids: Sequence[str], workflow: str | None, last: int | None, store: str, as_json: bool
) -> None:
    if run_ids and (workflow or last):
        raise BadInput("Give run ids, or choose runs with --workflow and --last, and not both.")
    unreadable: list[str] = []
    with Runner(store) as runner:
        if run_ids:
            stats = tool_stats(map(runner.journal_sync, dict.fromkeys(run_ids)))
        elif not runner.list_sync(limit=1):
            tell(f"No runs in {without_password(store)}.")
            return
        else:
            chosen = itertools.islice(_run_ids(runner, workflow), last)
            stats = tool_stats(_readable(runner, chosen, unreadable))
    if as_json:
        for one in stats:
            click.echo(json.dumps(dataclasses.asdict(one)))
    elif stats:
        click.echo(printable("\n".join(_table(stats))))
    else:
        where = ", ".join(run_ids) or without_password(store)
        tell(f"No tool calls{f' by {workflow!r}' if workflow else ''} in {where}.")
    if unreadable:
        raise BadInput(
            printable(f"{len(unreadable)} runs are left out. The first: {unreadable[0]}")
        )


def _run_ids(runner: Runner, workflow: str | None) -> Iterator[str]:
    before = None
    while page := runner.list_sync(limit=_PAGE, before=before):
        yield from (run.id for run in page if workflow in (None, run.workflow))
        before = page[-1].id


def _readable(runner: Runner, run_ids: Iterable[str], unreadable: list[str]) -> Iterator[Journal]:
    for run_id in run_ids:
        try:
            yield runner.journal_sync(run_id)
        except RunNotFound:
            continue  # Deleted since it was listed.
        except (StoreDamaged, FormatTooNew) as error:
            unreadable.append(str(error))


def _table(stats: Sequence[ToolStats]) -> Iterator[str]:
    rows = [_HEADER, *map(_cells, stats)]
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        figures = (cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        yield "  ".join([name.ljust(name_width), *figures])
    yield "\nCALLS/RUN and LATENCY are the median / the 95th percentile / the most."
    for one in stats:
        if refusers := ", ".join(f"{by} {count:,}" for by, count in one.refusals.items()):
            yield f"Refused {one.tool}: {refusers}."


def _cells(one: ToolStats) -> tuple[str, ...]:
    refused = sum(one.refusals.values())
    counts = (one.runs, one.calls, one.failures, one.failures_in_a_row, refused)
    per_run = " / ".join(f"{count:,}" for count in dataclasses.astuple(one.calls_per_run))
    latency = " / ".join(map(_duration, dataclasses.astuple(one.seconds))) if one.seconds else "-"
    return (one.tool, *(f"{count:,}" for count in counts), per_run, latency)


def _duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:,.1f} s"
    return f"{seconds * 1000:.{1 if seconds < 0.00995 else 0}f} ms"
