"""Tells a Troth journal as a story."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from troth.contract_verifier._sources import payloads, scans
from troth.contract_verifier._story import (
    Aborted,
    Answer,
    Change,
    Command,
    Ending,
    Event,
    Fetch,
    ModelUse,
    Moment,
    Product,
    Read,
    Retrieval,
    Story,
    ToolUse,
    Unfinished,
)
from troth.contract_verifier._tools.returned import on_record
from troth.contract_verifier._urls import is_success
from troth.core import journal as j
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

_Report = FileRead | FileChanged | CommandRun | Fetched | Retrieved | Artifact
_ABORTS = {
    "failed": "failed",
    "stalled": "stalled",
    "limit": "reached a limit",
    "cancelled": "was cancelled",
}


@dataclass(slots=True)
class _Attempt:
    """One entry into a call's body. Positions are those of the journal's records."""

    call: j.Call
    start: int
    within: tuple[float, ...]
    end: float = math.inf
    cut_off: bool = True  # Until a record shows that the body ended by itself.
    follows_cut: bool = False
    ending: j.Record | None = None
    evidence: list[tuple[int, Evidence]] = field(default_factory=list)

    def moment(self, step: int) -> Moment:
        return Moment(step, self.start, self.end, self.within)


def story_of(journal: j.Journal) -> Story:
    attempts = _attempts(journal)
    lost = {attempt.start for attempt in _lost(journal, attempts)}
    refusals = _refusals(journal)
    reported: list[tuple[float, _Attempt, Evidence | None]] = [
        (position, attempt, fact) for attempt in attempts for position, fact in attempt.evidence
    ]
    reported += [
        (attempt.end, attempt, None)
        for attempt in attempts
        if attempt.start in lost
        or (attempt.call.kind in ("tool", "model") and not attempt.evidence)
        or (attempt.call.key in refusals and isinstance(attempt.ending, j.CallFinished))
    ]
    events: list[Event] = []
    told: set[int] = set()
    attesting = {record.key for record in journal.evidence}
    watcher = _Watcher(journal)
    step = 0
    for _, attempt, fact in sorted(reported, key=lambda item: item[0]):
        call = attempt.call
        if isinstance(fact, FolderScanned):
            events += watcher.scan(attempt, fact)
            continue
        step += call.kind != "model"
        when = attempt.moment(step)
        if call.kind in ("tool", "model") and attempt.start not in told:
            told.add(attempt.start)
            events += _use(when, attempt, attesting)
        if fact is not None:
            events.append(_event(when, attempt, fact))
            watcher.note(attempt, events[-1])
        elif attempt.start in lost:
            events += _guess(when, call)
        elif call.key in refusals:
            events.append(
                ToolUse(when, call.name, refusals[call.key], call.output["text"], "denied")
            )
    task = str(journal.started.input)
    return Story(
        journal.run_id, tuple(scans.untangled(events)), _ending(journal.stopped), task=task
    )


class _Watcher:
    """Pairs each scan with its command, and with the patterns that only the first one gives."""

    def __init__(self, journal: j.Journal) -> None:
        self._commands: dict[int, Moment] = {}
        self._ignored = {
            fact.folder: fact.ignored
            for record in reversed(journal.evidence)
            if isinstance(fact := record.evidence, FolderScanned) and fact.ignored
        }

    def note(self, attempt: _Attempt, event: Event) -> None:
        if isinstance(event, Command):
            self._commands[attempt.start] = event.when

    def scan(self, attempt: _Attempt, fact: FolderScanned) -> Iterator[Event]:
        if (when := self._commands.pop(attempt.start, None)) is not None:
            ignored = fact.ignored or self._ignored.get(fact.folder, ())
            yield scans.scan_of(when, fact, ignored, whole=not attempt.follows_cut)


def _refusals(journal: j.Journal) -> dict[str, Any]:
    """The arguments of each request that never reached its tool, by the request's key."""
    refusals = {}
    replies: dict[str | None, list[dict[str, Any]]] = {}
    for call in journal.calls.values():
        if call.kind == "model_request" and call.state == "finished":
            replies[call.parent_key] = list(call.output["message"].get("tool_calls", ()))
        elif call.kind == "tool_request":
            arguments = _take_arguments(call, replies.get(call.parent_key, []))
            was_tried = any(one.kind == "tool" and one.name == call.name for one in call.walk())
            if call.state == "finished" and call.output.get("refused_by") and not was_tried:
                refusals[call.key] = arguments
    return refusals


def _take_arguments(request: j.Call, asked: list[dict[str, Any]]) -> Any:
    """Some servers send no ids, or one twice, and then only the order tells calls apart."""
    named = [one for one in asked if one["name"] == request.name]
    found = [one for one in named if one.get("id") == request.input["id"]] or named
    return asked.pop(asked.index(found[0])).get("arguments", {}) if found else None


def _use(when: Moment, attempt: _Attempt, attesting: set[str]) -> Iterator[ToolUse | ModelUse]:
    """A tool that attached no evidence is read by its name, as in any other framework."""
    call, ending = attempt.call, attempt.ending
    if call.kind == "model":
        if isinstance(ending, j.CallFinished):
            usage = call.usage
            tokens = (usage.input_tokens, usage.output_tokens) if usage else (None, None)
            yield ModelUse(when, call.name, *tokens)
    elif attempt.cut_off or isinstance(ending, j.CallSuspended):
        yield ToolUse(when, call.name, call.input, status="unfinished", explained=True)
    else:
        explained = any(one.key in attesting or one.kind == "agent" for one in call.walk())
        failure = getattr(ending, "failure", None)
        output = call.output if explained else on_record(call.output)
        result = f"{failure.type_name}: {failure.message}" if failure else output
        yield ToolUse(when, call.name, call.input, result, "error" if failure else "ok", explained)


def _attempts(journal: j.Journal) -> list[_Attempt]:
    attempts: list[_Attempt] = []
    latest: dict[str | None, _Attempt] = {}
    running: dict[str, _Attempt] = {}
    for position, record in enumerate(journal.records):
        match record:
            case j.CallStarted(key=key):
                call = journal.calls[key]
                parent = latest.get(call.parent_key)
                attempt = _Attempt(call, position, (*parent.within, parent.start) if parent else ())
                attempt.follows_cut = key in latest and latest[key].cut_off
                latest[key] = running[key] = attempt
                attempts.append(attempt)
            case j.EvidenceAttached(key=key) if key in latest:
                latest[key].evidence.append((position, record.evidence))
            case j.CallFinished() | j.CallFailed() | j.CallSuspended() if record.key in running:
                attempt = running.pop(record.key)
                attempt.end, attempt.ending = position, record
                attempt.cut_off = isinstance(record, j.CallFailed) and _timed_out(record.failure)
            case j.CallsReopened(failure=j.Failure() as failure) if record.keys[0] in running:
                attempt = running.pop(record.keys[0])
                attempt.end, attempt.cut_off = position, _timed_out(failure)
                attempt.ending = record
            case j.RunResumed() | j.RunStopped():
                # So an ending that an operator supplies later is not taken for the body's own.
                for attempt in running.values():
                    attempt.end = position
                running.clear()
    return attempts


def _timed_out(failure: j.Failure) -> bool:
    return any(name.endswith(":TimeoutError") for name in failure.types)


def _lost(journal: j.Journal, attempts: list[_Attempt]) -> Iterator[_Attempt]:
    """Effects that were cut off, and that no complete rerun speaks for."""
    in_doubt = {
        question.payload["key"]
        for question in journal.questions.values()
        if question.kind == "outcome_unknown"
    }
    last = {attempt.call.key: attempt for attempt in attempts}
    for attempt in attempts:
        call = attempt.call
        has_effect = call.key in in_doubt or (call.kind in ("tool", "step") and _is_leaf(call))
        redone = call.state == "finished" and not last[call.key].cut_off
        if attempt.cut_off and has_effect and not redone:
            yield attempt


def _is_leaf(call: j.Call) -> bool:
    """A guard's records are bookkeeping, and do not speak for the work of the call around them."""
    return all(child.kind == "guard" and _is_leaf(child) for child in call.children)


def _guess(when: Moment, call: j.Call) -> list[Event]:
    """What a call that left no evidence may have done, going by its arguments."""
    if command := payloads.command_of(call.input):
        return [Command(when, command, None, finished=False), scans.missing_scan(when)]
    path = payloads.path_of(call.input)
    return [Change(when, path, "write", "edit" if path else "unseen", certain=False, by=call.name)]


def _event(when: Moment, attempt: _Attempt, fact: _Report) -> Event:
    call = attempt.call
    match fact:
        case FileRead():
            return Read(when, fact.path, fact.sha256, payloads.whole_text(call.output, fact.sha256))
        case FileChanged():
            replaced, text = None, payloads.whole_text(call.input, fact.sha256)
            if text is None and sum(type(f) is FileChanged for _, f in attempt.evidence) == 1:
                replaced, text = payloads.replacement_of(call.input)
            # The attempt that was cut off may have created the file that this one found.
            found_own = attempt.follows_cut and fact.change == "modify" and replaced is None
            kind = "write" if found_own else fact.change
            return Change(when, fact.path, kind, sha256=fact.sha256, text=text, replaced=replaced)
        case CommandRun():
            exit_code = None if attempt.cut_off and _is_leaf(call) else fact.exit_code
            finished = exit_code is not None
            return Command(when, fact.command, exit_code, fact.output, fact.cwd, finished)
        case Fetched():
            return Fetch(when, fact.url, is_success(fact.status_code), fact.status_code)
        case Retrieved():
            sources = dict.fromkeys([*fact.sources, *(one.source for one in fact.passages)])
            return Retrieval(when, fact.query, tuple(sources), fact.passages)
        case Artifact():
            return Product(when, fact.path)


def _ending(stopped: j.RunStopped | None) -> Ending:
    if stopped is None:
        return Unfinished("is still going, or was interrupted")
    if stopped.status == "paused":
        return Unfinished("is paused for an answer")
    if stopped.status == "done":
        return Answer(
            "(too large to record)" if stopped.output_omitted else _answer(stopped.output)
        )
    failure = stopped.failure
    detail = f" ({failure.type_name}: {failure.message})" if failure else ""
    return Aborted(_ABORTS[stopped.status] + detail)


def _answer(output: Any) -> Any:
    """A team's result also holds its members' turns, which are no claim of the team's."""
    match output:
        case {"type": "troth.team_result", "answer": answer, "turns": list(), "costs": dict()}:
            return _answer(answer)
        case dict():
            return {name: _answer(value) for name, value in output.items()}
        case list():
            return list(map(_answer, output))
    return output
