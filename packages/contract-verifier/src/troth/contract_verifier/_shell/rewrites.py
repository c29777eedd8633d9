"""What a command's output says of formatters: that they rewrote files, or changed nothing."""

import re
from collections import Counter

from troth.contract_verifier._output import ends
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.tasks import purpose_of, task_of

_BY_HOOK = "files were modified by this hook"
_CUES = ("ixed", "eformatted", "Fixing ", "corrected", "ms\n", _BY_HOOK)
_REWROTE = re.compile(
    r"Fixed [1-9]\d*+ (?:files?|errors?)|\([1-9]\d*+ fixed|\n *+[1-9]\d*+ files? reformatted"
    r"|\nreformatted \S|\nFixing \S++\n|, [1-9]\d*+ offenses? corrected"
    rf"|\n[\w./-]++(?<=[a-z]) \d++ms\n|{_BY_HOOK}"
)
_UNCHANGED = {
    "black": " left unchanged",
    "ruff format": " left unchanged",
    "ruff": "All checks passed!",
    "biome": "No fixes applied",
    "prettier": "ms (unchanged)",
    "rubocop": "no offenses detected",
    "pre-commit": "..Passed",
}
_LINTING = re.compile(r"lint|check|ci|style")


def stated_rewrites(steps: list[Step], output: str) -> dict[str, bool]:
    """For the text of each step that the output speaks of, whether it rewrote files."""
    roles = [(step, role) for step in steps if (role := _role(step))]
    if not roles:
        return {}
    output = "\n" + ends(output).replace("\r", "") + "\n"
    if not (any(cue in output for cue in _CUES) and _REWROTE.search(output)):
        # With two runs of one tool, the message may be the second's, after the first has fixed all.
        runs = Counter(_tool(step) for step in steps)
        lone = [s for s, role in roles if role == "formats" and runs[_tool(s)] == 1]
        return {step.text: False for step in lone if _is_idle(step, output)}
    suspects = ("formats", "lints", "commits", "builds")
    if _BY_HOOK in output and not any(step.program.name == "pre-commit" for step in steps):
        suspects = ("commits", "formats", "lints", "builds")
    likeliest = min((role for _, role in roles), key=suspects.index)
    return {step.text: True for step, role in roles if role == likeliest}


def _tool(step: Step) -> tuple[str, ...]:
    program, task = step.program, task_of(step.program)
    return program.name, *(task.names if task else ["format"] * ("format" in program.args[:1]))


def _role(step: Step) -> str:
    program = step.program
    if program.name == "git":
        return "commits" if {"commit", "push"} & {*program.args[:5]} else ""
    if program.name in known.REWRITERS:
        return "formats" if known.rewrites(program.name, program.args) else ""
    task = task_of(program)
    purposes = {purpose_of(name) for name in task.names} if task else {"tests"}
    if task is None or purposes == {"tests"}:
        return ""
    if "rewrites" in purposes or {"--fix", "--write"} & {*task.args}:
        return "formats"
    return "lints" if any(map(_LINTING.search, task.names)) else "builds"


def _is_idle(step: Step, output: str) -> bool:
    name, args = step.program.name, step.program.args
    if name == "pre-commit" and step.fate.passed:
        return True  # It fails if it has changed a file.
    name = "ruff format" if (name, *args[:1]) == ("ruff", "format") else name
    said = [_UNCHANGED[name]] if name in _UNCHANGED else []
    if name not in known.REWRITERS and not said:
        said = [text for tool, text in _UNCHANGED.items() if tool != "ruff"]
    if step.place.piped_to:  # These two have a line for each file or hook, and no total.
        said = [text for text in said if not text.endswith(("(unchanged)", "Passed"))]
    return step.place.stdout is None and any(text in output for text in said)
