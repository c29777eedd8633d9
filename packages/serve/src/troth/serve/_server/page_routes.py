"""The routes of the pages, and of what the server says about itself."""

import asyncio
from typing import Any, Literal

from msgspec import Struct
from starlette.responses import Response

from troth.core.errors import StoreError
from troth.serve._pages.assembling import page
from troth.serve._server.operations import Call, operation
from troth.serve._server.replies import COMMON_HEADERS, json_reply
from troth.serve._service.inputs import input_schema, takes_text
from troth.serve._service.live import shutting_down
from troth.serve._specs import Spec
from troth.serve._specs.format.secrets import without_secrets

_HEALTH_SECONDS = 5  # The store would wait a minute for its server.
# In another site's frame, a click on "Approve" could be stolen.
_PAGE_HEADERS = {
    **COMMON_HEADERS,
    "content-security-policy": "frame-ancestors 'none'",
    "referrer-policy": "same-origin",
}


class Served(Struct, frozen=True, kw_only=True):
    """What is served. `schema` describes `input`. `yaml` and `file` are those of a graph spec."""

    name: str
    description: str
    kind: Literal["agent", "graph", "function"]
    converses: bool
    takes_text: bool
    schema: dict[str, Any]
    examples: list[str]
    yaml: str | None
    file: str | None
    drafts: bool


class Health(Struct, frozen=True):
    """The server takes runs. `runs` is how many are under way."""

    status: Literal["ok"]
    runs: int


@operation("GET /", {200: "text/html"}, is_open=True)
async def show_playground(call: Call) -> Response:
    """The playground."""
    return _page_reply(call, "playground")


@operation("GET /builder", {200: "text/html"}, is_open=True)
async def show_builder(call: Call) -> Response:
    """The graph builder."""
    return _page_reply(call, "builder")


@operation("GET /agent", {200: Served})
async def describe_agent(call: Call) -> Response:
    """Say what is served."""
    target, flow = call.service.target, call.service.workflow
    spec = target if isinstance(target, Spec) else None
    drawn = spec if flow.nodes else None
    shown = str if call.site.runs_drafts else without_secrets  # A draft needs them to run.
    served = Served(
        name=flow.name,
        description=call.service.description,
        kind="graph" if flow.nodes else "agent" if flow.converses else "function",
        converses=flow.converses,
        takes_text=takes_text(flow),
        schema=input_schema(flow),
        examples=list(spec.examples) if spec else [],
        yaml=shown(drawn.text) if drawn else None,
        file=drawn.path.name if drawn else None,
        drafts=call.site.runs_drafts,
    )
    return json_reply(served)


@operation("GET /healthz", {200: Health}, is_open=True)
async def check_health(call: Call) -> Response:
    """Answer 200 if the store can be read, and 503 if not, or during a shutdown."""
    if call.service.live.is_draining:
        raise shutting_down()
    try:
        async with asyncio.timeout(_HEALTH_SECONDS):
            await call.service.runner.list(limit=1)
    except TimeoutError:
        raise StoreError(f"It did not answer in {_HEALTH_SECONDS} seconds.") from None
    return json_reply(Health("ok", len(call.service.live)))


def html_reply(text: str) -> Response:
    return Response(text, headers=_PAGE_HEADERS, media_type="text/html")


def _page_reply(call: Call, name: str) -> Response:
    return html_reply(page(name, {"served": True, "token_required": call.site.access.needs_token}))


OPERATIONS = (show_playground, show_builder, describe_agent, check_health)
