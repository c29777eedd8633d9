"""The rules that a record brings with it: its probes, and its own soundness."""

from troth.contract_verifier._facts import Facts
from troth.contract_verifier._rules.finding import Finding, cite
from troth.contract_verifier._wording import one_line


def probes_pass(facts: Facts) -> Finding:
    latest = {(probe.subject, probe.question): probe for probe in facts.probes}.values()
    if failed := [probe for probe in latest if probe.fault]:
        reason = f"A probe found that {one_line(failed[0].subject)} {one_line(failed[0].fault)}."
        return Finding("fail", reason, cite(facts.folder, *failed), "Put that right.")
    return Finding("pass", "Every probe found what it should.", cite(facts.folder, *latest))


def log_intact(facts: Facts) -> Finding:
    """Judged only when the record has a gap."""
    evidence = cite(facts.folder, *facts.gaps)
    if edited := [gap for gap in facts.gaps if gap.edited]:
        fix = "Restore the file from a backup, or do the run again."
        return Finding("fail", edited[0].what, evidence, fix)
    reason = f"{one_line(facts.gaps[0].what, 300)} Anything may have happened there."
    return Finding("unknown", reason, evidence, "Judge a whole copy of the log.")
