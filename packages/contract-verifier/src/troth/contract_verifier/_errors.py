"""The package's one exception, and how others are put on record."""

from troth.core import stable
from troth.core.errors import UsageError


@stable
class VerifierError(UsageError):
    """A contract, a gate or the thing to judge is not what the verifier needs."""


def error_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
