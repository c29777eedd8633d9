"""Resume across real processes, with real `kill -9`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from troth.core import Runner

PROGRAM = Path(__file__).parent / "programs" / "payments.py"


class Shop:
    def __init__(self, folder, store):
        self.folder, self.store = folder, store

    def start(self, command, answers=None, **env):
        args = [sys.executable, PROGRAM, self.folder, command, json.dumps(answers or {})]
        pipe, env = subprocess.PIPE, os.environ | env | {"STORE": self.store}
        return subprocess.Popen(args, env=env, stdin=pipe, stdout=pipe, text=True)

    def finish(self, command, answers=None):
        return json.loads(self.start(command, answers).communicate()[0])

    def kill(self, point, command, answers=None):
        process = self.start(command, answers, KILL_AT=point)
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        self.wait_out_the_lease()

    def wait_out_the_lease(self):
        """SQLite has none: it must notice a dead owner at once."""
        with Runner(self.store) as runner:
            while self.store.startswith("postgres") and runner.list_sync(status="running"):
                time.sleep(0.05)

    def approval(self):
        return {self.finish("run")["pending"][0]["id"]: "yes"}

    def status(self):
        with Runner(self.store) as runner:
            return runner.list_sync()[0].status

    def lines(self):
        return (self.folder / "effects").read_text().splitlines()

    def effects(self):
        return [line.split()[0] for line in self.lines()]


@pytest.fixture
def shop(tmp_path, store_url):
    return Shop(tmp_path, store_url + "&lease_seconds=2" * store_url.startswith("postgres"))


def test_a_new_process_resumes_and_a_repeated_answer_changes_nothing(shop):
    approval = shop.approval()
    for _ in range(2):
        assert shop.finish("resume", approval)["output"] == {"receipt": "paid 30"}
        assert shop.effects() == ["quote", "pay", "notify"]


def test_a_kill_between_calls_repeats_nothing(shop):
    shop.kill("between calls", "resume", shop.approval())
    assert shop.status() == "interrupted"
    assert shop.finish("resume")["output"] == {"receipt": "paid 30"}
    assert shop.effects() == ["quote", "pay", "notify"]


@pytest.mark.parametrize(
    ("ruling", "status", "effects"),
    [
        ({"result": "paid 30"}, "done", ["quote", "pay", "notify"]),
        ("retry", "done", ["quote", "pay", "pay", "notify"]),
        ("fail", "failed", ["quote", "pay"]),
    ],
)
def test_a_kill_inside_an_effect_pauses_as_outcome_unknown(shop, ruling, status, effects):
    shop.kill("inside pay", "resume", shop.approval())
    (question,) = shop.finish("resume")["pending"]
    assert (question["kind"], question["payload"]["input"]) == ("outcome_unknown", {"amount": 30})
    assert shop.effects() == ["quote", "pay"]
    assert shop.finish("resume", {question["id"]: ruling})["status"] == status
    assert shop.effects() == effects


def test_a_forked_child_does_not_keep_its_dead_parents_run_busy(shop):
    with shop.start("resume", shop.approval(), KILL_AT="between calls", LEAVE_CHILD="1") as parent:
        assert parent.wait() == -signal.SIGKILL
        shop.wait_out_the_lease()
        assert shop.finish("resume")["status"] == "done"


def test_one_retry_ruling_covers_one_attempt(shop):
    shop.kill("inside pay", "resume", shop.approval())
    (first,) = shop.finish("resume")["pending"]
    shop.kill("inside pay", "resume", {first["id"]: "retry"})
    (second,) = shop.finish("resume", {first["id"]: "retry"})["pending"]
    assert second["id"] != first["id"]
    assert shop.effects() == ["quote", "pay", "pay"]


def test_a_kill_inside_an_idempotent_call_reruns_it_with_the_same_key(shop):
    shop.kill("inside quote", "run")
    assert shop.finish("resume")["pending"][0]["kind"] == "question"
    first, second = shop.lines()
    assert first == second


def test_a_second_process_is_told_that_the_run_is_busy(shop):
    approval = shop.approval()
    owner = shop.start("resume", approval, HOLD_AT="inside pay")
    assert owner.stdout.readline() == "holding\n"
    assert (shop.status(), shop.finish("resume", approval)["status"]) == ("running", "busy")
    assert json.loads(owner.communicate("\n")[0])["status"] == "done"
    assert shop.effects() == ["quote", "pay", "notify"]


def test_racing_processes_pay_once(shop):
    approval = shop.approval()
    racers = [shop.start("resume", approval) for _ in range(4)]
    statuses = {json.loads(racer.communicate()[0])["status"] for racer in racers}
    assert statuses - {"busy"} == {"done"}
    assert shop.effects() == ["quote", "pay", "notify"]


def test_a_cancel_reaches_a_run_in_another_process(shop):
    with shop.start("resume", shop.approval(), HOLD_AT="inside pay") as owner:
        assert owner.stdout.readline() == "holding\n"
        with Runner(shop.store) as runner:
            assert runner.cancel_sync("r")
        assert json.loads(owner.communicate("\n")[0])["status"] == "cancelled"
    assert (shop.status(), shop.effects()) == ("cancelled", ["quote", "pay"])


SIGNALLED = """
import asyncio, signal, threading
from troth.core import Runner

async def flow():
    await asyncio.sleep(0.05)  # The main thread is waiting by now.
    signal.pthread_kill(threading.get_ident(), signal.SIGINT)
    await asyncio.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
Runner().run_sync(flow)
"""


def test_a_sync_caller_is_interrupted_by_a_signal_that_reaches_another_thread():
    ran = subprocess.run([sys.executable, "-c", SIGNALLED], capture_output=True, timeout=60)
    assert ran.stderr.rstrip().endswith(b"KeyboardInterrupt")
