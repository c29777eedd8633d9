"""Gathers the evidence when a scenario is over, and has it judged."""

from collections.abc import Iterator

from . import coverage, oracle, report, stuck
from .coverage import Blow
from .oracle import Finding
from .strikes import Hit, Stage
from .witness import Lease

DEADLINE, REPEAT = "the deadline passed", "an effect happened twice"


async def report_on(
    stage: Stage, *, seed: int, fencing: bool, seconds: float, stopped_early: str | None
) -> report.Report:
    told, ledger, witness = stage.traffic.told, stage.ledger, stage.witness
    findings = list(_dead_workers(stage))
    stage.workers.end_all()  # So that the evidence stands still.
    stored, taken_over = await witness.runs(), await witness.taken_over()
    ledger.refresh()
    must_be_done = stopped_early != REPEAT
    for each in told:
        run = each.order.id
        findings += oracle.judge(each, stored.get(run), ledger.of(run), must_be_done=must_be_done)

    counts = report.count_runs(told, stored) | report.count_effects(told, ledger)
    counts |= report.count_rulings(stage.operator.rulings, ledger)
    counts |= {"takeovers": len(taken_over), "fenced_writes": len(await witness.fenced_writers())}
    counts["resends"] = await witness.resends()
    blows = [_blow(hit, taken_over) for hit in stage.hits]
    if stopped_early is None:
        findings += coverage.misses(blows, counts, fencing=fencing)
    unfinished = []
    if stopped_early == DEADLINE:
        during = next((hit.fault.kind for hit in stage.hits if not hit.is_over), None)
        detail = f"it passed during the fault {during!r}" if during else "runs were still under way"
        findings.insert(0, Finding("deadline", "the scenario", detail))
        owners = {lease.run: who for lease, who in (await witness.owned()).items()}
        runs = [each.order.id for each in told if each.output is None]
        unfinished = await stuck.describe(runs, stored, owners, stage.temporal.address)
    return report.Report(
        seed=seed,
        fencing=fencing,
        seconds=round(seconds, 1),
        stopped_early=stopped_early,
        blows=blows,
        counts=counts,
        findings=findings,
        stuck=unfinished,
    )


def _dead_workers(stage: Stage) -> Iterator[Finding]:
    ended = {hit.target for hit in stage.hits if hit.fault.kind in ("kill", "terminate")}
    for worker in stage.workers.slots.values():
        if not worker.is_alive and worker.name not in ended:
            detail = f"exit status {worker.process.returncode}, after: {worker.said[-1000:]}"
            yield Finding("worker died", worker.name, detail)


def _blow(hit: Hit, taken_over: set[Lease]) -> Blow:
    return Blow(
        kind=hit.fault.kind,
        at_run=hit.fault.at,
        target=hit.target,
        owned=len(hit.owned),
        held=len({entry.run for entry in hit.held}),
        taken_over=len(hit.owned & taken_over),
        fenced_writes=hit.fenced_writes,
        starts_while_down=hit.starts_while_down,
        answers_while_down=hit.answers_while_down,
        exit_status=hit.exit_status,
    )
