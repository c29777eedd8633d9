"""Agno, with telemetry off. Its databases keep a run as a whole, so it has no store of steps."""

import contextlib
import itertools
import json

from benchmarks.work import Prepared, Script, in_style, storeless, styles

NAME = "Agno"
PACKAGE = "agno"
INSTALL = ("agno==3.1.10",)
IMPORT = "from agno.agent import Agent"


def variants(work):
    return storeless(work, styles(work))


def _outputs_of(container, variant):
    """A function that runs a workflow of one loop or parallel group, and gives what is in it."""
    from agno.workflow import Workflow

    workflow, sessions = Workflow(steps=[container], telemetry=False), itertools.count()

    async def outputs():
        start = workflow.run if "sync" in variant else workflow.arun
        result = start("0", session_id=f"session {next(sessions)}")
        return (result if "sync" in variant else await result).step_results[0].steps

    return outputs


@contextlib.asynccontextmanager
async def loop(work, variant, database):
    from agno.workflow import Loop, Step, StepOutput

    def tick(given):
        count = int(given.previous_step_content or 0)
        return StepOutput(content=str(work.update(count)["count"]))

    step = Step(name="tick", executor=in_style(tick, variant, work.wait_seconds))
    repeated = Loop(steps=[step], max_iterations=work.steps, forward_iteration_output=True)
    outputs = _outputs_of(repeated, variant)

    async def run():
        return int((await outputs())[-1].content), []

    yield Prepared(run)


@contextlib.asynccontextmanager
async def fan_out(work, variant, database):
    from agno.workflow import Parallel, Step, StepOutput

    def branch(number):
        executor = in_style(lambda _: StepOutput(content=str(number)), variant)
        return Step(name=f"branch {number}", executor=executor)

    outputs = _outputs_of(Parallel(*map(branch, range(work.branches))), variant)

    async def run():
        return [int(output.content) for output in await outputs()]

    yield Prepared(run)


@contextlib.asynccontextmanager
async def agent(script, variant):
    from agno.agent import Agent
    from agno.models.base import Model
    from agno.models.response import ModelResponse

    def unused(*_, **__):
        raise NotImplementedError("The scripted model neither streams nor parses.")

    class Scripted(Model):
        invoke_stream = ainvoke_stream = unused
        _parse_provider_response = _parse_provider_response_delta = unused

        def invoke(self, *_, **__):
            if (call := script.next_call()) is None:
                return ModelResponse(role="assistant", content=Script.ANSWER)
            function = {"name": "add", "arguments": json.dumps(call[1])}
            asked = {"type": "function", "id": call[0], "function": function}
            return ModelResponse(role="assistant", tool_calls=[asked])

        async def ainvoke(self, *_, **__):
            return self.invoke()

    adder = Agent(model=Scripted(id="scripted"), tools=[script.tool(variant)], telemetry=False)

    async def run():
        return (adder.run("Add.") if "sync" in variant else await adder.arun("Add.")).content

    yield Prepared(run)
