"""`troth index`."""

import contextlib
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

import click
import msgspec

from troth.cli._opening_index import opened, with_flags
from troth.cli._passwords import without_password
from troth.cli._process import program, status_after, termination_as_interrupt
from troth.cli._rag_commands import DEFAULT_INDEX
from troth.cli._report import usage_text
from troth.cli._terminal import BadInput, legible_json, printable, tell
from troth.rag import Index, IndexReport

_KINDS_SHOWN = 8


def index_folder(
    folder: str, *, location: str, embedder: str | None, as_json: bool, **options: Any
) -> int:
    try:
        with (
            termination_as_interrupt(),
            opened(location, embedder, must_exist=False) as index,
            _progress_bar() as progress,
        ):
            report = index.add_folder_sync(folder, progress=progress, **options)
            made, folders = index.describe_sync(), _folders(index)
    except KeyboardInterrupt as interrupt:
        tell("\nInterrupted. The files that were finished are kept: run it again to go on.")
        return status_after(interrupt)
    _print(report, location, as_json=as_json)
    if made is not None and not as_json:
        how = f"embedded by {made.embedder}" if made.embedder else "searched by keyword only"
        bill = "" if report.usage.cost == 0 else f", {usage_text(report.usage)}"
        tell(f"{report.chunks:,} chunks written, {how}{bill}", dim=True)
    for origin in dict.fromkeys(origin for _, origin in folders if not os.path.isdir(origin)):
        command = shlex.join([program(), "index", origin, "--remove"])
        same = "" if location == DEFAULT_INDEX else ", with the same --index,"
        tell(f"The index holds a folder that is gone. `{command}`{same} removes it.", fg="yellow")
    return 1 if report.failed else 0


def remove_folder(folder: str, *, location: str, name: str | None, as_json: bool) -> None:
    with opened(location, "none", must_exist=True) as index:
        folders = _folders(index)
        wanted = [key for key in folders if key[1] == os.path.realpath(folder)]
        if not wanted and not os.path.isdir(folder):
            wanted = [key for key in folders if key[0] == folder.rstrip("/")]
        if not (wanted := [key for key in wanted if name in (None, key[0])]):
            held = ", ".join(f"{origin} as {known}" for known, origin in folders) or "none"
            raise BadInput(printable(f"The index has no folder {folder!r}. It has: {held}."))
        report = IndexReport(removed=tuple(id for key in wanted for id in folders[key]))
        index.remove_sync(report.removed)
    for known, origin in wanted:
        tell(f"Removed {known}, which came from {origin}.", dim=True)
    _print(report, location, as_json=as_json)


def _folders(index: Index) -> dict[tuple[str, str], list[str]]:
    """The documents' ids, by their folder's name and path."""
    folders: dict[tuple[str, str], list[str]] = {}
    for entry in index.documents_sync():
        if entry.origin:
            folders.setdefault((entry.id.partition("/")[0], entry.origin), []).append(entry.id)
    return folders


def _print(report: IndexReport, location: str, *, as_json: bool) -> None:
    if as_json:
        click.echo(legible_json(msgspec.to_builtins(report)))
    else:
        _tell_problems(report)
        click.echo(printable(f"{without_password(location)}: {report}"))


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Click draws it only on a terminal."""
    with contextlib.ExitStack() as stack:
        bars: list[Any] = []

        def show(done: int, total: int) -> None:
            if not bars:
                bar: Any = click.progressbar(
                    length=total, label=f"Indexing {total:,} files", show_pos=True, file=sys.stderr
                )
                bars.append(stack.enter_context(bar))
            bars[0].update(done - bars[0].pos)

        yield show


def _tell_problems(report: IndexReport) -> None:
    for name, reason in report.failed.items():
        tell(f"Failed: {name}: {with_flags(reason)}", fg="red")
    for name, reason in report.warnings.items():
        tell(f"In part: {name}: {reason}", fg="yellow")
    if kinds := sorted({PurePosixPath(name).suffix or "no suffix" for name in report.skipped}):
        shown = ", ".join(kinds[:_KINDS_SHOWN]) + ", …" * (len(kinds) > _KINDS_SHOWN)
        tell(f"Skipped: {shown}. To read such files as text, name them with --include.", dim=True)
