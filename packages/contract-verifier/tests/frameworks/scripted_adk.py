"""A scripted model for ADK, and a real runner around it."""

import asyncio
import functools

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types

from .workbench import calls_in

_USAGE = types.GenerateContentResponseUsageMetadata(prompt_token_count=7, candidates_token_count=3)


class ScriptedLlm(BaseLlm):
    """A turn is text, a response, an exception to raise, a call or a list of calls."""

    model: str = "scripted"
    turns: list
    heard: list = []  # noqa: RUF012

    async def generate_content_async(self, llm_request, stream=False):
        self.heard.append(llm_request.contents)
        turn = self.turns[len(self.heard) - 1]
        if isinstance(turn, Exception):
            raise turn
        if isinstance(turn, LlmResponse):
            yield turn
        elif isinstance(turn, str):
            for word in turn.split() if stream else ():
                yield LlmResponse(content=types.ModelContent(word), partial=True)
            yield response(types.Part(text=turn))
        else:
            yield response(
                *(types.Part.from_function_call(name=n, args=a) for n, a in calls_in(turn))
            )


def response(*parts, **fields):
    content = types.Content(role="model", parts=list(parts))
    return LlmResponse(content=content, usage_metadata=_USAGE, **fields)


def threaded(tool):
    """ADK runs plain functions one after another, on its event loop."""

    @functools.wraps(tool)
    async def run(**arguments):
        return await asyncio.to_thread(tool, **arguments)

    return run


def report_error(tool, args, tool_context, error):
    return {"error": str(error)}


def agent(turns, tools=(), name="coder", **options):
    return LlmAgent(name=name, model=ScriptedLlm(turns=turns), tools=list(tools), **options)


class Chat:
    """One session with an agent."""

    def __init__(self, root, *plugins, sessions=None):
        self.sessions = sessions or InMemorySessionService()
        self._app = App(name="app", root_agent=root, plugins=list(plugins))

    async def say(self, message="Fix add", **options):
        runner = Runner(app=self._app, session_service=self.sessions, auto_create_session=True)
        async with runner:
            said = types.UserContent(message)
            events = runner.run_async(user_id="u", session_id="s", new_message=said, **options)
            return [event async for event in events]

    async def reply(self, to, **result):
        reply = types.FunctionResponse(id=to.id, name=to.name, response=result)
        return await self.say(types.Part(function_response=reply))

    async def session(self):
        return await self.sessions.get_session(app_name="app", user_id="u", session_id="s")
