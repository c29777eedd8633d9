"""The fleet's commands, with real Postgres, real Temporal and `troth worker` processes."""

import json
import os
import queue
import shlex
import signal
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import httpx
import pytest

from troth.core import Runner

SHOP = """
import sys
from troth.core import ask, current, parallel, step

@step
def charge(order: str) -> int:
    with open("charges", "a") as file:
        file.write(order + "\\n")
    if order == "slow":
        print("charging", file=sys.stderr, flush=True)
        sys.stdin.readline()  # Until the test lets it go.
    return 30

@step
def ship(order: str) -> str:
    return f"{order} shipped from {current().deps}"

async def shop(order: str):
    cents = await charge(order)
    if order == "pair":
        return await parallel(lambda: ask("Wrap?", expect=bool), lambda: ask("Note?", expect=str))
    if order == "slow" or await ask("Ship?", cents, expect=bool):
        return await ship(order)

depot = "Leeds"
"""
PATIENCE = 60


class Command:
    """A `troth` process, whose stderr is read as it comes."""

    def __init__(self, line, folder, env, stdin):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "troth.cli", *shlex.split(line)],
            cwd=folder,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.stdout, self.stderr, self._lines = "", "", queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self.process.stderr:
            self.stderr += line
            self._lines.put(line)
        self._lines.put(None)

    def until(self, words):
        while (line := self._lines.get(timeout=PATIENCE)) is not None:
            if words in line:
                return line
        pytest.fail(f"It never said {words!r}: {self.stderr}")

    def let_go(self):
        print(file=self.process.stdin, flush=True)

    def ends(self, status=0):
        assert self.wait() == status, self.stdout + self.stderr
        return self

    def wait(self):
        self.process.wait(PATIENCE)
        if not self.process.stdout.closed:
            with self.process:
                self._reader.join()
                self.stdout = self.process.stdout.read()
        return self.process.returncode


@pytest.fixture
def temporal(temporal_address):
    return temporal_address


@pytest.fixture
def troth(tmp_path, pg_store_url, temporal):
    """Starts a command whose TROTH_STORE is Postgres. None may print the password."""
    (tmp_path / "shop.py").write_text(SHOP)
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TROTH_")}
    kept.pop("UV", None)
    started = []

    def start(line, stdin=subprocess.PIPE, **env):
        env = kept | {"TROTH_STORE": pg_store_url} | env
        started.append(Command(line, tmp_path, env, stdin))
        return started[-1]

    yield start
    for command in started:
        command.process.kill()
        command.wait()
    said = "".join(command.stdout + command.stderr for command in started)
    assert "Traceback" not in said
    if password := urlsplit(pg_store_url).password:
        assert f":{password}@" not in said


@pytest.fixture
def worker(troth, temporal):
    return lambda more="": troth(
        f"worker shop.py:shop --deps shop.py:depot {more}", TROTH_TEMPORAL=temporal
    )


def go_on(command, answer):
    return command.strip().removeprefix("troth ").replace("ANSWER", answer)


def test_a_run_paused_on_sqlite_is_copied_to_postgres_and_finishes_on_a_worker(
    troth, worker, temporal, pg_store_url, tmp_path
):
    paused = troth("run shop.py:shop tea --run-id r --json", TROTH_STORE="sqlite:///old.db").ends(3)
    copied = troth(f"store copy sqlite:///old.db {shlex.quote(pg_store_url)} --move").ends()
    assert copied.stdout.startswith("Moved 1 run from sqlite:///old.db to postgres")
    working = worker("--adopt")
    assert temporal in working.until("Working on shop ")
    assert working.until("Adopted") == "Adopted 1 unfinished run.\n"
    answer = go_on(json.loads(paused.stdout)["command"], "yes")
    done = troth(f"{answer} --temporal {temporal}").ends()
    assert done.stdout == "tea shipped from Leeds\n"  # Only the worker has those deps.
    assert ("step ship" in done.stderr, "step charge" in done.stderr) == (True, False)
    assert (tmp_path / "charges").read_text() == "tea\n"
    working.process.send_signal(signal.SIGTERM)
    working.ends()


def test_sigterm_in_the_middle_of_a_step_leaves_no_outcome_unknown(
    troth, worker, temporal, pg_store_url, tmp_path
):
    first, run = worker(), troth(f"run shop.py:shop slow --run-id r --temporal {temporal}")
    first.until("charging")
    run.until("step charge")
    run.process.send_signal(signal.SIGTERM)
    again = go_on(run.ends(143).stderr.splitlines()[-1], "")
    assert "The run goes on" in run.stderr
    assert again == f"resume shop.py:shop r --temporal {temporal}"
    waiting, refused = troth(again), troth(f"{again} --max-steps 9")
    assert "is under way" in refused.ends(2).stderr

    first.process.send_signal(signal.SIGTERM)
    first.until("Stopping")
    first.let_go()
    worker()
    first.ends()
    assert waiting.ends().stdout == "slow shipped from Leeds\n"
    with Runner(pg_store_url) as runner:
        assert runner.journal_sync("r").questions == {}
    assert (tmp_path / "charges").read_text() == "slow\n"


@pytest.mark.parametrize("at_once", [False, True])
def test_a_second_signal_cuts_a_worker_off(troth, worker, temporal, at_once):
    working = worker("--drain-seconds 600")
    detached = troth(f"run shop.py:shop slow --run-id r --temporal {temporal} --detach")
    assert detached.ends().stdout == "r\n"
    working.until("charging")
    working.process.send_signal(signal.SIGINT)
    if not at_once:
        working.until("Stopping")
    working.process.send_signal(signal.SIGTERM)
    working.ends(143)


def test_a_terminal_answers_through_the_fleet(troth, worker, temporal):
    ours, theirs = pytest.importorskip("pty").openpty()
    try:
        os.write(ours, b"maybe\nyes\nthanks\n")
        run = troth(f"run shop.py:shop pair --temporal {temporal}", stdin=theirs)
        run.until("No worker is polling")
        worker()
        assert json.loads(run.ends().stdout) == [True, "thanks"]
    finally:
        os.close(ours)
        os.close(theirs)
    assert "does not fit" in run.stderr


def test_a_printed_command_with_no_password_says_to_use_the_variable(troth, pg_store_url):
    # A key's passphrase is a password that the server need not know.
    url = f"{pg_store_url}&sslpassword=Qz7"
    paused = troth(f"run shop.py:shop tea --store {shlex.quote(url)}", TROTH_STORE="").ends(3)
    assert "Qz7" not in paused.stdout + paused.stderr
    assert "needs TROTH_STORE set to postgres" in paused.stderr
    assert troth(go_on(paused.stdout.splitlines()[-1], "no")).ends().stderr.endswith(": done\n")


def test_a_server_hands_its_runs_to_the_fleet(troth, worker, temporal, tmp_path):
    server = troth(f"serve shop.py:shop --port 0 --temporal {temporal}")
    server.until("No worker is polling")
    worker()
    url = server.until("Serving").split()[-1]
    with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as client:
        paused = client.post("/runs?wait=30", json={"input": "tea"}).json()
        assert paused["status"] == "paused"
        answers = {paused["pending"][0]["id"]: True}
        done = client.post(
            f"/runs/{paused['id']}/answers?wait=30", json={"answers": answers}
        ).json()
    assert (done["status"], done["output"]) == ("done", "tea shipped from Leeds")
    assert (tmp_path / "charges").read_text() == "tea\n"
    server.process.send_signal(signal.SIGTERM)
    server.ends()
