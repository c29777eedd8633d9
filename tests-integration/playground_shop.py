"""What the playground's tests serve. The models are scripted; all else is real.

A test holds a run in place until it creates the file `go` in the server's folder.
"""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from troth.core import Agent, ask
from troth.core.evidence import Retrieved, attach
from troth.core.models import Price, ToolCall, Usage, UserMessage
from troth.core.testing import ScriptedModel
from troth.supervisors import SupervisorAgent

HOSTILE = '<img src="x" onerror="alert(1)"></script><script>alert(2)</script>'
LONG_ID = 2**63 - 1
LONG_WORD = "W" * 300
SCRIPTS = {
    "Where is order 7?": [ToolCall("get_order", {"number": 7}), "Order 7 has **shipped**."],
    "Where is order 8?": [ToolCall("get_order", {"number": 8})] * 3 + ["Orders are down."],
    "Refund order 7.": [ToolCall("refund", {"order": 7, "euros": 400}), "Result: {result}"],
    "Refund slowly.": [ToolCall("refund", {"order": 7, "euros": 5, "note": "slow"}), "{result}"],
    "Refund both.": [
        [
            ToolCall("refund", {"order": 7, "euros": 5, "note": "slow"}),
            ToolCall("refund", {"order": 8, "euros": 6}),
        ],
        "{result}",
    ],
    "Tell a story.": ["".join(f"Line {n}.\n\n" for n in range(60)) + "[wait]" + "More.\n\n" * 30],
    HOSTILE: [
        ToolCall("refund", {"order": LONG_ID, "euros": 1, "note": f"a\u202eb\u200b{HOSTILE}"}),
        f"{HOSTILE} [run](javascript:alert(3)) ![seen](http://127.0.0.1:9/pixel.png)",
    ],
    LONG_WORD: [
        ToolCall("refund", {"order": 7, "euros": 1, "note": LONG_WORD}),
        f"{LONG_WORD}\n\n```\n{LONG_WORD}\n```\n\n| a | b |\n|---|---|\n| {LONG_WORD} | 2 |",
    ],
}


async def released() -> None:
    while not Path("go").exists():
        await asyncio.sleep(0.02)


def next_turn(request):
    start = max(at for at, one in enumerate(request.messages) if isinstance(one, UserMessage))
    prompt, *since = request.messages[start:]
    if prompt.text == "Break." and not Path("go").exists():
        raise RuntimeError("The model is down.")
    script = SCRIPTS.get(prompt.text, [f"That was message {start // 2 + 1}."])
    turn = script[sum(hasattr(message, "tool_calls") for message in since)]
    return turn.replace("{result}", request.messages[-1].text) if isinstance(turn, str) else turn


class HaltingModel(ScriptedModel):
    """Its stream halts at `[wait]`."""

    async def complete(self, request, on_delta):
        reply = await super().complete(request, None)
        first, halts, rest = reply.text.partition("[wait]")
        if on_delta is not None:
            on_delta(first)
        if halts:
            await released()
            return await ScriptedModel(lambda _: first + rest).complete(request, None)
        return reply


model = HaltingModel(
    next_turn, usage=Usage(input_tokens=1000, output_tokens=200), price=Price(input=3, output=15)
)


def get_order(number: int) -> dict:
    """Look up an order."""
    if number != 7:
        raise ConnectionError("HTTP 500")
    attach(Retrieved(f"order {number}", ("orders",)))
    return {"number": number, "status": "shipped"}


async def refund(order: int, euros: int, note: str = "") -> str:
    """Pay a customer back."""
    with Path("refunds.txt").open("a") as ledger:
        ledger.write(f"{order} {euros}\n")
    if note == "slow":
        await released()
    return f"Paid {euros} euros."


@dataclass
class Address:
    street: str
    floor: int


async def survey(order: dict) -> dict:
    return order | {
        "size": await ask("Which size?", choices=["small", "large"]),
        "wrap": await ask("Wrap it?", expect=bool),
        "count": await ask("How many?", expect=int),
        "card": await ask("What should the card say?"),
        "tags": await ask("Which tags?", expect=list[str]),
        "floor": (await ask("Where to?", expect=Address)).floor,
    }


async def pack(item: str) -> str:
    await released()
    return f"Packed: {item}."


team = SupervisorAgent(
    ScriptedModel(
        lambda request: (
            '{"subtasks": [{"id": 1, "agent": "reader", "instruction": "Read it."}]}'
            if request.output_schema
            else "It is sound."
        )
    ),
    agents=[Agent(ScriptedModel(["I found no faults."]), name="reader", description="Reads.")],
)
