"""Connection pools: one for each server on each event loop, since sockets belong to a loop.

The loop owns its pools, and closes them as it ends. A model cannot, because it may outlive
the loop or be dropped without `aclose`.
"""

import asyncio
import weakref
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from troth.providers._endpoint import Endpoint

if TYPE_CHECKING:
    from troth.providers._http.connections import Connections

_Place = tuple[asyncio.AbstractEventLoop, str]
_pools: dict[_Place, "Pool"] = {}


class Pool:
    def __init__(self, place: _Place, connections: "Connections") -> None:
        self.connections = connections
        self.users: weakref.WeakSet[object] = weakref.WeakSet()
        self.requests = 0
        self._place = place
        self.lifetime = self._live()

    async def _live(self) -> AsyncGenerator[None, None]:
        # Closing suspended async generators is the only hook that asyncio runs at shutdown.
        try:
            yield
        finally:
            _pools.pop(self._place, None)
            self.connections.close()

    async def give_back(self) -> None:
        self.requests -= 1
        await self.close_if_unused()

    async def close_if_unused(self) -> None:
        if not self.users and not self.requests and _pools.get(self._place) is self:
            await self.lifetime.aclose()


async def borrow(endpoint: Endpoint, user: object) -> Pool:
    """This loop's pool for the server. The caller must `give_back` what it borrows."""
    place = (asyncio.get_running_loop(), endpoint.base_url)
    if (pool := _pools.get(place)) is None:
        from troth.providers._http.connections import Connections
        from troth.providers._http.route import Route

        _forget_closed_loops()
        pool = _pools[place] = Pool(place, Connections(Route(endpoint)))
        await anext(pool.lifetime)
    pool.users.add(user)
    pool.requests += 1
    return pool


async def leave(endpoint: Endpoint, user: object) -> None:
    """Close this loop's connections to the server, once nothing else uses them."""
    if (pool := _pools.get((asyncio.get_running_loop(), endpoint.base_url))) is not None:
        pool.users.discard(user)
        await pool.close_if_unused()


def _forget_closed_loops() -> None:
    """A loop that is closed by hand may never have shut its generators down."""
    for place in list(_pools):
        if place[0].is_closed():
            _pools.pop(place, None)
