"""From a story to a verdict."""

from dataclasses import replace

from troth.contract_verifier._contracts.contract import ExecutionContract, built_in_rules
from troth.contract_verifier._reading.reader import gather_facts
from troth.contract_verifier._rules import RULES
from troth.contract_verifier._rules.custom import result_of, run_record
from troth.contract_verifier._story import Story
from troth.contract_verifier._verdict import RuleResult, Verdict


def judge(story: Story, contract: ExecutionContract) -> Verdict:
    facts = gather_facts(story, contract)
    ids = built_in_rules(contract)
    ids += ["probes_pass"] * bool(facts.probes) + ["log_intact"] * bool(facts.gaps)
    results = []
    for rule_id in ids:
        found = RULES[rule_id](facts)
        results.append(RuleResult(rule_id, found.status, found.reason, found.evidence, found.fix))
    if contract.rules:
        run = run_record(facts)
        results += [result_of(rule_id, rule, run) for rule_id, rule in contract.rules.items()]
    marked = (replace(result, advisory=result.id in contract.advisory) for result in results)
    return Verdict(story.source, tuple(marked))
