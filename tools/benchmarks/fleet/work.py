"""What the workers run. The agent's model is scripted, and answers at once."""

import asyncio
import json
import os
import random
import string
from dataclasses import asdict, dataclass

from troth.core import Agent, ask, step, tool
from troth.core.models import AssistantMessage, Model, Reply, ToolCall, Usage

WAITS, WAIT_SECONDS = 10, 0.2
TOOL_CALLS, TEXT_BYTES = 4, 1000
_USAGE = Usage(input_tokens=1000, output_tokens=250)
_LETTERS = "".join(random.Random(0).choices(string.ascii_lowercase + " " * 6, k=100_000))


async def trivial(number: int) -> int:
    return number + 1


@step
async def wait(count: int, seconds: float) -> int:
    await asyncio.sleep(seconds)
    return count + 1


async def waiting(seconds: float) -> list[int]:
    """Gives the number of steps that it took, and its worker's process id."""
    count = 0
    for _ in range(WAITS):
        count = await wait(count, seconds)
    return [count, os.getpid()]


def text(number: int, place: int) -> str:
    """No two of a run are alike, so the journal cannot store one as a reference to another."""
    start = (number * 7919 + place * TEXT_BYTES) % (len(_LETTERS) - TEXT_BYTES)
    return f"<{_LETTERS[start : start + TEXT_BYTES - 2]}>"


@dataclass(frozen=True)
class Task:
    """The last tool call first asks a person if `pause`, and waits for `together` runs in all."""

    number: int
    pause: bool = False
    together: int = 1

    @property
    def prompt(self) -> str:
        return f"{json.dumps(asdict(self))}\n{text(self.number, 0)}"

    @property
    def answer(self) -> str:
        return text(self.number, 2 * TOOL_CALLS + 1)


_barriers: dict[int, asyncio.Barrier] = {}


async def look_up(number: int, place: int, pause: bool = False, together: int = 1) -> str:
    """Find a page of the handbook."""
    if pause:
        await ask("Go on?")
    if together > 1:
        await _barriers.setdefault(together, asyncio.Barrier(together)).wait()
    return text(number, place)


class _Scripted(Model):
    """Unlike `ScriptedModel`, it keeps no requests, which would count as the worker's memory."""

    name, price = "scripted", None

    async def complete(self, request, on_delta):
        task, place = json.loads(request.messages[0].text.partition("\n")[0]), len(request.messages)
        number = task["number"]
        if request.messages[-1].text[-TEXT_BYTES:] != text(number, place - 1):
            raise RuntimeError(f"The model was given the wrong text: {request.messages[-1]}")
        given = task if place == 2 * TOOL_CALLS - 1 else {"number": number}
        calls = (ToolCall("look_up", given | {"place": place + 1}),) * (place < 2 * TOOL_CALLS)
        return Reply(AssistantMessage(text(number, place), tool_calls=calls), _USAGE)


agent = Agent(_Scripted(), name="typical", tools=[tool(look_up)])
