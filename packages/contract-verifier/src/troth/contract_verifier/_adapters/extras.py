"""Says how to install a framework that an adapter lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from troth.core.diagnostics import missing_extra


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        adapter = f"troth.contract_verifier.{extra}"
        message = missing_extra(adapter, "troth-contract-verifier", extra, error)
        raise ImportError(message, name=error.name) from error
