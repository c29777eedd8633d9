"""Tells whatever a caller has as stories: a journal, a file, or a log in memory."""

import os
import stat
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from troth.contract_verifier._contracts.stored import contracts_in, only_contract
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._logs import MAX_BYTES, stories_in, stories_of_data
from troth.contract_verifier._recording.run import Run
from troth.contract_verifier._recording.session import FinishedRun
from troth.contract_verifier._sources.export import is_export, read_export
from troth.contract_verifier._sources.journal import story_of
from troth.contract_verifier._stored.chain import is_stored_run, read_chain
from troth.contract_verifier._stored.records import Judged
from troth.contract_verifier._stored.telling import start_of, story_of_entries
from troth.contract_verifier._story import Story, Unfinished
from troth.contract_verifier._verdict import Outcome
from troth.core.journal import Journal


@dataclass(frozen=True, slots=True)
class Told:
    """A story, with any contracts that its record holds, and a stored run's outcome at the time."""

    story: Story
    contracts: tuple[dict[str, Any], ...] = ()
    outcome: Outcome | None = None

    def own_contract(self) -> dict[str, Any] | None:
        return only_contract(self.contracts, self.story.source)


def told_by(source: object) -> list[Told]:
    if isinstance(source, Journal):
        return [Told(story_of(source), contracts_in(source))]
    if isinstance(source, Run | FinishedRun):
        source = source.path
    if isinstance(source, tuple) and {"values", "next"} <= set(getattr(source, "_fields", ())):
        return _told_by_snapshot(source)
    if isinstance(source, str | os.PathLike):
        return told_in(read_file(source), os.fspath(source))
    if not (isinstance(source, list | tuple | dict) or hasattr(source, "model_dump")):
        raise VerifierError(
            "Expected a log's path, a run, a list of messages, or a journal from "
            f"`await runner.journal(run_id)`; got {type(source).__name__}."
        )
    return [Told(story) for story in stories_of_data(as_data(source), "(in memory)")]


def _told_by_snapshot(snapshot: Any) -> list[Told]:
    """LangGraph's `get_state` gives a tuple. One with nodes still to run has no answer yet."""
    told = told_by(snapshot.values)
    paused = Unfinished("is paused before its next node")
    return [Told(replace(one.story, ending=paused)) for one in told] if snapshot.next else told


def as_data(value: Any, depth: int = 0) -> object:
    """Frameworks keep their messages and events as pydantic models, near the top."""
    if hasattr(type(value), "model_dump"):
        return value.model_dump(exclude_none=True, warnings=False)
    if depth < 3 and isinstance(value, dict):
        return {key: as_data(item, depth + 1) for key, item in value.items()}
    if depth < 3 and isinstance(value, list | tuple):
        return [as_data(item, depth + 1) for item in value]
    return value


def read_file(path: str | os.PathLike[str]) -> bytes:
    name = f"{os.fspath(path):.300}"
    try:
        with open(path, "rb") as file:
            info = os.fstat(file.fileno())
            if info.st_size <= MAX_BYTES:
                data = file.read() if stat.S_ISREG(info.st_mode) else file.read(MAX_BYTES + 1)
                if len(data) <= MAX_BYTES:
                    return data
    except IsADirectoryError:
        raise VerifierError(f"{name} is a folder. Give one file, or use `troth verify`.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise VerifierError(f"Cannot read {name}: {cause}. Check the path.") from None
    raise VerifierError(f"{name} has over {MAX_BYTES:,} bytes. Split it into single runs.")


def told_in(data: bytes, source: str) -> list[Told]:
    if is_stored_run(data):
        entries = read_chain(data, source).entries
        outcome = next((e.outcome for _, e in reversed(entries) if isinstance(e, Judged)), None)
        return [Told(story_of_entries(entries, source), (start_of(entries).contract,), outcome)]
    if is_export(data):
        return [Told(*read_export(data, source))]
    return [Told(story) for story in stories_in(data, source)]
