"""The error messages by which programs that read and edit files say that they failed."""

import functools
import re
from typing import TYPE_CHECKING

from troth.contract_verifier._output import ends

if TYPE_CHECKING:
    from troth.contract_verifier._shell.steps import Step

_ENDS = 20_000  # An error is the first thing that a program prints, or the last.
_BY_NAME = frozenset(
    {"cat", "head", "tail", "nl", "sed", "awk", "grep", "rm", "mv", "cp", "tee", "touch", "ln"}
)
_MESSAGES = {
    "git": r"(?:error|fatal): ",
    "patch": r"patch: \*\*\*|.*hunks? (?:FAILED|ignored)|can't find file to patch",
    "perl": r"Can't open |syntax error at |Substitution \w+ not terminated",
    "curl": r"curl: \(\d+\)",
    "wget": r"wget: |.*ERROR \d{3}",
    **dict.fromkeys(
        ("apply_patch", "applypatch"), r"(?:apply_patch )?(?:verification failed|Failed to|Invalid)"
    ),
}


def with_complaints(steps: list["Step"], output: str) -> list["Step"]:
    """Where the exit status leaves it open, a program's own error message shows that it failed."""
    doubtful = [s for s in steps if s.fate.may_pass and s.fate.may_fail]
    said = {name: _complaints(name, output) for name in {s.program.name for s in doubtful}}
    if not any(said.values()):
        return steps
    blamed = set()
    for name, lines in said.items():
        same = [step for step in doubtful if step.program.name == name and lines]
        named = [
            s for s in same if any(f"{a}:" in lines or f"'{a}'" in lines for a in s.program.args)
        ]
        blamed |= {id(step) for step in named or same}
    return [
        s._replace(fate=s.fate._replace(may_pass=False)) if id(s) in blamed else s for s in steps
    ]


def _complaints(name: str, output: str) -> str:
    """The lines in which the program says that it failed."""
    if not (name in _MESSAGES or (name in _BY_NAME and f"{name}: " in output)):
        return ""
    output = ends(output, _ENDS)
    return "".join(_pattern(name).findall("\n" + output))


@functools.cache
def _pattern(name: str) -> re.Pattern[str]:
    own = _MESSAGES.get(name) or rf"(?:/\S+/)?{name}: (?!warning|.*[bB]inary file|.*Is a directory)"
    return re.compile(rf"\n(?:{own}|\S*sh: (?:line \d+: |\d+: )?{name}: ).*")
