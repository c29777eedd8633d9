"""For a scheduler that spreads runs over workers, and for following them from elsewhere."""

from troth.core._runner.queue import RunQueue, Turn, due_at, has_result
from troth.core._runner.tail import Tail

__all__ = ["RunQueue", "Tail", "Turn", "due_at", "has_result"]
