"""The changes to files that a step of a shell command stands for."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from troth.contract_verifier._patches import patch_changes
from troth.contract_verifier._paths import UNKNOWN, is_pattern, resolve
from troth.contract_verifier._shell import git
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.fetches import files_written
from troth.contract_verifier._shell.programs import has_flag, operands
from troth.contract_verifier._shell.scripts import Files, read_code, written_text
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.tasks import Task, purpose_of, task_of
from troth.contract_verifier._shell.trials import is_by_product, is_trial
from troth.contract_verifier._shell.variables import TEMPORARY
from troth.contract_verifier._shell.wrappers import IN_CONTAINER, Invocation, unwrap
from troth.contract_verifier._story import Change, Moment

_FILE_OPERATIONS = {"rm", "unlink", "mv", "cp", "ln", "tee", "touch", "truncate", "sort"}
_NEVER_WRITE = (known.HARMLESS | {*known.VIEWERS, *known.SEARCHERS}) - {"sed", "awk", "sort"}
_GIVES_SCRIPT = re.compile(r"-\w*[ef]|--(?:expression|file)")
_FILE_NAME = re.compile(r"\w\.[A-Za-z]+$")
_TASK_FILES = ("Makefile", "package.json", "justfile", "Justfile", "mise.toml", "Taskfile.yml")
_MAX_NESTING = 4


def redirected_changes(step: Step, when: Moment) -> Iterator[Change]:
    if not step.writes:
        return
    printed = _printed(step) if len(step.writes) == 1 else None
    for path in step.writes:
        template = Change(when, None, "write", certain=not step.fate.may_skip, by=step.text)
        text = printed if path == step.place.stdout else None
        yield _at(template, path, "", **_written(text, appends=step.appends))


def _written(text: str | None, *, appends: bool) -> dict[str, str | None]:
    """Text that is added is a passage that replaces nothing."""
    return {"text": text, "replaced": "" if appends and text is not None else None}


def _printed(step: Step) -> str | None:
    name, args = step.program.name, step.program.args
    if name == "echo" and not "".join(args[:1]).startswith("-"):
        line = " ".join(args)
        return None if "\\" in line or UNKNOWN in line or _has_glob(step) else f"{line}\n"
    if name == "printf" and len(args) == 1 and not re.search(rf"%|\\[^n]|{UNKNOWN}", args[0]):
        return args[0].replace("\\n", "\n")
    if (name, *args) in (("cat", "/dev/null"), ("echo", "-n"), ("echo", "-n", "")):
        return ""
    return None if args else {"cat": step.stdin, "true": "", ":": ""}.get(name)


def _has_glob(step: Step) -> bool:
    """Whether the shell would put file names in place of a word."""
    return is_pattern(re.sub(r"""'[^']*+'|"[^"]*+\"""", "", step.text))


def program_changes(
    step: Step, when: Moment, files: Files, rewrote: bool | None = None
) -> list[Change]:
    """What the program itself does.

    `files` holds each file's changes so far, and `rewrote` is what the output says of this step.
    """
    program = step.program
    if rewrote is False and program.file not in files:
        return []
    is_own = program.file in files
    if program.name in _NEVER_WRITE and not is_own:
        return []
    certain = step.fate.may_pass and not step.fate.may_skip
    template = Change(when, None, certain=certain, by=step.text)
    changes = None if is_own else _changes(program, template, _Input(step, files))
    if changes is None:
        changes = _unseen(step, replace(template, certain=False), files)
    if rewrote:
        named = [c for c in changes if c.path and c.cause == "tool"] or [template]
        changes = [replace(change, cause="tool", certain=True) for change in named]
    if changes and IN_CONTAINER in program.env:
        return [replace(template, cause="unseen", certain=False)]
    if works_in_mktemp(program):
        return [change for change in changes if change.path]
    return changes


def taken_on_trust(step: Step, when: Moment) -> list[Change]:
    """What a step that is told as changing nothing could have done, if it can write at all."""
    program = step.program
    is_inert = program.name in _NEVER_WRITE or program.name in ("git", "sed", "awk", "find")
    if (is_inert and not known.is_compiler(program.name)) or works_in_mktemp(program):
        return []
    return [
        Change(when, None, "modify", "unseen" if task_of(program) else "tool", False, by=step.text)
    ]


def works_in_mktemp(program: Invocation) -> bool:
    """Whether it starts in a folder that its command made, and is pointed at nothing else."""
    return program.cwd.startswith(TEMPORARY) and not any(
        UNKNOWN in word or ".." in word.split("/") or re.search(r"(?:^|=)/(?!tmp/mktemp)", word)
        for word in (*program.prefix[-1:], *program.args)
    )


class _Input:
    """The text that a program is given, where the command or the run shows it."""

    def __init__(self, step: Step | None, files: Files) -> None:
        self.stdin = step.stdin if step else None
        self.files = files
        self._redirected = step.reads if step else ()

    def patch(self, named: list[str]) -> str | None:
        sources = [*named, *self._redirected]
        if not sources:
            return self.stdin
        pieces, whole = written_text(sources[0], self.files)
        return pieces[0] if whole and len(pieces) == len(sources) == 1 else None


def _at(template: Change, path: str, cwd: str, **fields: Any) -> Change:
    path = resolve(path, cwd)
    anywhere = posixpath.basename(path) in (UNKNOWN, "{}") and not path.startswith(TEMPORARY)
    return replace(template, path=None if anywhere else path, exact=not is_pattern(path), **fields)


def _unseen(step: Step, template: Change, files: Files) -> list[Change]:
    """A program of unknown effect. Code that plainly writes is suspected of the files it names."""
    program = step.program
    pieces, whole = written_text(program.file, files)
    readings = [read_code(code) for code in (*pieces, step.stdin or "", " ".join(program.args))]
    in_view = _code_is_in_view(step, whole=whole)
    modules = {name for reading in readings for name in reading.imports}
    loaded = [resolve(m + end, program.cwd) for m in modules for end in ("", ".py", ".js")]
    loads_writer = any(read_code(c).writes for path in loaded for c in written_text(path, files)[0])
    if in_view and not loads_writer and all(reading.harmless for reading in readings):
        return []
    task = task_of(program)
    is_new = any(c.kind != "modify" for c in files.get(program.file or "", ())[:1])
    is_own = is_new or bool(task and _is_redefined(task, files))
    unlikely = not loads_writer and is_trial(program, readings, in_view=in_view, own=is_own)
    writers = [reading for reading in readings if reading.writes]
    unlikely &= all(r.in_temporary or (r.paths and not r.roams) for r in writers)
    named = {resolve(path, program.cwd): reading for reading in writers for path in reading.paths}
    changes = [replace(template, cause="unseen", unlikely=unlikely)]
    for path, reading in named.items():
        is_output = unlikely and is_by_product(path, program, reading, files)
        changes.append(_at(template, path, "", kind="write", unlikely=is_output))
    return [*changes, replace(template, unlikely=unlikely)] if writers and not named else changes


def _code_is_in_view(step: Step, *, whole: bool) -> bool:
    """Whether it is Python or JavaScript, all of which the record has."""
    program = step.program
    if program.file and program.name not in ("python", "node"):
        return whole and program.file.endswith((".py", ".js", ".mjs", ".cjs", ".ts"))
    inline = has_flag(program.args[:3], "c" if program.name == "python" else "ep", "--eval")
    return program.name in ("python", "node") and (inline or step.stdin is not None)


def _changes(
    program: Invocation, template: Change, given: _Input, depth: int = 0
) -> list[Change] | None:
    """None when the program's effect is not known."""
    name, args, cwd = program.name, program.args, program.cwd
    if known.edits_in_place(name, args):
        return [_at(template, path, cwd) for path in _edited_in_place(name, args) or [UNKNOWN]]
    if name in _FILE_OPERATIONS:
        return _file_operation(program, template, given.stdin)
    if name in ("find", "xargs"):
        return _for_each_file(program, template, depth) if depth < _MAX_NESTING else None
    if name == "git":
        return _git(git.subcommand(program), template, given)
    if name in ("patch", "apply_patch", "applypatch"):
        return _patch(program, template, given)
    if name in ("curl", "wget"):
        saved = files_written(program)
        return None if saved is None else [_at(template, p, cwd, kind="write") for p in saved]
    if name in _NEVER_WRITE or name == "sed":
        return []
    if (rewrites := known.rewrites(name, args)) is not None:
        return _formatted(program, replace(template, cause="tool")) if rewrites else []
    if known.leaves_source_alone(name, args):
        return []
    task = task_of(program)
    return _task(task, template, given.files) if task else None


def _edited_in_place(name: str, args: tuple[str, ...]) -> list[str]:
    kept, scripted, rest = list[str](), False, iter(args)
    for arg in rest:
        if _GIVES_SCRIPT.fullmatch(arg) or (name == "perl" and re.fullmatch(r"-\w*E", arg)):
            scripted = next(rest, None) is not None
        elif arg.startswith(("--expression=", "--file=")):
            scripted = True
        elif not (kept[-1:] == ["-i"] and re.fullmatch(r"\.\w+|inplace", arg)):  # BSD's suffix.
            kept.append(arg)
    return operands(tuple(kept), "-F -v")[0 if scripted else 1 :]


def _formatted(program: Invocation, template: Change) -> list[Change]:
    named = operands(program.args, "--config -c --line-length")
    named = named[named[:1] in (["format"], ["check"]) :]
    if program.name in known.REWRITERS and named and all(map(_FILE_NAME.search, named)):
        return [_at(template, path, program.cwd) for path in named]
    return [template]


def _task(task: Task, template: Change, files: Files) -> list[Change] | None:
    purposes = {purpose_of(name) for name in task.names}
    if "rewrites" in purposes or {"--fix", "--write"} & set(task.args):
        return [replace(template, cause="tool")]
    return None if _is_redefined(task, files) or "unknown" in purposes else []


def _is_redefined(task: Task, files: Files) -> bool:
    definitions = (name for name in _TASK_FILES if re.fullmatch(task.defined_in, name))
    return any(resolve(name, task.cwd) in files for name in definitions)


def _patch(program: Invocation, template: Change, given: _Input) -> list[Change]:
    name, args, cwd = program.name, program.args, program.cwd
    if "--dry-run" in args:
        return []
    if has_flag(args, "R", "--reverse"):
        return [replace(template, cause="restore")]
    named = operands(args, "-p -i -F -z")
    inputs = [value for flag, value in pairwise(args) if flag == "-i"]
    if name == "patch" and named:
        return [_at(template, named[0], cwd)]
    if name.endswith("patch") and named:
        text: str | None = named[0]
    else:
        text = given.patch([resolve(path, cwd) for path in named or inputs])
    is_moved = has_flag(args, "do", "--directory", "--output", "--include", "--exclude")
    strips_more = re.search(r"(?:^| )-p ?[2-9]", " ".join(args[:9]))
    if not text or is_moved or strips_more:
        return [template]
    return patch_changes(text, template, cwd) or [template]


def _file_operation(
    program: Invocation, template: Change, stdin: str | None = None
) -> list[Change] | None:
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
            empties = re.search(r"(?:-s ?|--size[= ])0(?: |$)", " ".join(args[:9]))
            text = stdin if name == "tee" else "" if empties else None
            contents = _written(text, appends=name == "tee" and has_flag(args, "a", "--append"))
            written = [path for path in paths if not path.startswith("/dev/")]
            return [_at(template, path, cwd, kind="write", **contents) for path in written]
    if len(paths) < 2 or has_flag(args, "t", "--target"):
        return [template]
    *sources, target = paths
    into_folder = len(sources) > 1 or posixpath.basename(target) in ("", ".", "..", "tmp")
    changes = []
    for source in sources:
        to = posixpath.join(target, posixpath.basename(source)) if into_folder else target
        if name == "mv":
            changes.append(_at(template, source, cwd, kind="delete", moved_to=resolve(to, cwd)))
        changes.append(_at(template, to, cwd, kind="write", text={"/dev/null": ""}.get(source)))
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
        starts = [at for at, arg in enumerate(args, 1) if arg in ("-exec", "-execdir")]
        if len(starts) > _MAX_NESTING:
            return None
        for start in starts:
            end = next((i for i in range(start, len(args)) if args[i] in (";", "+")), None)
            commands.append([word.replace("{}", each) for word in args[start:end]])
    changes: list[Change] = []
    for words in commands:
        found = _changes(unwrap(words, program.cwd), template, _Input(None, {}), depth + 1)
        if found is None:
            return None
        changes += found
    return changes


def _git(command: Invocation, template: Change, given: _Input) -> list[Change] | None:
    verb, args = command.name, command.args
    effect = git.effect_of(verb, args)
    if effect == "none":
        return []
    if verb in ("rm", "mv"):
        changes = _file_operation(command, template) or []
        overwrites = has_flag(args, "f", "--force")
        return [
            c if overwrites or c.kind != "write" else replace(c, kind="create") for c in changes
        ]
    if verb == "apply":
        return _patch(command, template, given)
    if effect != "restore":
        return [template] if effect else None
    restore = replace(template, cause="restore")
    return [_at(restore, path, command.cwd) for path in git.files_restored(verb, args)] or [restore]
