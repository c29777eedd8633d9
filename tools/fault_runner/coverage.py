"""Checks that the faults hit something, since a pass says nothing otherwise."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .oracle import Finding
from .plan import Kind


class Blow(NamedTuple):
    """What one fault hit. `taken_over` counts among the runs that were `owned` at that time."""

    kind: Kind
    at_run: int
    target: str
    owned: int
    held: int
    taken_over: int
    fenced_writes: int
    starts_while_down: int
    answers_while_down: int
    exit_status: int | None


_MUST_HIT: dict[Kind, tuple[str, ...]] = {
    "kill": ("owned", "taken_over"),
    "freeze": ("owned", "taken_over", "fenced_writes"),
    "terminate": ("owned",),
    "postgres": ("owned", "starts_while_down", "answers_while_down"),
    "temporal": ("owned", "starts_while_down", "answers_while_down"),
}
_MUST_OCCUR = ("races", "answers_refused", "slept_off_worker")


def misses(blows: Sequence[Blow], counts: Mapping[str, int], *, fencing: bool) -> Iterator[Finding]:
    for blow in blows:
        subject = f"{blow.kind} at run {blow.at_run}"
        for figure in _MUST_HIT[blow.kind]:
            # With no fence, only the harm that follows may fail the scenario.
            if not getattr(blow, figure) and (fencing or figure != "fenced_writes"):
                yield Finding("hit nothing", subject, f"{figure} is 0")
        if blow.kind == "terminate" and (blow.exit_status != 0 or blow.taken_over):
            detail = f"exit status {blow.exit_status}, and {blow.taken_over} runs not handed back"
            yield Finding("not graceful", subject, detail)
    for figure in _MUST_OCCUR:
        if not counts[figure]:
            yield Finding("hit nothing", "the workload", f"{figure} is 0")
