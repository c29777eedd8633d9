"""Tells which format a log is in, and how many runs it holds."""

from collections.abc import Sequence

from troth.contract_verifier._logs import (
    adk,
    atif,
    claude_code,
    codex,
    messages,
    mini_swe_agent,
    openhands,
    otel,
    shapes,
    spans,
    swe_agent,
)
from troth.contract_verifier._logs.decoding import Broken, Lines
from troth.contract_verifier._logs.shapes import Entry, Row, peek
from troth.contract_verifier._logs.timeline import Timeline
from troth.contract_verifier._story import Story, Unfinished

_SAMPLE = 200  # Entries that are looked at to tell the format, from each end.


def stories_of(data: object, source: str) -> list[Story]:
    """Empty if the format is not known."""
    if isinstance(data, Lines):
        return _of_list([(f"line {n}", row) for n, row in data.rows], source)
    if isinstance(data, list | tuple):
        is_messages = any(map(messages.is_message, data[:_SAMPLE]))
        return _of_list(shapes.numbered("message" if is_messages else "event", data), source)
    if isinstance(data, dict):
        return _of_run(data, source) or _of_entries([("line 1", data)], source, {})
    return []


def _of_list(rows: Sequence[Row], source: str) -> list[Story]:
    """The entries of one run, or else a run in each."""
    if stories := _of_entries(rows, source, {}):
        return stories
    names = [source if len(rows) == 1 else f"{source}#{n}" for n in range(1, len(rows) + 1)]
    found = [_of_row(row, name) for (_, row), name in zip(rows, names, strict=True)]
    if not any(found):
        return []
    return [
        story
        for stories, row, name in zip(found, rows, names, strict=True)
        for story in stories or [_unreadable(row, name)]
    ]


def _of_row(row: object, source: str) -> list[Story]:
    if isinstance(row, list):
        return _of_entries(shapes.numbered("message", row), source, {})
    return _of_run(row, source) if isinstance(row, dict) else []


def _unreadable(row: Row, source: str) -> Story:
    """A run that cannot be read still gets a verdict, so that it is not missed among the rest."""
    timeline, (where, value) = Timeline(source), row
    timeline.where = where
    fault = value.what if isinstance(value, Broken) else "holds no run in a known format"
    timeline.gap(f"{where.capitalize()} {fault}{shapes.brief(peek(value, 'error'))}.")
    timeline.ending = Unfinished("has no readable record")
    return timeline.story()


def _of_run(run: Entry, source: str) -> list[Story]:
    if spans.is_export(run):
        return otel.stories_of([("the export", run)], source)
    if atif.is_run(run):
        return [atif.story_of(run, source)]
    if mini_swe_agent.is_run(run):
        return [mini_swe_agent.story_of(shapes.numbered("message", run["messages"]), source, run)]
    if rows := openhands.rows_in(run):
        return [openhands.story_of(rows, source, run)]
    if swe_agent.is_run(run):
        return [swe_agent.story_of(run, source)]
    return _of_entries(adk.rows_in(run) or messages.rows_in(run), source, run)


def _of_entries(rows: Sequence[Row], source: str, run: Entry) -> list[Story]:
    ends = rows if len(rows) <= 2 * _SAMPLE else [*rows[:_SAMPLE], *rows[-_SAMPLE:]]
    sample = [row for _, row in ends]
    if any(map(codex.is_entry, sample)):
        return [codex.story_of(rows, source)]
    if any(map(claude_code.is_entry, sample)):
        return [claude_code.story_of(rows, source)]
    if any(map(spans.is_export, sample)):
        return otel.stories_of(rows, source)
    if any(map(openhands.is_entry, sample)):
        return [openhands.story_of(rows, source, run)]
    if any(map(adk.is_entry, sample)):
        return [adk.story_of(rows, source)]
    if any(map(mini_swe_agent.is_result, sample)):
        return [mini_swe_agent.story_of(rows, source, run)]
    if any(map(messages.is_message, sample)):
        return [messages.story_of(rows, source, run)]
    return []
