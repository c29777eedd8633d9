"""Typing that is newer than Python 3.11. Only a type checker reads the difference."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import TypeForm, TypeVar

    Output = TypeVar("Output", default=Any, covariant=True)
else:
    from typing import TypeVar

    Output, TypeForm = TypeVar("Output"), type

__all__ = ["Output", "TypeForm"]
