"""The commands that put an agent in front of people. Each imports its work late."""

from typing import TYPE_CHECKING, Any

import click

from troth.cli._options import (
    TEMPORAL_SETTINGS,
    PathType,
    all_of,
    deps_option,
    model_options,
    run_store_option,
    target_argument,
    temporal_option,
)

if TYPE_CHECKING:
    from pathlib import Path

_PORT = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 is any."
)
_HOSTING = all_of(run_store_option, deps_option)


@click.command()
@click.argument("template", required=False)
@click.argument("folder", type=PathType(), default=".")
@model_options("The model to write into agent.yaml.  [default: ollama:qwen3]")
def new(template: str | None, folder: "Path", model: str | None, base_url: str | None) -> None:
    """Write a working agent, with sample data and evals. With no TEMPLATE, list them.

    FOLDER is by default the current one. No file is overwritten.
    """
    from troth.cli._new import show_templates, start_from

    if template is None:
        show_templates()
    else:
        start_from(template, folder, model, base_url)


@click.command(epilog=TEMPORAL_SETTINGS)
@target_argument
@_PORT
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs a token.")
@click.option("--token", envvar="TROTH_TOKEN", show_envvar=True, help="What clients must send.")
@click.option(
    "--allow-host", "allowed_hosts", metavar="NAME", multiple=True, help="A name it goes by."
)
@click.option(
    "--allow-origin",
    "allowed_origins",
    metavar="URL",
    multiple=True,
    help="A site that may call it.",
)
@click.option("--max-runs", "runs", type=click.IntRange(1), help="Runs at once.  [default: 512]")
@click.option(
    "--max-body",
    "body_bytes",
    type=click.IntRange(1),
    metavar="BYTES",
    help="The largest request.  [default: 4 MiB]",
)
@click.option(
    "--drain-seconds",
    type=click.FloatRange(0),
    help="How long a shutdown waits for runs.  [default: 25]",
)
@_HOSTING
@temporal_option("Hand the runs to this Temporal server's workers.")
def serve(**options: Any) -> None:
    """Serve an agent, a team or a graph: a playground, an HTTP API and OpenAI's chat API.

    Runs outlive their clients, and go on after a restart.
    """
    from troth.cli._serving import serve_target

    serve_target(**options)


@click.command()
@click.argument("spec", required=False, type=PathType(exists=True, dir_okay=False))
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Where to write the page; - is stdout.  [default: troth-builder.html]",
)
@click.option("--serve", "is_served", is_flag=True, help="Serve it, so that it can run the graph.")
@_PORT
def builder(spec: "Path | None", output: str | None, is_served: bool, port: int) -> None:
    """Draw a graph, and export it as YAML or Python. It is one page that works offline."""
    from troth.cli._building import serve_builder, write_builder

    if is_served and output is not None:
        raise click.UsageError("Give --output or --serve, and not both.")
    if is_served:
        serve_builder(spec, port)
    else:
        write_builder(spec, output or "troth-builder.html")


@click.command()
@target_argument
@_HOSTING
def mcp(**options: Any) -> None:
    """Offer an agent, a team or a graph as an MCP tool, on standard input and output."""
    from troth.cli._serving import offer_over_mcp

    offer_over_mcp(**options)


@click.command(epilog="Exit status: 0 every turn was done, 1 one ended otherwise, 3 one is paused.")
@target_argument
@click.option("--conversation", metavar="ID", help="Go on with this one. The default is a new one.")
@_HOSTING
def chat(**options: Any) -> None:
    """Talk to an agent or a team, a line at a time. Ctrl-D ends it.

    Its questions and approvals are asked as they come. For a graph, each line is a run's input.
    """
    from troth.cli._chatting import chat_with

    raise SystemExit(chat_with(**options))


@click.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for an editor to check and complete one with."""
    import json

    from troth.serve import spec_schema

    click.echo(json.dumps(spec_schema(), indent=2))


COMMANDS = (new, serve, builder, mcp, chat, schema)
