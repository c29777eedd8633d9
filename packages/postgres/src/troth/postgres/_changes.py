"""The changes that the function `apply_1` takes, and how a group of them is sent."""

import zlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import msgspec

# What a change gives instead of its result, when it is refused.
Refusal = Literal["behind", "busy", "changed", "exists", "lost", "missing"]
Outcome = int | Refusal | None


class Change(NamedTuple):
    """`fields` go as JSON, and `entries` as bytes beside it."""

    fields: dict[str, Any]
    entries: Sequence[bytes] = ()

    @property
    def lock_order(self) -> tuple[str, str, str]:
        """Groups take their rows in one order, so that no two wait for each other."""
        fields = self.fields
        return fields.get("space_id", ""), fields.get("id", ""), fields.get("run", "")

    @property
    def grants_lease(self) -> bool:
        return self.fields.get("type") == "acquire" or self.fields.get("owned") is True


def checksum(body: bytes) -> int:
    """Shifted, to fit a signed column."""
    return zlib.crc32(body) - 2**31


def packed(changes: Sequence[Change]) -> tuple[bytes, bytes]:
    described, bodies, end = [], list[bytes](), 0
    for fields, entries in changes:
        pieces = []
        for entry in entries:
            pieces.append((end, len(entry), checksum(entry)))
            end += len(entry)
        bodies += entries
        described.append(fields | {"entries": pieces})
    return _encode(described), b"".join(bodies)


_encode = msgspec.json.Encoder().encode
outcomes_of = msgspec.json.Decoder(list[Outcome]).decode
