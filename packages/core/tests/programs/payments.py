"""A run for tests to start, kill and resume: `payments.py FOLDER run|resume [ANSWER_JSON]`."""

import json
import os
import signal
import sys
from pathlib import Path

from troth.core import START, AgentGraph, InterruptRequest, Runner, current, step
from troth.core.errors import RunBusy


def happen(event: str) -> None:
    with open("effects", "a") as file:
        print(event, file=file)
    reach(f"inside {event.split()[0]}")


def reach(point: str) -> None:
    for path in Path().glob("runs.db-owner-*"):  # As a tool that searches the folder would.
        path.read_bytes()
    if os.environ.get("KILL_AT") == point:
        if os.environ.get("LEAVE_CHILD") and os.fork() == 0:
            sys.stdin.readline()
            os._exit(0)
        os.kill(os.getpid(), signal.SIGKILL)
    if os.environ.get("HOLD_AT") == point:
        print("holding", flush=True)
        sys.stdin.readline()


@step(idempotent=True)
def quote() -> int:
    happen(f"quote {current().idempotency_key}")
    return 30


@step
def pay(amount: int) -> str:
    happen("pay")
    return f"paid {amount}"


@step
def notify(receipt: str) -> None:
    happen("notify")


async def checkout(state):
    amount = await quote()
    yield InterruptRequest("Pay?", payload=amount)
    receipt = await pay(amount)
    reach("between calls")
    await notify(receipt)
    yield {"receipt": receipt}


def main(folder: str, command: str, answer: str | None = None) -> None:
    os.chdir(Path(folder))
    graph = AgentGraph(dict).add_node("checkout", checkout).add_edge(START, "checkout")
    with Runner(os.environ["STORE"]) as runner:
        try:
            if command == "run":
                result = runner.run_sync(graph, {}, run_id="r")
            else:
                result = runner.resume_sync(graph, "r", answers=json.loads(answer or "{}"))
        except RunBusy:
            print(json.dumps({"status": "busy"}))
            return
    pending = [{"id": q.id, "kind": q.kind, "payload": q.payload} for q in result.pending]
    print(json.dumps({"status": result.status, "output": result.output, "pending": pending}))


if __name__ == "__main__":
    main(*sys.argv[1:])
