"""Which conversations a served agent has, and their runs. Core keeps only their messages."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from operator import eq

import msgspec

from troth.core import Runner
from troth.core.errors import FormatTooNew, RunNotFound, StoreDamaged
from troth.core.kernel import SharedValues
from troth.core.stores import Store
from troth.serve._errors import Refused
from troth.serve._service import shapes, views

FORMAT = 1
_OWNER = "served by"  # Stored with each conversation.
_TITLE_LENGTH = 80
_STORING_SECONDS = 2.0  # From noting a run to storing it.


class Entry(msgspec.Struct, frozen=True):
    """A stored format. `latest` is the run that was started or resumed last."""

    format: int
    id: str
    title: str
    updated_at: float
    runs: tuple[str, ...]
    latest: str | None = None


class _Header(msgspec.Struct):
    format: int


class Conversations:
    def __init__(self, store: Store, runner: Runner, workflow: str) -> None:
        self._store, self._runner, self._workflow = store, runner, workflow
        self._space = f"served conversations:{workflow}"

    async def begin_turn(self, id: str, run_id: str, input: object) -> None:
        """Note a new run, unless another is under way in the conversation, on any server."""
        while True:
            stored = await self._store.get(self._space, id)
            if stored and (entry := _decoded(stored)).latest != run_id:
                await self.check_idle(entry)
            if await self._has_noted(id, run_id, input, only_if=partial(eq, stored)):
                return

    async def note(self, id: str, run_id: str, input: object) -> None:
        """Call it before the run moves, so that a crash cannot leave the run out."""
        await self._has_noted(id, run_id, input, only_if=lambda _: True)

    async def check_idle(self, entry: Entry) -> None:
        deadline = min(entry.updated_at, time.time()) + _STORING_SECONDS
        while entry.latest is not None:
            try:
                if (await self._store.info(entry.latest)).status in shapes.UNDER_WAY:
                    raise busy_with(entry.latest)
                return
            except RunNotFound:
                if time.time() >= deadline:
                    return  # It was deleted, or never stored.
                await asyncio.sleep(0.05)

    async def _has_noted(
        self, id: str, run_id: str, input: object, only_if: Callable[[bytes | None], bool]
    ) -> bool:
        title = " ".join(views.input_text(input)[: 8 * _TITLE_LENGTH].split())[:_TITLE_LENGTH]
        has_noted = False

        def with_run(stored: bytes | None) -> bytes | None:
            nonlocal has_noted
            if not (has_noted := only_if(stored)):
                return None
            old = _decoded(stored) if stored else Entry(FORMAT, id, title, 0, ())
            runs = old.runs if run_id in old.runs else (*old.runs, run_id)
            return msgspec.json.encode(Entry(FORMAT, id, old.title, time.time(), runs, run_id))

        await self._store.update(self._space, id, with_run, expires_at=None)
        return has_noted

    async def entry(self, id: str) -> Entry:
        if (stored := await self._store.get(self._space, id)) is None:
            raise _not_found(id)
        return _decoded(stored)

    async def page(self, limit: int, before: str | None) -> shapes.ConversationPage:
        entries = map(_decoded, await self._store.scan(self._space))
        latest = sorted(entries, key=lambda entry: entry.updated_at, reverse=True)
        if before is not None:
            if before not in (ids := [entry.id for entry in latest]):
                raise _not_found(before)
            del latest[: ids.index(before) + 1]
        shown = [
            shapes.ConversationInfo(entry.id, entry.title, views.moment(entry.updated_at))
            for entry in latest[:limit]
        ]
        return shapes.ConversationPage(shown, shown[-1].id if len(latest) > limit else None)

    async def forget(self, id: str) -> None:
        await self._store.put(self._space, id, b"", expires_at=0.0)  # A store has no other delete.

    async def claim(self, id: str) -> None:
        """A store keeps messages by id alone, so another agent could read or wipe them."""
        values = SharedValues.of_conversation(self._store, id)
        if (owner := await values.update(_OWNER, lambda old: (old, old))) is None:
            # One that has messages already was begun by a command, or by other code.
            is_free = not await self._runner.conversation(id)
            claim = self._workflow if is_free else None
            owner = await values.update(_OWNER, lambda old: (old or claim, old or claim))
        if owner != self._workflow:
            message = (
                f"The conversation {id!r} was not begun with this server's agent. Pick another id."
            )
            raise Refused(409, "conversation_taken", message)


def _decoded(stored: bytes) -> Entry:
    try:
        if (found := msgspec.json.decode(stored, type=_Header).format) > FORMAT:
            raise FormatTooNew(
                f"The list of conversations is in format {found}, and this troth-serve reads up "
                f"to format {FORMAT}. Upgrade troth-serve to open it."
            )
        return msgspec.json.decode(stored, type=Entry)
    except msgspec.DecodeError as error:
        message = f"The list of conversations is unreadable: {error}. Restore a backup."
        raise StoreDamaged(message) from error


def busy_with(run_id: str) -> Refused:
    message = f"{run_id} is under way in this conversation. Wait for it, or cancel it."
    return Refused(409, "conversation_busy", message)


def _not_found(id: str) -> Refused:
    message = f"There is no conversation {id[:200]!r}. GET /conversations lists them."
    return Refused(404, "conversation_not_found", message)
