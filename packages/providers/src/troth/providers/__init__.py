"""Model APIs spoken directly over HTTP, and wrappers for any model.

Their exceptions are in `troth.providers.errors`.
"""

import importlib
from typing import TYPE_CHECKING

from troth.providers._connect import connect, connect_embedder

__all__ = [
    "Cassette",
    "Diagnosis",
    "Fallback",
    "ResponseCache",
    "Throttle",
    "connect",
    "connect_embedder",
    "diagnose",
]

# Imported on first use, since most programs need only `connect`.
_HOMES = {
    "Cassette": "_wrappers.cassette",
    "Diagnosis": "_doctor",
    "Fallback": "_wrappers.fallback",
    "ResponseCache": "_wrappers.cache",
    "Throttle": "_wrappers.throttle",
    "diagnose": "_doctor",
}

if TYPE_CHECKING:
    from troth.providers._doctor import Diagnosis, diagnose
    from troth.providers._wrappers.cache import ResponseCache
    from troth.providers._wrappers.cassette import Cassette
    from troth.providers._wrappers.fallback import Fallback
    from troth.providers._wrappers.throttle import Throttle
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
