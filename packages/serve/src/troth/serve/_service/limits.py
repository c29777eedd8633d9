"""How much a server takes on."""

from dataclasses import dataclass

from troth.core import beta
from troth.core.diagnostics import check_count
from troth.serve._errors import ServeError

_DEEPEST = 200  # Beyond this, the code that stores and shows a value may run out of stack.


@beta
@dataclass(frozen=True, kw_only=True)
class ServerLimits:
    """A server's limits.

    Attributes:
        body_bytes: The largest request body. A larger one gets 413.
        depth: How deeply a body's JSON may nest. A deeper one gets 413.
        runs: Runs under way at once, not counting paused ones. One more gets 429.
        streams: Open event streams. One more gets 429.
        drain_seconds: How long a shutdown waits for runs. The next start goes on with the rest.
    """

    body_bytes: int = 4 * 1024 * 1024
    depth: int = 32
    runs: int = 512
    streams: int = 2048
    drain_seconds: float = 25.0

    def __post_init__(self) -> None:
        for name in ("body_bytes", "depth", "runs", "streams"):
            check_count(name, getattr(self, name))
        if self.depth > _DEEPEST:
            raise ServeError(f"depth can be at most {_DEEPEST}; got {self.depth}.")
        if not (isinstance(self.drain_seconds, int | float) and self.drain_seconds >= 0):
            raise ServeError(f"drain_seconds must be 0 or more; got {self.drain_seconds!r}.")
