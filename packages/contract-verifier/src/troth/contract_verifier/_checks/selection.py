"""Which tests a command selects, and whether one selection takes in another."""

import posixpath
from dataclasses import dataclass

from troth.contract_verifier._checks.runners import PYTEST, UNITTEST, RunnerSpec, pattern, runner_of
from troth.contract_verifier._paths import contains, is_test_file, resolve
from troth.contract_verifier._shell.wrappers import Invocation


@dataclass(frozen=True, slots=True)
class Selection:
    """A check, with its spelling taken away.

    Attributes:
        command: What must be equal for two selections to be compared at all.
        targets: The operands. For Python's runners, as paths that go on into a file's tests.
        filters: Options that leave tests out.
        options: Options of unknown effect, which may add tests as well as drop them.
    """

    runner: RunnerSpec | None
    command: tuple[str, ...]
    cwd: str
    targets: frozenset[str] = frozenset()
    filters: frozenset[str] = frozenset()
    options: frozenset[str] = frozenset()

    @property
    def is_python(self) -> bool:
        return self.runner in (PYTEST, UNITTEST)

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
        if (self.command, self.options) != (other.command, other.options):
            return False
        if not self.filters <= other.filters:
            return False
        if self.is_python:
            return all(any(_finds(a, b) for a in self.targets) for b in other.targets)
        if self.cwd != other.cwd:
            return False
        everything = frozenset(self.runner.everything if self.runner else ())
        return self.targets == everything or (bool(other.targets) and other.targets <= self.targets)


def selection_of(program: Invocation) -> Selection:
    if (found := runner_of(program)) is None:
        # A file in the folder is told apart by its path, an installed program by its name.
        own = program.file and posixpath.splitext(program.name)[1] and "/bin/" not in program.file
        words = (resolve(a, "") if a.startswith("./") else a.rstrip("/") for a in program.args)
        return Selection(
            None, (program.file if own and program.file else program.name, *words), program.cwd
        )
    runner, args = found
    if runner is PYTEST:
        added = [v.partition("=")[2] for v in program.env if v.startswith("PYTEST_ADDOPTS=")]
        args = (*"".join(added[-1:]).split(), *args)
    targets, options = _split(runner, args)
    options = {option for option in options if not pattern(runner.cosmetic).fullmatch(option)}
    filters = {option for option in options if pattern(runner.narrowing).fullmatch(option)}
    command: tuple[str, ...] = (runner.name,)
    if runner in (PYTEST, UNITTEST):
        targets = {_as_path(target, runner, program.cwd) for target in targets or {"."}}
        options -= {"-s", "--start-directory"}
    elif not runner.summary:
        head = program.args[: len(program.args) - len(args)]
        command = (program.name, *(word for word in head if word != "run" and word[:1] != "-"))
    return Selection(
        runner,
        command,
        program.cwd,
        frozenset(targets),
        frozenset(filters),
        frozenset(options - filters),
    )


def _split(runner: RunnerSpec, args: tuple[str, ...]) -> tuple[set[str], set[str]]:
    targets, options, rest = set[str](), set[str](), iter(args)
    for arg in rest:
        if arg in runner.valued.split():
            options.add(f"{arg}={next(rest, '')}")
        else:
            (options if arg.startswith("-") else targets).add(arg)
    return targets, options


def _as_path(target: str, runner: RunnerSpec, cwd: str) -> str:
    if runner is PYTEST:
        return resolve(target.replace("::", "/").replace("[", "/["), cwd)
    dotted = "/" not in target and not target.endswith(".py") and target.strip(".")
    return resolve(target.replace(".", "/") if dotted else target.removesuffix(".py"), cwd)


def _finds(target: str, wanted: str) -> bool:
    """Searching a folder finds only the files that are named like tests."""
    file, is_file, _ = wanted.partition(".py")
    found_by_name = not is_file or ".py" in target or is_test_file(file + ".py")
    return contains(target, wanted) and found_by_name
