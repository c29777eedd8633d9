"""Tells a stored run as a story."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from troth.contract_verifier import _story as s
from troth.contract_verifier._stored import records as r
from troth.contract_verifier._stored.chain import Fault
from troth.contract_verifier._urls import is_success

Entries = Sequence[tuple[int, r.Record | Fault]]


def start_of(entries: Entries) -> r.RunStarted:
    return next(entry for _, entry in entries if isinstance(entry, r.RunStarted))


def story_of_entries(entries: Entries, source: str) -> s.Story:
    events: list[s.Event] = []
    ending: s.Ending = s.Unfinished("was not finished, or its record is cut short")
    answer, step, tick = None, 0, 0
    closed = {entry.since for _, entry in entries if isinstance(entry, r.ToolCalled)}
    takeovers = [entry.tick for _, entry in entries if isinstance(entry, r.RunResumed)]
    for line, entry in entries:
        match entry:
            case Fault(what, edited):
                when = s.Moment(step := step + 1, tick + 0.5, tick + 0.5, where=f"line {line}")
                events.append(s.Gap(when, f"Line {line} {what}.", edited))
            case r.Answered():
                answer = entry.final_output
            case r.RunFinished(error=error):
                ending = s.Answer(answer) if error is None else s.Aborted(f"failed ({error})")
            case r.RunStarted() | r.RunResumed() | r.Judged():
                pass
            case r.ToolStarted(name, arguments, tick=tick):
                if tick not in closed:
                    end = next((later for later in takeovers if later > tick), math.inf)
                    when = s.Moment(step := step + 1, tick, end, where=f"line {line}")
                    events.append(s.ToolUse(when, name, arguments, status="unfinished"))
            case _:
                step += not (isinstance(entry, r.Scanned) and entry.differences == ())
                tick, observed = entry.tick, entry.origin == "observed"
                start = tick if entry.since is None else entry.since
                when = s.Moment(step, start, tick, where=f"line {line}", observed=observed)
                events += _events(when, entry)
    started = start_of(entries)
    folder, alias = started.workspace, started.workspace_alias
    return s.Story(source, tuple(events), ending, folder, started.unwatched, alias=alias)


def _events(when: s.Moment, record: r.Evidence) -> Iterator[s.Event]:
    match record:
        case r.FileRead():
            yield s.Read(when, record.path, text=record.text)
        case r.FileChanged(path, kind, old, new):
            yield s.Change(when, path, kind, text=new, replaced=old or None)
        case r.CommandRun(command, code, output, cwd, kind, cut):
            is_check = kind == "verification"
            yield s.Command(when, command, code, output, cwd, code is not None, cut, is_check)
        case r.Fetched(url, status, final_url):
            ok = is_success(status)
            yield from (s.Fetch(when, one, ok, status) for one in filter(None, [url, final_url]))
        case r.Retrieved(query, sources, passages) if sources:
            yield s.Retrieval(when, query, sources, passages)
        case r.ModelCalled(model, input_tokens, output_tokens):
            yield s.ModelUse(when, model, input_tokens, output_tokens)
        case r.ToolCalled(name, arguments, result, status, explained) if status != "paused":
            yield s.ToolUse(when, name, arguments, result, status, explained)
        case r.Decided(action, approved):
            yield s.Approval(when, action, approved)
        case r.Artifact(path, exists):
            yield s.Product(when, path, exists)
        case r.Probed(subject, question, fault):
            yield s.Probe(when, subject, question, fault)
        case r.Scanned(differences=None):
            yield s.Scan(when, None)
        case r.Scanned(differences=tuple(differences)):
            when = replace(when, start=when.end)
            changes = tuple(_change(when, difference) for difference in differences)
            yield s.Scan(when, changes, tight=record.since is not None)


def _change(when: s.Moment, found: r.Difference) -> s.Change:
    return s.Change(
        when,
        found.path,
        found.change,
        sha256=found.new_sha256,
        text=found.new,
        original=found.old,
        original_sha256=found.old_sha256,
    )
