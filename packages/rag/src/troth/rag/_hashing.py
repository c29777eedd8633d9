"""The hash behind digests, keys and fingerprints. Indexes keep its values, so it cannot change."""

import hashlib

import msgspec

_encode = msgspec.json.Encoder(order="sorted").encode


def short_hash(*parts: object) -> str:
    whole = hashlib.sha256()
    for part in parts:
        whole.update(part if isinstance(part, bytes) else _encode(part))
    return whole.hexdigest()[:32]
