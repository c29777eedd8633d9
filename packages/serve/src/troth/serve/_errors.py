"""What goes wrong in loading a spec, or in setting up a server."""

from troth.core import beta
from troth.core.errors import UsageError


@beta
class ServeError(UsageError):
    """The base of this package's errors."""


@beta
class SpecError(ServeError):
    """A spec cannot be used. The message gives the file, the line and the fix."""
