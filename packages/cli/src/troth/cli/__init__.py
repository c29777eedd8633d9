"""The `troth` command."""

from troth.cli._commands import main
from troth.cli._eval_commands import agreement, evaluate, pairwise
from troth.cli._fleet_commands import COMMANDS as FLEET_COMMANDS
from troth.cli._rag_commands import ask, index, search
from troth.cli._serve_commands import COMMANDS

for _command in (evaluate, pairwise, agreement, index, search, ask, *COMMANDS, *FLEET_COMMANDS):
    main.add_command(_command)
vars(main)["__stability__"] = "stable"  # `@stable` would make `--help` wait for troth.core.

__all__ = ["main"]
