"""Callbacks that send an ADK agent back to work.

ADK goes on only after a call, so a blocked answer is turned into one, which the gate answers.
The model is shown both as plain messages, since Gemini refuses calls that it did not sign.
"""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import anyio
from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from troth.contract_verifier._adapters.adk_events import GATE_CALL, parts_of, text_of
from troth.contract_verifier._adapters.review import VERDICT_KEY, Review
from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._recording.run import Run
from troth.core import beta


@beta
class Gate:
    """Sends an agent back to work, in the same invocation, while its answer would be BLOCKED.

    After `max_blocks` objections since the user last spoke, the answer goes through. So read
    the session's `state["troth_verdict"]`, which holds the verdict as `Verdict.to_dict` gives it.

    Args:
        standard: A contract judges the session's events. A run judges what its `Recorder` saw.
    """

    def __init__(self, standard: ExecutionContract | Run, /, *, max_blocks: int = 3) -> None:
        self._review = Review(standard, max_blocks)

    def add_to(self, agent: LlmAgent) -> LlmAgent:
        """Put the gate's callbacks ahead of the agent's own, and return the agent."""
        if not isinstance(agent, LlmAgent):
            raise VerifierError(
                f"Expected the LlmAgent that gives the final answer; got {type(agent).__name__}."
            )
        judge = partial(self._judge, agent)
        agent.after_model_callback = [judge, *agent.canonical_after_model_callbacks]
        agent.before_tool_callback = [_object, *agent.canonical_before_tool_callbacks]
        agent.before_model_callback = [_retell, *agent.canonical_before_model_callbacks]
        return agent

    async def _judge(
        self, agent: LlmAgent, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> LlmResponse | None:
        if llm_response.partial:
            return None
        if (answer := _answer_in(llm_response, agent)) is None:
            if callback_context.state.get(VERDICT_KEY) is not None:
                callback_context.state[VERDICT_KEY] = None
            return None
        session, said = callback_context.session, types.ModelContent(answer)
        ending = Event(
            invocation_id=callback_context.invocation_id, author=agent.name, content=said
        )
        verdict = await anyio.to_thread.run_sync(
            self._review.verdict,
            answer,
            lambda: session.model_copy(update={"events": [*session.events, ending]}),
            any(c.name != GATE_CALL for e in session.events for c in e.get_function_calls()),
        )
        callback_context.state[VERDICT_KEY] = verdict.to_dict()
        if not (text := self._review.objection(verdict, *_objections_in(session.events))):
            return None
        # As text, the draft would be added to the agent's `output_key`.
        arguments = {"draft": answer, "objection": text}
        call = types.Part.from_function_call(name=GATE_CALL, args=arguments)
        content = types.Content(role="model", parts=[call])
        return llm_response.model_copy(update={"content": content})


def _answer_in(response: LlmResponse, agent: LlmAgent) -> str | None:
    """None unless the agent would stop here."""
    parts, text = parts_of(response.content), text_of(response)
    calls = [part.function_call for part in parts if part.function_call]
    if [call.name for call in calls] == ["set_model_response"]:
        return json.dumps(calls[0].args, default=str)
    if calls or response.error_code or not parts or parts[-1].code_execution_result:
        return None
    fences = agent.code_executor.code_block_delimiters if agent.code_executor else ()
    return None if any(opening in text for opening, _ in fences) else text


def _objections_in(events: Sequence[Event]) -> tuple[list[str], int]:
    """The gate's objections, and how many of them came since the user last spoke."""
    texts: list[str] = []
    this_turn = 0
    for event in events:
        if event.author == "user" and event.content and not event.get_function_responses():
            this_turn = 0
        for call in event.get_function_calls():
            if call.name == GATE_CALL:
                texts.append(str((call.args or {}).get("objection")))
                this_turn += 1
    return texts, this_turn


def _object(tool: BaseTool, args: dict[str, Any], tool_context: ToolContext) -> Any:
    return {"objection": args.get("objection")} if tool.name == GATE_CALL else None


def _retell(callback_context: CallbackContext, llm_request: LlmRequest) -> None:
    """New objects throughout, since a request may share its parts with the session."""
    for index, content in enumerate(llm_request.contents):
        parts = parts_of(content)
        if any(told := [_as_words(part) for part in parts]):
            retold = [words or part for words, part in zip(told, parts, strict=True)]
            llm_request.contents[index] = types.Content(role=content.role, parts=retold)


def _as_words(part: types.Part) -> types.Part | None:
    if (call := part.function_call) and call.name == GATE_CALL:
        return types.Part(text=str((call.args or {}).get("draft")).strip() or "…")
    if (result := part.function_response) and result.name == GATE_CALL:
        return types.Part(text=str((result.response or {}).get("objection")))
    return None
