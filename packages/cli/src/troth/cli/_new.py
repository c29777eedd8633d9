"""`troth new`."""

import os
import shlex
from pathlib import Path

import click

from troth.cli._models import with_url_flag
from troth.cli._terminal import BadInput, printable, tell
from troth.core.errors import UsageError
from troth.providers import connect
from troth.serve import ServeError, list_templates, write_template

_DEFAULT_MODEL = "ollama:qwen3"


def show_templates() -> None:
    templates = list_templates()
    width = max(map(len, templates))
    for name, description in templates.items():
        click.echo(f"{name:{width}}  {description}")
    tell("\nTo start from one: troth new TEMPLATE [FOLDER] [--model PREFIX:NAME]")


def start_from(template: str, folder: Path, model: str | None, base_url: str | None) -> None:
    chosen = _DEFAULT_MODEL if model is None else model
    try:
        written = write_template(template, folder, model=chosen, base_url=base_url)
    except ServeError as error:
        raise BadInput(printable(with_url_flag(str(error)))) from error
    for path in written:
        tell(f"  {path}", dim=True)
    tell(f"Wrote {len(written)} files. The model is {chosen}; agent.yaml says so near its top.")
    _warn_of_a_missing_key(chosen, base_url)
    steps = {
        "troth serve agent.yaml": "Talk to it in a browser.",
        "troth chat agent.yaml": "Or here, in the terminal.",
        "troth eval evals.yaml": "Test it.",
    }
    if model is None and base_url is None:
        steps = {"ollama pull qwen3": "Once. It needs Ollama.", **steps}
    tell("\nNext:")
    if not os.path.samefile(folder, "."):
        # Else `cd` would take it for an option.
        place = f"./{folder}" if str(folder).startswith("-") else str(folder)
        click.echo(printable(f"  cd {shlex.quote(place)}"))
    for command, purpose in steps.items():
        click.echo(f"  {command:24}# {purpose}")


def _warn_of_a_missing_key(model: str, base_url: str | None) -> None:
    try:
        connect(model, base_url=base_url)
    except UsageError as error:
        tell(
            f"Before you run it: {str(error).partition(', or pass `')[0].rstrip('.')}.", fg="yellow"
        )
