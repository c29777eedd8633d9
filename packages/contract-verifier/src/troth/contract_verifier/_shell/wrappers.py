"""Finds the program behind `env`, `timeout`, `uv run`, `python -m` and their like."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from troth.contract_verifier._paths import UNKNOWN, resolve
from troth.contract_verifier._shell.tasks import purpose_of

SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
IN_CONTAINER = "container=1"  # In `env`: its paths are not the host's.
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?(?:\.exe)?|py")
_OPTIMISED = re.compile(r"-[BEIPSbdqsuv]*O")
_SCRIPT_FILE = re.compile(r".*\.(?:[cm]?[jt]sx?|go|java)")
_BARE_SCRIPT = re.compile(r"[\w.-]+\.(?:py|sh|rb|php|[cm]?[jt]s)")
# Programs of a package that `yarn NAME` and its like start, unless a script has that name.
_PACKAGE_PROGRAMS = re.compile(
    r"jest|vitest|mocha|ava|jasmine|playwright|tsc|eslint|turbo|nx|biome"
)


class _Wrapper(Struct, frozen=True):
    valued: str = ""  # Options that take the next word.
    chdir: str = ""  # Those of them that name a working folder.
    verbs: tuple[str, ...] = ("",)  # What may come next, with options around each word.
    operands: int = 0  # Words between the options and the program.


_UV_OPTIONS = (
    "--with --with-requirements --with-editable --from --python -p --project --package --extra "
    "--group --only-group --no-group --env-file --index --cache-dir"
)
_CONTAINER_OPTIONS = (
    "-f --file -p --project-name --profile --env-file -e --env -u --user -w --workdir -v --volume "
    "--mount --name --network --platform --entrypoint --index"
)
_ALIASES = {"gsed": "sed", "gawk": "awk", "ggrep": "grep", "nodejs": "node", "fdfind": "fd"}
_LONGEST_OPTION = 300
_RUN = ("run",)
_WRAPPERS = {
    "env": _Wrapper("-u --unset", "-C --chdir"),
    "timeout": _Wrapper("-s --signal -k --kill-after", operands=1),
    "gtimeout": _Wrapper("-s --signal -k --kill-after", operands=1),
    "time": _Wrapper("-f -o"),
    "nice": _Wrapper("-n"),
    "sudo": _Wrapper("-u -g", "-D"),
    "stdbuf": _Wrapper("-i -o -e"),
    "xvfb-run": _Wrapper("-n -s"),
    "dotenv": _Wrapper("-e -f", verbs=("run", "")),
    "direnv": _Wrapper(verbs=("exec",), operands=1),
    "rustup": _Wrapper(verbs=_RUN, operands=1),
    "coverage": _Wrapper("--source --rcfile --include --omit --data-file", verbs=_RUN),
    "uv": _Wrapper(_UV_OPTIONS, "--directory", ("run", "tool run")),
    "uvx": _Wrapper(_UV_OPTIONS, "--directory"),
    "poetry": _Wrapper("-P --project", "-C --directory", _RUN),
    "nix": _Wrapper(verbs=("develop", "shell")),
    "rtk": _Wrapper(verbs=("proxy", "")),
    "npm": _Wrapper("-w --workspace --package", "--prefix", ("exec", "x")),
    "pnpm": _Wrapper("-F --filter", "-C --dir", ("exec", "dlx", "run", "")),
    "yarn": _Wrapper("", "--cwd", ("exec", "dlx", "run", "")),
    "bun": _Wrapper("", "--cwd", ("x", "run", "")),
    "mise": _Wrapper("", "-C --cd", ("exec", "x")),
    **dict.fromkeys(("npx", "bunx", "pnpx"), _Wrapper("-p --package -w --workspace")),
    **dict.fromkeys(("nyc", "c8"), _Wrapper("-r --reporter")),
    **dict.fromkeys(
        ("conda", "mamba", "micromamba"), _Wrapper("-n --name -p --prefix", "--cwd", _RUN)
    ),
    **dict.fromkeys(("command", "builtin", "exec", "nohup", "cross-env", "corepack"), _Wrapper()),
    **dict.fromkeys(("pipenv", "pdm", "hatch", "rye", "pixi", "pipx"), _Wrapper("-e", verbs=_RUN)),
    **dict.fromkeys(("bundle", "composer", "rbenv", "pyenv", "asdf"), _Wrapper(verbs=("exec",))),
    **dict.fromkeys(
        ("docker", "podman"),
        _Wrapper(_CONTAINER_OPTIONS, "", ("compose run", "compose exec", "exec", "run"), 1),
    ),
    "docker-compose": _Wrapper(_CONTAINER_OPTIONS, "", ("run", "exec"), 1),
}
# Each with its options that take the next word, and those that give code in place of a script.
_INTERPRETERS = {
    **dict.fromkeys(
        ("node", "tsx", "ts-node"),
        ("-r --require --import --loader --env-file --test-reporter", r"-[ep]|--(?:eval|print).*"),
    ),
    "ruby": ("-I -r", r"-[a-z]*e|-[a-z]*[ic].*"),
    "perl": ("-I", r"-[a-z0-9]*[eE]|-[a-z0-9]*[ic].*"),
    "php": ("-d -c", r"-[rlS]"),
    **dict.fromkeys(("lua", "Rscript", "julia", "pwsh", "tclsh"), ("", r"-[ec]|-Command")),
    **dict.fromkeys(SHELLS, ("-o", r"-[a-z]*[cns][a-z]*|\+.*")),
}


class Invocation(NamedTuple):
    """A program as it is really started.

    Attributes:
        name: The program's bare name, or a Python module's.
        file: The file that it is loaded from, if the command says or the folder could hold it.
        prefix: The words before `args`, as they were written.
    """

    name: str
    args: tuple[str, ...]
    cwd: str
    file: str | None = None
    env: tuple[str, ...] = ()
    prefix: tuple[str, ...] = ()


def is_interpreter(program: Invocation) -> bool:
    """Whether it runs code that is given in the command, or on its standard input."""
    if program.name in ("deno", "bun"):
        return program.args[:1] in (("eval",), ("-e",), ("--eval",), ("-p",), ("-",))
    return program.name in _INTERPRETERS or program.name in ("python", "eval", "ipython")


def unwrap(given: Sequence[str], cwd: str) -> Invocation:
    env: list[str] = []
    # Patterns for options may take time that grows with the square of their length.
    words = [
        w if len(w) < _LONGEST_OPTION or w[0] != "-" else w[:_LONGEST_OPTION] + UNKNOWN
        for w in given
    ]
    file, at = None, 0
    while at < len(words):
        word = words[at]
        name = word.rpartition("/")[2]
        if "=" in word and _ASSIGNMENT.match(word):
            env.append(word)
            at += 1
        elif name in _WRAPPERS and (inner := _wrapped(name, words, at, cwd)):
            env += [IN_CONTAINER] if name.startswith(("docker", "podman")) else []
            at, cwd = inner
        elif (is_python := name[:2] == "py" and _PYTHON.fullmatch(name)) and (
            target := _python_target(words, at + 1)
        ):
            if any(map(_OPTIMISED.match, words[at + 1 : target[0] + 1])):
                env.append("PYTHONOPTIMIZE=1")
            at, words[target[0]], is_module = target
            file = resolve(words[at].replace(".", "/") + ".py" if is_module else words[at], cwd)
        elif script := _script_at(name, words, at + 1):
            at, file = script, resolve(words[script], cwd)
        else:
            # A wrapper such as `uv run` finds a script in the folder, where the shell would not.
            is_file = "/" in word or (at and file is None and _BARE_SCRIPT.fullmatch(word))
            file = resolve(word, cwd) if is_file else file
            args, cwd = _verb_first(name, tuple(words[at + 1 :]), cwd)
            name = "python" if is_python else _ALIASES.get(name) or name.partition("@")[0] or name
            return Invocation(name, args, cwd, file, tuple(env), tuple(given[: at + 1]))
    return Invocation("export" if env else "true", (), cwd, env=tuple(env))


def _wrapped(name: str, words: list[str], at: int, cwd: str) -> tuple[int, str] | None:
    """Where the program behind a wrapper is named, and its working folder."""
    wrapper, start = _WRAPPERS[name], at
    if name == "command" and words[at + 1 : at + 2] in (["-v"], ["-V"]):
        return None
    at, cwd = _after_options(words, at + 1, wrapper, cwd)
    for verb in wrapper.verbs:
        end, folder = at, cwd
        for word in verb.split():
            if words[end : end + 1] != [word]:
                break
            end, folder = _after_options(words, end + 1, wrapper, folder)
        else:
            end += wrapper.operands
            if name == "mise" and "--" in words[end : end + 9]:
                end = words.index("--", end) + 1
            if name == "nix":
                flags = [
                    i for i, w in enumerate(words[at : at + 9], at) if w in ("-c", "--command")
                ]
                end = flags[0] + 1 if flags else len(words)
            starts = _starts_program(name, verb, words[start:end], "".join(words[end : end + 1]))
            return (end, folder) if starts else None
    return None


def _starts_program(name: str, verb: str, before: list[str], program: str) -> bool:
    if name in ("pnpm", "yarn", "bun") and verb in ("", "run"):
        return bool(_PACKAGE_PROGRAMS.fullmatch(program))
    if name in ("pipenv", "pdm", "hatch", "rye", "pixi"):
        is_task = re.fullmatch(r"[\w:-]+", program) and purpose_of(program) != "unknown"
        return not is_task or program in ("pytest", "mypy", "pyright", "flake8", "coverage")
    if name in ("docker", "podman", "docker-compose"):
        options = {word.partition("=")[0] for word in before}
        # Without a mount, an image holds the code as it was when it was built.
        sees_code = (
            verb != "run" or name == "docker-compose" or options & {"-v", "--volume", "--mount"}
        )
        return bool(program and sees_code and not options & {"-d", "--detach", "--entrypoint"})
    return bool(program) or name in ("env", "exec", "time")


def _after_options(words: list[str], at: int, wrapper: _Wrapper, cwd: str) -> tuple[int, str]:
    while at < len(words) and words[at].startswith("-"):
        option, joined, value = words[at].partition("=")
        at += 1
        if not joined and option in f"{wrapper.valued} {wrapper.chdir}".split():
            value, at = "".join(words[at : at + 1]), at + 1
        if option in wrapper.chdir.split():
            cwd = resolve(value, cwd)
    return at, cwd


def _python_target(words: list[str], at: int) -> tuple[int, str, bool] | None:
    """Where the module or script is named, its name, and whether it is a module."""
    while at < len(words):
        word = words[at]
        if not word.startswith("-"):
            return at, word, False
        if module := re.fullmatch(r"-[BEIOPSbdqsuv]*m(.*)", word):
            if module[1]:
                return at, module[1], True
            return (at + 1, words[at + 1], True) if at + 1 < len(words) else None
        if not re.fullmatch(r"-[BEIOPSbdqsuv]+|-[WX].*|-3[\d.]*", word):
            return None
        at += 2 if word in ("-W", "-X") else 1
    return None


def _script_at(name: str, words: list[str], at: int) -> int | None:
    """Where the script is named that an interpreter other than Python is given."""
    if name in ("go", "deno", "bun", "java"):
        at += words[at : at + 1] == ["run"]
        at = next((i for i in range(at, len(words)) if not words[i].startswith("-")), len(words))
        return at if at < len(words) and _SCRIPT_FILE.fullmatch(words[at]) else None
    if name not in _INTERPRETERS:
        return None
    valued, inline = _INTERPRETERS[name]
    while at < len(words) and words[at].startswith(("-", "+")):
        word = words[at]
        if word in ("-", "--test", "--check") or re.fullmatch(inline, word):
            return None
        at += 2 if word in valued.split() or (name in SHELLS and word.endswith("o")) else 1
    return at if at < len(words) and words[at] != UNKNOWN else None


def _verb_first(name: str, args: tuple[str, ...], cwd: str) -> tuple[tuple[str, ...], str]:
    """Moves aside what some programs allow before their verb."""
    if name == "cargo":
        options = next((i for i, a in enumerate(args) if not a.startswith(("+", "-"))), 0)
        kept = (arg for arg in args[:options] if not arg.startswith("+"))
        return (*args[options : options + 1], *kept, *args[options + 1 :]), cwd
    if name == "go" and "-C" in args[:2] and len(args) > (at := args.index("-C")) + 1:
        return (*args[:at], *args[at + 2 :]), resolve(args[at + 1], cwd)
    if name in ("node", "tsx") and "--test" in args:
        return ("--test", *(arg for arg in args if arg != "--test")), cwd
    return args, cwd
