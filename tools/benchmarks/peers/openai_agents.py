"""The OpenAI Agents SDK, with tracing off and no session. It has an agent loop, and no graph."""

import contextlib
import json

from benchmarks.work import Prepared, Script, Turns, styles

NAME = "OpenAI Agents"
PACKAGE = "openai-agents"
INSTALL = ("openai-agents==0.28.0",)
IMPORT = "from agents import Agent, Runner, function_tool"


def variants(work):
    return styles(work) if isinstance(work, Turns) else []


def _item(call):
    from openai.types import responses

    if call:
        return responses.ResponseFunctionToolCall(
            type="function_call", name="add", call_id=call[0], arguments=json.dumps(call[1])
        )
    text = responses.ResponseOutputText(type="output_text", text=Script.ANSWER, annotations=[])
    return responses.ResponseOutputMessage(
        type="message", id="answer", role="assistant", status="completed", content=[text]
    )


@contextlib.asynccontextmanager
async def agent(script, variant):
    from agents import Agent, Model, ModelResponse, RunConfig, Runner, Usage, function_tool

    class Scripted(Model):
        async def get_response(self, *_, **__):
            output = [_item(script.next_call())]
            return ModelResponse(output=output, usage=Usage(), response_id=None)

        def stream_response(self, *_, **__):
            raise NotImplementedError("The scripted model does not stream.")

    adder = Agent(name="adder", model=Scripted(), tools=[function_tool(script.tool(variant))])
    options = {"max_turns": script.turns + 1, "run_config": RunConfig(tracing_disabled=True)}

    async def run():
        return (await Runner.run(adder, "Add.", **options)).final_output

    yield Prepared(run)
