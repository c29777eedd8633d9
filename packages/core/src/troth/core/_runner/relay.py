"""Passes a model's text, as it streams, from a worker to whoever follows the run elsewhere."""

import asyncio
import json
from typing import NamedTuple

from troth.core._journal.records import CallFailed, CallFinished, CallStarted, Record
from troth.core._kernel.run import Run, TextDelta
from troth.core._stores.protocol import Channel

_GATHER_SECONDS = 0.04
_MOST_CHARACTERS = 500  # Each can take 12 in JSON, and a note holds 7,000.


class Piece(NamedTuple):
    """Notes can be lost, so each says where in which try of which call its text belongs."""

    key: str
    entry: int
    offset: int
    text: str

    @classmethod
    def of(cls, note: str) -> "Piece | None":
        """None for a note that is no piece, such as a later release may send."""
        try:
            match json.loads(note):
                case [str(key), int(entry), int(offset), str(text)]:
                    return cls(key, entry, offset, text)
        except ValueError:
            pass
        return None


class Relay:
    """A run's listener."""

    def __init__(self, run: Run, channel: Channel) -> None:
        self._run, self._channel = run, channel
        self._sent: dict[str, int] = {}
        self._unsent: dict[str, str] = {}
        self._timer: asyncio.TimerHandle | None = None

    def __call__(self, item: Record | TextDelta) -> None:
        if isinstance(item, TextDelta):
            self._unsent[item.key] = self._unsent.get(item.key, "") + item.text
            self._timer = self._timer or self._run.loop.call_later(_GATHER_SECONDS, self._send)
        elif isinstance(item, CallStarted | CallFinished | CallFailed):
            self._sent.pop(item.key, None)
            self._unsent.pop(item.key, None)

    def _send(self) -> None:
        unsent, self._unsent, self._timer = self._unsent, {}, None
        for key, text in unsent.items():
            entry, offset = self._run.journal.calls[key].entries, self._sent.get(key, 0)
            self._sent[key] = offset + len(text)
            for start in range(0, len(text), _MOST_CHARACTERS):
                piece = Piece(key, entry, offset + start, text[start : start + _MOST_CHARACTERS])
                self._channel.tell(self._run.lease, json.dumps(piece))
