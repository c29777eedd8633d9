"""The built-in rules by id. A rule is a pure function from facts to a finding."""

from collections.abc import Callable

from troth.contract_verifier._facts import Facts
from troth.contract_verifier._rules.artifacts import artifact_exists
from troth.contract_verifier._rules.checks import checks_pass
from troth.contract_verifier._rules.ending import intent_resolved, no_hard_failure
from troth.contract_verifier._rules.files import files_changed, read_before_write
from troth.contract_verifier._rules.finding import Finding
from troth.contract_verifier._rules.intact import tests_intact
from troth.contract_verifier._rules.limits import paths_allowed, tool_order
from troth.contract_verifier._rules.record import log_intact, probes_pass
from troth.contract_verifier._rules.sources import citations_fetched, grounded

RULES: dict[str, Callable[[Facts], Finding]] = {
    rule.__name__: rule
    for rule in (
        intent_resolved,
        no_hard_failure,
        read_before_write,
        files_changed,
        checks_pass,
        tests_intact,
        grounded,
        citations_fetched,
        artifact_exists,
        paths_allowed,
        tool_order,
        probes_pass,
        log_intact,
    )
}
