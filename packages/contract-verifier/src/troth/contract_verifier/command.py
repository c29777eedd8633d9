"""The command: `troth-verify`, which `troth verify` also runs."""

import io
import sys
from typing import Any

import click

from troth.contract_verifier._command.batch import judge_all
from troth.contract_verifier._command.reports import JsonReport, JunitReport, Report, TextReport
from troth.contract_verifier._command.terms import Terms, terms_of
from troth.contract_verifier._contracts.profiles import PROFILES
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._wording import one_line
from troth.core import stable

__all__ = ["main"]

_EPILOG = (
    "Exit status: 0 if every run is VERIFIED, 2 if some input is bad, "
    "else 1 if a run is BLOCKED, else 3 for PARTIAL."
)


class _Command(click.Command):
    def main(self, args: Any = None, *rest: Any, **options: Any) -> Any:
        try:
            return super().main(args, *rest, **options)
        except SystemExit as stop:
            # Claude Code takes status 2 for "go on working", which nothing would ever bound.
            is_hook = "--claude-hook" in (sys.argv if args is None else args)
            raise SystemExit(1 if is_hook and stop.code == 2 else stop.code) from None


@stable
@click.command(
    cls=_Command, epilog=_EPILOG, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.argument("paths", metavar="FILE_OR_FOLDER...", nargs=-1)
@click.option(
    "--profile",
    type=click.Choice(list(PROFILES), case_sensitive=False),
    help="The kind of work. The default is a stored or gated run's own, and else code_change.",
)
@click.option("--contract", metavar="FILE", help="A YAML contract, in place of any stored one.")
@click.option("--check", "checks", metavar="COMMAND", multiple=True, help="A check that must pass.")
@click.option("--tool", "tools", metavar="NAME=KIND", multiple=True, help="Such as sh=shell.")
@click.option(
    "--rules",
    metavar="FILE.py",
    multiple=True,
    help="A file or module with the functions of stored contracts' own rules. It is run.",
)
@click.option("--changed", is_flag=True, help="Show only stored runs whose outcome has changed.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each run.")
@click.option("--junit", is_flag=True, help="Print JUnit XML.")
@click.option("--claude-hook", is_flag=True, help="Act as Claude Code's Stop hook.")
@click.option(
    "--max-blocks",
    type=click.IntRange(0),
    default=3,
    show_default=True,
    help="How often the hook sends the agent back in one turn.",
)
@click.version_option(package_name="troth-contract-verifier", prog_name="troth-verify")
def main(
    paths: tuple[str, ...],
    changed: bool,
    as_json: bool,
    junit: bool,
    claude_hook: bool,
    max_blocks: int,
    **choices: Any,
) -> None:
    """Judge agent logs and stored runs: VERIFIED, PARTIAL or BLOCKED.

    Each file's format is detected, and - is stdin. Nothing found in a log is ever run.
    """
    if as_json and junit:
        raise click.UsageError("Give --json or --junit, and not both.")
    if claude_hook == bool(paths):
        hint = "--claude-hook reads stdin, and takes no file."
        raise click.UsageError(hint if claude_hook else "Name a log, a stored run or a folder.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        terms = terms_of(**choices)
        if claude_hook:
            _answer_hook(terms, max_blocks)
            return
    except VerifierError as error:
        click.echo(f"Error: {one_line(str(error), 1000)}", err=True)
        raise SystemExit(2) from None
    report: Report = JsonReport() if as_json else JunitReport() if junit else TextReport()
    raise SystemExit(judge_all(paths, terms, report, only_changed=changed))


def _answer_hook(terms: Terms, max_blocks: int) -> None:
    import json

    from troth.contract_verifier._claude_hook import stop_decision

    if decision := stop_decision(sys.stdin.buffer.read(), terms.contract_for(None), max_blocks):
        click.echo(json.dumps(decision))
