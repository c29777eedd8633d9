"""The work that every runtime is given."""

import asyncio
import contextlib
import functools
import sqlite3
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Variant = tuple[str, ...]
NO_STORE = "no-store"


@dataclass(frozen=True)
class Import:
    """A first import in a new interpreter, with bytecode already compiled."""


@dataclass(frozen=True)
class Loop:
    """One node that counts, and a router that goes back to it. A store keeps every step.

    Both SQLite stores are in WAL mode. `sqlite-full` syncs the disk at each commit, as the peers
    do unless told otherwise. `sqlite` is Troth's default, and a peer set to sync as seldom.
    """

    store: Literal["none", "memory", "sqlite", "sqlite-full"]
    steps: int = 1000
    note_bytes: int = 0
    runs: int = 1
    wait_seconds: float = 0.0

    @property
    def on_disk(self) -> bool:
        return self.store in ("sqlite", "sqlite-full")

    @property
    def synchronous(self) -> str:
        """The SQLite setting that makes a peer sync as often as Troth does."""
        return "FULL" if self.store == "sqlite-full" else "NORMAL"

    def note(self, count: int) -> str:
        return str(count).rjust(self.note_bytes, ".")

    def update(self, count: int) -> dict[str, Any]:
        if self.note_bytes:
            return {"count": count + 1, "notes": [self.note(count)]}
        return {"count": count + 1}


@dataclass(frozen=True)
class FanOut:
    """Branches that each append their own number to one list."""

    branches: int = 1000


@dataclass(frozen=True)
class Turns:
    """An agent whose scripted model calls one tool on each turn, and then answers."""

    turns: int = 20


Work = Import | Loop | FanOut | Turns


@dataclass(frozen=True)
class Prepared:
    """Work that a runtime has set up: `run` is timed, and then `stored` reads the store back."""

    run: Callable[[], Awaitable[Any]]
    stored: Callable[[], Awaitable[list[Any]]] | None = None


class Script:
    """The model's lines and the tool for one run of `Turns`."""

    ANSWER = "Finished."

    def __init__(self, work: Turns) -> None:
        self.turns = work.turns
        self.tool_saw: list[int] = []

    def next_call(self) -> tuple[str, dict[str, int]] | None:
        """The id and arguments of the next call of `add`, or None when it is time to answer."""
        made = len(self.tool_saw)
        return (f"call_{made}", {"a": made, "b": 1}) if made < self.turns else None

    def tool(self, variant: Variant) -> Callable[..., Any]:
        def add(a: int, b: int) -> int:
            """Add two numbers."""
            self.tool_saw.append(a)
            return a + b

        return in_style(add, variant)


def styles(work: Work) -> list[Variant]:
    """Runs that wait side by side need async nodes."""
    return [("async",)] if isinstance(work, Loop) and work.runs > 1 else [("async",), ("sync",)]


def storeless(work: Work, variants: list[Variant]) -> list[Variant]:
    """The variants of a runtime that cannot store steps. It still joins runs at once in memory."""
    if not isinstance(work, Loop) or work.store == "none":
        return variants
    if work.store == "memory" and work.runs > 1:
        return [(*variant, NO_STORE) for variant in variants]
    return []


def in_style(function: Callable[..., Any], variant: Variant, wait: float = 0.0) -> Any:
    if "sync" in variant:
        return function

    @functools.wraps(function)
    async def awaitable(*args: Any, **kwargs: Any) -> Any:
        if wait:
            await asyncio.sleep(wait)
        return function(*args, **kwargs)

    return awaitable


def connect(work: Loop, database: Path) -> sqlite3.Connection:
    """A connection for a peer that takes one from its user."""
    db = sqlite3.connect(database, timeout=30, check_same_thread=False)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute(f"PRAGMA synchronous = {work.synchronous}")
    return db


def committed(database: Path, query: str) -> list[Any]:
    """One column, through a new connection, which sees only what was committed."""
    with contextlib.closing(sqlite3.connect(database)) as db:
        return [value for (value,) in db.execute(query)]
