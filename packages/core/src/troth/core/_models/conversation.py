"""Conversations: each finished run adds one turn, holding only its new messages."""

from collections.abc import Sequence

import msgspec

from troth.core._kernel.policy import check_name
from troth.core._models.messages import Message
from troth.core._stores.protocol import Store
from troth.core._stores.shared import unwrap, wrap
from troth.core.errors import StoreDamaged


def _space(conversation: str) -> str:
    check_name("A conversation id", conversation)
    return f"conversation:{conversation}"


def values_space(conversation: str) -> str:
    """Where others keep what should last just as long as the conversation."""
    return f"values of {_space(conversation)}"


def spaces_of(conversation: str) -> tuple[str, str]:
    return _space(conversation), values_space(conversation)


async def read_conversation(store: Store, conversation: str) -> list[list[Message]]:
    what = f"A turn of conversation {conversation!r}"
    turns = [unwrap(entry, what) for entry in await store.scan(_space(conversation))]
    try:
        return msgspec.convert(turns, list[list[Message]])
    except msgspec.ValidationError as error:
        raise StoreDamaged(f"{what} is unreadable: {error}. Restore a backup.") from error


async def add_turn(store: Store, conversation: str, key: str, messages: Sequence[Message]) -> None:
    """Adding a turn again under the same key changes nothing, so a crash cannot double it."""
    await store.put(_space(conversation), key, wrap(messages), expires_at=None)


async def forget_conversation(store: Store, conversation: str) -> None:
    for space in spaces_of(conversation):
        await store.clear(space)
