"""What a step of a shell command stands for: reads, changes and web requests."""

import re
from collections.abc import Iterator

from troth.contract_verifier._paths import resolve
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.changes import (
    program_changes,
    redirected_changes,
    taken_on_trust,
)
from troth.contract_verifier._shell.fetches import fetches_of
from troth.contract_verifier._shell.programs import has_flag, operands
from troth.contract_verifier._shell.rewrites import stated_rewrites
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.wrappers import IN_CONTAINER, Invocation
from troth.contract_verifier._story import Moment, Read

__all__ = [
    "fetches_of",
    "files_given",
    "program_changes",
    "reads_of",
    "redirected_changes",
    "shows_something",
    "stated_rewrites",
    "taken_on_trust",
]

_MATCH_IN = re.compile(r"\n(?!\d++[:-])([^\s:*?{]{1,300}+):")  # As a search names each file.
_CHOICES = re.compile(r"([^{}]*+)\{([^{},]*+(?:,[^{},]*+){1,50})\}([^{}]*+)")
_SHOWN = 200_000  # No agent takes in more of a search's output than this.


def reads_of(step: Step, when: Moment, output: str) -> Iterator[Read]:
    """The files whose contents reach the agent."""
    program, found = step.program, []
    if step.place.stdout is not None or not step.fate.may_pass or IN_CONTAINER in program.env:
        return
    if _shows_text(program):
        found = [*files_given(program), *step.reads]
        if found or known.searches_folder(program.name, program.args):
            found += _matched(program, output)
    elif program.name == "git" and program.args[:1] == ("show",):
        found = [resolve(arg[5:], program.cwd) for arg in program.args if arg.startswith("HEAD:")]
    elif program.name in ("git", "xargs", "find") and "grep" in program.args:
        found = _matched(program._replace(name="grep"), output)
    if found and all(map(_shows_text, step.place.piped_to)):
        for path in found:
            yield Read(when, path, certain=not step.fate.may_skip)


def shows_something(step: Step) -> bool:
    """Whether the step can tell the agent anything that it did not know."""
    program = step.program
    if program.name in known.VIEWERS and not step.fate.may_pass:
        return False
    return program.name not in known.SILENT or (program.name == "test" and bool(program.file))


def files_given(program: Invocation) -> list[str]:
    """The file operands of a program that shows or searches text."""
    name, args = program.name, program.args
    found = operands(args, known.VIEWERS.get(name) or known.SEARCHERS.get(name, ""))
    if name in known.SEARCHERS and not any(a in ("-e", "-f", "--expression") for a in args):
        found = found[1:]
    return [resolve(path, program.cwd) for word in found for path in _spelt_out(word)]


def _spelt_out(word: str) -> list[str]:
    """`a.py` and `b.py` for `{a,b}.py`."""
    found = _CHOICES.fullmatch(word) if "{" in word else None
    return [found[1] + each + found[3] for each in found[2].split(",")] if found else [word]


def _matched(program: Invocation, output: str) -> list[str]:
    if program.name not in known.SEARCHERS or program.name in ("sed", "awk"):
        return []
    names = dict.fromkeys(_MATCH_IN.findall("\n" + output[:_SHOWN]))
    return [resolve(name, program.cwd) for name in names]


def _shows_text(program: Invocation) -> bool:
    if program.name in ("sed", "awk"):
        return not known.edits_in_place(program.name, program.args)
    if program.name in known.SEARCHERS:
        return not has_flag(program.args, "lLcq", "--files", "--count", "--quiet")
    return program.name in known.VIEWERS
