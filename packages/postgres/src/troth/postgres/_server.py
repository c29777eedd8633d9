"""What a store's writer, readers and listener share."""

import os

from troth.core.errors import StoreError
from troth.postgres._faults import Outage, closed
from troth.postgres._layout import Layout, migrations
from troth.postgres._settings import Settings


class Server:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.layout = Layout(settings, migrations())
        self.outage = Outage(settings.retry_seconds)
        self.is_closed = False
        self._pid: int | None = None

    @property
    def is_inherited(self) -> bool:
        """Whether this is a forked child, which has the connections and none of the threads."""
        return self._pid not in (None, os.getpid())

    def check_usable(self) -> None:
        if self.is_inherited:
            raise StoreError(
                f"The store at {self.settings.address} was in use when this process was forked. "
                "Open it after the fork, or start processes with the 'spawn' method."
            )
        if self.is_closed:
            raise closed(self.settings)
        self._pid = self._pid or os.getpid()
