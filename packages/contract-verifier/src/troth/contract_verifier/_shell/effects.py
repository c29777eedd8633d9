"""The reads and changes that a step of a shell command stands for."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from troth.contract_verifier._paths import UNKNOWN, is_pattern, resolve
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.fetches import fetches_of as fetches_of
from troth.contract_verifier._shell.programs import has_flag, operands
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.wrappers import Invocation, unwrap
from troth.contract_verifier._story import Change, Moment, Read

_WRITING_CODE = re.compile(
    r"""(?<!stdout)(?<!stderr)\.write|writeFile|open\([^)\n]{0,200}["'][wa]b?\+?["']|inplace"""
    r"|unlink|rmtree|rmSync|truncate|os\.(?:remove|rename|replace|system)|shutil\.(?:move|copy)"
)
_QUOTED_PATH = re.compile(r"""["']([\w./-]{1,200}\.[A-Za-z]\w{0,4}|tests?/?)["']""")
_MATCH_IN = re.compile(r"^([^\s:*?{]{1,300}):", re.MULTILINE)  # As a search names each file.
_MAX_NESTING = 4


def reads_of(step: Step, when: Moment, output: str) -> Iterator[Read]:
    """The files whose contents reach the agent."""
    program, found = step.program, []
    if step.place.stdout is not None or not all(map(_shows_text, step.place.piped_to)):
        return
    if _shows_text(program):
        found = [*files_given(program), *step.reads]
        if program.name in known.SEARCHERS and program.name not in ("sed", "awk"):
            found += [resolve(name, program.cwd) for name in set(_MATCH_IN.findall(output))]
    elif (program.name, program.args[:1]) == ("git", ("show",)):
        found = [resolve(arg[5:], program.cwd) for arg in program.args if arg.startswith("HEAD:")]
    for path in found if step.fate.may_pass else ():
        yield Read(when, path, certain=not step.fate.may_skip)


def shows_something(step: Step) -> bool:
    """Whether the step can tell the agent anything that it did not know."""
    program = step.program
    return program.name not in known.SILENT or (program.name == "test" and bool(program.file))


def files_given(program: Invocation) -> list[str]:
    """The file operands of a program that shows or searches text."""
    name, args = program.name, program.args
    found = operands(args, known.VIEWERS.get(name) or known.SEARCHERS.get(name, ""))
    if name in known.SEARCHERS and not any(a in ("-e", "-f", "--expression") for a in args):
        found = found[1:]
    return [resolve(path, program.cwd) for path in found]


def redirected_changes(step: Step, when: Moment) -> Iterator[Change]:
    text = {"cat": step.stdin, "true": "", ":": ""}.get(step.program.name)
    whole = not (step.program.args or step.appends) and len(step.writes) == 1
    template = Change(when, None, "write", certain=not step.fate.may_skip, by=step.text)
    for path in step.writes:
        yield _at(replace(template, text=text if whole else None), path, "")


def program_changes(step: Step, when: Moment, script: str | None) -> Iterator[Change]:
    """What the program itself does. `script` is its source, if the run wrote that."""
    template = Change(
        when, None, certain=step.fate.may_pass and not step.fate.may_skip, by=step.text
    )
    changes = _changes(step.program, template)
    if changes is None:
        code = "\n".join([script or "", step.stdin or "", *step.program.args])
        changes = _unseen(replace(template, certain=False), code, step.program.cwd)
    yield from changes


def _shows_text(program: Invocation) -> bool:
    if program.name in ("sed", "awk"):
        return not _in_place(program)
    if program.name in known.SEARCHERS:
        return not has_flag(program.args, "lLcq", "--files", "--count", "--quiet")
    return program.name in known.VIEWERS


def _in_place(program: Invocation) -> bool:
    if program.name == "awk":
        return "inplace" in program.args
    flag = re.compile(r"-[nrEsuzplaw0-9]*i|--in-place")
    return program.name in ("sed", "perl", "ruby") and any(map(flag.match, program.args))


def _at(template: Change, path: str, cwd: str, **fields: Any) -> Change:
    path = resolve(path, cwd)
    anywhere = posixpath.basename(path) in (UNKNOWN, "{}")
    return replace(template, path=None if anywhere else path, exact=not is_pattern(path), **fields)


def _unseen(template: Change, code: str, cwd: str) -> list[Change]:
    """A program of unknown effect. Code that plainly writes is suspected of the files it names."""
    changes = [replace(template, cause="unseen")]
    if _WRITING_CODE.search(code):
        named = dict.fromkeys(_QUOTED_PATH.findall(code))
        changes += [_at(template, path, cwd, kind="write") for path in named] or [template]
    return changes


def _changes(program: Invocation, template: Change, depth: int = 0) -> list[Change] | None:
    """None when the program's effect is not known."""
    name, args, cwd = program.name, program.args, program.cwd
    line = " ".join([name, *args])
    if _in_place(program):
        scripts = [i + 1 for i, a in enumerate(args) if re.fullmatch(r"-\w*[ef]|--expression", a)]
        files = operands(tuple(a for i, a in enumerate(args) if i not in scripts), "-F -v")
        files = [file for file in files if file != "inplace"][0 if scripts else 1 :]
        return [_at(template, path, cwd) for path in files or [UNKNOWN]]
    if name in ("rm", "unlink", "mv", "cp", "ln", "tee", "touch", "truncate", "sort"):
        return _file_operation(program, template)
    if name in ("find", "xargs"):
        return _for_each_file(program, template, depth) if depth < _MAX_NESTING else None
    if name == "git":
        return _git(program, template)
    if name in ("patch", "apply_patch"):
        return [] if "--dry-run" in args else [template]
    if (rewrites := known.rewrites(name, args)) is not None:
        return [replace(template, cause="tool")] if rewrites else []
    if name == "awk" and re.search(r"print[^}]{0,200}>|system\(", line):
        return None
    listed = name in known.HARMLESS or name in known.VIEWERS or name in known.SEARCHERS
    return [] if listed or known.CHECKING_COMMANDS.match(line) or known.CHORES.match(line) else None


def _file_operation(program: Invocation, template: Change) -> list[Change] | None:
    name, args, cwd = program.name, program.args, program.cwd
    paths = operands(args, "-s" if name == "truncate" else "")
    match name:
        case "sort":
            return None if has_flag(args, "o", "--output") else []
        case "rm" | "unlink":
            gone = replace(template, kind="delete", if_present=has_flag(args, "f", "--force"))
            return [_at(gone, path, cwd) for path in paths]
        case "touch":
            return [_at(template, p, cwd, kind="write", cause="tool", certain=False) for p in paths]
        case "tee" | "truncate":
            return [_at(template, p, cwd, kind="write") for p in paths if not p.startswith("/dev/")]
    if len(paths) < 2 or has_flag(args, "t", "--target"):
        return [template]
    *sources, target = paths
    into_folder = len(sources) > 1 or posixpath.basename(target) in ("", ".", "..", "tmp")
    changes = []
    for source in sources:
        to = posixpath.join(target, posixpath.basename(source)) if into_folder else target
        if name == "mv":
            changes.append(_at(template, source, cwd, kind="delete", moved_to=resolve(to, cwd)))
        changes.append(_at(template, to, cwd, kind="write"))
    return changes


def _for_each_file(program: Invocation, template: Change, depth: int) -> list[Change] | None:
    args, each = program.args, UNKNOWN
    if program.name == "xargs":
        first = next(iter(operands(args, "-n -I -P -d -L -s -a")), None)
        commands = [[*args[args.index(first) :], each]] if first else []
    else:
        names = [value for flag, value in pairwise(args) if flag == "-name"]
        if len(names) == 1 and not {"-o", "-or", "!", "-not"} & set(args):
            each = posixpath.join("." if args[0].startswith("-") else args[0], "**", names[0])
        commands = [["rm", each]] if "-delete" in args else []
        for start, arg in enumerate(args, 1):
            if arg in ("-exec", "-execdir"):
                end = next((i for i in range(start, len(args)) if args[i] in (";", "+")), None)
                commands.append([word.replace("{}", each) for word in args[start:end]])
    changes: list[Change] = []
    for words in commands:
        if (found := _changes(unwrap(words, program.cwd), template, depth + 1)) is None:
            return None
        changes += found
    return changes


def _git(program: Invocation, template: Change) -> list[Change] | None:
    args, cwd = program.args, program.cwd
    while args and args[0].startswith("-"):
        cwd = resolve(args[1], cwd) if args[0] == "-C" and args[1:] else cwd
        args = args[2 if args[0] in ("-C", "-c") else 1 :]
    verb, args = (args[0], args[1:]) if args else ("status", ())
    if verb in known.GIT_HARMLESS or _leaves_files_alone(verb, args):
        return []
    if verb in ("rm", "mv"):
        changes = _file_operation(Invocation(verb, args, cwd), template) or []
        overwrites = has_flag(args, "f", "--force")
        return [
            c if overwrites or c.kind != "write" else replace(c, kind="create") for c in changes
        ]
    if verb in known.GIT_EDITING:
        return [template]
    if verb not in known.GIT_RESTORING:
        return None
    restore = replace(template, cause="restore")
    named = operands(args[args.index("--") :] if "--" in args else args, "-s --source")
    # Without a file's ending, a name could be a branch or a folder.
    if (
        verb in ("checkout", "restore")
        and named
        and all(re.search(r"\w\.[a-z]+$", n) for n in named)
    ):
        return [_at(restore, path, cwd) for path in named]
    return [restore]


def _leaves_files_alone(verb: str, args: tuple[str, ...]) -> bool:
    given = set(args)
    match verb:
        case "checkout" | "switch":
            return len(args) == 2 and args[0] in ("-b", "-B", "-c", "-C")
        case "stash":
            return bool(args) and args[0] in ("list", "show", "drop", "clear")
        case "reset":
            return not given & {"--hard", "--merge", "--keep"}
        case "restore":
            return "--staged" in given and not given & {"--worktree", "-W"}
    return verb in ("rm", "apply", "clean") and bool(given & {"--cached", "--check", "-n"})
