"""`Shell`: the command tool, the question before it, and the evidence after it."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from troth.core import Middleware, ToolRequest, stable, tool
from troth.core.diagnostics import check_count, check_seconds
from troth.core.errors import DefinitionError
from troth.core.evidence import CommandRun, attach
from troth.core.kernel import with_approval
from troth.core.models import ToolResult
from troth.toolkits._errors import ToolkitError
from troth.toolkits._shell.environment import check_variables, command_environment
from troth.toolkits._shell.output import Output
from troth.toolkits._shell.process import run_in_group
from troth.toolkits._shell.watch import Watch
from troth.toolkits._toolkit import Toolkit, check_flag, existing_folder

_MAX_COMMAND_BYTES = 100_000  # Linux takes no argument above 128 KiB.


@stable
class Shell(Toolkit):
    """A tool that runs shell commands. It is no sandbox: a command can do all that you can.

    >>> [tool.name for tool in Shell(".")]
    ['run_command']

    Args:
        cwd: The folder in which each command starts.
        ask: Whether the run pauses for an approval before each command that a model asks for.
        timeout: Seconds until a command and its whole process group are ended.
        env: Variables to add. Only a few harmless ones, such as PATH, are inherited.
        max_output_chars: Longer output is cut in the middle.
        watch: Whether `cwd` is scanned around each command, to record which files changed.
    """

    def __init__(
        self,
        cwd: str | os.PathLike[str],
        *,
        ask: bool = True,
        timeout: float = 120,
        env: Mapping[str, str] | None = None,
        max_output_chars: int = 20_000,
        watch: bool = True,
    ) -> None:
        if os.name != "posix":
            raise DefinitionError("Shell needs Linux or macOS. On Windows, run it under WSL.")
        check_flag("ask", ask)
        check_flag("watch", watch)
        check_count("max_output_chars", max_output_chars)
        check_variables({} if env is None else env)
        check_seconds("timeout", timeout)
        self._cwd = existing_folder("The cwd of Shell", cwd)
        self._program = shutil.which("bash") or "/bin/sh"
        self._timeout, self._env, self._max_chars = timeout, dict(env or {}), max_output_chars
        self._watch = Watch(self._cwd) if watch else None
        asking = [_AskFirst(self._cwd)] if ask else []
        super().__init__([tool(self._run, name="run_command", middleware=asking)])

    @property
    def cwd(self) -> Path:
        """The folder, as an absolute path with links resolved."""
        return self._cwd

    async def _run(self, command: str) -> str:
        """Run a shell command in the project folder, and get its exit status and output.

        Each command starts afresh, and gets no input. What it leaves in the background is ended.

        Args:
            command: The command line.
        """
        if (fault := _fault_in(command)) is not None:
            raise ToolkitError(fault)
        async with self._watch.during() if self._watch else contextlib.nullcontext():
            status, text = await self._attested(command)
        if status is None:
            raise ToolkitError(
                f"The command timed out after {self._timeout:g} seconds, and was ended. Run less "
                f"at a time, or have the toolkit's `timeout` raised. Its output so far:\n{text}"
            )
        return f"Exit status {status}\n{text}"

    async def _attested(self, command: str) -> tuple[int | None, str]:
        output = Output(self._max_chars)
        try:
            status = await run_in_group(
                [self._program, "-c", "--", command],
                cwd=self._cwd,
                env=command_environment(os.environ, self._env),
                timeout=self._timeout,
                on_output=output.add,
            )
        except OSError as error:
            raise ToolkitError(f"The command could not be started: {error}.") from error
        except asyncio.CancelledError:
            attach(CommandRun(command, None, output.finish(), str(self._cwd)))
            raise
        text = output.finish()
        attach(CommandRun(command, status, text, str(self._cwd)))
        return status, text


class _AskFirst(Middleware):
    """Asked from inside the tool, the question would come after the attempt was recorded."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd

    async def on_tool(
        self, request: ToolRequest, proceed: Callable[[ToolRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        if (fault := _fault_in(request.arguments["command"])) is not None:
            return request.refusal(fault, by="bad call")
        return await with_approval(request, proceed, prompt=f"Run this command in {self._cwd}?")


def _fault_in(command: str) -> str | None:
    if not command.strip():
        return "The command is empty. Give a command line."
    if "\0" in command:
        return "The command holds a NUL character, which no shell takes. Remove it."
    if len(command.encode(errors="replace")) > _MAX_COMMAND_BYTES:
        return f"The command is over {_MAX_COMMAND_BYTES:,} bytes. Put it in a file, and run that."
    return None
