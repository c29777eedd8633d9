"""A spec's data with the place of each value, so that any fault can name its line."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from troth.core.errors import TrothError
from troth.core.journal import masked_copy
from troth.serve._errors import SpecError, SpecWarning

Route = tuple[str | int, ...]
Fault = tuple[Route, str]
MOST_SHOWN = 20  # Nor are hints sought for more, as each compares many spellings.
_SHORTEST_SECRET = 4
_TELLING_START = 16


@dataclass(eq=False, repr=False)
class Source:
    """One file.

    Attributes:
        written: Each scalar as the file has it, before it is given a type or its variables.
        variables: The names of the variables that were read, by their values.
    """

    path: Path
    text: str
    data: Any = None
    lines: dict[Route, int] = field(default_factory=dict)
    written: dict[Route, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def root(self) -> "Part":
        return Part(self, (), self.data)

    def line_of(self, route: Route) -> int:
        return self.lines[route] if route in self.lines else self.line_of(route[:-1])

    def fault_at(self, line: int, message: str) -> SpecError:
        return SpecError(f"{self.path}:{line}: {message}")

    def report(self, faults: Iterable[Fault]) -> str:
        """A line for each fault, in the file's order."""
        ordered = sorted(dict.fromkeys(faults), key=lambda fault: self.line_of(fault[0]))
        lines = [
            f"{self.path}:{self.line_of(route)}: {_label(route)}{self.scrubbed(message)}"
            for route, message in ordered[:MOST_SHOWN]
        ]
        if len(ordered) > MOST_SHOWN:
            lines.append(f"There are {len(ordered) - MOST_SHOWN:,} more faults.")
        return "\n".join(lines)

    def refuse(self, faults: Iterable[Fault]) -> None:
        if text := self.report(faults):
            raise SpecError(text)

    def scrubbed(self, message: str) -> str:
        """With each variable's name in place of its value, which may be a secret."""
        for value in sorted(self.variables, key=len, reverse=True):
            for form in dict.fromkeys([value.strip(), value.strip().lower(), repr(value)[1:-1]]):
                if len(form) >= _SHORTEST_SECRET:
                    message = _replaced(message, form, f"${{{self.variables[value]}}}")
        return message


def _replaced(message: str, secret: str, name: str) -> str:
    """Also where the message has cut the secret short."""
    start, rest = secret[:_TELLING_START], secret[_TELLING_START:]
    kept = []
    while True:
        before, found, message = message.partition(start)
        kept.append(before)
        if not found:
            return name.join(kept)
        differ = (n for n, (a, b) in enumerate(zip(message, rest, strict=False)) if a != b)
        message = message[next(differ, len(rest)) :]


@dataclass(frozen=True, slots=True, repr=False)
class Part:
    """A value of a spec that knows its place. An absent one has the value None."""

    source: Source
    route: Route
    value: Any

    def __getitem__(self, key: str) -> "Part":
        return Part(self.source, (*self.route, key), self.get(key))

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def get(self, key: str, default: Any = None) -> Any:
        return self.value[key] if key in self else default

    def main(self, key: str) -> "Part":
        """The value under this key, or the short form that stands for a mapping of just that."""
        return self[key] if isinstance(self.value, dict) else self

    def each(self) -> list["Part"]:
        """A list's items. One value stands for a list of one."""
        if isinstance(self.value, list):
            return [Part(self.source, (*self.route, i), v) for i, v in enumerate(self.value)]
        return [] if self.value is None else [self]

    def listed(self) -> list[Any]:
        return [item.value for item in self.each()]

    def items(self) -> list[tuple[str, "Part"]]:
        return [(key, self[key]) for key in self.value] if isinstance(self.value, dict) else []

    def options(self, *names: str) -> dict[str, Any]:
        """Those of these keys that are given."""
        return {name: self.value[name] for name in names if name in self}

    def others(self, *names: str) -> dict[str, Any]:
        """The keys that are given, apart from these."""
        return {key: part.value for key, part in self.items() if key not in names}

    @property
    def shown(self) -> str:
        """The value for a message: as it is written, and so without what its variables hold."""
        if isinstance(self.value, list | dict):
            return "a list" if isinstance(self.value, list) else "a mapping"
        text = masked_copy(self.source.written.get(self.route, ""))
        text = text if len(text) <= 60 else text[:59] + "…"
        return repr(text) if isinstance(self.value, str) else text or "nothing"

    @property
    def text(self) -> str:
        """A scalar as text. A number keeps its spelling, so that 1.10 is not 1.1."""
        return self.value if isinstance(self.value, str) else self.source.written[self.route]

    @property
    def folder(self) -> Path:
        return self.source.path.absolute().parent

    @property
    def path(self) -> Path:
        """The value as a path from the spec's folder."""
        return Path(self.folder, os.path.expanduser(self.value))

    def fault(self, message: str) -> SpecError:
        return SpecError(self.source.report([(self.route, message)]))

    def warn(self, message: str) -> None:
        # Not as a warning at the spec's own line, which Python would print, secret and all.
        warnings.warn(self.source.report([(self.route, message)]), SpecWarning, stacklevel=1)

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """What another package refuses in here is a fault of this part."""
        try:
            yield
        except SpecError:
            raise
        except (TrothError, OSError) as error:
            # The cause is kept only for users' own code, whose traceback they need.
            cause = error.__cause__ if str(error).startswith("Loading ") else None
            is_safe = self.source.scrubbed(str(cause)) == str(cause)
            raise self.fault(str(error)) from (cause if is_safe else None)


def _label(route: Route) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in route)
    return "".join(steps).removeprefix(".") + ": " if route else ""
