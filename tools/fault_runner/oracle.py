"""The checks. Each is a pure function of what was stored, done and told about one run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .ledger import Entry
from .traffic import Told
from .witness import StoredRun


class Finding(NamedTuple):
    check: str
    subject: str
    detail: str


Faults = Iterator[tuple[str, str]]


def judge(
    told: Told, stored: StoredRun | None, entries: Sequence[Entry], *, must_be_done: bool = True
) -> list[Finding]:
    """Without `must_be_done`, a run that is still under way is only checked for repeats."""
    faults = [*_repeats(entries), *_rival_answers(told)]
    if told.error is not None:
        faults.append(("run failed", told.error))
    if stored is None:
        if told.is_acknowledged:
            faults.append(("run lost", "it was acknowledged, and the store does not have it"))
    else:
        faults += [*_positions(stored), *_meanings(stored), *_owners(stored)]
        if stored.status == "done" and told.output is not None:
            faults += _outcome(told, stored, entries)
        elif must_be_done:
            seen = "no client got its result" if stored.status == "done" else "it has not finished"
            faults.append(("run lost", seen))
    return [Finding(check, told.order.id, detail) for check, detail in faults]


def _repeats(entries: Sequence[Entry]) -> Faults:
    effects = [entry for entry in entries if entry.event == "effect"]
    for name, count in Counter(entry.name for entry in effects).items():
        if count > 1:
            workers = ", ".join(entry.worker for entry in effects if entry.name == name)
            yield "effect twice", f"{name} happened {count} times, on {workers}"
    keys = {(entry.name, entry.receipt) for entry in entries if entry.event == "call"}
    for name, count in Counter(name for name, _ in keys).items():
        if count > 1:
            yield "key changed", f"{name} was called with {count} idempotency keys"


def _rival_answers(told: Told) -> Faults:
    if len(accepted := set(told.accepted)) > 1:
        yield "answers", f"callers were told that each of {sorted(accepted)} was accepted"
    if both := accepted & set(told.refused):
        yield "answers", f"{sorted(both)} was accepted from one caller and refused from another"


def _positions(stored: StoredRun) -> Faults:
    if stored.positions != list(range(stored.length)):
        yield "record missing", f"its {stored.length} records are at {stored.positions}"
    versions = Counter(position for position, _ in {write[:2] for write in stored.writes})
    if contested := sorted(position for position, count in versions.items() if count > 1):
        yield "record twice", f"different records were accepted for positions {contested}"
    if unseen := sorted(set(stored.positions) - set(versions)):
        yield "witness blind", f"no write was seen for positions {unseen}"


def _meanings(stored: StoredRun) -> Faults:
    seen: set[str] = set()
    for position, record in zip(stored.positions, stored.records, strict=True):
        if "the run's end" in seen:
            yield "record twice", f"record {position} follows the run's end"
            return
        match record:
            case {"type": "call_started", "key": key} if f"the end of call {key}" in seen:
                yield "record twice", f"record {position} starts call {key}, which had ended"
                continue
            case {"type": "call_finished" | "call_failed", "key": key}:
                meaning = f"the end of call {key}"
            case {"type": "value_recorded", "key": key}:
                meaning = f"the value {key}"
            case {"type": "asked", "question": {"id": id}}:
                meaning = f"the question {id}"
            case {"type": "answered", "id": id}:
                meaning = f"the answer to {id}"
            case {"type": "run_started"}:
                meaning = "the run's start"
            case {"type": "run_stopped", "status": "done"}:
                meaning = "the run's end"
            case _:
                continue
        if meaning in seen:
            yield "record twice", f"record {position} repeats {meaning}"
        seen.add(meaning)


def _owners(stored: StoredRun) -> Faults:
    for writer, owner in sorted(
        {(w.writer, w.owner) for w in stored.writes if w.writer != w.owner}
    ):
        yield "two owners", f"{writer} wrote after the run had gone to {owner}"


def _outcome(told: Told, stored: StoredRun, entries: Sequence[Entry]) -> Faults:
    order, carrier = told.order, next(iter(told.accepted), None)
    questions = [record["question"] for record in stored.of_type("asked")]
    ids = {question["id"] for question in questions if question.get("kind") != "outcome_unknown"}
    answers = [record.get("answer") for record in stored.of_type("answered") if record["id"] in ids]
    if answers != [carrier]:
        yield "answers", f"{carrier!r} was accepted, and the journal has {answers}"

    wanted: dict[str, object] = {"charge": order.cents, "ship": carrier}
    calls = {"quote", *(f"reserve {item}" for item in range(order.items))}
    if order.has_agent:
        wanted["email"] = f"{order.items} items"
        calls |= {"scripted tool call", "scripted reply"}
    effects = {entry.name: entry for entry in entries if entry.event == "effect"}
    if (done := {name: entry.value for name, entry in effects.items()}) != wanted:
        yield "wrong effects", f"expected {wanted}, and found {done}"
    if (made := {entry.name for entry in entries if entry.event == "call"}) != calls:
        yield "wrong effects", f"expected the calls {sorted(calls)}, and found {sorted(made)}"

    receipts = {name: entry.receipt for name, entry in effects.items()}
    output = order.input | receipts | {"reserved": list(range(order.items)), "carrier": carrier}
    for place, found in (("client", told.output), ("journal", stored.records[-1].get("output"))):
        if found != output:
            yield "wrong output", f"expected {output}, and the {place} has {found}"
