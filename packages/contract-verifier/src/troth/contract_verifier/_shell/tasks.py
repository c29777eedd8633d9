"""Task runners: which tasks a command asks for, and what their names say that they do."""

import functools
import re
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from troth.contract_verifier._paths import resolve

if TYPE_CHECKING:
    from troth.contract_verifier._shell.wrappers import Invocation

# `maybe` is for names such as `ci`, which run tests in some projects.
Purpose = Literal["tests", "maybe", "inspects", "rewrites", "prepares", "unknown"]

_TESTS = re.compile(r"tests?|t|specs?|pytest|unittests?|jest|vitest|rspec|phpunit|pest")
_REWRITES = re.compile(r"fmt|format|fix|prettier|prettify|tidy|write|update|snapshots?|bless")
_PREPARES = re.compile(r"clean|install|setup|deps|init|prepare|env|db|up|down|help|list|watch")
_INSPECTS = re.compile(
    r"lint|linters?|build|compile|typecheck|types?|typing|tsc|vet|mypy|pyright|clippy|eslint"
    r"|flake8|audit|analy[sz]e|phpstan|rubocop|report"
)
_MAYBE = re.compile(r"check|checks|ci|verify|validate|all|qa|cov|cover|coverage|e2e|unit|default")
_GENERATES = re.compile(r"gen|generate|codegen|migrate|seed|data|fixtures?|record|release|deploy")


class Task(Struct, frozen=True):
    """A run of a task runner.

    Attributes:
        family: Runners of one family read the same definitions.
        args: The runner's options, written as `--filter=a`, and what it passes on.
        defined_in: A pattern for the names of the files that define the tasks.
    """

    family: str
    names: tuple[str, ...]
    args: tuple[str, ...]
    cwd: str
    defined_in: str


class _Tool(Struct, frozen=True):
    defined_in: str
    valued: str = ""  # Options that take the next word.
    chdir: str = ""  # Those of them that name a working folder.
    verbs: str = ""  # Words that may come before a task's name.
    bare: str = r".+"  # The tasks that need no verb.
    several: bool = False  # Every operand is a task.
    default: str = ""
    family: str = ""
    idle: str = ""  # Options beside `-n` with which its exit status says nothing of the tasks.


_NOT_BUILT_IN = (
    r"(?!(?:i|install|ci|add|remove|rm|up|update|upgrade|ls|list|why|info|view|outdated|audit|init"
    r"|create|exec|dlx|x|link|pack|publish|config|version|pm|{0})$)[^./]+"
)
_PACKAGE, _PROJECT = r"package\.json", r"pyproject\.toml|hatch\.toml|pixi\.toml|Pipfile"
_MAKE = _Tool(
    r"(?:GNU)?[Mm]akefile|.*\.mk",
    "-f --file -I -o -W",
    "-C --directory",
    several=True,
    default="all",
    family="make",
    idle="-i --ignore-errors -t --touch -q --question",
)
_TOOLS = {
    "make": _MAKE,
    "gmake": _MAKE,
    "just": _Tool(r"\.?[Jj]ustfile", "-f --justfile", "-d --working-directory"),
    "task": _Tool(rf"Taskfile\.ya?ml|{_PROJECT}", "-t --taskfile", "-d --dir", several=True),
    "mise": _Tool(r"\.?mise\.toml", "-j -E", "-C --cd", "run r", r"test.*|lint.*"),
    "rake": _Tool(r"Rakefile|.*\.rake", "-f", "-C", several=True, default="default"),
    "composer": _Tool(
        r"composer\.json", "", "-d --working-dir", "run run-script", r"test.*|lint.*|check|phpstan"
    ),
    "npm": _Tool(
        _PACKAGE,
        "-w --workspace --loglevel",
        "--prefix -C",
        "run run-script",
        "t|test",
        family="js",
    ),
    "pnpm": _Tool(
        _PACKAGE, "-F --filter", "-C --dir", "run", _NOT_BUILT_IN.format("store"), family="js"
    ),
    "yarn": _Tool(
        _PACKAGE, "", "--cwd", "run workspaces foreach", _NOT_BUILT_IN.format("set"), family="js"
    ),
    "bun": _Tool(
        _PACKAGE, "-F --filter", "--cwd", "run", _NOT_BUILT_IN.format("test|build"), family="js"
    ),
    "deno": _Tool(rf"deno\.jsonc?|{_PACKAGE}", "-c --config", "--cwd", "task", "(?!)"),
    "turbo": _Tool(rf"turbo\.json|{_PACKAGE}", "-F --filter", "--cwd", "run", several=True),
    "lerna": _Tool(_PACKAGE, "--scope", "", "run", "(?!)"),
    "nx": _Tool(
        rf"(?:nx|project)\.json|{_PACKAGE}", "-t --target --targets -p --projects --base", "", "run"
    ),
    "poe": _Tool(_PROJECT, "", "-C --directory"),
    "hatch": _Tool(_PROJECT, "-e --env", "", "run", "test|fmt"),
    "pdm": _Tool(_PROJECT, "", "-p --project", "run", r"test.*|lint.*"),
    "rye": _Tool(_PROJECT, "", "", "run", "test|lint|fmt"),
    **dict.fromkeys(("pipenv", "pixi"), _Tool(_PROJECT, "-e --environment", "", "run", "(?!)")),
    **dict.fromkeys(("invoke", "inv"), _Tool(r"tasks\.py", several=True, family="invoke")),
}


@functools.lru_cache(maxsize=256)
def purpose_of(name: str) -> Purpose:
    """What a name such as `test:unit` or `lint-fix` promises."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100]).lower())

    def has(kind: re.Pattern[str]) -> bool:
        return any(map(kind.fullmatch, words))

    if has(_REWRITES):
        return "inspects" if "check" in words else "rewrites"
    if has(_GENERATES):
        return "unknown"
    if has(_PREPARES):
        return "maybe" if has(_TESTS) and {"db", "watch"} & set(words) else "prepares"
    if has(_TESTS):
        return "maybe" if has(_INSPECTS) else "tests"
    if has(_INSPECTS):
        return "inspects"
    return "maybe" if has(_MAYBE) else "unknown"


def task_of(program: "Invocation") -> Task | None:
    if (tool := _TOOLS.get(program.name)) is None:
        return None
    words, options, cwd = _split(tool, program.args, program.cwd)
    if program.name == "yarn" and words[:1] == ["workspace"]:
        words, options = words[2:], [f"--workspace={''.join(words[1:2])}", *options]
    elif program.name == "nx":
        words, options = _nx(words, options)
    verbs = tool.verbs.split()
    skipped = next((at for at, word in enumerate(words) if word not in verbs), len(words))
    words = words[skipped:] or ([tool.default] if tool.default else [])
    if not words or not (skipped or re.fullmatch(tool.bare, words[0])):
        return None
    # `just` takes both further recipes and arguments, which only their names tell apart.
    several = tool.several or (
        program.name == "just" and all(purpose_of(w) != "unknown" and "/" not in w for w in words)
    )
    count = len(words) if several else 1
    names = tuple("test" if word == "t" else word for word in words[:count])
    args = (*options, *words[count:])
    return Task(tool.family or program.name, names, args, cwd, tool.defined_in)


def _split(tool: _Tool, args: tuple[str, ...], cwd: str) -> tuple[list[str], list[str], str]:
    """The operands, the options and the working folder."""
    words: list[str] = []
    options: list[str] = []
    chdir, valued, rest = tool.chdir.split(), tool.valued.split(), iter(args)
    for arg in rest:
        option, joined, value = arg.partition("=")
        if arg == "--":
            options += rest
        elif (tool.several or not words) and (arg == "-n" or arg in tool.idle.split()):
            options.append("--dry-run")
        elif option in chdir:
            cwd = resolve(value if joined else next(rest, "."), cwd)
        elif arg in valued:
            options.append(f"{arg}={next(rest, '')}")
        elif arg.isdigit() and options[-1:] == ["-j"]:
            continue
        elif joined and tool.several and not arg.startswith("-"):
            options.append(f"--set={arg}")
        elif arg.startswith("-") or (words and not tool.several and options and not joined):
            # What follows a task's own option may be its value, and must stay beside it.
            passed_on = any(word not in tool.verbs.split() for word in words)
            (options if arg.startswith("-") or passed_on else words).append(arg)
        else:
            words.append(arg)
    return words, options, cwd


def _nx(words: list[str], options: list[str]) -> tuple[list[str], list[str]]:
    """`nx test app`, `nx run app:test` and `nx run-many -t test`."""
    if words[:1] == ["run"] and ":" in "".join(words[1:2]):
        project, _, target = words[1].partition(":")
        return [target], [f"--projects={project}", *options]
    if words[:1] in (["run-many"], ["affected"]):
        given = [o for o in options if o.startswith(("-t=", "--target"))]
        others = [f"--{words[0]}", *(o for o in options if o not in given)]
        return [",".join(o.partition("=")[2] for o in given)] if given else [], others
    return words[:1], [*(f"--projects={word}" for word in words[1:2]), *options]
