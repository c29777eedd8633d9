"""`troth runs` and `troth show`."""

import functools
import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import click

from troth.cli._decisions import answer_in, field_lines, team_lines
from troth.cli._opening_store import opened
from troth.cli._passwords import without_password
from troth.cli._questions import question_lines
from troth.cli._report import WORK, usage_text
from troth.cli._terminal import as_text, brief, coloured, local_time, printable, tell
from troth.core import Runner
from troth.core.evidence import (
    Artifact,
    CommandRun,
    Evidence,
    Fetched,
    FileChanged,
    FileRead,
    FolderScanned,
    Retrieved,
)
from troth.core.journal import Call, Journal, Status, masked_copy
from troth.core.sync import block_on

Mask = Callable[[Any], Any]


def list_runs(*, status: Status | None, limit: int, store: str, as_json: bool) -> None:
    with Runner(store) as runner:
        runs = runner.list_sync(status=status, limit=limit + 1)
    runs, more = runs[:limit], runs[limit:]
    if as_json:
        for run in runs:
            row = {"id": run.id, "workflow": run.workflow, "status": run.status}
            times = {"created_at": _utc(run.created_at), "updated_at": _utc(run.updated_at)}
            click.echo(json.dumps(row | times))
    elif runs:
        width = max(len(run.id) for run in runs)
        click.echo(f"{'ID':{width}}  {'STATUS':11}  {'UPDATED':19}  WORKFLOW")
        for run in runs:
            state, updated = coloured(run.status, 11), local_time(run.updated_at)
            click.echo(f"{run.id:{width}}  {state}  {updated}  {run.workflow}")
    else:
        tell(f"No {status + ' ' if status else ''}runs in {without_password(store)}.")
    if more:
        tell(f"There are more than these {limit}. Raise --limit to see them.")


def show_run(*, run_id: str, no_mask: bool, store: str, as_json: bool) -> None:
    with opened(store) as runs, Runner(runs) as runner:
        if as_json:
            click.echo(runner.export_sync(run_id, mask=not no_mask).encode(), nl=False)
            return
        journal = runner.journal_sync(run_id)
        status = journal.standing or block_on(lambda: runs.info(run_id)).status
    until = "" if journal.wake_at is None else f" until {local_time(journal.wake_at)}"
    asleep = ", with a branch asleep" if until and status != "sleeping" else ""
    click.echo(f"Run {run_id} of {journal.workflow}: {coloured(status)}{asleep}{until}")
    mask = (lambda value: value) if no_mask else functools.partial(masked_copy, by_shape=True)
    for line in _Outline(journal, mask).lines():
        click.echo(printable(line))


class _Outline:
    def __init__(self, journal: Journal, mask: Mask) -> None:
        self._journal, self._mask = journal, mask
        self._evidence: dict[str, list[Evidence]] = {}
        for record in journal.evidence:
            self._evidence.setdefault(record.key, []).append(record.evidence)

    def lines(self) -> Iterator[str]:
        journal, stopped = self._journal, self._journal.stopped
        facts = [f"Started {local_time(journal.started.at)}", f"ran for {journal.seconds:.2f} s"]
        yield ", ".join(filter(None, [*facts, usage_text(journal.usage)]))
        yield f"Input: {self._brief(journal.started.input)}\n"
        for call in journal.top_calls:
            yield from self._call(call, "")
        for id, answer in journal.answers.items():
            prompt = self._brief(journal.questions[id].prompt)
            yield f"\nAsked: {prompt} Answered: {self._brief(answer)}"
        for question in journal.pending:
            yield f"\nOpen question {self._mask(question_lines(question))}"
        if stopped is not None and stopped.failure is not None:
            yield f"\n{stopped.failure.type_name}: {self._mask(stopped.failure.message)}"
        elif stopped is not None and stopped.status == "done":
            omitted = "too large to be stored twice; `troth resume` rebuilds it"
            output = omitted if stopped.output_omitted else self._mask(stopped.output)
            yield f"\nOutput: {as_text(answer_in(output))}"
            yield from team_lines(output)

    def _call(self, call: Call, indent: str) -> Iterator[str]:
        is_reasoning = call.kind in ("decision", "note") and isinstance(call.output, dict)
        if is_reasoning and call.state == "finished":
            yield f"{indent}{call.kind} {call.name}"
            indent += "  "
            yield from (indent + line for line in field_lines(self._mask(call.output)))
        elif not _adds_nothing(call):
            given = self._brief(call.input) if call.input and call.kind in _WITH_INPUT else ""
            words = [call.kind.replace("_", " "), call.name, given, "->", self._outcome(call)]
            yield indent + " ".join(filter(None, words))
            indent += "  "
        for evidence in self._evidence.get(call.key, ()):
            yield f"{indent}evidence: {self._brief(_evidence_text(evidence))}"
        for child in call.children:
            yield from self._call(child, indent)

    def _outcome(self, call: Call) -> str:
        if call.failure is not None:
            return f"failed: {self._brief(f'{call.failure.type_name}: {call.failure.message}')}"
        if call.state != "finished":
            return "waiting" if call.state == "suspended" else "not finished"
        if call.kind in ("model", "model_request"):
            said = call.output["message"]
            tools = ", ".join(asked["name"] for asked in said.get("tool_calls", ()))
            other = call.output.get("model", call.name) if call.kind == "model" else call.name
            backup = "" if other == call.name else f"({other}) "
            return self._brief(backup + (f"calls {tools}" if tools else said.get("text", "")))
        if call.kind == "agent":
            return self._brief(answer_in(call.output["answer"]))
        if call.kind == "embedding":
            return f"{len(call.output['vectors'])} vectors"
        if call.kind == "tool_request":
            by = call.output.get("refused_by")
            return self._brief((f"refused ({by}): " if by else "") + call.output["text"])
        return self._brief(call.output)

    def _brief(self, value: Any) -> str:
        return brief(self._mask(value))


_WITH_INPUT = set(WORK) - {"model", "embedding"}


def _adds_nothing(call: Call) -> bool:
    """The record around middleware, when there is an attempt to show, and a check that passed."""
    if call.kind == "answer_check":
        return call.state == "finished" and call.output is None
    if call.kind == "guard":
        return call.state == "finished"
    attempts = (child for child in call.children if child.kind != "guard")
    return call.kind in ("model_request", "tool_request") and any(attempts)


def _evidence_text(evidence: Evidence) -> str:
    match evidence:
        case FileRead():
            return f"read {evidence.path}"
        case FileChanged():
            return f"{evidence.change} {evidence.path}"
        case CommandRun():
            ending = (
                "no exit status" if evidence.exit_code is None else f"exit {evidence.exit_code}"
            )
            return f"{ending} from {evidence.command}"
        case FolderScanned():
            seen = [f"{found.change} {path}" for path, found in evidence.changes.items()]
            doubt = [f"gave up, as {evidence.gave_up}"] if evidence.gave_up else []
            return f"scan: {', '.join([*doubt, *seen]) or 'no file changed'}"
        case Fetched():
            return f"status {evidence.status_code} from {evidence.url}"
        case Retrieved():
            sources = f" from {', '.join(evidence.sources)}" if evidence.sources else ""
            return f"results for {evidence.query}{sources}"
        case Artifact():
            return f"artifact {evidence.path}"


def _utc(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
