"""One operation of the API. The same record routes it, checks its input and documents it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from troth.serve._server.access import Access
from troth.serve._server.streams import Streams
from troth.serve._service.service import Service


class Nothing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An empty object. The body may be left out."""


@dataclass(frozen=True)
class Site:
    """What all requests to one app share."""

    service: Service
    access: Access
    streams: Streams
    runs_drafts: bool


@dataclass(frozen=True)
class Call:
    site: Site
    request: Request
    query: Any
    body: Any

    @property
    def service(self) -> Service:
        return self.site.service

    @property
    def id(self) -> str:
        return str(self.request.path_params["id"])


Handler = Callable[[Call], Awaitable[Response]]


@dataclass(frozen=True, kw_only=True)
class Operation:
    """Its name and description are those of its handler.

    Attributes:
        replies: By status, the type of the JSON, or a media type, or None for no content.
        headers: What each header that it reads is for.
        is_open: Whether it needs no token.
        streams_too: Whether it can give server-sent events in place of its JSON.
    """

    method: str
    path: str
    handler: Handler
    replies: Mapping[int, Any]
    query: type[msgspec.Struct] | None = None
    body: type[msgspec.Struct] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    is_open: bool = False
    streams_too: bool = False


def operation(
    route: str, replies: Mapping[int, Any], **options: Any
) -> Callable[[Handler], Operation]:
    method, path = route.split()
    return lambda handler: Operation(
        method=method, path=path, handler=handler, replies=replies, **options
    )
