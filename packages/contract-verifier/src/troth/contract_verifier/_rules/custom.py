"""Runs the rules that users write."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from troth.contract_verifier._facts import Facts
from troth.contract_verifier._paths import relative
from troth.contract_verifier._run_record import Rule, RunRecord, RunStep, StepKind
from troth.contract_verifier._story import Answer, Moment
from troth.contract_verifier._verdict import RuleResult, Status
from troth.contract_verifier._wording import one_line


def run_record(facts: Facts) -> RunRecord:
    steps = sorted(_steps(facts), key=lambda placed: placed[0])
    answer = facts.ending.value if isinstance(facts.ending, Answer) else None
    return RunRecord(facts.contract.goal, answer, tuple(step for _, step in steps))


def _steps(facts: Facts) -> Iterator[tuple[tuple[int, float], RunStep]]:
    def at(
        when: Moment, kind: StepKind, subject: str, ok: bool | None, *details: object
    ) -> tuple[tuple[int, float], RunStep]:
        place = (when.step, when.part if kind not in ("tool", "command") else -2)
        return place, RunStep(when.step, kind, subject, ok, when.observed, *details)

    def short(path: str) -> str:
        return relative(path, facts.folder)

    for call in facts.calls:
        use = call.use
        yield at(use.when, "tool", use.name, call.succeeded, use.arguments, use.result)
    for ran in facts.commands:
        ok = None if ran.exit_code is None and ran.finished else ran.exit_code == 0
        yield at(ran.when, "command", ran.text, ok, None, ran.output)
    for change in facts.changes:
        if change.path:
            ok = change.certain or None
            yield at(change.when, "change", short(change.path), ok, change.kind, change.text)
    yield from (at(r.when, "read", short(r.path), r.certain or None) for r in facts.reads)
    yield from (at(f.when, "fetch", f.url, f.ok) for f in facts.fetches)
    yield from (at(r.when, "retrieval", r.query, True, None, r.sources) for r in facts.retrievals)
    yield from (at(p.when, "artifact", short(p.path), p.exists) for p in facts.products)
    yield from (at(a.when, "approval", a.action, a.approved) for a in facts.approvals)
    for model in facts.model_uses:
        tokens = {"input_tokens": model.input_tokens, "output_tokens": model.output_tokens}
        yield at(model.when, "model", model.model, True, None, tokens)


def result_of(rule_id: str, rule: Rule, run: RunRecord) -> RuleResult:
    """A rule that breaks is undecided: it neither passes a run nor stops a batch."""
    try:
        answer = rule(run)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the verdict reports it
        reason = f"The rule raised {type(error).__name__}: {one_line(str(error), 300)}"
        return RuleResult(rule_id, "unknown", reason, fix=f"Correct the function {rule_id}.")
    match answer:
        case None | True:
            return RuleResult(rule_id, "pass", "The rule holds.")
        case False | str():
            summary = (getattr(rule, "__doc__", None) or "").strip().partition("\n")[0]
            unmet = f"This does not hold: {summary}" if summary else "The rule does not hold."
            return RuleResult(
                rule_id, "fail", one_line(answer or unmet, 500), fix="Put that right."
            )
        case RuleResult(status=status) if status in get_args(Status):
            return replace(
                answer,
                id=rule_id,
                reason=one_line(str(answer.reason), 500),
                evidence=tuple(one_line(str(line), 500) for line in answer.evidence),
                fix=one_line(str(answer.fix), 500),
            )
    reason = f"The rule returned {one_line(repr(answer))}."
    fix = "Return None or True to pass, a reason or False to fail, or a RuleResult."
    return RuleResult(rule_id, "unknown", reason, fix=fix)
