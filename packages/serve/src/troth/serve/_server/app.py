"""The ASGI app."""

import asyncio
import contextlib
import contextvars
from collections.abc import AsyncIterator, Iterable
from typing import Any, Literal

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from troth.core import beta
from troth.core.stores import Store
from troth.serve._errors import Refused, ServeError
from troth.serve._server import chat_routes, page_routes, run_routes
from troth.serve._server.access import Access, SourceCheck
from troth.serve._server.lingering import Lingering
from troth.serve._server.openapi import openapi_document
from troth.serve._server.operations import Call, Operation, Site, operation
from troth.serve._server.replies import error_reply, json_reply
from troth.serve._server.requests import read_body, read_query
from troth.serve._server.streams import Streams
from troth.serve._service.fleet import FleetService, Scheduler
from troth.serve._service.limits import ServerLimits
from troth.serve._service.recovery import Recovery
from troth.serve._service.service import DEFAULT_STORE, Service


@operation("GET /openapi.json", {200: dict[str, Any]})
async def describe_api(call: Call) -> Response:
    """This document."""
    root_path = call.request.scope.get("root_path", "")
    return json_reply(openapi_document(_OPERATIONS, call.site, root_path))


_OPERATIONS = (
    *run_routes.OPERATIONS,
    *chat_routes.OPERATIONS,
    *page_routes.OPERATIONS,
    describe_api,
)


@beta
def create_app(
    workflow: Any,
    *,
    store: str | Store = DEFAULT_STORE,
    fleet: Scheduler | None = None,
    deps: Any = None,
    token: str | Literal[False] | None = None,
    allowed_hosts: Iterable[str] = (),
    allowed_origins: Iterable[str] = (),
    limits: ServerLimits | None = None,
    drafts: bool = False,
) -> Starlette:
    """An ASGI app that serves one spec, agent, team, graph or function. It can be mounted.

    Its lifespan recovers unfinished runs, and drains at the end. An app that mounts it should
    enter `app.router.lifespan_context(app)` in its own. If not, the first request recovers.

    Args:
        store: A URL, or a `Store`, which its giver then closes.
        fleet: A `troth.temporal.Fleet`, which its giver then closes. Its workers advance the
            runs, with their own `deps`, and its store is the app's.
        deps: What `current().deps` gives in every run.
        token: What clients must send as `Authorization: Bearer`. With None, only this machine
            is served. False says that the app around this one checks who calls.
        allowed_hosts: The names by which the server is reached, besides localhost and addresses.
        allowed_origins: Other sites whose pages may call it, such as `https://app.example.com`.
        drafts: Also run any spec that the builder sends. A spec can run any code on this
            machine, so it needs a token.
    """
    access, limits = Access(token, allowed_hosts, allowed_origins), limits or ServerLimits()
    if drafts and not access.needs_token:
        raise ServeError("A draft can run any code on this machine, so `drafts` needs a `token`.")
    if fleet is None:
        service = Service(workflow, store, deps, limits)
    elif store != DEFAULT_STORE or deps is not None or drafts:
        raise ServeError("A fleet brings its own store and deps, and runs no drafts. Drop those.")
    else:
        service = FleetService(workflow, fleet, limits)
    site = Site(service, access, Streams(limits.streams), drafts)
    host = _Host(site)
    middleware = [Middleware(Lingering), Middleware(SourceCheck, access)]
    if access.origins:
        anything = {name: ["*"] for name in ("allow_methods", "allow_headers", "expose_headers")}
        middleware.append(Middleware(CORSMiddleware, access.origins, **anything))  # type: ignore[arg-type]
    app = Starlette(
        routes=host.routes(),
        middleware=middleware,
        exception_handlers={HTTPException: _no_such_route},
        lifespan=host.lifespan,
    )
    app.state.troth_site = site
    return app


class _Host:
    """Takes each request to its operation, and keeps the service going between them."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._recovering: asyncio.Task[None] | None = None

    def routes(self) -> list[Route]:
        by_path: dict[str, dict[str, Operation]] = {}
        for each in _OPERATIONS:
            by_path.setdefault(each.path, {})[each.method] = each
        return [self._route(path, by_method) for path, by_method in by_path.items()]

    @contextlib.asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        if self._site.service.live.is_drained:
            raise ServeError("This app has been shut down. Make another with `create_app`.")
        recovering = self._recover()
        try:
            yield
        finally:
            recovering.cancel()
            await asyncio.wait([recovering])
            await self._site.service.aclose()

    def _recover(self) -> asyncio.Task[None]:
        if self._recovering is None:
            sweeping = Recovery(self._site.service).keep_sweeping()
            self._recovering = asyncio.create_task(sweeping, context=contextvars.Context())
        return self._recovering

    def _route(self, path: str, by_method: dict[str, Operation]) -> Route:
        async def endpoint(request: Request) -> Response:
            self._recover()
            try:
                method = "GET" if request.method == "HEAD" else request.method
                return await self._carry_out(by_method[method], request)
            except Exception as error:  # noqa: BLE001 - each is told as JSON, and logged if ours
                return error_reply(error)

        return Route(path, endpoint, methods=list(by_method), name=path)

    async def _carry_out(self, asked: Operation, request: Request) -> Response:
        site = self._site
        if not asked.is_open:
            site.access.check_token(request.headers)
        query = asked.query and read_query(request, asked.query)
        body = asked.body and await read_body(request, asked.body, site.service.limits)
        return await asked.handler(Call(site, request, query, body))


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = "method_not_allowed" if error.status_code == 405 else "route_not_found"
    asked = f"{request.method} {request.scope['path'][:200]}"
    refusal = Refused(error.status_code, code, f"There is no {asked}. See GET /openapi.json.")
    return error_reply(refusal, error.headers or {})
