import asyncio
import json
import re
import subprocess
import sys
import time

import pytest

from troth.core import sleep
from troth.core.scheduling import RunQueue
from troth.core.stores import SQLiteStore
from troth.core.sync import block_on

FLOWS = """
from troth.core import ask

async def echo(value):
    return value

async def fail():
    raise ValueError("no")

async def refund():
    return await ask("Refund?", expect=bool)
"""
OLD, NEW = "sqlite:///.troth/runs.db", "sqlite:///new.db"


@pytest.fixture
def troth(in_process, tmp_path):
    (tmp_path / "flows.py").write_text(FLOWS)
    in_process("troth run flows.py:echo 1 --run-id done")
    in_process("troth run flows.py:fail --run-id failed", status=1)
    in_process("troth run flows.py:refund --run-id paused", status=3)
    return lambda line, status=0: in_process(f"troth {line}", status)


def ids(troth, options=""):
    lines = troth(f"runs --json {options}").stdout.splitlines()
    return sorted(json.loads(line)["id"] for line in lines)


def test_a_copy_warns_of_runs_open_in_both_and_can_be_repeated(troth):
    first = troth(f"store copy {OLD} {NEW}")
    assert first.stdout == f"Copied 3 runs from {OLD} to {NEW}.\n"
    assert "2 unfinished runs. Resuming one in both repeats its effects" in first.stderr
    again = json.loads(troth(f"store copy {OLD} {NEW} --json").stdout)
    assert (again["copied"], again["present"], again["left"]) == (0, 3, {})
    assert ids(troth) == ids(troth, f"--store {NEW}") == ["done", "failed", "paused"]


def test_a_move_takes_only_the_chosen_runs(troth):
    moved = troth(f"store copy {OLD} {NEW} --move --run paused --run done")
    assert (moved.stdout.startswith("Moved 2 runs"), moved.stderr) == (True, "")
    assert (ids(troth), ids(troth, f"--store {NEW}")) == (["failed"], ["done", "paused"])


def test_a_run_that_is_left_is_named_and_kept(troth):
    troth(f"run flows.py:echo 2 --run-id done --store {NEW}")
    said = troth(f"store copy {OLD} {NEW} --move", status=1).stdout
    assert "Left behind: 1 run.\n  done: The target has a run of this id" in said
    assert ids(troth) == ["done"]


def test_values_that_differ_are_replaced_only_when_asked(troth):
    for url, value in ((OLD, b"old"), (NEW, b"new")):
        store = SQLiteStore(url.removeprefix("sqlite:///"))
        asyncio.run(store.put("space", "key", value, expires_at=None))
        block_on(store.aclose)
    assert "kept: 1 shared value. --replace-values" in troth(f"store copy {OLD} {NEW}").stderr
    assert "with 1 shared value" in troth(f"store copy {OLD} {NEW} --replace-values").stdout


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (f"store copy SQLite:///absent.db {NEW}", "There is no file"),
        ("store prune --older-than 1d --store sqlite:///absent.db", "There is no file"),
        (f"store copy {OLD} memory: --move", "A memory store ends"),
        (f"store copy {OLD} sqlite:///./.troth/runs.db --move", "the same store"),
        (f"store copy .troth/runs.db {NEW}", f"use '{OLD}'"),
        (f"store copy {OLD} {NEW} --move --run done --run absent", "no run 'absent'"),
        ("store prune --older-than 30", "Write 30d for days"),
        ("store prune --older-than 6mo", "such as 2w, 30d"),
        ("store prune --older-than 6M", "months or minutes"),
        ("store prune --older-than=-1d", "such as 2w, 30d"),
        ("store prune --older-than 0s --status paused", "'paused' is not one of"),
        ("cancel absent", "no run 'absent'"),
        ("run flows.py:echo 1 --detach", "needs --temporal"),
        ("run flows.py:echo 1 --temporal h:1 --deps flows.py:echo", "Give --deps to"),
        ("serve flows.py:echo --temporal h:1 --deps flows.py:echo", "Give --deps to"),
        ("worker flows.py:echo", "Missing option '--temporal'"),
        ("worker flows.py:echo --temporal http://h:1", "HOST:PORT with no scheme"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(troth, tmp_path, line, said):
    assert said in troth(line, status=2).stderr
    assert ids(troth) == ["done", "failed", "paused"]
    assert not (tmp_path / "absent.db").exists()


def test_prune_deletes_only_old_runs_that_have_ended(troth):
    assert "Deleted 0 runs older than 1 hour" in troth("store prune --older-than 1H").stdout
    assert "Would delete 1 run older" in troth("store prune --older-than 0s --dry-run").stdout
    assert "Deleted 0 runs of 'fail'" in troth("store prune --older-than 0s --workflow fail").stdout
    pruned = troth("store prune --older-than 0s --status FAILED --status done --json").stdout
    assert json.loads(pruned) == {"dry_run": False, "runs": {"failed": 1, "done": 1}}
    assert ids(troth) == ["paused"]


@pytest.mark.parametrize(
    ("age", "count"),
    [("1w", 0), ("3D", 0), ("1.5d", 1), ("49h", 0), ("47 hours", 1), ("2881m", 0), ("2879m", 1)],
)
def test_each_unit_has_its_length(troth, monkeypatch, age, count):
    two_days_on = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: two_days_on)
    counts = json.loads(troth(f"store prune --older-than '{age}' --dry-run --json").stdout)["runs"]
    assert counts["done"] == count


def test_cancel_ends_a_paused_run_and_leaves_a_done_one(troth):
    assert troth("cancel paused").stderr == troth("cancel paused").stderr
    assert "done already" in troth("cancel done", status=1).stderr
    assert (ids(troth, "--status cancelled"), ids(troth, "--status done")) == (["paused"], ["done"])


def test_queued_and_sleeping_runs_are_listed_and_shown(troth):
    async def nap():
        await sleep(3600)

    async def queue_two():
        queue = RunQueue(store := SQLiteStore(".troth/runs.db"), nap)
        await queue.add(run_id="waits")
        await queue.add(run_id="naps")
        turn = await queue.advance("naps", deps=None, longest_sleep=1, leave=asyncio.Event())
        await queue.aclose()
        await store.aclose()
        return turn.journal.wake_at

    wakes = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(block_on(queue_two)))
    assert (ids(troth, "--status queued"), ids(troth, "--status Sleeping")) == (["waits"], ["naps"])
    assert troth("show waits").stdout.startswith("Run waits of nap: queued\n")
    assert troth("show naps").stdout.startswith(f"Run naps of nap: sleeping until {wakes}\n")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://bob:Qz7@db/app",
        "postgresql://bob:Qz7/Qz7@Qz7@db/app",
        "postgresql://db/app?password=Qz7&schema=s",
        "postgresql://db/app?sslmode=require&SSLPASSWORD=a,Qz7",
        "host=db password=Qz7 dbname=app",
        "//bob:Qz7\\Qz7@db/app",
    ],
)
def test_a_url_in_the_wrong_place_does_not_show_its_password(troth, url):
    for line in ("store prune --older-than 1d", "show", "runs --status", "store", "run"):
        assert "Qz7" not in troth(f"{line} '{url}'", status=2).output


def test_a_store_that_is_no_url_does_not_show_its_password(troth, monkeypatch):
    monkeypatch.setenv("TROTH_STORE", "host=db password='Qz7 Qz7'")
    assert troth("runs", status=2).stderr.startswith("Error: The store has no scheme. Write p")
    assert "Qz7" not in troth("runs", status=2).output + troth("worker --help").output


def test_help_and_local_runs_do_not_import_temporal(tmp_path):
    (tmp_path / "flows.py").write_text(FLOWS)

    def imported(*words):
        command = [sys.executable, "-X", "importtime", "-m", "troth.cli", *words]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return set(re.findall(r"\| +(temporalio|psycopg|troth\.core)$", ran.stderr, re.M))

    assert imported("worker", "--help") == set()
    assert imported("run", "flows.py:echo", "1", "--store", "memory:") == {"troth.core"}
