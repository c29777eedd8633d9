"""The `troth` command."""

from troth.cli._commands import main
from troth.cli._eval_commands import agreement, evaluate, pairwise
from troth.cli._rag_commands import ask, index, search

for _command in (evaluate, pairwise, agreement, index, search, ask):
    main.add_command(_command)

__all__ = ["main"]
