"""JSON values that runs and processes change together."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from troth.core._kernel.context import using_store
from troth.core._kernel.scope import SCOPE
from troth.core._models.conversation import values_space
from troth.core._stability import beta
from troth.core._stores.protocol import Store
from troth.core._stores.shared import unwrap, wrap

T = TypeVar("T")


@beta
@dataclass(frozen=True, slots=True)
class SharedValues:
    """One space of a store. Nothing here is recorded, so use it inside a recorded call.

    Attributes:
        ttl: Seconds for which a value is kept after its last change. None keeps it for good.
    """

    store: Store
    space: str
    ttl: float | None = None

    @classmethod
    def of_conversation(cls, store: Store, conversation: str) -> "SharedValues":
        """Values that are deleted with the conversation."""
        return cls(store, values_space(conversation))

    async def update(self, key: str, change: Callable[[Any], tuple[Any, T]]) -> T:
        """Atomically. `change` takes the value or None, and gives a new one and the result.

        It must be quick, must not alter what it is given, and may be called more than once.
        """
        results: list[T] = []

        def change_bytes(entry: bytes | None) -> bytes | None:
            old = None if entry is None else unwrap(entry, f"The shared value {key!r}")
            new, result = change(old)
            results.append(result)
            return None if new == old else wrap(new)

        expires_at = None if self.ttl is None else time.time() + self.ttl
        updating = self.store.update(self.space, key, change_bytes, expires_at=expires_at)
        await (updating if SCOPE.get() is None else using_store(updating))
        return results[-1]
