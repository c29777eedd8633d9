"""Checks what a caller reports, before any of it is stored."""

import os
from typing import TypeVar

from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._recording.masking import storable

PathLike = str | os.PathLike[str]
_T = TypeVar("_T")


def _refused(name: str, expected: str, value: object) -> VerifierError:
    return VerifierError(f"{name} is {expected}; got {value!r:.80}.")


def text(name: str, value: object) -> str:
    if not (isinstance(value, str) and value.strip()):
        raise _refused(name, "text that is not empty", value)
    return str.__str__(value)


def optional_text(name: str, value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if not isinstance(value, str | None):
        raise _refused(name, "text, or None", value)
    return None if value is None else str.__str__(value)


def path(name: str, value: object) -> str:
    given = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not (isinstance(given, str) and given.strip()) or "\0" in given:
        raise _refused(name, "a path", value)
    return storable(given.replace(os.sep, "/"))


def number(name: str, value: object, least: int | None = 0) -> int | None:
    if value is None:
        return None
    if not isinstance(value, int) or isinstance(value, bool) or abs(value) >= 2**63:
        raise _refused(name, "a whole number, or None", value)
    if least is not None and value < least:
        raise _refused(name, f"{least} or more", value)
    return int(value)


def choice(name: str, value: object, choices: tuple[_T, ...]) -> _T:
    given = value.strip().lower() if isinstance(value, str) else value
    for one in choices:
        if one == given and type(one) is type(given):
            return one
    raise _refused(name, f"one of {', '.join(map(repr, choices))}", value)
