"""`troth trace`."""

import contextlib
import dataclasses
import hashlib
import re
import sys
from typing import Any

import click

from troth.cli._loading import showing_faults
from troth.cli._saving import save
from troth.cli._terminal import harmless_json, tell
from troth.contract_verifier import ExecutionContract, Verdict, VerifierError, verify
from troth.core import Runner
from troth.core.journal import Journal
from troth.core.loading import load_module
from troth.trace import Trace, trace_to_html

_LONGEST_NAME = 80


def write_trace(
    *,
    run_id: str,
    output: str | None,
    profile: str | None,
    contract: str | None,
    rules: str | None,
    no_mask: bool,
    store: str,
    as_json: bool,
) -> None:
    with Runner(store) as runner:
        journal = runner.journal_sync(run_id)
    with contextlib.redirect_stdout(sys.stderr):  # A rule that prints must not spoil the JSON.
        verdict = _verdict(journal, profile, contract, rules)
    trace = Trace.from_journal(journal, verdict=verdict, mask=not no_mask)
    data = ((trace.to_json() if as_json else trace_to_html(trace)) + "\n").encode()
    if output == "-" or (output is None and as_json):
        # On the page too, a run's text is always inside JSON.
        click.echo(harmless_json(data.decode()).encode() if sys.stdout.isatty() else data, nl=False)
        return
    path = _file_name(trace.run_id) if output is None else output
    save(path, data)
    outcome = "no verdict" if verdict is None else verdict.outcome
    tell(f"Wrote {path}: {trace.status}, {outcome}.")


def _verdict(journal: Journal, profile: Any, file: str | None, rules: str | None) -> Verdict | None:
    try:
        contract = (
            ExecutionContract.recorded_in(journal) if file is None else ExecutionContract.load(file)
        )
    except VerifierError as error:
        if file is not None or profile is not None:
            raise
        tell(f"{error} Use --contract FILE for a verdict.")  # The spans need none.
        return None
    if rules is not None and contract is not None:
        with showing_faults():
            found = vars(load_module(rules))
        if missing := [name for name in contract.rules if not callable(found.get(name))]:
            tell(f"{rules} has no function named {' or '.join(missing)}.")
        given = {name: found[name] for name in contract.rules if name not in missing}
        contract = dataclasses.replace(contract, rules={**contract.rules, **given})
    if profile is not None:
        contract = (contract or ExecutionContract.code_change("(not given)")).with_profile(
            profile.lower()
        )
    return None if contract is None else verify(journal, contract)


def _file_name(run_id: str) -> str:
    """A digest keeps apart the ids that are alike once they are safe, on any file system."""
    safe = re.sub(r"[^a-z0-9_.-]+", "-", run_id.lower())[:_LONGEST_NAME]
    digest = "" if safe == run_id else f"-{hashlib.sha256(run_id.encode()).hexdigest()[:8]}"
    return f"trace-{safe}{digest}.html"
