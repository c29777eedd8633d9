"""Whether a check that passed ran the tests of one that failed, though it is spelt otherwise."""

import re

from msgspec.structs import replace

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._checks.runners import TEST_FILE, UNITTEST
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._file_kinds import is_test_file
from troth.contract_verifier._paths import contains, resolve
from troth.contract_verifier._shell.programs import is_checker

_GENERAL_TASK = re.compile(r"(?:run[-_:]?)?(?:tests?|specs?|pytest)(?:[-_:](?:run|cov\w*))?")
_FULL_TASK = re.compile(r"tests?[-_:](?:ci|all|full)|(?:check|ci|verify|all|default)")
_OWN_CHECK = re.compile(r"(?:.*/)?(?:run[-_]?)?(?:ci|tests?|checks?|verify)(?:\.\w+)?")
_MEMBER = re.compile(r"(?:-[pwF]|-pl|--(?:package|workspace|filter|projects|scope))=.*")
_ALL_MEMBERS = frozenset({"--workspace", "--workspaces", "--all", "-r", "--recursive", "-ws"})
# Options that leave no test out.
_WIDENING = re.compile(
    r"(?:-tags|--features|--settings|--ds|-W|--import-mode|--rootdir|-e)=.*|--(?:all-features"
    r"|all-targets|release|include-ignored|doctest-modules|run-?slow)"
    r"|-D(?!.*(?i:test|surefire|failsafe))[\w.-]*(?i:skip)[\w.-]*(?:=true)?"
)
_SAME_TESTS = {
    **dict.fromkeys(("unittest", "pytest-sugar", "sympy"), "pytest"),
    "gotestsum": "go test",
    "nextest": "cargo test",
}
_ALTERNATIVES = re.compile(r"[|,]| or ")
_LEAVES_OUT = re.compile(r"skip|ignore|deselect|exclude|not |!")


def stands_for(passed: Check, failed: Check) -> bool:
    new, old = passed.selection, failed.selection
    if new.runner is None and old.runner is None:
        return _inspects_more(passed, failed)
    if old.runner is None or old.runner.counts == "never" or _ran_fewer(passed, failed):
        return False
    needed = {option for option in old.options if not _is_member(option, old)}
    if new.command == old.command and needed <= new.options and _covers_loosely(new, old):
        return True
    if not (runs_everything(passed) and _reaches(new, old) and _are_kin(passed, failed)):
        return False
    if old.is_python and not all(".py" not in t or _is_found(t) for t in old.targets):
        return False
    # Such an option may have switched on the very tests that failed.
    if any(not option.startswith(("--settings", "--ds")) for option in needed - new.options):
        return False
    return _task_is_included(passed, failed)


def runs_everything(check: Check) -> bool:
    """Whether it leaves out none of the tests in its folder, as far as its words show."""
    selection, runner = check.selection, check.selection.runner
    if runner is None:
        return len(selection.command) == 1 and bool(_OWN_CHECK.fullmatch(selection.command[0]))
    if runner is TEST_FILE or selection.filters or not all(map(_widens, selection.options)):
        return False
    if runner.name == "task":
        return any(_GENERAL_TASK.fullmatch(t) or _FULL_TASK.fullmatch(t) for t in selection.targets)
    if selection.is_go:
        return resolve("...", selection.cwd) in selection.targets
    return selection.targets <= {selection.cwd} or bool(
        runner.goals and "test" in selection.targets
    )


def _widens(option: str) -> bool:
    return option in _ALL_MEMBERS or bool(_WIDENING.fullmatch(option))


def _is_member(option: str, selection: Selection) -> bool:
    return not selection.is_python and bool(_MEMBER.fullmatch(option))


def _is_found(target: str) -> bool:
    return is_test_file(target.partition(".py")[0] + ".py")


def _ran_fewer(passed: Check, failed: Check) -> bool:
    new, old = passed.summary, failed.summary
    return bool(new and old and new.ran < old.ran and (new.whole or not passed.step.place.piped_to))


def _covers_loosely(new: Selection, old: Selection) -> bool:
    if not all(map(_widens, new.options - old.options)):
        return False
    # Django finds its own tests by their labels, from any folder.
    cwd = old.cwd if new.command == ("runtests.py",) else new.cwd
    kept = frozenset(f for f in new.filters if not any(_adds_to(f, o) for o in old.filters))
    targets = old.targets
    if old.runner and old.runner.goals:
        targets = frozenset(t if t in new.targets else t.rpartition(":")[2] for t in targets)
    loose = replace(new, cwd=cwd, filters=kept, options=old.options)
    return loose.covers(replace(old, targets=targets))


def _adds_to(wider: str, narrower: str) -> bool:
    """As `-run=A|B` does to `-run=A`."""
    (option, _, choices), (same, _, chosen) = wider.partition("="), narrower.partition("=")
    if option != same or _LEAVES_OUT.search(wider):
        return False
    return {*_ALTERNATIVES.split(chosen)} <= {*_ALTERNATIVES.split(choices)}


def _reaches(new: Selection, old: Selection) -> bool:
    places = old.targets if old.is_python or old.is_go else [old.cwd]
    if not all(contains(new.cwd, place) for place in places):
        return False
    # A folder with a `package.json` or a `Cargo.toml` of its own may be another project.
    is_own_project = new.language in ("javascript", "rust") and new.cwd != old.cwd
    return not is_own_project or not _ALL_MEMBERS.isdisjoint(new.options)


def _are_kin(passed: Check, failed: Check) -> bool:
    """Whether the two can be the same tests, by their runners or else by their languages."""
    new, old = _families(passed), _families(failed)
    if passed.selection.runner is UNITTEST and failed.selection.runner is not UNITTEST:
        return False  # It does not find the tests that are plain functions.
    if new and old:
        return old <= new
    languages = {passed.selection.language, failed.selection.language} - {""}
    return len(languages) < 2 and "playwright" not in old | new


def _families(check: Check) -> set[str]:
    runner = check.selection.runner
    if runner and runner.reports_itself:
        return {_SAME_TESTS.get(runner.name, runner.name)}
    names = check.summary.by if check.summary else ()
    return {_SAME_TESTS.get(name, name) for name in names} - {"brief"}


def _task_is_included(passed: Check, failed: Check) -> bool:
    """A task may do more than any other command, unless its failure was that of counted tests."""
    new, old = passed.selection, failed.selection
    assert old.runner is not None
    if old.runner.goals:
        return all(goal.rpartition(":")[2] == "test" for goal in old.targets)
    if not old.runner.defined_in:
        return True
    if not all(_GENERAL_TASK.fullmatch(t) or _FULL_TASK.fullmatch(t) for t in old.targets):
        return False
    if passed.summary and failed.summary and failed.summary.failed:
        return not failed.summary.cut_short or bool(old.filters)
    is_general = all(map(_GENERAL_TASK.fullmatch, old.targets))
    is_fuller = new.command == old.command and any(map(_FULL_TASK.fullmatch, new.targets))
    return is_general and (is_fuller or bool(old.filters))


def _inspects_more(passed: Check, failed: Check) -> bool:
    """As `ruff check .` does beside `ruff check app.py`."""
    new, old = passed.selection, failed.selection
    words = {*new.command} - {"-v", "-q", "--verbose", "--quiet"}
    if new.cwd != old.cwd or new.command[0] != old.command[0]:
        return False
    added, dropped = words - {*old.command}, {*old.command} - {*new.command}
    program = passed.step.program
    if not is_checker(program.name, program.args):
        return not (added or dropped)
    return not any(word.startswith("-") for word in added | dropped) and all(
        ("." in word or "/" in word) and any(contains(folder, word) for folder in added)
        for word in dropped
    )
