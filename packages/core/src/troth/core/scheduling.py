"""For a scheduler that spreads runs over workers, and for following them from elsewhere."""

from troth.core._runner.queue import Progress, RunQueue, due_at, has_result
from troth.core._runner.tail import Tail

__all__ = ["Progress", "RunQueue", "Tail", "due_at", "has_result"]
