"""What git's commands do to the working tree."""

import re
from typing import Literal

from troth.contract_verifier._paths import resolve
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.wrappers import Invocation

_VERB = r"(?:\w+=\S* )*git(?: -[Cc] \S+| --\S+)* "
_BRINGS_COMMITS = re.compile(rf"{_VERB}(?:pull|merge|rebase|cherry-pick)\b")
_MOVES_TREE = re.compile(
    rf"{_VERB}(?:switch|pull|reset|stash(?! pop| apply)|checkout(?!.* -- |.*\w\.[a-z]+$))\b"
)


def brings_commits(step: str) -> bool:
    return bool(_BRINGS_COMMITS.match(step))


def moves_tree(step: str) -> bool:
    """Whether it puts the whole tree at another commit, which is nobody's work on it."""
    return bool(_MOVES_TREE.match(step[:500]))


def subcommand(program: Invocation) -> Invocation:
    """`git -C app rm x` as `rm x`, started in `app`."""
    args, cwd, at = program.args, program.cwd, 0
    while at < len(args) and args[at].startswith("-"):
        if args[at] == "-C" and at + 1 < len(args):
            cwd = resolve(args[at + 1], cwd)
        at += 2 if args[at] in ("-C", "-c") else 1
    return Invocation(args[at] if at < len(args) else "status", args[at + 1 :], cwd)


def effect_of(verb: str, args: tuple[str, ...]) -> Literal["none", "edit", "restore"] | None:
    if verb in known.GIT_HARMLESS or _leaves_files_alone(verb, args):
        return "none"
    if verb in known.GIT_EDITING:
        return "edit"
    return "restore" if verb in known.GIT_RESTORING else None


def files_restored(verb: str, args: tuple[str, ...]) -> list[str]:
    """Empty if any file may be meant. Without an ending, a name could be a branch or a folder."""
    named = known.operands(args[args.index("--") :] if "--" in args else args, "-s --source")
    named = named[named[:1] == ["HEAD"] :]
    are_files = all(re.search(r"\w\.[a-z]+$", name) for name in named)
    return named if verb in ("checkout", "restore") and are_files else []


def _leaves_files_alone(verb: str, args: tuple[str, ...]) -> bool:
    given = set(args)
    match verb:
        case "checkout" | "switch":
            args = tuple(arg for arg in args if arg not in ("-q", "--quiet", "HEAD"))
            return len(args) == 2 and args[0] in ("-b", "-B", "-c", "-C")
        case "stash":
            return bool(args) and args[0] in ("list", "show", "drop", "clear", "create")
        case "worktree" | "submodule":
            return bool(args) and args[0] in ("list", "status", "prune")
        case "reset":
            return not given & {"--hard", "--merge", "--keep"}
        case "restore":
            return "--staged" in given and not given & {"--worktree", "-W"}
        case "apply":
            return bool(given & {"--cached", "--check", "--stat"}) and "--apply" not in given
    return verb in ("rm", "clean") and known.has_flag(args, "n", "--cached", "--dry-run")
