"""Tells a program that only tries the code out from one that may edit it.

Either may do anything, but agents run their reproduction or the built program after the tests
far more often than an editor whose name, arguments and code all hide what it is.
"""

import posixpath
import re
from collections.abc import Sequence

from troth.contract_verifier._paths import UNKNOWN, relative
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.scripts import Files, Reading
from troth.contract_verifier._shell.wrappers import Invocation, is_interpreter

_TRIAL = re.compile(
    r"(?i)(?:^|[_.-])(?:repro|(?:tests?|verify|check|validate|debug|demo|example|smoke|try|bench)"
    r"(?![a-z]))"
)
_EDITING = re.compile(
    r"\w*(?:gen|generat(?:e|or)|fmt|format(?:ter)?|fix(?:er)?|migrat(?:e|ions?)|upgrade|codemod)"
    r"|regenerate|update|bump|patch|apply|edit|modify|change|rewrite|replace|rename|refactor|sync"
    r"|write|inplace|place|init|new|create|make\w+|scaffold|add|remove|delete|insert|inject|clean"
    r"|cleanup|release|convert|extract|restore|revert|reset|checkout|merge|pull|tidy|bless|accept"
    r"|sort|strip|vendor|startapp|revision|2to3|protoc|sqlc|jscodeshift|comby|sd|sponge|ex|emacs"
    r"|nvim|scp|gunzip|jj|hg|svn|rector|cog|stringer|mockery|wire"
)
_WRITING_OPTION = re.compile(r"-[wiuU]|--out\w*=.*\.(?:py|go|rs|[jt]sx?|java|rb|php|cs)")
_ONLY_LOOKING = {"--check", "--dry-run", "--help", "--version"}
_SOURCE = re.compile(
    r"\.(?:py[ix]?|[cm]?[jt]sx?|go|rs|java|kts?|scala|rb|php|cs|[ch](?:pp|c)?|swift|lua|exs?|sh"
    r"|vue|sql|proto|json|ya?ml|toml|cfg|ini|xml|mod)$|(?:^|/)tests?/?$|requirements"
)
_CHORE = re.compile(r"(?:^|/)(?:scripts?|tools|hack)/[^/]+$|\.sh$")
_OF_SAMPLES = re.compile(r"repro|te?mp|sample|^test_")
_WORDS = re.compile(r"[A-Z]?[a-z0-9]+")
_ARGUMENTS = 12


def is_trial(program: Invocation, readings: Sequence[Reading], *, in_view: bool, own: bool) -> bool:
    """`in_view` says that `readings` are of all its code, and `own` that the run wrote that."""
    if not (own or in_view or program.name in known.EVERYDAY) and _ONLY_LOOKING & {*program.args}:
        return True
    if UNKNOWN in program.name or any(reading.edits for reading in readings):
        return False
    if in_view:
        return not any(_suggests_editing(name) for r in readings for name in r.imports)
    if own:
        return _is_named_as_trial(program) and not _arguments_edit(program)
    if program.name in known.EVERYDAY or is_interpreter(program):
        return False
    if _suggests_editing(program.name) and not _is_named_as_trial(program):
        return False
    if _is_chore(program):
        return False
    # An installed tool that is handed source files is more often a formatter than not.
    is_tool = program.file is None and program.name not in ("go", "cargo", "dotnet", "java")
    takes_source = is_tool and any(map(_SOURCE.search, program.args[:_ARGUMENTS]))
    is_bump = program.name in ("npm", "pnpm", "yarn", "poetry") and "version" in program.args[:1]
    return not (takes_source or is_bump or _arguments_edit(program))


def is_by_product(path: str, program: Invocation, reading: Reading, files: Files) -> bool:
    """Whether a file that writing code names is its own output or sample, and not source."""
    if any(change.certain for change in files.get(path, ())[:20]):
        return False
    if not _SOURCE.search(path):
        return True
    top, is_deep, _ = relative(path, program.cwd).partition("/")
    is_loose = not is_deep or bool(_OF_SAMPLES.search(top))
    return is_loose and not reading.roams and (reading.in_temporary or _is_named_as_trial(program))


def _is_chore(program: Invocation) -> bool:
    """A project keeps scripts to work on itself, and their code is not in view."""
    is_kept = program.file and _CHORE.search(program.file)
    return bool(is_kept) and not _is_named_as_trial(program)


def _is_named_as_trial(program: Invocation) -> bool:
    """`test_fix.py` tries a fix out, and `fix_tests.py` edits."""
    name = program.name[:200]
    return bool(_TRIAL.search(name)) and not _suggests_editing(re.split(r"[_.-]", name)[0])


def _suggests_editing(text: str) -> bool:
    return any(_EDITING.fullmatch(word.lower()) for word in _WORDS.findall(text[:100]))


def _arguments_edit(program: Invocation) -> bool:
    before = ""
    for arg in program.args[:_ARGUMENTS]:
        names_output = before in ("-o", "--out", "--output") and _SOURCE.search(arg)
        if _WRITING_OPTION.fullmatch(arg) or (names_output and not arg.startswith("/tmp/")):
            return True
        # `--format json` chooses how to print, and a phrase is data.
        word = "" if arg.startswith("--format") or " " in arg else posixpath.basename(arg)
        if _suggests_editing(word.partition("=")[0]) and not _TRIAL.search(word[:200]):
            return True
        before = arg
    return False
