"""Google's Agent Development Kit: its agent loop, with the session in memory."""

import contextlib

from benchmarks.work import Prepared, Script, Turns, styles

NAME = "Google ADK"
PACKAGE = "google-adk"
INSTALL = ("google-adk==2.17.1",)
IMPORT = "from google.adk.agents import Agent; from google.adk.runners import InMemoryRunner"


def variants(work):
    return styles(work) if isinstance(work, Turns) else []


@contextlib.asynccontextmanager
async def agent(script, variant):
    from google.adk.agents import Agent
    from google.adk.models import BaseLlm, LlmResponse
    from google.adk.runners import InMemoryRunner
    from google.genai import types

    class Scripted(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            if call := script.next_call():
                asked = types.FunctionCall(name="add", args=call[1], id=call[0])
                part = types.Part(function_call=asked)
            else:
                part = types.Part(text=Script.ANSWER)
            counts = {"prompt_token_count": 10, "candidates_token_count": 5}  # Or else it warns.
            usage = types.GenerateContentResponseUsageMetadata(**counts)
            yield LlmResponse(content=types.ModelContent([part]), usage_metadata=usage)

    adder = Agent(name="adder", model=Scripted(model="scripted"), tools=[script.tool(variant)])
    runner, ids = InMemoryRunner(adder, app_name="benchmark"), {"user_id": "u", "session_id": "s"}
    await runner.session_service.create_session(app_name="benchmark", **ids)

    async def run():
        prompt = types.Content(role="user", parts=[types.Part(text="Add.")])
        events = [event async for event in runner.run_async(new_message=prompt, **ids)]
        return events[-1].content.parts[0].text

    yield Prepared(run)
