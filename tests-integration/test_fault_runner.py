"""`tools/faults`: a short scenario on real servers, and proof that each of its checks can fail."""

import asyncio
import contextlib
import importlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

TOOLS = Path(__file__).parent.parent / "tools"
SEED = os.environ.get("FAULTS_SEED", "1")
on_a_slow_machine = pytest.mark.timeout(600)


@pytest.fixture
def faults(server_setting):
    """Starts the runner. It brings its own servers, so the setting only says that it can."""
    server_setting("TROTH_TEST_TEMPORAL_ADDRESS")
    with contextlib.ExitStack() as stack:

        def start(*words):
            process = subprocess.Popen(
                [sys.executable, "-m", "fault_runner", "--seed", SEED, *words],
                env=os.environ | {"PYTHONPATH": str(TOOLS)},
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        yield start


@on_a_slow_machine
def test_runs_come_through_every_fault(faults):
    process = faults("--runs", "60", "--json")
    report = json.loads(process.communicate()[0])
    assert (report["findings"], report["stuck"], process.returncode) == ([], [], 0)
    blows, counts = {blow["kind"]: blow for blow in report["blows"]}, report["counts"]
    assert set(blows) == {"kill", "freeze", "terminate", "postgres", "temporal"}
    assert blows["freeze"]["fenced_writes"] > 0
    assert counts["done"] == counts["acknowledged"] == counts["started"] >= 60
    assert counts["effects"] == 2 * counts["done"] + counts["with_scripted_agent"]
    for figure in ("calls_repeated", "unknown_happened", "unknown_retried", "unknown_came_late"):
        assert counts[figure] > 0, figure


@on_a_slow_machine
def test_without_the_fence_a_thawed_worker_charges_twice(faults):
    process = faults("--runs", "12", "--only", "freeze", "--no-fencing", "--json")
    report = json.loads(process.communicate()[0])
    assert (report["passed"], process.returncode) == (False, 1)
    found = {(finding["check"], finding["subject"]): finding for finding in report["findings"]}
    repeats = [run for check, run in found if check == "effect twice"]
    assert repeats, report
    for run in repeats:
        assert report["blows"][0]["target"] in found["effect twice", run]["detail"]
        assert ("record twice", run) in found
    assert "two owners" in {check for check, _ in found}


@pytest.mark.slow
@on_a_slow_machine
def test_past_the_deadline_it_lists_the_stuck_runs(faults):
    # A killed worker's runs wait 15 seconds for Temporal, so no machine is quick enough.
    process = faults("--runs", "1000", "--only", "kill", "--deadline", "10")
    text = process.communicate()[0]
    assert process.returncode == 1
    assert re.search(r"FAILED: deadline \(1\), run lost \(\d+\)\n$", text), text
    assert re.search(r"Stuck: order-\d+\. Postgres: .* records, .*\. Temporal: running", text), text


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
@on_a_slow_machine
def test_ctrl_c_leaves_nothing_behind_though_a_worker_is_frozen(faults):
    process = faults("--runs", "12", "--only", "freeze")
    while "T" not in (family := descendants(process.pid)).values():
        assert process.poll() is None
        time.sleep(0.1)
    frozen = next(pid for pid, state in family.items() if state == "T")
    folders = {os.readlink(f"/proc/{frozen}/cwd")}
    for pid in family:
        with contextlib.suppress(OSError):
            folders.update(re.findall(r"/tmp/troth-server-\w+", proc(pid, "cmdline")))
    assert len(folders) == 3
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert [pid for pid in family if state_and_parent(pid)[0] not in ("Z", "gone")] == []
    assert [folder for folder in folders if os.path.exists(folder)] == []


def proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text(errors="replace")


def state_and_parent(pid):
    try:
        state, parent = proc(pid, "stat").rpartition(")")[2].split()[:2]
    except OSError:
        return "gone", 0
    return state, int(parent)


def descendants(root):
    known = {int(pid): state_and_parent(pid) for pid in os.listdir("/proc") if pid.isdigit()}
    family = [root]
    for member in family:
        family += [pid for pid, (_, parent) in known.items() if parent == member]
    return {pid: known[pid][0] for pid in family}


@pytest.fixture
def parts(monkeypatch):
    monkeypatch.syspath_prepend(TOOLS)
    names = ("coverage", "ledger", "oracle", "plan", "rulings", "traffic", "witness")
    return SimpleNamespace(**{n: importlib.import_module(f"fault_runner.{n}") for n in names})


class Case:
    """The evidence of one sound run, for a test to spoil."""

    def __init__(self, parts):
        self.parts, entry = parts, parts.ledger.Entry
        order = parts.plan.Order("r", 1, 500, False, 0.0, 0.0, ("post", "post", "courier"))
        output = order.input | {"reserved": [0], "carrier": "post", "charge": "c1", "ship": "s1"}
        self.told = parts.traffic.Told(order, True, ["post", "post"], ["courier"], dict(output))
        self.entries = [
            entry("r", "call", "quote", receipt="k1"),
            entry("r", "call", "quote", receipt="k1"),
            entry("r", "call", "reserve 0", receipt="k2"),
            entry("r", "effect", "charge", 500, "c1"),
            entry("r", "effect", "ship", "post", "s1"),
        ]
        self.records = [
            {"type": "run_started"},
            {"type": "call_started", "key": "a"},
            {"type": "call_started", "key": "a"},
            {"type": "call_finished", "key": "a"},
            {"type": "value_recorded", "key": "v"},
            {"type": "asked", "question": {"id": "q"}},
            {"type": "answered", "id": "q", "answer": "post"},
            {"type": "run_stopped", "status": "done", "output": output},
        ]
        self.is_stored, self.changes, self.more_writes = True, {}, []

    def repeat_record(self, position):
        self.records.insert(-1, self.records[position])

    def change_entry(self, position, **changes):
        self.entries[position] = self.entries[position]._replace(**changes)

    def failed_checks(self):
        witness, positions = self.parts.witness, list(range(len(self.records)))
        writes = [witness.Write(position, "same", "w1", "w1") for position in [0, *positions]]
        writes += [witness.Write(*write) for write in self.more_writes]
        stored = witness.StoredRun("done", len(positions), positions, self.records, writes)
        stored = stored._replace(**self.changes) if self.is_stored else None
        return {found.check for found in self.parts.oracle.judge(self.told, stored, self.entries)}


SPOILERS = {
    "run lost": [
        lambda case: setattr(case, "is_stored", False),
        lambda case: case.changes.update(status="queued"),
        lambda case: setattr(case.told, "output", None),
    ],
    "run failed": [lambda case: setattr(case.told, "error", "its client got StoreError()")],
    "effect twice": [lambda case: case.entries.append(case.entries[3])],
    "wrong effects": [
        lambda case: case.change_entry(3, value=501),
        lambda case: case.change_entry(4, value="courier"),
        lambda case: case.entries.pop(2),
    ],
    "key changed": [lambda case: case.change_entry(1, receipt="other")],
    "wrong output": [
        lambda case: case.change_entry(3, receipt="other"),
        lambda case: case.told.output.update(carrier="courier"),
        lambda case: case.records[-1]["output"].update(reserved=[0, 0]),
    ],
    "answers": [
        lambda case: case.told.accepted.append("freight"),
        lambda case: case.told.refused.append("post"),
        lambda case: case.records[6].update(answer="courier"),
    ],
    "record missing": [
        lambda case: case.changes.update(length=9),
        lambda case: case.changes.update(positions=[0, 1, 2, 3, 3, 5, 6, 7]),
    ],
    "record twice": [
        *(lambda case, at=at: case.repeat_record(at) for at in (0, 1, 3, 4, 5, 7)),
        lambda case: case.more_writes.append((3, "other", "w1", "w1")),
    ],
    "two owners": [lambda case: case.more_writes.append((3, "same", "w1", "w2"))],
    "witness blind": [lambda case: case.changes.update(writes=[])],
}


@pytest.mark.parametrize(
    ("check", "spoil"), [(check, spoil) for check, all in SPOILERS.items() for spoil in all]
)
def test_each_check_fails_for_its_own_fault(parts, check, spoil):
    case = Case(parts)
    assert case.failed_checks() == set()
    spoil(case)
    assert case.failed_checks() == {check}


def test_an_answer_stored_twice_and_an_effect_that_never_happened_are_found(parts):
    twice, never = Case(parts), Case(parts)
    twice.repeat_record(6)
    never.entries.pop()
    assert twice.failed_checks() == {"record twice", "answers"}
    assert never.failed_checks() == {"wrong effects", "wrong output"}


@pytest.mark.parametrize(
    ("kind", "change", "check"),
    [
        ("kill", {"taken_over": 0}, "hit nothing"),
        ("freeze", {"fenced_writes": 0}, "hit nothing"),
        ("postgres", {"starts_while_down": 0}, "hit nothing"),
        ("temporal", {"answers_while_down": 0}, "hit nothing"),
        ("terminate", {"owned": 0}, "hit nothing"),
        ("terminate", {"exit_status": 1}, "not graceful"),
        ("terminate", {"taken_over": 1}, "not graceful"),
        ("kill", {"races": 0}, "hit nothing"),
        ("kill", {"slept_off_worker": 0}, "hit nothing"),
    ],
)
def test_a_fault_that_hit_nothing_fails(parts, kind, change, check):
    def failed_checks(figures):
        blow = parts.coverage.Blow(*(figures[name] for name in parts.coverage.Blow._fields))
        return [found.check for found in parts.coverage.misses([blow], figures, fencing=True)]

    figures = dict.fromkeys([*parts.coverage.Blow._fields, "races", "answers_refused"], 1)
    figures |= {"kind": kind, "exit_status": 0, "slept_off_worker": 1}
    figures["taken_over"] = int(kind != "terminate")
    assert failed_checks(figures) == []
    assert failed_checks(figures | change) == [check]


@pytest.mark.parametrize(
    ("then", "answer"), [("acts", {"result": "c1"}), ("leaves", "retry"), ("dies", "retry")]
)
async def test_the_operator_waits_while_a_former_owner_can_act(parts, tmp_path, then, answer):
    def note(event, name, receipt=""):
        parts.ledger.append(tmp_path, parts.ledger.Entry("r", event, name, None, receipt, "w1"))

    living = {"w1"}
    operator = parts.rulings.Operator(parts.ledger.Ledger(tmp_path), lambda: living)
    note("entered", "pay")
    ruling = asyncio.create_task(operator.rule("r", "charge"))
    await asyncio.sleep(0)
    assert (ruling.done(), operator.waiting) == (False, {"r"})
    match then:
        case "acts":
            note("effect", "charge", "c1")
        case "leaves":
            note("left", "pay")
        case "dies":
            living.clear()
    assert await ruling == answer
    assert operator.rulings[0].came_late == (then == "acts")


def test_the_seed_fixes_the_plan(parts):
    def plan(seed):
        return parts.plan.faults_for(seed, 1000), [parts.plan.order_at(seed, n) for n in range(20)]

    assert plan(1) == plan(1)
    assert all(ours != theirs for ours, theirs in zip(plan(1), plan(2), strict=True))
    assert sorted(fault.kind for fault in plan(1)[0]) == sorted(3 * parts.plan.KINDS)
