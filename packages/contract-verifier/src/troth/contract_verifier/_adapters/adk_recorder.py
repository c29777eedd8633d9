"""Records what ADK tells its plugins."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any

import anyio
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from troth.contract_verifier._adapters.adk_events import GATE_CALL, parts_of, text_of
from troth.contract_verifier._adapters.ledger import Ledger
from troth.contract_verifier._errors import error_text
from troth.contract_verifier._recording.run import Run
from troth.contract_verifier._stored.records import CallStatus
from troth.contract_verifier._tools.returned import on_record
from troth.core import beta

_REJECTED = {"error": "This tool call is rejected."}
_START_OF_RUN = 1


@beta
class Recorder(BasePlugin):
    """Records an ADK agent: `App(name=…, root_agent=agent, plugins=[Recorder(run)])`.

    It never finishes the run, so one run can span pauses and turns. If a step cannot be
    recorded, the agent stops with an error.
    """

    def __init__(self, run: Run) -> None:
        super().__init__("troth_recorder")
        self._ledger = Ledger(run)
        self._models: dict[str, str] = {}
        self._awaited: dict[str | None, int] = {}  # When each long-running call began.

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> None:
        for part in parts_of(user_message):
            if part.function_response:
                events = invocation_context.session.events
                await self._write(self._late_result, part.function_response, events)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        # A plugin that handles an event hides it from those after it. This one hides nothing.
        invocation_context.plugin_manager.plugins.sort(key=lambda plugin: plugin is not self)
        await self._write(self._ledger.answer, None)

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        with self._ledger.writing():
            self._ledger.cut_off(lambda scope: scope == invocation_context.invocation_id)

    async def on_run_error_callback(
        self, *, invocation_context: InvocationContext, error: Exception
    ) -> None:
        await self.after_run_callback(invocation_context=invocation_context)
        await self._write(self._ledger.answer, None)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        self._models[callback_context.agent_name] = llm_request.model or ""

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        if not llm_response.partial:
            asked = self._models.get(callback_context.agent_name)
            await self._write(self._reply, llm_response.model_version or asked, llm_response)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        if tool.name == GATE_CALL:
            return
        # Under this name, the verifier allows for edits that are not on record.
        is_hidden = isinstance(tool, AgentTool) and not tool.include_plugins
        name = f"{tool.name}.subagent" if is_hidden else tool.name
        scope = tool_context.invocation_id
        await self._write(self._ledger.begin, _key(tool_context), name, tool_args, scope)

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: Any
    ) -> None:
        await self._write(self._result, tool, tool_context, result)

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: BaseException,
    ) -> None:
        status: CallStatus = "unfinished" if isinstance(error, asyncio.CancelledError) else "error"
        # No thread here: a task that is being cancelled might never come back from one.
        with self._ledger.writing():
            self._ledger.end(_key(tool_context), error_text(error), status)
            self._ledger.answer(None)

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        if not event.partial and event.author != "user":
            await self._write(self._event, event, invocation_context.invocation_id)

    async def _write(self, record: Callable[..., None], *arguments: object) -> None:
        """In a thread, since a run may hash its workspace."""

        def write() -> None:
            with self._ledger.writing():
                record(*arguments)

        await anyio.to_thread.run_sync(write)

    def _reply(self, model: str | None, response: LlmResponse) -> None:
        usage, grounding = response.usage_metadata, response.grounding_metadata
        self._ledger.run.record_model_call(
            model or "model",
            input_tokens=usage.prompt_token_count if usage else None,
            output_tokens=usage.candidates_token_count if usage else None,
        )
        if grounding and (chunks := grounding.grounding_chunks):
            # The model's own search makes no call. Like any search, it gives links and no pages.
            links = [{"url": one.web.uri} for one in chunks if one.web]
            stored = [one.retrieved_context for one in chunks if one.retrieved_context]
            links += [{"url": one.uri, "page_content": one.text} for one in stored]
            queries = grounding.web_search_queries or grounding.retrieval_queries
            self._ledger.run.record_tool_call("google_search", {"queries": queries}, result=links)

    def _result(self, tool: BaseTool, context: ToolContext, result: object) -> None:
        key, call_id, actions = _key(context), context.function_call_id, context.actions
        if call_id in (*actions.requested_tool_confirmations, *actions.requested_auth_configs):
            self._ledger.end(key, None, "paused")
        elif context.tool_confirmation and result == _REJECTED:
            self._ledger.end(key, result, "denied")
        elif tool.is_long_running and key in self._ledger.open:
            self._awaited[call_id] = self._ledger.open[key].started
            self._ledger.end(key, result, "unfinished")
        else:
            self._ledger.end(key, on_record(result), "ok")

    def _late_result(self, response: types.FunctionResponse, events: list[Event]) -> None:
        """A long-running tool's result, which the application sends in the user's name."""
        calls = [(event, call) for event in events for call in event.get_function_calls()]
        event, call = next(
            (pair for pair in calls[::-1] if pair[1].id == response.id), (None, None)
        )
        if event is None or call is None or response.will_continue:
            return
        if not call.name or call.name.startswith("adk_request_"):
            return
        # Begun in another process, it may overlap any call that was not over by then.
        is_latest = call is calls[-1][1] and len(event.get_function_calls()) == 1
        started = self._awaited.get(call.id, None if is_latest else _START_OF_RUN)
        self._ledger.run.record_tool_call(
            call.name, call.args, result=response.response, started=started
        )

    def _event(self, event: Event, scope: Hashable) -> None:
        key = (scope, event.author, "code")
        for part in parts_of(event.content):
            if code := part.executable_code:
                self._ledger.begin(key, "code_execution", {"code": code.code}, scope)
            elif ran := part.code_execution_result:
                is_ok = ran.outcome == types.Outcome.OUTCOME_OK
                self._ledger.end(key, ran.output, "ok" if is_ok else "error")
        names = {call.name for call in event.get_function_calls()}
        names |= {result.name for result in event.get_function_responses()}
        has_news = event.content or event.error_code or event.output is not None
        if has_news and names != {"exit_loop"}:  # It accepts the answer that came before it.
            self._ledger.answer(None if key in self._ledger.open else _answer_in(event))


def _key(context: ToolContext) -> Hashable:
    """Ids come from the model, so agents that run side by side can share one."""
    return context.invocation_id, context.agent_name, context.function_call_id


def _answer_in(event: Event) -> object:
    actions = event.actions
    waits = actions.requested_tool_confirmations or actions.requested_auth_configs
    if waits or event.error_code or event.get_function_calls() or not event.is_final_response():
        return None
    if results := event.get_function_responses():  # A tool asked that no summary be made.
        return results[-1].response
    return text_of(event) or event.output
