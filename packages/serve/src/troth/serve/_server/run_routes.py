"""The routes of runs, their questions and their conversations."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator
from typing import Annotated, Any

from msgspec import Meta, Struct
from starlette.responses import Response

from troth.core.journal import Status
from troth.serve._errors import Refused
from troth.serve._server.operations import Call, Nothing, operation
from troth.serve._server.page_routes import html_reply
from troth.serve._server.replies import COMMON_HEADERS, json_reply
from troth.serve._server.requests import idempotency_key
from troth.serve._server.streams import MEDIA_TYPE
from troth.serve._service import judging, reading, shapes
from troth.serve._service.events import BEFORE_ALL, EventId
from troth.serve._service.following import follow, has_ended
from troth.serve._service.inputs import CONVERSATION_ID

KEY_HEADER = {"Idempotency-Key": "A repeat with the same key and body starts no second run."}


class _Strict(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class NewRun(_Strict, frozen=True):
    """`input` is an agent's prompt, a graph's first state or a function's argument."""

    input: Any = None
    conversation: Annotated[str, Meta(description=CONVERSATION_ID)] | None = None
    draft: Annotated[str, Meta(description="A spec, for `troth builder --serve`.")] | None = None


class Answers(_Strict, frozen=True):
    """Answers by question id. Any of the open questions will do."""

    answers: Annotated[dict[str, Any], Meta(min_length=1)]


class Resume(_Strict, frozen=True):
    """With `retry`, the calls that made the run fail run again."""

    retry: bool = False


class _Waiting(_Strict, frozen=True):
    wait: Annotated[
        float, Meta(ge=0, le=300, description="Seconds to wait for the run to stop.")
    ] = 0


class _Paging(_Strict, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    before: Annotated[str, Meta(description="The `next` of the page before.")] | None = None


class _RunFilter(_Paging, frozen=True):
    status: Status | None = None


@operation(
    "POST /runs",
    {201: shapes.Run, 200: shapes.Run},
    query=_Waiting,
    body=NewRun,
    headers=KEY_HEADER,
)
async def start_run(call: Call) -> Response:
    """Start a run. It goes on whether or not the client stays. A repeat gets 200."""
    new = call.body
    if new.draft is not None and not call.site.runs_drafts:
        message = "This server runs only its own spec. To run drafts, use `troth builder --serve`."
        raise Refused(403, "drafts_off", message)
    key = idempotency_key(call.request)
    run_id, is_new = await call.service.start(
        new.input, conversation=new.conversation, key=key, draft=new.draft
    )
    run = await _awaited(call, run_id)
    return json_reply(run, 201 if is_new else 200, {"location": f"runs/{run_id}"})


@operation("GET /runs", {200: shapes.RunPage}, query=_RunFilter)
async def list_runs(call: Call) -> Response:
    """List runs, newest first."""
    query = call.query
    return json_reply(
        await reading.runs(
            call.service, status=query.status, limit=query.limit, before=query.before
        )
    )


@operation("GET /runs/{id}", {200: shapes.Run}, query=_Waiting)
async def read_run(call: Call) -> Response:
    """Read a run."""
    return await _the_run(call)


@operation("DELETE /runs/{id}", {204: None})
async def delete_run(call: Call) -> Response:
    """Delete a run and its journal. Cancel it first if it is under way."""
    await call.service.delete(call.id)
    return Response(status_code=204)


@operation("POST /runs/{id}/answers", {200: shapes.Run}, query=_Waiting, body=Answers)
async def answer_run(call: Call) -> Response:
    """Answer open questions, and go on with the run. The same answer twice changes nothing."""
    await call.service.answer(call.id, call.body.answers)
    return await _the_run(call)


@operation("POST /runs/{id}/resume", {200: shapes.Run}, query=_Waiting, body=Resume)
async def resume_run(call: Call) -> Response:
    """Go on with a run that failed, met a limit or was interrupted. Finished calls are kept."""
    journal = await call.service.journal(call.id)
    status = journal.stopped and journal.stopped.status
    if status not in ("done", "cancelled"):
        # A client cannot raise a budget, but whoever runs the server may have raised it since.
        budget = call.service.workflow_of(call.id).budget if status == "limit" else None
        await call.service.resume(journal, retry=call.body.retry, budget=budget)
    return await _the_run(call)


@operation("POST /runs/{id}/cancel", {200: shapes.Run}, body=Nothing)
async def cancel_run(call: Call) -> Response:
    """End a run for good. One that is done already stays done."""
    await call.service.cancel(call.id)
    return json_reply(await reading.run(call.service, call.id))


@operation(
    "GET /runs/{id}/events",
    {200: MEDIA_TYPE, 204: None},
    headers={"Last-Event-ID": "The id of the last event that arrived."},
)
async def follow_run(call: Call) -> Response:
    """Follow a run as server-sent events, up to its next stop. 204 means that no more will come."""
    after = _event_id(call.request.headers.get("last-event-id", "").strip())
    if has_ended(call.service, await call.service.journal(call.id), after):
        return Response(status_code=204, headers=COMMON_HEADERS)

    async def frames() -> AsyncGenerator[bytes]:
        async with contextlib.aclosing(follow(call.service, call.id, after)) as batches:
            async for batch in batches:
                yield b"".join(event.frame for event in batch)

    call.site.streams.check_room()
    return call.site.streams.reply(frames())


@operation("GET /runs/{id}/trace", {200: dict[str, Any]})
async def read_trace(call: Call) -> Response:
    """Read a run's span tree, with its secrets masked."""
    text = await asyncio.to_thread((await judging.trace_of(call.service, call.id)).to_json)
    return Response(text, headers=COMMON_HEADERS, media_type="application/json")


@operation("GET /runs/{id}/trace.html", {200: "text/html"})
async def read_trace_page(call: Call) -> Response:
    """Read a run's waterfall, as a page that needs no server."""
    from troth.trace import trace_to_html

    trace = await judging.trace_of(call.service, call.id)
    return html_reply(await asyncio.to_thread(trace_to_html, trace))


@operation("GET /runs/{id}/verdict", {200: shapes.Verdict})
async def read_verdict(call: Call) -> Response:
    """Judge a run by the contract that it was started with."""
    return json_reply(await judging.verdict_of(call.service, call.id))


@operation("GET /questions", {200: shapes.QuestionPage}, query=_Paging)
async def list_questions(call: Call) -> Response:
    """List the open questions of all paused runs. `limit` counts runs."""
    query = call.query
    return json_reply(await reading.questions(call.service, limit=query.limit, before=query.before))


@operation("GET /conversations", {200: shapes.ConversationPage}, query=_Paging)
async def list_conversations(call: Call) -> Response:
    """List conversations, latest first."""
    return json_reply(await call.service.conversations.page(call.query.limit, call.query.before))


@operation("GET /conversations/{id}", {200: shapes.Conversation})
async def read_conversation(call: Call) -> Response:
    """Read a conversation's runs and messages."""
    return json_reply(await reading.conversation(call.service, call.id))


@operation("DELETE /conversations/{id}", {204: None})
async def delete_conversation(call: Call) -> Response:
    """Forget a conversation. Its runs stay until they are deleted too."""
    await call.service.delete_conversation(call.id)
    return Response(status_code=204)


async def _the_run(call: Call) -> Response:
    return json_reply(await _awaited(call, call.id))


async def _awaited(call: Call, run_id: str) -> shapes.Run:
    """With no room to wait, it gives the run as it stands, as it does when the time is up."""
    streams = call.site.streams
    if not (call.query.wait and streams.has_room):
        return await reading.run(call.service, run_id)
    return await streams.hold(call.request, reading.run(call.service, run_id, wait=call.query.wait))


def _event_id(text: str) -> EventId:
    if not text:
        return BEFORE_ALL
    if (found := re.fullmatch(r"([0-9]{1,12})(?:\.([0-9]{1,12}))?", text)) is None:
        message = f"{text[:40]!r} is no event's id. Send the last `id` that arrived, or none."
        raise Refused(422, "invalid_request", message)
    return int(found[1]), int(found[2] or 0)


OPERATIONS = (
    start_run,
    list_runs,
    read_run,
    delete_run,
    answer_run,
    resume_run,
    cancel_run,
    follow_run,
    read_trace,
    read_trace_page,
    read_verdict,
    list_questions,
    list_conversations,
    read_conversation,
    delete_conversation,
)
