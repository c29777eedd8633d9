"""`troth doctor`: prints what `diagnose` finds."""

import asyncio
import dataclasses
import json
from pathlib import Path

import click

from troth.cli._terminal import printable
from troth.providers import Diagnosis, diagnose

_COLOURS = {"ok": "green", "configured": "green", "unconfigured": None, "problem": "red"}


def examine(models: tuple[str, ...], *, offline: bool, as_json: bool) -> int:
    found = asyncio.run(diagnose(models, offline=offline))
    if as_json:
        click.echo(json.dumps(list(map(dataclasses.asdict, found)), indent=2))
    else:
        _show(found)
    return int(any(diagnosis.status == "problem" for diagnosis in found))


def _show(found: list[Diagnosis]) -> None:
    width = max(len(printable(diagnosis.name)) for diagnosis in found)
    for diagnosis in found:
        status = click.style(diagnosis.status.ljust(12), fg=_COLOURS[diagnosis.status])
        key = f", key in {diagnosis.key_variable}" if diagnosis.key_variable else ""
        lines = [diagnosis.url + key] * bool(diagnosis.url) + [diagnosis.detail]
        text = printable(("\n" + " " * (width + 16)).join(lines))
        click.echo(f"{printable(diagnosis.name).ljust(width)}  {status}  {text}")
    if Path(".env").is_file() and not any(diagnosis.key_variable for diagnosis in found):
        click.echo("\nTroth does not read the .env file here. Export its variables first.")
