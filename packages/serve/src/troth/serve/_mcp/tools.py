"""The two MCP tools: one starts a run, and one fetches its result. Neither answers a question."""

import contextlib
import re
from importlib.metadata import version
from typing import Any

import msgspec
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.shared.exceptions import MCPError

from troth.core.diagnostics import choices_hint
from troth.core.errors import AnswerRejected
from troth.serve._errors import Refused
from troth.serve._mcp.forms import answers_in, form_for
from troth.serve._service import judging, reading, shapes
from troth.serve._service.faults import as_refusal, fault_of
from troth.serve._service.inputs import input_schema
from troth.serve._service.notices import failure_notice, pause_notice
from troth.serve._service.service import Service

_PATIENCE_SECONDS = 50  # Many clients give up at 60, and would never learn the run's id.
_ASKS_IN_RESULTS_SINCE = "2026-07-28"  # Before it, a server sent a request of its own.

Outcome = types.CallToolResult | types.InputRequiredResult


class _Start(msgspec.Struct, forbid_unknown_fields=True):
    input: Any = None
    conversation: str | None = None


class _Fetch(msgspec.Struct, forbid_unknown_fields=True):
    run_id: str


def server_of(service: Service) -> Server[Any]:
    tools = _Tools(service)
    return Server(
        service.workflow.name,
        version=version("troth-serve"),
        on_list_tools=tools.list,
        on_call_tool=tools.call,
    )


class _Tools:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._start = (
            re.sub(r"[^A-Za-z0-9_-]+", "_", service.workflow.name).strip("_")[:56] or "agent"
        )
        self._fetch = f"{self._start}_result"

    async def list(self, *_: object) -> types.ListToolsResult:
        flow = self._service.workflow
        schema = input_schema(flow)
        if flow.converses:
            purpose = "Any id of letters and digits. Calls with the same one share their history."
            schema["properties"]["conversation"] = {"type": "string", "description": purpose}
        start = types.Tool(
            name=self._start,
            description=self._service.description or f"Hand a task to {flow.name}.",
            input_schema=schema,
        )
        run_id = {"run_id": {"type": "string"}}
        fetch = types.Tool(
            name=self._fetch,
            description=f"Get the result of a {self._start} call that was under way or paused.",
            input_schema={"type": "object", "properties": run_id, "required": ["run_id"]},
        )
        return types.ListToolsResult(tools=[start, fetch])

    async def call(
        self, context: ServerRequestContext[Any], asked: types.CallToolRequestParams
    ) -> Outcome:
        if asked.name not in (names := [self._start, self._fetch]):
            hint = choices_hint(asked.name, names)
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {asked.name!r}. {hint}")
        try:
            run_id = asked.request_state or await self._run_for(asked)
            return await self._see_out(context, run_id, asked)
        except Exception as error:  # noqa: BLE001 - the caller's model is told, and may mend it
            return _text(fault_of(as_refusal(error)).message, is_error=True)

    async def _run_for(self, asked: types.CallToolRequestParams) -> str:
        try:
            if asked.name == self._start:
                start = msgspec.convert(asked.arguments or {}, _Start)
                return (await self._service.start(start.input, conversation=start.conversation))[0]
            run_id = msgspec.convert(asked.arguments or {}, _Fetch).run_id
        except msgspec.ValidationError as error:
            raise Refused(422, "invalid_request", f"The arguments do not fit: {error}.") from None
        await self._service.nudge(await self._service.journal(run_id))
        return run_id

    async def _see_out(
        self, context: ServerRequestContext[Any], run_id: str, asked: types.CallToolRequestParams
    ) -> Outcome:
        responses: dict[str, Any] | None = None
        if asked.request_state is not None:
            responses = dict(asked.input_responses or {})
        while True:
            run, fault = await reading.run(self._service, run_id, wait=_PATIENCE_SECONDS), ""
            if responses is not None:
                answers = _answers(run, responses)
                if not answers:
                    return await self._result(run)
                try:
                    await self._service.answer(run_id, answers)
                    run = await reading.run(self._service, run_id, wait=_PATIENCE_SECONDS)
                except AnswerRejected as rejection:
                    fault = str(rejection)
            if not (run.pending and _can_ask(context)):
                return await self._result(run)
            forms = {question.id: form_for(question, fault) for question in run.pending}
            if context.protocol_version >= _ASKS_IN_RESULTS_SINCE:
                requests = {id: types.ElicitRequest(params=form) for id, form in forms.items()}
                return types.InputRequiredResult(input_requests={**requests}, request_state=run_id)
            responses = {id: await _asked(context, form) for id, form in forms.items()}

    async def _result(self, run: shapes.Run) -> types.CallToolResult:
        later = f"Then call {self._fetch} with the run_id {run.id}, and do not start it again."
        verdict = await judging.verdict_of(self._service, run.id)
        match run.status:
            case "done":
                text = run.text or ""
            case "paused":
                where = "They can give it in the playground of `troth serve`, or by `troth resume`."
                text = pause_notice(run, f"{where} {later}")
            case status if status in shapes.UNSTOPPED:
                text = f"This is still under way. Wait a little. {later}"
            case _:
                return _text(failure_notice(run), is_error=True)
        result = _text(text)
        if verdict.outcome not in (None, "VERIFIED"):
            reasons = " ".join(rule.reason for rule in verdict.rules if rule.status != "pass")
            result.content += _text(f"This answer is {verdict.outcome}. {reasons}").content
        facts = {"run_id": run.id, "status": run.status, "verdict": verdict.outcome}
        result.structured_content = facts | {"text": text, "output": run.output}
        return result


def _answers(run: shapes.Run, responses: dict[str, Any]) -> dict[str, Any]:
    found = (answers_in(question, responses.get(question.id)) for question in run.pending)
    return {id: answer for answers in found for id, answer in answers.items()}


def _can_ask(context: ServerRequestContext[Any]) -> bool:
    able = getattr(context.session.client_capabilities, "elicitation", None)
    return able is not None and (able.form is not None or able.url is None)


async def _asked(
    context: ServerRequestContext[Any], form: types.ElicitRequestFormParams
) -> types.ElicitResult | None:
    """If the client fails to ask, its model must still learn the run's id."""
    with contextlib.suppress(MCPError):
        session, request_id = context.session, context.request_id
        return await session.elicit_form(form.message, form.requested_schema, request_id)
    return None


def _text(text: str, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
