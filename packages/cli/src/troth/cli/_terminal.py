"""Printing. A model's or a user's text stays text, and never drives the terminal."""

import io
import json
import re
import sys
from datetime import datetime
from typing import Any

import click

# Control characters but tab and newline, marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {
    "done": "green",
    "paused": "yellow",
    "running": "cyan",
    "interrupted": "yellow",
    "queued": "blue",
    "sleeping": "magenta",
}


class BadInput(click.ClickException):
    exit_code = 2


def accept_any_text() -> None:
    """A locale without some character must not cost a finished run its result."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def legible_json(value: Any) -> str:
    return harmless_json(json.dumps(value, ensure_ascii=False, indent=2))


def harmless_json(text: str) -> str:
    """Letters stay as they are, and what a terminal would obey is escaped as JSON allows."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def in_flags(message: str) -> str:
    """The library's advice names its keyword arguments, and the command has flags for them."""
    return re.sub(r"`diverged=(?:'(\w+)')?`", lambda m: f"`--diverged {m[1] or 'reuse'}`", message)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def brief(value: Any, limit: int = 100) -> str:
    """A JSON value on one short line."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    line = printable(" ".join(text[: limit * 8].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def local_time(seconds: float) -> str:
    try:
        return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError, OSError):  # A run may sleep for any time.
        return "after the year 9999"


def coloured(status: str, width: int = 0) -> str:
    return click.style(status.ljust(width), fg=_COLOURS.get(status, "red"))


def tell(text: str = "", **style: Any) -> None:
    """A line for the person. It goes to stderr, which leaves stdout to the result."""
    click.secho(printable(text), err=True, **style)
