"""Offers a workflow to an MCP client, on standard input and output."""

import asyncio
import importlib.util
from typing import Any

from troth.core import beta
from troth.core.diagnostics import missing_extra
from troth.core.stores import Store
from troth.serve._errors import ServeError
from troth.serve._service.limits import ServerLimits
from troth.serve._service.service import DEFAULT_STORE, Service


@beta
def run_mcp_server(workflow: Any, *, store: str | Store = DEFAULT_STORE, deps: Any = None) -> None:
    """Be an MCP server until standard input ends. It needs the extra `mcp`.

    A run's questions go to the client's user, if the client can ask them, and never to its model.
    """
    if importlib.util.find_spec("mcp") is None:
        raise ServeError(missing_extra("An MCP server", "troth-serve", "mcp"))
    asyncio.run(_serve(Service(workflow, store, deps, ServerLimits())))


async def _serve(service: Service) -> None:
    from mcp.server.stdio import stdio_server

    from troth.serve._mcp.tools import server_of

    server = server_of(service)
    async with stdio_server() as (reading, writing):
        try:
            await server.run(reading, writing, server.create_initialization_options())
        finally:
            await service.aclose()
