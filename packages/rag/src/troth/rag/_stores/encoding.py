"""The JSON in which stores keep places and metadata."""

from collections.abc import Sequence
from typing import Any

import msgspec

from troth.rag._document import Place
from troth.rag._metadata import Scalar
from troth.rag._stores.protocol import Entry

read_place = msgspec.json.Decoder(Place).decode
_read_metadata = msgspec.json.Decoder(dict[str, Scalar | list[Scalar]]).decode


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def read_entry(row: Sequence[Any]) -> Entry:
    id, digest, origin, source, title, metadata, chunks = row
    # One string serves for both where it can, since a mirror keeps every entry.
    source = id if source == id else source
    return Entry(id, digest, origin, source, title, _read_metadata(metadata), chunks)
