"""Follows a command as the shell would, and lists the programs that it starts."""

import re
from dataclasses import dataclass, field, replace

from troth.contract_verifier._paths import UNKNOWN, resolve
from troth.contract_verifier._shell.complaints import complaints
from troth.contract_verifier._shell.routes import START, Exit, Fate, Routes
from troth.contract_verifier._shell.syntax import (
    MAX_STEPS,
    Block,
    Chain,
    Pipeline,
    Redirects,
    Script,
    Simple,
    Unreadable,
    parse,
)
from troth.contract_verifier._shell.wrappers import SHELLS, Invocation, unwrap
from troth.contract_verifier._story import Command

_NEVER_FAIL = {"true", ":", "echo", "printf", "export", "set", "pwd"}
_ANYTHING = Fate(may_pass=True, may_fail=True, may_skip=True)
_Exits = tuple[set[Exit], set[Exit]]  # After success, and after failure.


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a command a program stands.

    Attributes:
        tested: Its failure does not trip `set -e`.
        excused: An `||` follows it.
        obscured: The output cannot be put down to it, as in a loop or in `$(…)`.
        stdout: The file that its output goes to.
        piped_to: The later stages of its pipeline.
        alone: No other program of the command makes web requests.
    """

    depth: int = 0
    tested: bool = False
    excused: bool = False
    obscured: bool = False
    background: bool = False
    stdout: str | None = None
    piped_to: tuple[Invocation, ...] = ()
    alone: bool = True


@dataclass(frozen=True, slots=True)
class Step:
    """One program. The stages of a pipeline run together, and so share an `order`.

    Attributes:
        decides: The command did not fail, and could not have exited with 0 had this step failed.
    """

    program: Invocation
    text: str
    order: int
    place: Place
    writes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    stdin: str | None = None
    appends: bool = False
    fate: Fate = _ANYTHING
    decides: bool = False


@dataclass(slots=True)
class _Shell:
    cwd: str
    env: tuple[str, ...] = ()
    errexit: bool = False
    pipefail: bool = False
    left: _Exits = field(default_factory=lambda: (set(), set()))

    def child(self) -> "_Shell":
        return replace(self, left=(set(), set()))

    def set_options(self, args: tuple[str, ...]) -> None:
        for flag, value in zip(args, [*args[1:], ""], strict=False):
            if re.fullmatch(r"[-+][a-z]+", flag):
                if "e" in flag or (flag.endswith("o") and value == "errexit"):
                    self.errexit = flag[0] == "-"
                if flag.endswith("o") and value == "pipefail":
                    self.pipefail = flag[0] == "-"


def steps_run(command: Command, cwd: str) -> list[Step]:
    """The programs of a command that has been run. Raises `Unreadable`."""
    output = command.output or ""
    steps = steps_of(command.text, cwd, command.exit_code, output, finished=command.finished)
    return with_complaints(steps, output) if command.finished else steps


def steps_of(
    command: str, cwd: str, exit_code: int | None, output: str = "", *, finished: bool = True
) -> list[Step]:
    """The programs that may have run, in order. Raises `Unreadable`."""
    walk = _Walk(cd_failed="cd: " in output)
    passed, failed = walk.subshell(parse(command), {START}, _Shell(cwd), Place())
    if sum(step.program.name in ("curl", "wget") for step in walk.steps) > 1:
        walk.steps = [replace(s, place=replace(s.place, alone=False)) for s in walk.steps]
    if walk.redefined:
        return [replace(step, place=replace(step.place, obscured=True)) for step in walk.steps]
    on_success = walk.routes.fates(passed)
    fates = on_success
    if exit_code != 0:
        fates = walk.routes.fates(passed | failed if exit_code is None else failed)
    if not finished or not any(fate.may_run for fate in fates):
        return walk.steps  # Killed or cut off, at a point that nothing shows.
    if any(s.program.name == "set" and f.may_skip for s, f in zip(walk.steps, fates, strict=True)):
        return walk.steps  # The routes assume options that may never have been set.
    return [
        replace(step, fate=fate, decides=best.passed and exit_code in (0, None))
        for step, fate, best in zip(walk.steps, fates, on_success, strict=True)
        if fate.may_run
    ]


def with_complaints(steps: list[Step], output: str) -> list[Step]:
    """Where the exit status leaves it open, a program's own error message shows that it failed."""
    doubtful = [s for s in steps if s.fate.may_pass and s.fate.may_fail]
    said = {name: complaints(name, output) for name in {s.program.name for s in doubtful}}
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
        replace(s, fate=replace(s.fate, may_pass=False)) if id(s) in blamed else s for s in steps
    ]


class _Walk:
    def __init__(self, *, cd_failed: bool) -> None:
        self.steps: list[Step] = []
        self.routes = Routes()
        self.redefined = False  # A function, alias or trap can give any word any meaning.
        self._cd_failed = cd_failed
        self._order = 0

    def subshell(self, script: Script, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        inner = shell.child()
        passed, failed = self._script(script, into, inner, place)
        return passed | inner.left[0], failed | inner.left[1]

    def _script(self, script: Script, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        exits: _Exits = (into, set())
        for chain in script:
            into = exits[0] | exits[1]
            if chain.background:
                behind = replace(place, background=True)
                ends = self.subshell([Chain(chain.pipelines)], into, shell, behind)
                exits = (ends[0] | ends[1], set())
            else:
                exits = self._chain(chain, into, shell, place)
        return exits

    def _chain(self, chain: Chain, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        passed, failed = into, set[Exit]()
        last_or = max(i if p.joined_by == "||" else 0 for i, p in enumerate(chain.pipelines))
        for index, pipeline in enumerate(chain.pipelines):
            tested = place.tested or pipeline.negated or index < len(chain.pipelines) - 1
            here = replace(place, tested=tested, excused=place.excused or index < last_or)
            if pipeline.joined_by == "||":
                rescued, failed = self._pipeline(pipeline, failed, shell, here)
                passed = passed | rescued
            else:
                passed, broke = self._pipeline(pipeline, passed, shell, here)
                failed = failed | broke
        return passed, failed

    def _pipeline(self, pipeline: Pipeline, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        *feeders, last = pipeline.stages
        later = [
            unwrap(stage.words if isinstance(stage, Simple) else [UNKNOWN], shell.cwd)
            for stage in pipeline.stages[1:]
        ]
        broken: set[Exit] = set()
        first = len(self.steps)
        for index, stage in enumerate(feeders):
            piped = replace(place, piped_to=(*later[index:], *place.piped_to))
            if last.redirects.stdout is not None:
                piped = replace(piped, stdout=resolve(last.redirects.stdout, shell.cwd))
            passed, failed = self.subshell([Chain([Pipeline("", [stage])])], into, shell, piped)
            into = passed if shell.pipefail else passed | failed
            broken |= failed if shell.pipefail else set()
        if feeders:
            passed, failed = self.subshell([Chain([Pipeline("", [last])])], into, shell, place)
            self.steps[first:] = [replace(s, order=self._order) for s in self.steps[first:]]
        else:
            passed, failed = self._stage(last, into, shell, place)
        failed = failed | broken
        is_compound = not feeders and isinstance(last, Block) and last.kind != "subshell"
        if shell.errexit and not (place.tested or is_compound):
            shell.left[1].update(failed)
            return passed, set()
        return (failed, passed) if pipeline.negated else (passed, failed)

    def _stage(self, stage: Simple | Block, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        place = replace(place, depth=place.depth + 1)
        for script in stage.redirects.substitutions:
            aside = replace(place, obscured=True, stdout=UNKNOWN)
            into = set.union(*self.subshell(script, into, shell, aside))
        if stage.redirects.stdout is not None:
            place = replace(place, stdout=resolve(stage.redirects.stdout, shell.cwd))
        if isinstance(stage, Simple):
            return self._simple(stage, into, shell, place)
        into = self._open_files(stage.redirects, into, shell, place)
        if stage.kind == "subshell":
            return self.subshell(stage.body, into, shell, place)
        if stage.kind == "group":
            return self._script(stage.body, into, shell, place)
        self.redefined |= stage.kind == "function"
        place = replace(place, tested=True, obscured=place.obscured or stage.kind == "loop")
        for chain in stage.body:  # Any of them may run, and the status may be anything.
            into = into.union(*self._script([chain], into, shell, place))
        return into, into

    def _open_files(self, to: Redirects, into: set[Exit], shell: _Shell, place: Place) -> set[Exit]:
        """The redirects of a block or an inner shell, as a step of their own."""
        if not to.writes:
            return into
        opening = Simple(f"> {to.writes[0]}", ["echo"], Redirects(writes=to.writes))
        return self._simple(opening, into, shell, place)[0]

    def _simple(self, simple: Simple, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        program = unwrap(simple.words, shell.cwd)
        program = program._replace(env=(*shell.env, *program.env))
        if (script := _inner_script(program, simple.redirects.stdin)) is not None:
            inner = _Shell(program.cwd, program.env)
            inner.set_options(program.args)
            into = self._open_files(simple.redirects, into, shell, place)
            exits = self.subshell(
                parse(script, place.depth), into, inner, replace(place, tested=False)
            )
        else:
            number = self._add(program, simple, into, shell, place)
            exits = self._builtin(program, number, shell)
        if program.name == "exit" or (simple.words[:1] == ["exec"] and simple.words[1:]):
            shell.left[0].update(exits[0])
            shell.left[1].update(exits[1])
            return set(), set()
        return exits

    def _add(
        self, program: Invocation, simple: Simple, into: set[Exit], shell: _Shell, place: Place
    ) -> int:
        if len(self.steps) >= MAX_STEPS:
            raise Unreadable(f"starts more than {MAX_STEPS} programs")
        self._order += 1
        to = simple.redirects
        writes, reads = (tuple(resolve(p, shell.cwd) for p in ps) for ps in (to.writes, to.reads))
        self.steps.append(
            Step(program, simple.text, self._order, place, writes, reads, to.stdin, to.appends)
        )
        return self.routes.add(into)

    def _builtin(self, program: Invocation, number: int, shell: _Shell) -> _Exits:
        """Apply what the program does to the shell, and give the ways in which it can end."""
        name, args = program.name, program.args
        may_pass, may_fail = name != "false", name not in _NEVER_FAIL
        if name in ("cd", "pushd", "popd"):
            folders = [arg for arg in args if not arg.startswith("-")]
            shell.cwd = resolve(folders[0] if folders else UNKNOWN, shell.cwd)
            may_fail = self._cd_failed or name != "cd"
        elif name == "set":
            shell.set_options(args)
        elif name == "export":
            shell.env += args
        elif name == "exit" and args and args[0].isdigit():
            may_pass, may_fail = args[0] == "0", args[0] != "0"
        self.redefined |= name in ("alias", "trap")
        return {(number, True)} if may_pass else set(), {(number, False)} if may_fail else set()


def _inner_script(program: Invocation, stdin: str | None) -> str | None:
    if program.name not in SHELLS or any(re.fullmatch(r"-[a-z]*n[a-z]*", a) for a in program.args):
        return None
    for flag, script in zip(program.args, program.args[1:], strict=False):
        if re.fullmatch(r"-[a-z]*c[a-z]*", flag):
            return script
    return stdin
