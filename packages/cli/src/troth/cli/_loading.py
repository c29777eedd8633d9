"""Loading users' code, and showing its errors without Troth's own frames."""

import contextlib
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import click

from troth.cli._terminal import BadInput, in_flags, printable
from troth.core.diagnostics import user_frames
from troth.core.errors import TrothError, UsageError
from troth.core.loading import is_document, load_object


def load(target: str, default: str = "") -> Any:
    """A spec is closed when the command ends. A module's object is that module's to close."""
    with showing_faults():
        found = load_object(target, default=default)
    return closed_at_the_end(found) if is_document(target) else found


def load_deps(reference: str | None) -> Any:
    with showing_faults():
        return load_object(reference, factory=True) if reference else None


def closed_at_the_end(spec: Any) -> Any:
    return click.get_current_context().with_resource(spec)


@contextlib.contextmanager
def showing_faults() -> Iterator[None]:
    """A module that fails to load is shown with the line at fault."""
    usual = warnings.formatwarning

    def plainly(message: Any, category: type[Warning], *place: Any, **more: Any) -> str:
        """Troth's own name a line of the user's file, and need none of Troth's."""
        if category.__module__.startswith("troth."):
            return f"Warning: {printable(str(message))}\n"
        return usual(message, category, *place, **more)

    warnings.formatwarning = plainly
    try:
        yield
    except UsageError as error:
        what, failed, _ = str(error).partition(" failed: ")
        if not failed or error.__cause__ is None:
            raise
        raise BadInput(f"{printable(what)} failed.\n{describe(error.__cause__)}") from error
    finally:
        warnings.formatwarning = usual


def describe(error: BaseException) -> str:
    """An exception, under the lines of the user's own code that led to it."""
    raised = error  # A recorded failure is a copy, and the original has the traceback.
    while type(raised.__cause__).__name__ == type(error).__name__ and raised.__cause__:
        raised = raised.__cause__
    lines = traceback.StackSummary.extract(iter(user_frames(raised))).format()
    if isinstance(error, TrothError):
        lines.append(f"{type(error).__name__}: {in_flags(str(error))}")
    else:
        lines += traceback.format_exception_only(error)
    return printable("".join(lines).rstrip())
