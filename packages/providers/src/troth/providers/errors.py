"""Why a model call failed. All but `CassetteError` are a `ProviderError`, and a `ModelError`."""

from collections.abc import Sequence

from troth.core import beta, stable
from troth.core.errors import ModelError, UsageError

__all__ = [
    "AllModelsFailed",
    "AuthenticationFailed",
    "BadRequest",
    "CassetteError",
    "ContextOverflow",
    "Overloaded",
    "ProviderError",
    "RateLimited",
    "StreamCut",
    "Unreachable",
]


@stable
class ProviderError(ModelError):
    """A model's server gave no usable reply. Raised as itself when no subclass fits.

    Attributes:
        status: The HTTP status, or the one that an error inside a stream names.
        retryable: Whether the same request may succeed later.
        retry_after: The seconds that the server asked to be left alone.
    """

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        retryable: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.retryable, self.retry_after = status, retryable, retry_after


@stable
class AuthenticationFailed(ProviderError):
    """The key is wrong, or may not use this model."""


@stable
class RateLimited(ProviderError):
    """Too many requests or tokens for now, or the account's quota is spent."""


@stable
class Overloaded(ProviderError):
    """The server is too busy, or failed inside."""


@stable
class BadRequest(ProviderError):
    """The server refuses the request as it is."""


@stable
class ContextOverflow(BadRequest):
    """The prompt is longer than the model's context window."""


@stable
class StreamCut(ProviderError):
    """The reply began, but its end never came."""


@stable
class Unreachable(ProviderError):
    """No reply began: the connection failed, or the server stayed silent."""


@beta
class AllModelsFailed(ProviderError):
    """Every model of a `Fallback` failed. It is `retryable` if any of their failures is.

    Attributes:
        failures: For each model in turn, its `model` name, and its error's `type` and
            `message`. They are plain JSON, so that a journal can replay them.
    """

    failures: Sequence[dict[str, str]] = ()


@beta
class CassetteError(UsageError):
    """A cassette lacks a request, or its file cannot be read or written.

    It is no `ModelError`, so neither a `Fallback` nor a handler for outages hides it.
    """
