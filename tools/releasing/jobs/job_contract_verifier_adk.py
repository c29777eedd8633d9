import asyncio

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import ModelContent, Part

from troth.contract_verifier import ExecutionContract, Harness
from troth.contract_verifier.adk import Gate, Recorder

script = ["It is 80.", Part.from_function_call(name="peek", args={"path": "port.txt"}), "8080."]


class ScriptedLlm(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=ModelContent(script.pop(0)))


def peek(path: str) -> str:
    """Read a file."""
    return "8080"


contract = ExecutionContract.text_answer(goal="Find the port", tools={"peek": "read"})


async def main():
    async with Harness(app_name="ports", artifact_dir="runs").start_run(contract) as run:
        agent = Gate(run).add_to(LlmAgent(name="a", model=ScriptedLlm(model="-"), tools=[peek]))
        app = App(name="ports", root_agent=agent, plugins=[Recorder(run)])
        async with InMemoryRunner(app=app) as runner:
            await runner.run_debug("Which port?", quiet=True)
    assert (run.result.verdict.outcome, script) == ("VERIFIED", [])


asyncio.run(main())
