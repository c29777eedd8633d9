"""The options that a printed command needs, to go on where this one stops."""

import os

import click
from click.core import ParameterSource

from troth.cli._passwords import without_password
from troth.cli._terminal import tell

_HIDDEN = "troth.hidden_store"


def repeated_options(*names: str) -> list[str]:
    """Those of these options that were typed. A variable will still be set next time."""
    context = click.get_current_context()
    words: list[str] = []
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            value = context.params[name]
            words += store_flag(value) if name == "store" else [f"--{name}", value]
    return words


def store_flag(store: str) -> list[str]:
    """A masked URL would not work, so it is left out, and the person is told at the end."""
    context, shown = click.get_current_context(), without_password(store)
    if shown == store:
        return ["--store", store]
    if os.environ.get("TROTH_STORE") != store:
        context.meta[_HIDDEN] = shown
        context.call_on_close(tell_of_hidden_store)
    return []


def tell_of_hidden_store() -> None:
    if (shown := click.get_current_context().meta.pop(_HIDDEN, None)) is not None:
        tell(f"That command needs TROTH_STORE set to {shown}, with the password.", fg="yellow")
