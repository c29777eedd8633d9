"""`@step`: a function whose calls are recorded."""

import functools
import inspect
import threading
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast, overload

from troth.core._kernel.calls import call
from troth.core._kernel.policy import CallSpec, Retry, as_retry
from troth.core._kernel.run import ADVANCING
from troth.core._kernel.scope import SCOPE
from troth.core._kernel.signature import Signature, refuse_generator, stored_arguments
from troth.core._kernel.threads import awaitable_form, from_anywhere, is_recorded, running_loop
from troth.core._stability import stable
from troth.core._values.fields import name_of
from troth.core.errors import DefinitionError

F = TypeVar("F", bound=Callable[..., Any])


@overload
def step(function: F, /) -> F: ...
@overload
def step(
    *,
    name: str | None = None,
    idempotent: bool = False,
    key: Callable[..., object] | None = None,
    timeout: float | None = None,
    retry: Retry | int | None = None,
) -> Callable[[F], F]: ...
@stable
def step(
    function: F | None = None,
    /,
    *,
    name: str | None = None,
    idempotent: bool = False,
    key: Callable[..., object] | None = None,
    timeout: float | None = None,
    retry: Retry | int | None = None,
) -> F | Callable[[F], F]:
    """Record each call of a function, so that a resumed run gets its outcome without calling it.

    Async code awaits a step and sync code calls it, whichever kind the function is. The return
    annotation says how the result is read back; without one it must be plain JSON. Outside a
    run, nothing is recorded.

    Args:
        name: The name in the journal. The default is the function's.
        idempotent: Whether it is safe to run again after a crash cut it off. If not, the run
            pauses as "outcome unknown".
        key: Takes the same arguments and returns what identifies the call, instead of them all.
        timeout: Seconds until it fails with `TimeoutError`.
        retry: A `Retry`, or a number of attempts.
    """

    def decorate(function: F) -> F:
        label = name or name_of(function)
        signature = Signature(function, f"step {label!r}")
        refuse_generator(function, "step")
        spec = CallSpec(
            kind="step",
            name=label,
            effect="idempotent" if idempotent else "once",
            timeout=timeout,
            retry=as_retry(retry),
        )
        return cast(F, recorded_function(signature, spec, key=key))

    return decorate if function is None else decorate(function)


def recorded_function(
    signature: Signature, spec: CallSpec, *, key: Callable[..., object] | None = None
) -> Callable[..., Any]:
    function, run_body = signature.function, awaitable_form(signature.function)
    typed_spec = _typed_now_or_on_first_call(signature, spec)
    key = key or key_of(function)

    @functools.wraps(function)
    def recorded(*args: Any, **kwargs: Any) -> Any:
        if (scope := SCOPE.get()) is None:
            if running_loop():
                return run_body(*args, **kwargs)
            _warn_if_a_run_may_have_lost_it(spec)
            return function(*args, **kwargs)
        typed = typed_spec()
        identity = signature.identity(
            signature.arguments(args, kwargs) if key is None else key(*args, **kwargs)
        )
        return from_anywhere(
            scope,
            typed,
            lambda: call(
                typed,
                lambda: run_body(*args, **kwargs),
                identity=identity,
                describe=lambda: stored_arguments(identity),
            ),
        )

    vars(recorded).update(__troth_recorded__=recorded, __troth_key__=key)
    return recorded


def key_of(function: Any) -> Callable[..., object] | None:
    """A step's `key=`, for a wrapper that takes the same arguments."""
    if isinstance(function, functools.partial):
        key = key_of(function.func)
        return key and functools.partial(key, *function.args, **function.keywords)
    if inspect.ismethod(function):
        key = key_of(function.__func__)
        return key and functools.partial(key, function.__self__)
    return getattr(function, "__troth_key__", None) if is_recorded(function) else None


def _warn_if_a_run_may_have_lost_it(spec: CallSpec) -> None:
    """A thread does not say who started it, so this cannot be an error."""
    if ADVANCING and threading.current_thread() is not threading.main_thread():
        warnings.warn(
            f"The {spec} was called in a thread that belongs to no run, so it is not recorded. "
            "If a run started this thread, a resume will repeat the call. Use `parallel`, or "
            "`pool.submit(contextvars.copy_context().run, function, …)`.",
            RuntimeWarning,
            stacklevel=3,
        )


def _typed_now_or_on_first_call(signature: Signature, spec: CallSpec) -> Callable[[], CallSpec]:
    """A bad annotation fails at decoration, unless it names a class that is defined further on."""

    @functools.cache
    def typed() -> CallSpec:
        return replace(spec, output=signature.result)

    try:
        typed()
    except DefinitionError as error:
        if not isinstance(error.__cause__, NameError):
            raise
    return typed
