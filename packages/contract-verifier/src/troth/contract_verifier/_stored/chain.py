"""A stored run's lines. Each holds a record, and a hash of it and of all that came before."""

import functools
import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

import msgspec

from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._logs.decoding import as_utf8
from troth.contract_verifier._stored.records import FORMAT, Record, RunStarted

_LOOKS_STORED = re.compile(rb'\s*\{\s*"(?:hash"\s*:\s*"\w*"\s*,\s*"record|record"\s*:\s*\{)')
_BLANK = b" \t\r\n"


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    hash: str
    record: msgspec.Raw  # Hashed as written, so that no encoder's habits enter the format.


@dataclass(frozen=True, slots=True)
class Fault:
    """`what` completes "Line N …"."""

    what: str
    edited: bool


@dataclass(slots=True)
class Chain:
    """A file's records and faults in order, each with its line, and its last hash."""

    entries: list[tuple[int, Record | Fault]] = field(default_factory=list)
    digest: str = ""


@functools.cache
def _decoders() -> tuple[msgspec.json.Decoder[_Line], msgspec.json.Decoder[Any]]:
    return msgspec.json.Decoder(_Line), msgspec.json.Decoder(Record)


def _hash(previous: str, body: bytes | msgspec.Raw) -> str:
    digest = hashlib.sha256(previous.encode())
    digest.update(memoryview(body))
    return digest.hexdigest()


def link(record: Record, previous: str) -> tuple[bytes, str, Record]:
    """A record's line, its hash, and the record as a reader will see it."""
    body = msgspec.json.encode(record)
    digest = _hash(previous, body)
    line = msgspec.json.encode(_Line(digest, msgspec.Raw(body))) + b"\n"
    return line, digest, _decoders()[1].decode(body)


def is_stored_run(data: bytes) -> bool:
    return bool(_LOOKS_STORED.match(as_utf8(data[:1024])))


def read_chain(data: bytes, source: str) -> Chain:
    """Raises `VerifierError` unless the first entry is a `RunStarted` of a known format."""
    chain, lines = Chain(), as_utf8(data).rstrip(_BLANK).splitlines()
    follows_loss = False
    for number, text in enumerate(lines, 1):
        if not text.strip(_BLANK):
            continue
        try:
            line = _decoders()[0].decode(text)
            if not chain.entries:
                _require_known_format(line.record, source)
            record = _decoders()[1].decode(line.record)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            torn = number == len(lines)  # All that a crash can leave.
            fault = Fault("is cut short" if torn else "is not a record", edited=not torn)
            chain.entries.append((number, fault))
            follows_loss = True
            continue
        if line.hash != _hash(chain.digest, line.record) and not follows_loss:
            what = "does not match its hash: it was edited, or a line before it was removed"
            chain.entries.append((number, Fault(what, edited=True)))
        chain.entries.append((number, record))
        chain.digest, follows_loss = line.hash, False
    first = next((entry for _, entry in chain.entries if not isinstance(entry, Fault)), None)
    if not isinstance(first, RunStarted):
        raise VerifierError(
            f"The first record of {source} is missing or damaged. Restore it from a backup."
        )
    return chain


def _require_known_format(record: msgspec.Raw, source: str) -> None:
    fields = msgspec.json.decode(record)
    found = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise VerifierError(
            f"{source} is in format {found}, and this verifier reads up to {FORMAT}. "
            "Upgrade troth-contract-verifier."
        )
