"""What goes wrong in loading a spec, or in setting up a server."""

from troth.core import stable
from troth.core.errors import UsageError


@stable
class ServeError(UsageError):
    """The base of this package's errors."""


@stable
class SpecError(ServeError):
    """A spec cannot be used. The message gives the file, the line and the fix."""


class SpecWarning(UserWarning):
    """A spec loads, but may not do what it says. The message gives the file and the line."""


class Refused(ServeError):
    """A request that will not be carried out, with the HTTP status and the code that say why."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code
