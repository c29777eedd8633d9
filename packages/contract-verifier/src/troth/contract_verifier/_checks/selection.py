"""Which tests a command selects, and whether one selection takes in another."""

import functools
import posixpath
import re

from msgspec import Struct

from troth.contract_verifier._checks.languages import javascript, python
from troth.contract_verifier._checks.runners import DJANGO, GO, GOTESTSUM, PYTEST, UNITTEST, Call
from troth.contract_verifier._checks.spec import Runner, pattern
from troth.contract_verifier._file_kinds import is_test_file
from troth.contract_verifier._paths import contains, resolve
from troth.contract_verifier._shell.wrappers import Invocation

_COSMETIC = re.compile(r"-[vq]+|--(?:verbose|quiet|silent|(?:no-)?colou?r.*)|--")
_DRY = re.compile(r"-h|--help|--version|--dry-run|--?update|--updateSnapshot|--snapshot-update")
_LANGUAGES = {
    **{runner.name: "python" for runner in python.RUNNERS},
    **{runner.name: "javascript" for runner in javascript.RUNNERS},
    **dict.fromkeys(("go test", "gotestsum"), "go"),
    **dict.fromkeys(("cargo test", "nextest"), "rust"),
    **dict.fromkeys(("maven", "gradle"), "java"),
    **dict.fromkeys(("rspec", "minitest"), "ruby"),
    "phpunit or pest": "php",
    "dotnet test": "dotnet",
}
_NOTHING = frozenset[str]()


class Selection(Struct, frozen=True):
    """A check, with its spelling taken away.

    Attributes:
        command: What must be equal for two selections to be compared at all.
        targets: The operands, or the tasks. For Python's runners they are paths that go on into
            a file's tests, and for Go's they are folders.
        filters: Options that leave tests out.
        options: Options of unknown effect, which may add tests as well as drop them.
        dry: It tests nothing with these options.
    """

    runner: Runner | None
    command: tuple[str, ...]
    cwd: str
    targets: frozenset[str] = _NOTHING
    filters: frozenset[str] = _NOTHING
    options: frozenset[str] = _NOTHING
    dry: bool = False

    @property
    def is_python(self) -> bool:
        return self.runner is PYTEST or self.runner is UNITTEST

    @property
    def is_go(self) -> bool:
        return self.runner is GO or self.runner is GOTESTSUM

    @property
    def language(self) -> str:
        """Nothing if the runner serves several."""
        name = self.runner.name if self.runner else ""
        return "javascript" if self.command == ("js",) else _LANGUAGES.get(name, "")

    @property
    def python_files(self) -> list[str]:
        """The file that each target would be in, for Python's runners."""
        return [target.partition(".py")[0] + ".py" for target in self.targets]

    def may_equal(self, wider: "Selection") -> bool:
        """Whether this would be the very tests of `wider`, were there as many of them."""
        if not all(s.is_python and not (s.filters or s.options) for s in (self, wider)):
            return False
        if self.runner is not wider.runner:
            return self.targets == wider.targets
        return wider.covers(self)

    def covers(self, other: "Selection") -> bool:
        """Whether running this runs everything that `other` does."""
        if self.command != other.command or self.options != other.options:
            return False
        if not self.filters <= other.filters:
            return False
        if self.is_python or self.is_go:
            finds = _finds if self.is_python else _finds_package
            return all(
                b in self.targets or any(finds(a, b) for a in self.targets) for b in other.targets
            )
        if self.cwd != other.cwd or (self.targets and not other.targets):
            return False
        if self.runner and (self.runner.defined_in or self.runner.goals) and self.targets:
            return other.targets <= self.targets
        return not self.targets or all(
            b in self.targets or b.startswith(tuple(a + s for a in self.targets for s in "/.:"))
            for b in other.targets
        )


def selection_of(program: Invocation, call: Call | None) -> Selection:
    if call is None:
        # A file in the folder is told apart by its path, an installed program by its name.
        own = program.file and posixpath.splitext(program.name)[1] and "/bin/" not in program.file
        words = (resolve(a, "") if a.startswith("./") else a.rstrip("/") for a in program.args)
        command = (program.file if own and program.file else program.name, *words)
        dry = any(arg in ("--help", "--version") for arg in program.args)
        return Selection(None, command, program.cwd, dry=dry)
    runner, args = call.runner, call.args
    if runner is PYTEST and program.env:
        added = [v.partition("=")[2] for v in program.env if v.startswith("PYTEST_ADDOPTS=")]
        args = (*"".join(added[-1:]).split(), *args)
    operands, sorted_options = _split(runner, args)
    filters = sorted_options.get("narrowing", set())
    if call.tasks:
        operands, filters = set(call.tasks), filters | operands
    return Selection(
        runner,
        call.command,
        call.cwd,
        _targets(runner, operands, call.cwd),
        frozenset(filters),
        frozenset(sorted_options.get("other", ())),
        "dry" in sorted_options,
    )


def _split(runner: Runner, args: tuple[str, ...]) -> tuple[set[str], dict[str, set[str]]]:
    """The operands, and the options by their kind."""
    operands, options, rest = set[str](), dict[str, set[str]](), iter(args)
    for arg in rest:
        if not arg.startswith("-"):
            operands.add(arg)
            continue
        if (kind := _kind(runner, arg)) == "valued":
            arg = f"{arg}={next(rest, '')}"
            kind = _kind(runner, arg)
        options.setdefault(kind, set()).add(arg)
    return operands, options


@functools.lru_cache(maxsize=1024)
def _kind(runner: Runner, option: str) -> str:
    if option in runner.valued.split():
        return "valued"
    if _DRY.fullmatch(option) or pattern(runner.dry).fullmatch(option):
        return "dry"
    if _COSMETIC.fullmatch(option) or pattern(runner.cosmetic).fullmatch(option):
        return "cosmetic"
    if runner is UNITTEST and option in ("-s", "--start-directory"):
        return "cosmetic"  # Its value is taken for a target.
    return "narrowing" if pattern(runner.narrowing).fullmatch(option) else "other"


def _targets(runner: Runner, operands: set[str], cwd: str) -> frozenset[str]:
    if runner is PYTEST or runner is UNITTEST:
        return frozenset([_as_path(target, runner, cwd) for target in operands or "."])
    if runner is GO or runner is GOTESTSUM:
        everything = "./..." if runner is GOTESTSUM else "."
        return frozenset([resolve(target, cwd) for target in operands or [everything]])
    if runner is DJANGO:  # It takes a folder for the label that leads to it.
        labels = (posixpath.normpath(target).removesuffix(".py") for target in operands)
        return frozenset({label.replace("/", ".") for label in labels} - {"."})
    if runner.goals:
        goals = {goal for goal in operands if pattern(runner.goals).fullmatch(goal)}
        wider = any(map(pattern(runner.wider_goals).fullmatch, goals))
        return frozenset(goals | {"test"} if wider else goals)
    return frozenset({posixpath.normpath(target) for target in operands} - {"."})


def _as_path(target: str, runner: Runner, cwd: str) -> str:
    if runner is PYTEST:
        return resolve(target.replace("::", "/").replace("[", "/["), cwd)
    dotted = "/" not in target and not target.endswith(".py") and target.strip(".")
    return resolve(target.replace(".", "/") if dotted else target.removesuffix(".py"), cwd)


def _finds(target: str, wanted: str) -> bool:
    """Searching a folder finds only the files that are named like tests."""
    if not contains(target, wanted):
        return False
    file, is_file, _ = wanted.partition(".py")
    return not is_file or ".py" in target or is_test_file(file + ".py")


def _finds_package(target: str, wanted: str) -> bool:
    folder, _, last = target.rpartition("/")
    if last == "...":
        return contains(folder, wanted) or (not folder and wanted == "...")
    return wanted.endswith(".go") and posixpath.dirname(wanted) == target
