"""`compose`, `retry` and `cache_step`: ways to combine steps and tools that stay durable."""

import contextlib
import dataclasses
import functools
import inspect
import sys
import time
from collections.abc import Callable
from hashlib import blake2b
from pathlib import PurePath
from typing import Any, TypeVar, cast

from troth.core._agent.tool import STAGES, Tool, middleware_inside, tool
from troth.core._kernel.context import current, using_store
from troth.core._kernel.policy import CallSpec, Retry, check_seconds
from troth.core._kernel.scope import SCOPE
from troth.core._kernel.signature import Signature
from troth.core._kernel.step import key_of, recorded_function, step
from troth.core._kernel.threads import awaitable_form, is_recorded
from troth.core._kernel.unclaimed import WRAPPER
from troth.core._kernel.values import record_value
from troth.core._stability import stable
from troth.core._stores.shared import unwrap, wrap
from troth.core._values.fields import name_of
from troth.core._values.plain import canonical
from troth.core.errors import DefinitionError, InvalidValue, StoreDamaged

F = TypeVar("F", bound=Callable[..., Any])


@stable
def compose(*stages: Callable[..., Any], name: str | None = None) -> Any:
    """Chain steps, tools, agents or functions: each gets the result of the one before.

    The chain takes the first stage's arguments, and is a tool if that stage is one. Each stage
    is recorded apart, so a resume goes on from the stage that was cut off.
    """
    if not stages:
        raise DefinitionError("compose() needs at least one stage.")
    first, *rest = recorded = [_as_recorded(stage) for stage in stages]
    for stage in rest:
        if middleware_inside(stage):
            raise DefinitionError(
                f"The tool {_label(stage)!r} has middleware, which a chain runs only for its first "
                "stage. Put it first, or move its middleware to the chain."
            )
        if not Signature(stage, "A stage").accepts(1):
            raise DefinitionError(
                f"The stage {_label(stage)!r} must take one argument: the result before it."
            )

    async def chained(*args: Any, **kwargs: Any) -> Any:
        value = await first(*args, **kwargs)
        for stage in rest:
            value = await stage(value)
        return value

    label = name or "_then_".join(map(_label, recorded))[:64]
    _copy_signature(chained, first, result_of=recorded[-1], name=label)
    vars(chained)[STAGES] = recorded
    composed = _recorded(chained, label, first)
    if not isinstance(first, Tool):
        return composed
    told = [stage.description for stage in recorded if isinstance(stage, Tool)]
    description = " Then: ".join(filter(None, told))
    return tool(composed, name=label, description=description)


@stable
def retry(
    function: F,
    attempts: int = 3,
    *,
    on: type[Exception] | tuple[type[Exception], ...] = Exception,
    delay: float = 0.2,
) -> F:
    """A step, tool or chain that is tried again when it fails. See `Retry` for the arguments."""
    policy = Retry(attempts, on=on, delay=delay)
    if isinstance(function, Tool):
        return cast(F, dataclasses.replace(function, retry=policy))
    inner = _as_recorded(function)

    async def retried(*args: Any, **kwargs: Any) -> Any:
        return await inner(*args, **kwargs)

    _copy_signature(retried, inner, result_of=inner, name=_label(inner))
    return cast(F, _recorded(retried, _label(inner), inner, policy))


@stable
def cache_step(function: F, *, ttl: float, name: str | None = None) -> F:
    """A step or tool whose results are shared by all runs in the store, for `ttl` seconds.

    Failures are not cached. A hit is recorded, so a replay gets it even after it has expired.

    Args:
        name: The cache's name. The default is the function's module and name, so closures from
            one factory need this to be told apart. A new name starts an empty cache.
    """
    check_seconds("cache_step(ttl=…)", ttl)
    if isinstance(function, Tool):
        # Cached inside the tool's own record, so that limits and counts see one call.
        body = _as_recorded(function.function, function.name, idempotent=function.idempotent)
        return cast(F, dataclasses.replace(function, function=cache_step(body, ttl=ttl, name=name)))
    inner = _as_recorded(function)
    label = _label(inner)
    space, own_key = f"cache:{name or f'{_cache_name(inner)}:{label}'}", key_of(inner)

    async def cached(*args: Any, **kwargs: Any) -> Any:
        if SCOPE.get() is None:
            return await inner(*args, **kwargs)
        store, codec = current().store, signature.result
        # With defaults: unlike a run's records, a cache outlives a change to them.
        identity = signature.identity(
            own_key(*args, **kwargs)
            if own_key
            else signature.arguments(args, kwargs, defaults=True)
        )
        key = _digest(identity)
        entry = await using_store(store.get(space, key))
        hit = record_value("cache lookup", lambda: _usable(entry, signature, ttl))
        if hit:
            return codec.load(hit[0], "The cached result")
        value = await inner(*args, **kwargs)
        stored = wrap({"at": time.time(), "result": codec.store(value, f"{label}'s result")[0]})
        await using_store(store.put(space, key, stored, expires_at=time.time() + ttl))
        return value

    _copy_signature(cached, inner, result_of=inner, name=label)
    signature = Signature(cached, f"step {label!r}")
    return cast(F, _recorded(cached, label, inner))


def _cache_name(function: Any) -> str:
    """Unlike a record's name, it says where the function is: a miss is better than a wrong hit."""
    inner = inspect.unwrap(function, stop=lambda f: hasattr(f, STAGES) or inspect.ismethod(f))
    if stages := getattr(inner, STAGES, None):
        return _digest(canonical([_cache_name(stage) for stage in stages]))
    if isinstance(inner, functools.partial):
        with contextlib.suppress(InvalidValue):
            return _digest(canonical([_cache_name(inner.func), inner.args, inner.keywords]))
    place = getattr(inner, "__qualname__", "<lambda>")
    owner = getattr(inner, "__self__", None)
    if place.endswith("<lambda>") or not (owner is None or inspect.ismodule(owner)):
        raise DefinitionError(
            f"{_label(inner)!r} is a lambda, an object, a method of one or a partial with one, "
            "so no name says what it computes. Give `cache_step` a `name=`."
        )
    if (module := getattr(inner, "__module__", "")) == "__main__":
        module = PurePath(getattr(sys.modules[module], "__file__", module)).stem
    return f"{module}:{place}"


def _digest(raw: bytes) -> str:
    return blake2b(raw, digest_size=16).hexdigest()


def _usable(entry: bytes | None, signature: Signature, ttl: float) -> list[Any]:
    """The cached JSON in a list, or no item if it is absent, old, damaged or of another type."""
    if entry is None:
        return []
    try:
        cached = unwrap(entry, "A cached result")
        signature.result.load(cached["result"], "The cached result")
    except (InvalidValue, StoreDamaged):
        return []
    return [cached["result"]] if time.time() < cached["at"] + ttl else []


def _label(stage: Any) -> str:
    return getattr(stage, "name", None) or name_of(stage).strip("<>")


def _as_recorded(stage: Any, name: str | None = None, *, idempotent: bool = False) -> Any:
    if not callable(stage):
        raise DefinitionError(f"Expected a step, a tool or a function; got {stage!r}.")
    if is_recorded(stage):
        return awaitable_form(stage)
    return step(name=name or _label(stage), idempotent=idempotent)(stage)


def _copy_signature(wrapper: Any, like: Any, *, result_of: Any, name: str) -> None:
    functools.update_wrapper(wrapper, like, assigned=("__module__",), updated=())
    wrapper.__name__, wrapper.__doc__ = name, inspect.getdoc(inspect.unwrap(like))
    hints = dict(Signature(like, "A stage").hints)
    hints["return"] = getattr(result_of, "output", None) or Signature(
        result_of, "A stage"
    ).hints.get("return", Any)
    wrapper.__annotations__ = hints


def _recorded(body: Callable[..., Any], name: str, like: Any, policy: Retry | None = None) -> Any:
    spec = CallSpec(kind=WRAPPER, name=name, effect="none", retry=policy)
    return recorded_function(Signature(body, f"step {name!r}"), spec, key=key_of(like))
