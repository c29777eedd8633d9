"""Spells a story's events out: what each call did, and under one name for the project."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from troth.contract_verifier import _story as s
from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._facts import Call
from troth.contract_verifier._tools.effects import explain


def spelt_out(story: s.Story, contract: ExecutionContract) -> tuple[list[s.Event], list[Call]]:
    calls: list[Call] = []
    events = list(_with_effects(story.events, contract, calls))
    if story.alias and story.folder:
        events = [_without_alias(event, story.alias, story.folder) for event in events]
    return events, calls


def _with_effects(
    events: Sequence[s.Event], contract: ExecutionContract, calls: list[Call]
) -> Iterator[s.Event]:
    """Each call comes after what it did, and is added to `calls`."""
    for index, event in enumerate(events):
        if isinstance(event, s.ToolUse):
            kind, done, errored = explain(event, contract.tools)
            if event.explained:
                done, told = [], events[index + 1 : index + 3]
                ran = [e for e in told if e.when.start == event.when.start]
            else:
                ran = [*done]
            broke = any(type(e) is s.Command and (e.exit_code or not e.finished) for e in ran)
            calls.append(
                Call(event, kind, errored, event.status == "ok" and not (errored or broke))
            )
            yield from done
        yield event


def _without_alias(event: s.Event, alias: str, folder: str) -> s.Event:
    def real(text: str | None) -> str | None:
        return text and re.sub(rf"(?<![\w/.-]){re.escape(alias)}(?![\w.-])", lambda _: folder, text)

    if isinstance(event, s.Command):
        return replace(event, text=real(event.text), cwd=real(event.cwd))
    is_on_file = isinstance(event, s.Read | s.Change | s.Product)
    return replace(event, path=real(getattr(event, "path", None))) if is_on_file else event
