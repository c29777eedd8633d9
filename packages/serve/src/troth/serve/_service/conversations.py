"""Which conversations a served agent has, and their runs. Core keeps only their messages."""

import time
from collections.abc import Sequence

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
_MOST_OPEN = 50
_STORING_SECONDS = 90.0  # From noting a run to storing it, if the store is slow.


class Entry(msgspec.Struct, frozen=True):
    """A stored format. `open` has the runs that were not known to have ended, latest last."""

    format: int
    id: str
    title: str
    updated_at: float
    runs: tuple[str, ...]
    open: tuple[str, ...] = ()


class _Header(msgspec.Struct):
    format: int


class Conversations:
    def __init__(
        self, store: Store, runner: Runner, workflow: str, under_way: Sequence[str]
    ) -> None:
        self._under_way = under_way
        self._store, self._runner, self._workflow = store, runner, workflow
        self._space = f"served conversations:{workflow}"

    async def begin_turn(self, id: str, run_id: str, input: object) -> None:
        """Note a new run, unless another is under way in the conversation, on any server."""
        while True:
            stored = await self._store.get(self._space, id)
            entry = _decoded(stored) if stored else None
            if entry is not None and run_id in entry.open:
                return  # Another server has the same request.
            still_open = [] if entry is None else await self.open_turns(entry)
            if await self._has_noted(id, run_id, input, (stored, still_open)):
                return

    async def note(self, id: str, run_id: str, input: object) -> None:
        """Call it before the run moves, so that a crash cannot leave the run out."""
        await self._has_noted(id, run_id, input, None)

    async def open_turns(self, entry: Entry) -> list[str]:
        """The runs that could still be resumed. Raises `Refused` if one is under way."""
        is_recent, still_open = abs(time.time() - entry.updated_at) < _STORING_SECONDS, []
        for run_id in entry.open[-_MOST_OPEN:]:
            try:
                status = (await self._store.info(run_id)).status
            except RunNotFound:
                if is_recent and run_id == entry.open[-1]:
                    raise busy_with(run_id) from None  # It is about to be stored.
                continue
            if status in self._under_way:
                raise busy_with(run_id)
            if status not in ("done", "cancelled"):
                still_open.append(run_id)
        return still_open

    async def drop_turn(self, id: str, run_id: str) -> None:
        """For a run that was deleted or could not be stored, so that no one waits for it."""

        def without_run(stored: bytes | None) -> bytes | None:
            if not stored or run_id not in (entry := _decoded(stored)).open:
                return None
            others = tuple(other for other in entry.open if other != run_id)
            return msgspec.json.encode(msgspec.structs.replace(entry, open=others))

        await self._store.update(self._space, id, without_run, expires_at=None)

    async def _has_noted(
        self, id: str, run_id: str, input: object, seen: tuple[bytes | None, list[str]] | None
    ) -> bool:
        """With `seen`, only if the entry is still that, whose open turns are those."""
        title = " ".join(views.input_text(input)[: 8 * _TITLE_LENGTH].split())[:_TITLE_LENGTH]
        has_noted = False

        def with_run(stored: bytes | None) -> bytes | None:
            nonlocal has_noted
            if not (has_noted := seen is None or stored == seen[0]):
                return None
            old = _decoded(stored) if stored else Entry(FORMAT, id, title, 0, ())
            runs = old.runs if run_id in old.runs else (*old.runs, run_id)
            open = tuple(dict.fromkeys([*(old.open if seen is None else seen[1]), run_id]))
            return msgspec.json.encode(Entry(FORMAT, id, old.title, time.time(), runs, open))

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
