"""An agent that needs approval to ship. Each command is one process, and prints JSON.

Usage: real_model_shipper.py MODEL URL plain|streamed [QUESTION_ID]
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from troth.core import Agent, Runner, ask, step
from troth.providers import connect


def note(effect: str) -> None:
    with Path("effects.jsonl").open("a") as effects:
        print(json.dumps([effect, os.getpid()]), file=effects)


@step
async def reserve(city: str) -> None:
    note(f"reserved {city}")


async def ship(city: str) -> str:
    """Ship the parcel to a city."""
    await reserve(city)
    if await ask("Ship it?", payload=city) != "yes":
        return "The parcel stays here."
    note(f"shipped {city}")
    return f"The parcel is on its way to {city}."


async def main(name: str, url: str, mode: str, question_id: str | None = None) -> None:
    options = {"temperature": 0, "max_tokens": 120}
    model = connect(name, base_url=url, api_key="", retries=0, options=options)
    agent = Agent(model, name="shipper", tools=[ship], max_turns=3)
    on_event = (lambda event: None) if mode == "streamed" else None
    async with Runner("sqlite:///runs.db") as runner:
        if question_id is None:
            prompt = "Ship the parcel to Oslo."
            result = await runner.run(agent, prompt, run_id="r", on_event=on_event)
        else:
            answers = {question_id: "yes"}
            result = await runner.resume(agent, "r", answers=answers, on_event=on_event)
    if result.error:
        raise result.error
    report = {
        "pid": os.getpid(),
        "status": result.status,
        "output": result.output,
        "pending": {question.id: question.payload for question in result.pending},
        "requests": result.usage.requests,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
