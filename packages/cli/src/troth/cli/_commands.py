"""The commands and their options. Each imports its work late, so that `--help` is instant."""

import os
from typing import TYPE_CHECKING, Any

import click

from troth.cli._options import (
    TEMPORAL_SETTINGS,
    PathType,
    all_of,
    deps_option,
    json_option,
    model_options,
    run_store_option,
    target_argument,
    temporal_option,
)
from troth.cli._passwords import without_passwords_of
from troth.cli._terminal import BadInput, accept_any_text, in_flags, printable

if TYPE_CHECKING:
    from pathlib import Path

_STOPS = ["done", "paused", "failed", "stalled", "limit", "cancelled"]
_STATUSES = [*_STOPS, "running", "interrupted", "queued", "sleeping"]
_EXIT_STATUS = "Exit status: 0 done, 1 ended otherwise, 2 bad input or a store fault, 3 paused."
_RUN_EPILOG = f"{TEMPORAL_SETTINGS}\n\n{_EXIT_STATUS}"
_STORE_VARIABLES = ("TROTH_STORE", "TROTH_EVAL_STORE", "TROTH_INDEX")


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["troth.typed"] = [*args, *(os.environ.get(name, "") for name in _STORE_VARIABLES)]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        import logging

        accept_any_text()
        logging.getLogger("psycopg.pool").setLevel("ERROR")  # A store tells of its own faults.
        typed = ctx.meta["troth.typed"]
        try:
            return super().invoke(ctx)
        except click.exceptions.Exit:  # As after `--help`, which must not wait for an import.
            raise
        except click.ClickException as error:
            error.message = without_passwords_of(typed, error.message)  # type: ignore[misc]
            raise
        except Exception as error:
            from troth.core.errors import TrothError

            if isinstance(error, TrothError):
                message = without_passwords_of(typed, str(error))
                raise BadInput(printable(in_flags(message))) from error
            raise


_running = all_of(
    run_store_option,
    deps_option,
    temporal_option("Hand the run to this Temporal server's workers, and wait for it."),
    click.option("--detach", is_flag=True, help="With --temporal, print the run's id and return."),
    click.option("--max-steps", "steps", type=click.IntRange(0), help="Budget: steps."),
    click.option("--max-seconds", "seconds", type=click.FloatRange(0), help="Budget: seconds."),
    click.option("--max-tokens", "tokens", type=click.IntRange(0), help="Budget: tokens."),
    click.option("--max-cost", "cost", type=click.FloatRange(0), help="Budget: US dollars."),
    json_option,
)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="troth-cli", prog_name="troth")
def main() -> None:
    """Run agents that never redo finished work. Start with `troth demo`."""


@main.command(epilog=_RUN_EPILOG)
@target_argument
@click.argument("text", metavar="[INPUT]", required=False)
@click.option("--input-file", type=click.File("rb"), help="Read INPUT from a file; - is stdin.")
@click.option("--run-id", help="The new run's id. The default is random.")
@click.option("--conversation", metavar="ID", help="Continue this conversation with an agent.")
@_running
def run(text: str | None, input_file: Any, **options: Any) -> None:
    """Start a run of a spec, a graph, an agent, a team or a function.

    INPUT is JSON, or else text. On a terminal, open questions are asked. Elsewhere the run
    stays paused, and the command that answers them is printed.
    """
    from troth.cli._inputs import read_text
    from troth.cli._running import start

    if input_file is not None and text is not None:
        raise BadInput("Give INPUT or --input-file, and not both.")
    raise SystemExit(start(text if input_file is None else read_text(input_file), **options))


@main.command(epilog=_RUN_EPILOG)
@target_argument
@click.argument("run_id")
@click.option("--answer", "answers", metavar="ID=ANSWER", multiple=True, help="JSON, or text.")
@click.option("--retry", is_flag=True, help="Run the calls that made the run fail again.")
@click.option(
    "--diverged",
    type=click.Choice(["reuse", "rerun"], case_sensitive=False),
    help="Where the code has changed, take the recorded result or make the new call.",
)
@_running
def resume(**options: Any) -> None:
    """Go on with a run after a pause, a crash or a limit.

    With --temporal, a run that is under way is waited for.
    """
    from troth.cli._running import go_on

    raise SystemExit(go_on(**options))


@main.command()
@click.option("--status", type=click.Choice(_STATUSES, case_sensitive=False))
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=50, show_default=True)
@run_store_option
@json_option
def runs(**options: Any) -> None:
    """List runs, newest first."""
    from troth.cli._reading import list_runs

    list_runs(**options)


@main.command()
@click.argument("run_id")
@click.option("--no-mask", is_flag=True, help="Leave secrets as they are.")
@run_store_option
@json_option
def show(**options: Any) -> None:
    """Show a run's calls, evidence and open questions. --json gives its records."""
    from troth.cli._reading import show_run

    show_run(**options)


@main.command()
@click.argument("run_id")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Where to write; - is stdout. The default is trace-RUN_ID.html, or stdout for --json.",
)
@click.option("--profile", metavar="NAME", help="Judge it as this kind of work, as verify does.")
@click.option("--contract", metavar="FILE", help="A YAML contract, in place of the run's own.")
@click.option("--rules", metavar="FILE.py", help="The functions of the run's own rules, by name.")
@click.option("--no-mask", is_flag=True, help="Leave secrets as they are.")
@run_store_option
@json_option
def trace(**options: Any) -> None:
    """Write a run as one page: a waterfall of its calls. --json gives the span tree.

    The page shows a verdict if the run recorded a contract, or if you give one.
    """
    from troth.cli._trace import write_trace

    write_trace(**options)


@main.command()
@click.argument("run_ids", metavar="[RUN_ID]...", nargs=-1)
@click.option("--workflow", metavar="NAME", help="Only the runs of this agent or graph.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only the newest N runs.")
@run_store_option
@json_option
def stats(**options: Any) -> None:
    """Show each tool's calls, failures, refusals and latency, for some runs or all."""
    from troth.cli._stats import show_stats

    show_stats(**options)


@main.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def verify(arguments: tuple[str, ...]) -> None:
    """Judge agent logs and stored runs: VERIFIED, PARTIAL or BLOCKED."""
    from troth.contract_verifier import command

    command.main(list(arguments), prog_name="troth verify")


@main.command(epilog="Exit status: 0 a plan, 1 none could be made, 2 bad input.")
@click.argument("question")
@model_options("Who plans.")
@click.option(
    "-n",
    "--searches",
    "n",
    type=click.IntRange(1, 50),
    default=3,
    show_default=True,
    help="How many.",
)
@json_option
def plan(**options: Any) -> None:
    """Print the web searches that would answer a question. It searches nothing."""
    from troth.cli._plan import print_plan

    raise SystemExit(print_plan(**options))


@main.command(epilog="Exit status: 0 no problem, 1 a problem, 2 bad input.")
@click.argument("models", metavar="[PREFIX[:NAME]]...", nargs=-1)
@click.option("--offline", is_flag=True, help="Check the settings, and ask no server.")
@json_option
def doctor(**options: Any) -> None:
    """Show which model providers are set up, and what is wrong.

    Each that is set up, and a local Ollama, is asked for its list of models, which is free.
    """
    from troth.cli._doctor import examine

    raise SystemExit(examine(**options))


@main.command()
@click.option("--yes", is_flag=True, help="Approve the release without asking.")
@click.option(
    "--model",
    metavar="PREFIX:NAME",
    help="Use a real model, such as ollama:qwen3. The code that it writes runs on this machine.",
)
@click.option(
    "--resume",
    "folder",
    type=PathType(exists=True, file_okay=False, resolve_path=True),
    help="Go on with the demo that paused in this folder.",
)
@click.option("--answer", metavar="ID=ANSWER", help="With --resume, the answer to its question.")
def demo(yes: bool, model: str | None, folder: "Path | None", answer: str | None) -> None:
    """Watch an agent get blocked, pause, resume and end VERIFIED. It needs no key."""
    from troth.cli import _demo as demo

    if answer is not None and folder is None:
        raise BadInput("--answer needs --resume, to say which demo it is for.")
    raise SystemExit(demo.main(model, folder, answer, yes=yes))
