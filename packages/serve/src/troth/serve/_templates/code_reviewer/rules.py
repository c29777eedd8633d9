"""The contract's own rules: a review says only what the run saw. A text is a failure's reason."""

from pathlib import PurePath

from troth.contract_verifier import RuleResult, RunRecord, RunStep

NO_REVIEW = RuleResult("", "unknown", "The run gave no review.")  # It gets its rule's id.


def tests_are_as_reported(run: RunRecord) -> RuleResult | str | None:
    """The tests ran, and ended as the review says."""
    if not isinstance(review := run.final_output, dict):
        return NO_REVIEW
    test_runs = [step for step in run.steps if step.kind == "command"]
    if not test_runs:
        return "The tests were not run. Call run_tests."
    outcome = "passed" if test_runs[-1].ok else "failed"
    if review["tests"] != outcome:
        return f"The tests {outcome}, and the review says that they {review['tests']}."
    return None


def findings_quote_the_code(run: RunRecord) -> RuleResult | str | None:
    """Each finding quotes what the agent read of its file."""
    if not isinstance(review := run.final_output, dict):
        return NO_REVIEW
    for finding in review["findings"]:
        file, code = finding["file"], finding["code"].strip()
        texts = [str(step.output) for step in run.steps if _is_read_of(file, step)]
        if not texts:
            return f"{file} was not read. Read it, or drop the finding."
        if not (code and any(code in text for text in texts)):
            return f"What was read of {file} does not have {code!r}. Copy one line exactly."
    return None


def _is_read_of(file: str, step: RunStep) -> bool:
    if not (step.subject == "read_file" and step.ok and isinstance(step.arguments, dict)):
        return False
    parts = PurePath(file).parts  # A finding may leave out the first folders.
    return PurePath(step.arguments["path"]).parts[-len(parts) :] == parts
