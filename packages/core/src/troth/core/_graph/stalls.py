"""Notices a graph that keeps coming back to the same state with the same nodes to run."""

from collections.abc import Sequence

from troth.core._graph.shape import Shape
from troth.core._kernel.context import current
from troth.core._kernel.values import record_value
from troth.core.errors import Stalled


class StallWatch:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._polling = {name for name, node in shape.nodes.items() if node.polling}
        self._first_seen: dict[int, int] = {}  # After how many visits.
        self._counts: dict[int, int] = {}  # Of those seen more than once.
        self._visits = 0

    def check(self, ran: Sequence[str], digest: int, triggered: tuple[str, ...]) -> None:
        if self._shape.stall_after is None or not triggered:
            return
        if self._polling and not self._polling.isdisjoint(ran):
            self._forget()
        self._visits += len(ran)
        signature = hash((digest, triggered))
        if (first := self._first_seen.setdefault(signature, self._visits)) == self._visits:
            return
        count = self._counts[signature] = self._counts.get(signature, 1) + 1
        if count < self._shape.stall_after:
            return
        if record_value("loop heard a person", lambda: _asked_lately(self._visits - first)):
            self._forget()
            return
        raise Stalled(
            f"Graph {self._shape.name!r} has come to {', '.join(map(repr, triggered))} "
            f"{count} times with the same state. If that loop waits for a change outside, "
            "add its node with `polling=True`."
        )

    def _forget(self) -> None:
        self._first_seen.clear()
        self._counts.clear()


def _asked_lately(visits: int) -> bool:
    """A loop that waits for a person on each round is as fast as they are, and no stall."""
    run = current()
    for call in reversed(run.journal.calls_in(run.call_key)):
        if call.asked:
            return True
        # A fan-out's items make one visit.
        visits -= call.kind == "node" and (call.input or {}).get("item", 0) == 0
        if visits <= 0:
            break
    return False
