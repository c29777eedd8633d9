"""For a scheduler that spreads runs over workers, and for following them from elsewhere."""

from troth.core._runner.queue import RunQueue, due_at
from troth.core._runner.tail import Tail

__all__ = ["RunQueue", "Tail", "due_at"]
