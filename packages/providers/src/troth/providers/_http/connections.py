"""The open connections to one server.

Not httpcore2's pool, which looks at every connection for every request, so that many calls at
once take quadratic time. These all go to one server, and a stack is enough.
"""

import asyncio
from collections import deque

from troth.providers._http.route import Route
from troth.providers._http.sockets import Backend

_MOST_BUSY = 1000
_MOST_IDLE = 100


class Connection:
    def __init__(self, route: Route) -> None:
        self._backend = Backend()
        self.http = route.connection(self._backend)

    def close(self) -> None:
        self._backend.close()


class Connections:
    def __init__(self, route: Route) -> None:
        self.route = route
        self.turns = asyncio.Semaphore(_MOST_BUSY)  # Held for as long as a connection is.
        self._idle: deque[Connection] = deque()
        self._closed = False

    def take(self) -> Connection:
        while self._idle and self._idle[0].http.has_expired():
            self._idle.popleft().close()
        return self._idle.pop() if self._idle else Connection(self.route)

    def give_back(self, connection: Connection) -> None:
        """It is kept only if its last exchange was completed."""
        if self._closed or len(self._idle) >= _MOST_IDLE or not connection.http.is_available():
            connection.close()
        else:
            self._idle.append(connection)

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()
