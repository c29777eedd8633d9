"""The figures of one scenario, and their text."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from .coverage import Blow
from .ledger import Ledger
from .oracle import Finding
from .rulings import Ruling
from .traffic import Told
from .witness import StoredRun

_MOST_LISTED = 30
_SUMMARY = """\
Runs: {started} started, {acknowledged} acknowledged, {done} done; {records} records.
  {with_scripted_agent} had an agent on a scripted model; {slept_off_worker} slept off their worker.
Owners: {takeovers} takeovers, and {fenced_writes} writes refused by the fence.
  {resends} times an owner sent again the unsynced records that a crash of Postgres had lost.
Racing answers: {races} races; {answers_accepted} callers told success, {answers_refused} refused.
  In {upsets} of them, the first caller lost.
Non-idempotent effects: {effects}, of which {effects_repeated} were repeats.
Idempotent calls: {calls}, of which {calls_repeated} were repeats.
Outcome unknown: {unknown_runs} runs paused, on {unknown_calls} calls \
({unknown_held} of them held there for a fault).
  {unknown_happened} had happened, and {unknown_retried} had not and were retried.
  {unknown_came_late} of those that happened did so only after the run had paused."""


@dataclass(frozen=True, kw_only=True)
class Report:
    seed: int
    fencing: bool
    seconds: float
    stopped_early: str | None
    blows: list[Blow]
    counts: dict[str, int]
    findings: list[Finding]
    stuck: list[dict[str, str]]

    @property
    def has_passed(self) -> bool:
        return not self.findings

    def as_json(self) -> str:
        blows = [blow._asdict() for blow in self.blows]
        findings = [finding._asdict() for finding in self.findings]
        named = {"passed": self.has_passed, "blows": blows, "findings": findings}
        return json.dumps(asdict(self) | named, indent=2)

    def as_text(self) -> str:
        fencing = "on" if self.fencing else "OFF"
        lines = [f"Seed {self.seed}, fencing {fencing}, {self.seconds:.0f} s.", ""]
        lines += [*_table(self.blows), "", _SUMMARY.format(**self.counts), ""]
        if self.stopped_early:
            lines.append(f"Stopped early: {self.stopped_early}.")
        lines += [f"{f.check}: {f.subject}: {f.detail}" for f in self.findings[:_MOST_LISTED]]
        if len(self.findings) > _MOST_LISTED:
            lines.append(f"… and {len(self.findings) - _MOST_LISTED} more, which --json lists.")
        for run in self.stuck:
            lines.append("Stuck: {run}. Postgres: {postgres}. Temporal: {temporal}.".format(**run))
        checks = Counter(finding.check for finding in self.findings)
        failed = ", ".join(f"{check} ({count})" for check, count in checks.items())
        return "\n".join([*lines, f"FAILED: {failed}" if failed else "PASSED"])


def count_runs(told: Sequence[Told], stored: Mapping[str, StoredRun]) -> dict[str, int]:
    races = [each for each in told if len({*each.accepted, *each.refused}) > 1]
    return {
        "started": len(told),
        "acknowledged": sum(each.is_acknowledged for each in told),
        "done": sum(run.status == "done" for run in stored.values()),
        "records": sum(run.length for run in stored.values()),
        "with_scripted_agent": sum(each.order.has_agent for each in told),
        "slept_off_worker": sum(
            any("wake_at" in record for record in run.of_type("run_queued"))
            for run in stored.values()
        ),
        "races": len(races),
        "upsets": sum(each.order.answers[0] in each.refused for each in races),
        "answers_accepted": sum(len(each.accepted) for each in races),
        "answers_refused": sum(len(each.refused) for each in races),
    }


def count_effects(told: Sequence[Told], ledger: Ledger) -> dict[str, int]:
    counts = {}
    for event in ("effect", "call"):
        made = [(e.run, e.name) for t in told for e in ledger.of(t.order.id) if e.event == event]
        counts |= {f"{event}s": len(made), f"{event}s_repeated": len(made) - len(set(made))}
    return counts


def count_rulings(rulings: Sequence[Ruling], ledger: Ledger) -> dict[str, int]:
    held = {(entry.run, entry.name.partition(" ")[2]) for entry in ledger.held}
    return {
        "unknown_runs": len({ruling.run for ruling in rulings}),
        "unknown_calls": len(rulings),
        "unknown_held": sum((ruling.run, ruling.effect) in held for ruling in rulings),
        "unknown_happened": sum(ruling.has_happened for ruling in rulings),
        "unknown_retried": sum(not ruling.has_happened for ruling in rulings),
        "unknown_came_late": sum(ruling.came_late for ruling in rulings),
    }


def _table(blows: Sequence[Blow]) -> list[str]:
    rows = [[name.replace("_", " ") for name in Blow._fields[:-1]]]
    rows += [[str(cell) for cell in blow[:-1]] for blow in blows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
