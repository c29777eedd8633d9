"""A cassette's file: indented JSON, replaced whole. Its field names are a stored format."""

import json
import os
import threading
import uuid
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from troth.core.errors import ModelError, UsageError
from troth.core.models import Price, Reply
from troth.providers import errors
from troth.providers._wrappers.stored import check_depth
from troth.providers.errors import CassetteError

FORMAT = 1
MAX_BYTES = 64 * 1024 * 1024
ERROR_TYPES: dict[str, type[ModelError]] = {
    kind.__name__: kind
    for kind in (ModelError, *(getattr(errors, name) for name in errors.__all__))
    if issubclass(kind, ModelError)
}
_writing = threading.Lock()


class _Part(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Failure(_Part, frozen=True):
    """A model's error, and the text that was streamed before it."""

    type: str
    message: str
    status: int | None = None
    retryable: bool = False
    retry_after: float | None = None
    failures: list[dict[str, str]] = []
    streamed: str = ""

    def __post_init__(self) -> None:
        if self.type not in ERROR_TYPES:
            raise ValueError(f"the error type {self.type!r} is not one of {', '.join(ERROR_TYPES)}")


class Exchange(_Part, frozen=True):
    request: dict[str, Any]
    reply: Reply | None = None
    error: Failure | None = None

    def __post_init__(self) -> None:
        if (self.reply is None) == (self.error is None):
            raise ValueError("a call must have either a `reply` or an `error`")


class Recording(_Part, frozen=True):
    troth_cassette: int
    model: str
    price: Price | None
    calls: list[Exchange]


def read(path: Path) -> Recording | None:
    """None if there is no such file. Raises `CassetteError`."""
    try:
        with path.open("rb") as file:
            return _parse(file.read(MAX_BYTES + 1), path)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CassetteError(f"The cassette {path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise CassetteError(
            f"The cassette {path} cannot be read: {_reason(error)}. It was left as it is. Restore "
            "it from version control, or delete it to record it again."
        ) from None


def append(path: Path, addition: Recording, *, afresh: bool) -> None:
    """Add calls to the file as it is now, which another `Cassette` may have added to."""
    with _writing:
        present = read(path)  # Even to start afresh, so that an unreadable file is never lost.
        calls = addition.calls if afresh or present is None else present.calls + addition.calls
        try:
            whole = msgspec.structs.replace(addition, calls=calls)
            raw = msgspec.json.format(msgspec.json.encode(whole)) + b"\n"
            _check_size(raw)
            check_depth(msgspec.json.decode(msgspec.json.encode(addition)))
            _replace(path, raw)
        except (OSError, ValueError, RecursionError) as error:
            raise CassetteError(
                f"The model answered, but the cassette {path} cannot be written: "
                f"{_reason(error)}. It keeps its earlier calls. Record to another file."
            ) from error


def _check_size(raw: bytes) -> None:
    if len(raw) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MiB")


def _parse(raw: bytes, path: Path) -> Recording:
    _check_size(raw)
    found = json.loads(raw, parse_constant=_refuse)  # Unlike msgspec, it reads a BOM and UTF-16.
    version = found.get("troth_cassette") if isinstance(found, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError("it has no `troth_cassette` format number")
    if version > FORMAT:
        raise CassetteError(
            f"The cassette {path} is in format {version}, and this troth-providers reads up to "
            f"format {FORMAT}. Upgrade troth-providers to open it."
        )
    check_depth(found)
    try:
        recording = msgspec.json.decode(msgspec.json.encode(found), type=Recording)
    except UsageError as error:  # From `Price`.
        raise ValueError(str(error).rstrip(".")) from None
    _check_fields(found, recording, "$")
    return recording


def _check_fields(plain: Any, typed: Any, place: str) -> None:
    """Core's types skip an unknown field, so a misspelt `text` would replay as an empty reply."""
    if isinstance(typed, msgspec.Struct):
        for name, item in plain.items():
            if name in typed.__struct_fields__:
                _check_fields(item, getattr(typed, name), f"{place}.{name}")
            elif name != typed.__struct_config__.tag_field:
                raise ValueError(f"it has the unknown field `{name}` - at `{place}`")
    elif isinstance(typed, list | tuple):
        for index, pair in enumerate(zip(plain, typed, strict=True)):
            _check_fields(*pair, f"{place}[{index}]")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _reason(error: Exception) -> str:
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _replace(path: Path, raw: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".cassette-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(raw)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
