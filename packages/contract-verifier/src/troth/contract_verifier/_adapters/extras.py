"""Says how to install a framework that an adapter lacks."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str, package: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"troth.contract_verifier.{extra} needs the `{extra}` extra ({error}). Run "
            f"`pip install --upgrade {package}`, or in a clone of Troth `pip install "
            f'"packages/contract-verifier[{extra}]"`.',
            name=error.name,
        ) from error
