"""Draws docs/images/builder.png."""

import asyncio
import tempfile
from pathlib import Path

from troth.serve import builder_page

TRIAGE = """
name: triage
model: ollama:qwen3
graph:
  start: classify
  nodes:
    classify: {type: agent, instructions: Say refund or question., writes: category, next: route}
    route:
      type: router
      routes:
        - {when: {key: category, contains: refund}, to: check}
      otherwise: research
    check: {type: approval, prompt: "Pay this back?", shows: input, next: pay, rejected: end}
    pay: {type: tool, use: tools.py:refund, arguments: {request: input}, next: end}
    research: {type: parallel, next: [find_order, read_policy]}
    find_order:
      type: tool
      use: tools.py:find_order
      arguments: {text: input}
      writes: order
      next: reply
    read_policy: {type: agent, instructions: Quote our policy., writes: policy, next: reply}
    reply: {type: agent, instructions: Answer kindly., reads: [input, order, policy], next: end}
"""


async def main() -> None:
    from screenshots import IMAGES, screenshot

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "builder.html")
        file.write_text(builder_page(TRIAGE, file_name="triage.yaml"), encoding="utf-8")
        await screenshot(
            file,
            IMAGES / "builder.png",
            height=880,
            prepare=lambda page: page.click('[data-node="route"] strong'),
        )


if __name__ == "__main__":
    asyncio.run(main())
