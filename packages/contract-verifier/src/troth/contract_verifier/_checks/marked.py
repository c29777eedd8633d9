"""Which programs can be a check when the caller marks their command as one."""

from troth.contract_verifier._paths import UNKNOWN
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.tasks import purpose_of, task_of
from troth.contract_verifier._shell.wrappers import Invocation, is_interpreter

_LAUNCHERS = {"cmd", "powershell", "busybox", "docker", "podman", "ssh"}


def can_check(program: Invocation) -> bool:
    """False for what passes whatever the code is like, and for code given on the spot."""
    name = program.name
    if name == "test" and (program.file or not program.args):
        return True  # The shell's own fails without arguments, so this is a script or a tool.
    if name == "pre-commit":
        return program.args[:1] == ("run",)  # It fails if it has changed a file.
    if UNKNOWN in name or name in known.EVERYDAY or known.rewrites(name, program.args):
        return False
    if name in _LAUNCHERS and {"echo", "true"} & {*" ".join(program.args[:20]).split()}:
        return False
    if task := task_of(program):
        return any(purpose_of(each) not in ("prepares", "rewrites") for each in task.names)
    line = known.line_of(name, program.args)
    if known.CHECKING_COMMANDS.match(line):
        return True
    return not (is_interpreter(program) or known.CHORES.match(line))
