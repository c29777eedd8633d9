"""The exceptions that wrappers add to those of the models inside them."""

from collections.abc import Sequence

from troth.core import beta
from troth.core.errors import UsageError
from troth.providers.errors import ProviderError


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
