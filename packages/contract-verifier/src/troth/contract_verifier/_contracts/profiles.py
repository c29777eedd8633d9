"""Which rules each kind of work is judged by."""

from typing import Literal

Profile = Literal["code_change", "research", "file_task", "text_answer"]

_ALWAYS = ("intent_resolved", "no_hard_failure")
PROFILES: dict[str, tuple[str, ...]] = {
    "code_change": (*_ALWAYS, "read_before_write", "files_changed", "checks_pass", "tests_intact"),
    "research": (*_ALWAYS, "grounded", "citations_fetched"),
    "file_task": (*_ALWAYS, "files_changed", "artifact_exists"),
    "text_answer": (*_ALWAYS, "grounded"),
}
# A contract's option, and the rule that setting it adds to any profile.
RULE_OF_OPTION = {
    "checks": "checks_pass",
    "artifacts": "artifact_exists",
    "allowed_paths": "paths_allowed",
    "forbidden_paths": "paths_allowed",
    "tool_order": "tool_order",
}
# These apply when the record calls for them, whatever the contract says.
RECORD_RULES = ("probes_pass", "log_intact")
BUILT_IN_RULES = frozenset([*RULE_OF_OPTION.values(), *RECORD_RULES]).union(*PROFILES.values())
