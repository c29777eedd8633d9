"""`Cassette`: records a model's calls to a file, and replays them in tests."""

import asyncio
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from troth.core import beta
from troth.core.errors import ModelError, UsageError
from troth.core.models import Model, ModelRequest, OnDelta, Price, Reply
from troth.providers._connect import connect
from troth.providers._wrappers import cassette_file
from troth.providers._wrappers.base import checked_model, stream
from troth.providers._wrappers.cassette_file import ERROR_TYPES, Exchange, Failure, Recording
from troth.providers._wrappers.cassette_masking import Masking
from troth.providers._wrappers.differences import from_nearest
from troth.providers.errors import (
    AllModelsFailed,
    AuthenticationFailed,
    CassetteError,
    ProviderError,
    Unreachable,
)

Mode = Literal["once", "replay", "extend", "record"]
_VARIABLE = "TROTH_CASSETTE"
_RECORD_AGAIN = f"To record it again, run with {_VARIABLE}=record, or pass mode='record'."


@beta
class Cassette(Model):
    """Replays the calls in a JSON file, matched by their request, and records them when allowed.

    A call that is recorded gives what its replay will give, secrets masked.

    Args:
        model: A `Model`, a name for `connect`, or a function that gives a `Model`. The last two
            are connected only to record, so a replay needs no key.
        mode: `"once"` records if there is no file, and else replays. `"replay"` never records,
            `"extend"` records what the file lacks, and `"record"` starts the file afresh. The
            default is `TROTH_CASSETTE`, or else `"replay"` if `CI` is set, or else `"once"`.
        scrub: Rewrites each text before it is written or matched, such as to hide a date.
        mask_secrets: Whether well-known kinds of secret are written as `[masked]`.

    Raises:
        CassetteError: The file is unreadable or another model's, or a call is not in it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        model: Model | str | Callable[[], Model],
        *,
        mode: Mode | None = None,
        scrub: Callable[[str], str] | None = None,
        mask_secrets: bool = True,
    ) -> None:
        _check(path, model, scrub)
        self._path, self._source = Path(path).expanduser().resolve(), model
        self._masking = Masking(mask_secrets, scrub)
        self._mode = _chosen_mode(mode, os.environ)
        found = cassette_file.read(self._path)
        if self._mode == "once":
            self._mode = "replay" if found else "record"
        self._recording = None if self._mode == "record" else found
        self._afresh = self._mode == "record"
        self._unplayed = list(self._recording.calls) if self._recording else []
        self._live = model if isinstance(model, Model) else None
        self.output_limit: int = getattr(model, "output_limit", 0)
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._check_model(self.name if self._live or isinstance(model, str) else None)

    def __repr__(self) -> str:
        return f"Cassette({str(self._path)!r}, {self._source!r}, mode={self._mode!r})"

    @property
    def name(self) -> str:  # type: ignore[override]
        if isinstance(self._source, Model):
            return self._source.name
        if isinstance(self._source, str):
            return self._source.strip()
        if self._recording is not None:
            return self._recording.model
        return "cassette" if self._mode == "replay" else self._connected().name

    @property
    def price(self) -> Price | None:  # type: ignore[override]
        """As recorded, so that a cost budget accepts a replay if it accepted the recording."""
        if self._recording is not None:
            return self._recording.price
        if self._mode == "replay":
            raise self._no_file()
        return self._connected().price

    @property
    def fingerprint(self) -> str:
        return self._source.fingerprint if isinstance(self._source, Model) else self.name

    async def priced_reply(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        """A reply keeps the cost that it was recorded with."""
        return await self.complete(request, on_delta)

    async def complete(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        asked = self._masking.request(request)
        replayed = self._take(asked)
        if replayed is None and self._mode == "replay":
            raise self._miss(asked)
        call = replayed or await self._record(request, asked, streams=on_delta is not None)
        if call.reply is not None:
            stream(call.reply.text, on_delta)
            return call.reply
        assert call.error is not None
        stream(call.error.streamed, on_delta)
        error = _as_error(call.error)
        error.add_note(f"This error is recorded in the cassette {self._path}. {_RECORD_AGAIN}")
        raise error

    async def aclose(self) -> None:
        if self._live is not None:
            await self._live.aclose()

    def _take(self, asked: dict[str, Any]) -> Exchange | None:
        with self._lock:
            for index, call in enumerate(self._unplayed):
                if call.request == asked:
                    return self._unplayed.pop(index)
        return None

    def _connected(self) -> Model:
        with self._lock:
            if self._live is None:
                source: Any = self._source
                made = connect(source) if isinstance(source, str) else source()
                self._live = checked_model("Cassette", made)
        if not isinstance(self._source, str):
            self._check_model(self._live.name)
        return self._live

    async def _record(
        self, request: ModelRequest, asked: dict[str, Any], *, streams: bool
    ) -> Exchange:
        # Text is held back, since a secret can be masked only once all its pieces have come.
        model, pieces = self._connected(), list[str]()
        try:
            reply = await model.priced_reply(request, pieces.append if streams else None)
        except ModelError as error:
            # A wrong key or a lost network must not replace a good file, or become one.
            if self._afresh and isinstance(error, AuthenticationFailed | Unreachable):
                raise
            call = Exchange(asked, error=self._masking.failure(error, "".join(pieces)))
        else:
            call = Exchange(asked, self._masking.reply(reply))
        addition = Recording(cassette_file.FORMAT, self.name, model.price, [call])
        await asyncio.shield(asyncio.to_thread(self._save, addition))
        return call

    def _save(self, addition: Recording) -> None:
        with self._saving:
            cassette_file.append(self._path, addition, afresh=self._afresh)
            self._afresh = False

    def _check_model(self, name: str | None) -> None:
        if self._recording is not None and name not in (None, self._recording.model):
            raise CassetteError(
                f"The cassette {self._path} was recorded from {self._recording.model!r}, and the "
                f"model is now {name!r}. Give each model its own file. {_RECORD_AGAIN}"
            )

    def _no_file(self) -> CassetteError:
        return CassetteError(
            f"There is no cassette {self._path}, and the mode is 'replay', as it is by default "
            f"in CI. Record it with {_VARIABLE}=record, and commit the file."
        )

    def _miss(self, asked: dict[str, Any]) -> CassetteError:
        if self._recording is None:
            return self._no_file()
        requests = [call.request for call in self._recording.calls]
        if times := requests.count(asked):
            found = f"It has {times} of it, and this is call {times + 1} or later."
        else:
            found = from_nearest(asked, requests) if requests else "It is empty."
        return CassetteError(
            f"The cassette {self._path} has no reply left for this request. {found}\n"
            f"{_RECORD_AGAIN} The mode 'extend' records only what it lacks."
        )


def _check(path: object, model: object, scrub: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"Cassette takes its file's path first; got a {type(path).__name__}.")
    if not isinstance(model, str) and not callable(model):
        checked_model("Cassette", model)
    if scrub is not None and not callable(scrub):
        raise UsageError(f"scrub= takes a function of a text; got a {type(scrub).__name__}.")


def _chosen_mode(given: object, environment: Mapping[str, str]) -> str:
    in_ci = environment.get("CI", "").strip().lower() not in ("", "0", "false")
    ambient = environment.get(_VARIABLE, "").strip() or ("replay" if in_ci else "once")
    name, mode = (_VARIABLE, ambient.lower()) if given is None else ("mode", given)
    if mode not in get_args(Mode):
        raise UsageError(f"{name}={mode!r} must be one of: {', '.join(get_args(Mode))}.")
    return str(mode)


def _as_error(failure: Failure) -> ModelError:
    error = ERROR_TYPES[failure.type](failure.message)
    if isinstance(error, ProviderError):
        error.status, error.retryable = failure.status, failure.retryable
        error.retry_after = failure.retry_after
    if isinstance(error, AllModelsFailed):
        error.failures = failure.failures
    return error
