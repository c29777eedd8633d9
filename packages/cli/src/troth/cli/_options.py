"""What several commands' options share."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

TEMPORAL_SETTINGS = (
    "Temporal's namespace, API key and TLS come from its own variables: TEMPORAL_NAMESPACE, "
    "TEMPORAL_API_KEY, TEMPORAL_TLS and TEMPORAL_TLS_*, or the profile in TEMPORAL_PROFILE."
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def all_of(*options: Callable[[F], F]) -> Callable[[F], F]:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(options), command)


def store_option(default: str, envvar: str, help: str) -> Callable[[F], F]:
    return click.option(
        "--store",
        metavar="URL",
        default=default,
        envvar=envvar,
        help=help,
        show_default=True,
        show_envvar=True,
    )


def temporal_option(help: str, *, required: bool = False) -> Callable[[F], F]:
    return click.option(
        "--temporal",
        metavar="HOST:PORT",
        envvar="TROTH_TEMPORAL",
        required=required,
        help=help,
        show_envvar=True,
    )


def model_options(help: str) -> Callable[[F], F]:
    return all_of(
        click.option(
            "--model", metavar="PREFIX:NAME", envvar="TROTH_MODEL", show_envvar=True, help=help
        ),
        click.option("--base-url", metavar="URL", help="The model's server, if not the usual one."),
    )


run_store_option = store_option(
    "sqlite:///.troth/runs.db", "TROTH_STORE", "Where journals are kept."
)
deps_option = click.option(
    "--deps",
    metavar="FILE.py:OBJECT",
    help="What `current().deps` gives, or a function that makes it.",
)
target_argument = click.argument("target", metavar="SPEC|FILE.py:OBJECT")


class PathType(click.Path):
    """Gives a `pathlib.Path`. That module is a tenth of the time of `--help`, so it loads late."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from pathlib import Path

        return Path(os.fsdecode(super().convert(value, param, ctx)))
