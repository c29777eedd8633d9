"""Follows a command as the shell would, and lists the programs that it starts."""

import functools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from troth.contract_verifier._paths import UNKNOWN, resolve
from troth.contract_verifier._shell.complaints import with_complaints
from troth.contract_verifier._shell.flat import plain_words
from troth.contract_verifier._shell.homes import spelt_out
from troth.contract_verifier._shell.routes import START, Exit, Fate, Routes
from troth.contract_verifier._shell.shapes import (
    MAX_STEPS,
    Block,
    Chain,
    Pipeline,
    Redirects,
    Script,
    Simple,
    Unreadable,
)
from troth.contract_verifier._shell.syntax import parse
from troth.contract_verifier._shell.variables import Variables, agreed, assigned, expand, expand_all
from troth.contract_verifier._shell.wrappers import SHELLS, Invocation, unwrap
from troth.contract_verifier._story import Command

_NEVER_FAIL = {"true", ":", "echo", "printf", "export", "set", "pwd"}
_SETTING_VARIABLES = {
    "read",
    "unset",
    "eval",
    "mapfile",
    "readarray",
    "let",
    "getopts",
    "source",
    ".",
}
_ACTING_ON_THE_SHELL = {*SHELLS, *_NEVER_FAIL, "false", "exit", "alias", "trap", "cd"}
_ANYTHING = Fate(may_pass=True, may_fail=True, may_skip=True)
_Exits = tuple[set[Exit], set[Exit]]  # After success, and after failure.
_LONGEST_REMEMBERED = 500


class Place(NamedTuple):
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


class Step(NamedTuple):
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


_unwrapped = functools.lru_cache(maxsize=1024)(unwrap)
_TOP = Place()
_LONE_FATES = {
    True: Fate(may_pass=True, may_fail=False, may_skip=False),
    False: Fate(may_pass=False, may_fail=True, may_skip=False),
    None: Fate(may_pass=True, may_fail=True, may_skip=False),
}


@dataclass(slots=True)
class _Shell:
    cwd: str
    env: tuple[str, ...] = ()
    errexit: bool = False
    pipefail: bool = False
    variables: Variables = field(default_factory=dict)  # Replaced, never changed in place.
    previous: str = UNKNOWN
    pushed: tuple[str, ...] = ()
    left: _Exits = field(default_factory=lambda: (set(), set()))

    def child(self) -> "_Shell":
        options = self.errexit, self.pipefail
        return _Shell(self.cwd, self.env, *options, self.variables, self.previous, self.pushed)

    def path(self, word: str) -> str:
        return resolve(expand(word, self.variables, self.cwd), self.cwd)

    def program(self, stage: Simple | Block) -> Invocation:
        words = stage.words if isinstance(stage, Simple) else [UNKNOWN]
        words = expand_all(words, self.variables, self.cwd)
        is_short = sum(map(len, words)) <= _LONGEST_REMEMBERED
        program = _unwrapped(tuple(words), self.cwd) if is_short else unwrap(words, self.cwd)
        return program._replace(env=(*self.env, *program.env)) if self.env else program

    def change_folder(self, name: str, args: tuple[str, ...]) -> None:
        folders = [arg for arg in args if not arg.startswith(("-", "+"))]
        if name == "popd" and self.pushed and not args:
            target, self.pushed = self.pushed[-1], self.pushed[:-1]
        elif args == ("-",):
            target = self.previous
        else:
            target = resolve(folders[0] if folders else UNKNOWN, self.cwd)
            self.pushed += (self.cwd,) if name == "pushd" else ()
        self.previous, self.cwd = self.cwd, target

    def set_options(self, args: tuple[str, ...]) -> None:
        for flag, value in zip(args, [*args[1:], ""], strict=False):
            if re.fullmatch(r"[-+][a-z]+", flag):
                if "e" in flag or (flag.endswith("o") and value == "errexit"):
                    self.errexit = flag[0] == "-"
                if flag.endswith("o") and value == "pipefail":
                    self.pipefail = flag[0] == "-"


def steps_run(command: Command, cwd: str, folder: str = "") -> list[Step]:
    """The programs of a command that was run in the project `folder`. Raises `Unreadable`."""
    output, text = command.output or "", spelt_out(command.text, folder)
    steps = steps_of(text, cwd, command.exit_code, output, finished=command.finished)
    is_settled = not command.finished or (len(steps) == 1 and command.exit_code is not None)
    return steps if is_settled else with_complaints(steps, output)


def steps_of(
    command: str, cwd: str, exit_code: int | None, output: str = "", *, finished: bool = True
) -> list[Step]:
    """The programs that may have run, in order. Raises `Unreadable`."""
    succeeded = None if exit_code is None else exit_code == 0
    cd_failed = "cd" in command and "cd: " in output
    follow = _remembered if len(command) <= _LONGEST_REMEMBERED else _follow
    return list(follow(command, cwd, succeeded, finished, cd_failed))


def _follow(
    command: str, cwd: str, succeeded: bool | None, finished: bool, cd_failed: bool
) -> list[Step]:
    if finished and (words := plain_words(command)) and words[0] != "exec":
        program = unwrap(words, cwd)
        if program.name not in _ACTING_ON_THE_SHELL:
            fate, decides = _LONE_FATES[succeeded], succeeded is not False
            return [Step(program, command.strip(), 1, _TOP, (), (), None, False, fate, decides)]
    walk = _Walk(cd_failed=cd_failed)
    passed, failed = walk.subshell(parse(command), {START}, _Shell(cwd), _TOP)
    steps = walk.steps
    if sum(step.program.name in ("curl", "wget") for step in steps) > 1:
        steps = [step._replace(place=step.place._replace(alone=False)) for step in steps]
    if walk.redefined:
        return [step._replace(place=step.place._replace(obscured=True)) for step in steps]
    fates = on_success = walk.routes.fates(passed)
    if not succeeded:
        fates = walk.routes.fates(passed | failed if succeeded is None else failed)
    if not finished or not any(fate.may_run for fate in fates):
        return steps  # Killed or cut off, at a point that nothing shows.
    if any(s.program.name == "set" and f.may_skip for s, f in zip(steps, fates, strict=True)):
        return steps  # The routes assume options that may never have been set.
    return [
        Step(*step[:8], fate, best.passed and succeeded is not False)
        for step, fate, best in zip(steps, fates, on_success, strict=True)
        if fate.may_run
    ]


_remembered = functools.lru_cache(maxsize=1024)(_follow)  # Agents repeat their commands.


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
                behind = place._replace(background=True)
                ends = self.subshell([Chain(chain.pipelines)], into, shell, behind)
                exits = (ends[0] | ends[1], set())
            else:
                exits = self._chain(chain, into, shell, place)
        return exits

    def _chain(self, chain: Chain, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        passed, failed = into, set[Exit]()
        last, last_or = len(chain.pipelines) - 1, 0
        for index, pipeline in enumerate(chain.pipelines):
            last_or = index if pipeline.joined_by == "||" else last_or
        at_failures: Variables | None = None  # As they are wherever the chain may have broken.
        for index, pipeline in enumerate(chain.pipelines):
            here = place
            if pipeline.negated or index < last:
                here = place._replace(tested=True, excused=place.excused or index < last_or)
            if pipeline.joined_by == "||":
                before = shell.variables = agreed(shell.variables, at_failures or {})
                rescued, failed = self._pipeline(pipeline, failed, shell, here)
                passed, shell.variables = passed | rescued, agreed(before, shell.variables)
            else:
                passed, broke = self._pipeline(pipeline, passed, shell, here)
                failed = failed | broke
            if failed:
                known = shell.variables if at_failures is None else at_failures
                at_failures = agreed(known, shell.variables)
        shell.variables = shell.variables if at_failures is None else at_failures
        return passed, failed

    def _pipeline(self, pipeline: Pipeline, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        last, is_piped = pipeline.stages[-1], len(pipeline.stages) > 1
        if is_piped:
            passed, failed = self._piped(pipeline.stages, into, shell, place)
        else:
            passed, failed = self._stage(last, into, shell, place)
        is_compound = not is_piped and isinstance(last, Block) and last.kind != "subshell"
        if shell.errexit and not (place.tested or is_compound):
            shell.left[1].update(failed)
            return passed, set()
        return (failed, passed) if pipeline.negated else (passed, failed)

    def _piped(
        self, stages: list[Simple | Block], into: set[Exit], shell: _Shell, place: Place
    ) -> _Exits:
        *feeders, last = stages
        later = [shell.program(stage) for stage in stages[1:]]
        stdout = shell.path(last.redirects.stdout) if last.redirects.stdout else place.stdout
        broken: set[Exit] = set()
        first = len(self.steps)
        for index, stage in enumerate(feeders):
            if isinstance(stage, Simple) and stage.words == ["cat"] and not stage.redirects.stdout:
                after = stages[index + 1].redirects
                after.stdin = stage.redirects.stdin if after.stdin is None else after.stdin
            piped = place._replace(piped_to=(*later[index:], *place.piped_to), stdout=stdout)
            passed, failed = self._forked(stage, into, shell, piped)
            into = passed if shell.pipefail else passed | failed
            broken |= failed if shell.pipefail else set()
        passed, failed = self._forked(last, into, shell, place)
        if shell.pipefail and later[-1].name in ("tee", "tail") and len(stages) == 2:
            failed = set()  # These fail so rarely that a bad status is the other program's.
        self.steps[first:] = [s._replace(order=self._order) for s in self.steps[first:]]
        return passed, failed | broken

    def _forked(
        self, stage: Simple | Block, into: set[Exit], shell: _Shell, place: Place
    ) -> _Exits:
        inner = shell.child()
        passed, failed = self._stage(stage, into, inner, place)
        return passed | inner.left[0], failed | inner.left[1]

    def _stage(self, stage: Simple | Block, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        for script in stage.redirects.substitutions:
            aside = place._replace(depth=place.depth + 1, obscured=True, stdout=UNKNOWN)
            into = set.union(*self.subshell(script, into, shell, aside))
        if stage.redirects.stdout is not None:
            place = place._replace(stdout=shell.path(stage.redirects.stdout))
        if isinstance(stage, Simple):
            return self._simple(stage, into, shell, place)
        place = place._replace(depth=place.depth + 1)
        into = self._open_files(stage.redirects, into, shell, place)
        if stage.kind == "subshell":
            return self.subshell(stage.body, into, shell, place)
        if stage.kind == "group":
            return self._script(stage.body, into, shell, place)
        self.redefined |= stage.kind == "function"
        place = place._replace(tested=True, obscured=place.obscured or stage.kind == "loop")
        unsure = dict.fromkeys(stage.rebinds, UNKNOWN)
        for chain in stage.body:  # Any of them may run, and the status may be anything.
            shell.variables = {**shell.variables, **unsure} if unsure else shell.variables
            into = into.union(*self._script([chain], into, shell, place))
        shell.variables = {**shell.variables, **unsure}
        return into, into

    def _open_files(self, to: Redirects, into: set[Exit], shell: _Shell, place: Place) -> set[Exit]:
        """The redirects of a block or an inner shell, as a step of their own."""
        if not to.writes:
            return into
        opening = Simple(f"> {to.writes[0]}", ["echo"], Redirects(writes=to.writes))
        return self._simple(opening, into, shell, place)[0]

    def _simple(self, simple: Simple, into: set[Exit], shell: _Shell, place: Place) -> _Exits:
        program = shell.program(simple)
        if (script := _inner_script(program, simple.redirects.stdin)) is not None:
            inner = _Shell(program.cwd, program.env)
            inner.set_options(program.args)
            into = self._open_files(simple.redirects, into, shell, place)
            below = place._replace(depth=place.depth + 1, tested=False)
            exits = self.subshell(parse(script, below.depth), into, inner, below)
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
        writes, reads = tuple(map(shell.path, to.writes)), tuple(map(shell.path, to.reads))
        stdin = to.stdin and expand(to.stdin, shell.variables, shell.cwd)
        self.steps.append(
            Step(program, simple.text, self._order, place, writes, reads, stdin, to.appends)
        )
        return self.routes.add(into)

    def _builtin(self, program: Invocation, number: int, shell: _Shell) -> _Exits:
        """Apply what the program does to the shell, and give the ways in which it can end."""
        name, args = program.name, program.args
        may_pass, may_fail = name != "false", name not in _NEVER_FAIL
        if name in ("cd", "pushd", "popd"):
            shell.change_folder(name, args)
            may_fail = self._cd_failed or name != "cd"
        elif name == "set":
            shell.set_options(args)
        elif name == "export":
            shell.env = (*shell.env, *args)
            shell.variables = assigned(shell.variables, args)
        elif name in _SETTING_VARIABLES or (name == "printf" and "-v" in args):
            is_activation = name in ("source", ".") and "".join(args[:1]).endswith("activate")
            shell.variables = shell.variables if is_activation else {}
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
