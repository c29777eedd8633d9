"""From a story to a verdict."""

from dataclasses import replace

from troth.contract_verifier._contracts.contract import ExecutionContract, built_in_rules
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._reading.reader import gather_facts
from troth.contract_verifier._rules import RULES
from troth.contract_verifier._rules.custom import result_of, run_record
from troth.contract_verifier._rules.finding import listed
from troth.contract_verifier._story import Story
from troth.contract_verifier._verdict import NOT_UNDERSTOOD, RuleResult, Verdict

_NEED_KNOWN_TOOLS = ("read_before_write", "files_changed", "checks_pass", "citations_fetched")


def judge(story: Story, contract: ExecutionContract) -> Verdict:
    facts = gather_facts(story, contract)
    ids = built_in_rules(contract)
    ids += ["probes_pass"] * bool(facts.probes) + ["log_intact"] * bool(facts.gaps)
    results = []
    for rule_id in ids:
        found = RULES[rule_id](facts)
        may_be_blind = found.status == "fail" and rule_id in _NEED_KNOWN_TOOLS
        evidence = found.evidence + (_unknown_tools(facts) if may_be_blind else ())
        results.append(RuleResult(rule_id, found.status, found.reason, evidence, found.fix))
    if contract.rules:
        run = run_record(facts)
        results += [result_of(rule_id, rule, run) for rule_id, rule in contract.rules.items()]
    marked = (replace(result, advisory=result.id in contract.advisory) for result in results)
    return Verdict(story.source, tuple(marked))


def _unknown_tools(facts: Facts) -> tuple[str, ...]:
    """As evidence and not as a fix, because only a person can act on it."""
    names = listed(c.use.name for c in facts.calls if c.kind is None and not c.use.explained)
    return (f"{NOT_UNDERSTOOD}{names}; name them in the contract's `tools`",) if names else ()
