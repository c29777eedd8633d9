"""What a store remembers of a run that it owns."""

from collections.abc import Sequence

_MOST_UNSYNCED_BYTES = 256 * 1024


class Holding:
    """Keeps the entries that a crash of the server could still lose, to send them again."""

    def __init__(self) -> None:
        self.is_watched_closely = False
        self.start = 0
        self.unsynced: list[bytes] = []
        self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size > _MOST_UNSYNCED_BYTES

    def note(self, position: int, entries: Sequence[bytes]) -> None:
        if not self.unsynced:
            self.start = position
        new = entries[max(0, self.start + len(self.unsynced) - position) :]
        self.unsynced += new
        self._size += sum(map(len, new))

    def forget(self) -> None:
        self.unsynced, self._size = [], 0
