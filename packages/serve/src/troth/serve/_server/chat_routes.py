"""The routes through which OpenAI clients and chat front ends reach the agent."""

import contextlib
import time
from collections.abc import AsyncGenerator
from typing import Any

from starlette.responses import Response

from troth.core import Agent, Middleware
from troth.serve._errors import Refused
from troth.serve._server import chat_shapes as chat
from troth.serve._server.chat_input import chat_input, users_part
from troth.serve._server.operations import Call, operation
from troth.serve._server.replies import error_reply, json_reply
from troth.serve._server.requests import idempotency_key
from troth.serve._server.run_routes import KEY_HEADER
from troth.serve._server.streams import data_frame
from troth.serve._service import reading, shapes
from troth.serve._service.events import BEFORE_ALL, Event
from troth.serve._service.following import follow
from troth.serve._service.notices import pause_notice


@operation("GET /v1/models", {200: chat.ChatModels})
async def list_models(call: Call) -> Response:
    """List the served agent as an OpenAI model."""
    return json_reply(chat.ChatModels("list", [_model(call)]))


@operation("GET /v1/models/{id}", {200: chat.ChatModel})
async def read_model(call: Call) -> Response:
    """Read the served agent as an OpenAI model."""
    if call.id != (model := _model(call)).id:
        raise Refused(404, "model_not_found", f"The only model here is {model.id!r}.")
    return json_reply(model)


@operation(
    "POST /v1/chat/completions",
    {200: chat.ChatCompletion},
    body=chat.ChatRequest,
    headers=KEY_HEADER,
    streams_too=True,
)
async def complete_chat(call: Call) -> Response:
    """Run the agent on an OpenAI chat. A run that pauses says so in its answer."""
    call.site.streams.check_room()
    input = await chat_input(call.service, call.body)
    run_id, _ = await call.service.start(
        input, key=idempotency_key(call.request), compared=users_part
    )
    headers = {"troth-run-id": run_id}
    if call.body.stream:
        return call.site.streams.reply(_chunks(call, run_id), **headers)
    try:
        with call.service.live.awaited():
            run = await call.site.streams.hold(call.request, reading.outcome(call.service, run_id))
        answer = chat.ChatAnswer("assistant", _final_text(call, run))
    except Exception as error:  # noqa: BLE001 - told as any other, but with these headers
        # OpenAI's clients retry by themselves, which would pay for the whole run again.
        return error_reply(error, headers | {"x-should-retry": "false"})
    completion = chat.ChatCompletion(
        id=f"chatcmpl-{run_id}",
        object="chat.completion",
        created=int(run.created_at.timestamp()),
        model=run.workflow,
        choices=[chat.ChatChoice(0, answer, "stop")],
        usage=_usage(run),
        troth=chat.ChatRun(run.id, run.status, run.pending),
    )
    return json_reply(completion, headers=headers)


async def _chunks(call: Call, run_id: str) -> AsyncGenerator[bytes]:
    head = {
        "id": f"chatcmpl-{run_id}",
        "object": "chat.completion.chunk",
        "created": int(time.time()),
        "model": call.service.workflow.name,
    }

    def chunk(finish: str | None = None, more: dict[str, Any] | None = None, **delta: str) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return data_frame({**head, "choices": [choice], **(more or {})})

    yield chunk(role="assistant", content="")
    said = _Streamed()
    with call.service.live.awaited():
        if _says_only_its_answer(call.service.runnable):
            async with contextlib.aclosing(follow(call.service, run_id, BEFORE_ALL)) as batches:
                async for batch in batches:
                    if text := "".join(map(said.more, batch)):
                        yield chunk(content=text)
        run = await reading.outcome(call.service, run_id)
    if rest := said.rest_of(_final_text(call, run)):
        yield chunk(content=rest)
    yield chunk("stop", {"troth": chat.ChatRun(run.id, run.status, run.pending)})
    if call.body.stream_options and call.body.stream_options.include_usage:
        yield data_frame({**head, "choices": [], "usage": _usage(run)})
    yield b"data: [DONE]\n\n"


class _Streamed:
    """What a stream has said of the agent's own messages. It cannot take any of it back."""

    def __init__(self) -> None:
        self._key: str | None = None
        self._pieces: list[str] = []
        self._inner_calls: set[str] = set()

    def more(self, event: Event) -> str:
        data = event.data
        if event.type == "call_started" and data["kind"] == "tool":
            self._inner_calls.add(data["key"])
        elif event.type.startswith("call_"):
            self._inner_calls.discard(data["key"])
        # While a tool runs, whoever speaks is an agent that it called.
        if event.type not in ("text", "message") or self._inner_calls or not data["text"]:
            return ""
        if data["key"] != self._key:
            self._key = data["key"]
            return self._begin(data["text"])
        if event.type == "message":
            return self.rest_of(data["text"])
        self._pieces.append(data["text"])
        return str(data["text"])

    def rest_of(self, whole: str) -> str:
        if not whole.startswith(said := "".join(self._pieces)):
            return self._begin(whole)
        self._pieces = [whole]
        return whole[len(said) :]

    def _begin(self, text: str) -> str:
        gap = "\n\n" if self._pieces else ""
        self._pieces = [text]
        return gap + text


def _says_only_its_answer(agent: object) -> bool:
    """A team's members, a graph's nodes and an answer that a gate sends back are not the answer."""
    if not isinstance(agent, Agent):
        return False
    every = [*agent.middleware, *(item for tool in agent.tools for item in tool.middleware)]
    return all(type(item).on_answer is Middleware.on_answer for item in every)


def _final_text(call: Call, run: shapes.Run) -> str:
    if run.status == "done":
        return run.text or ""
    if run.status == "paused":
        root = call.request.url.replace(
            path=call.request.scope.get("root_path", "") + "/", query=""
        )
        return pause_notice(run, f"It can be given at {root}")
    if run.status in shapes.UNSTOPPED:
        cause = "was interrupted" if run.status == "interrupted" else "goes on without this server"
        message = f"Run {run.id} {cause}. It is stored, and GET /runs/{run.id} follows it."
        raise Refused(503, "run_interrupted", message)
    # A chat's users are not the server's operators, and an error may name hosts and paths.
    cause = f" ({run.error.type})" if run.error else ""
    message = f"Run {run.id} stopped as {run.status}{cause}. GET /runs/{run.id} says more."
    raise Refused(502 if run.status == "failed" else 422, f"run_{run.status}", message)


def _usage(run: shapes.Run) -> chat.ChatUsage:
    taken, given = run.usage.input_tokens, run.usage.output_tokens
    return chat.ChatUsage(taken, given, taken + given)


def _model(call: Call) -> chat.ChatModel:
    return chat.ChatModel(call.service.workflow.name, "model", 0, "troth")


OPERATIONS = (list_models, read_model, complete_chat)
