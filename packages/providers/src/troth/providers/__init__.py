"""Model APIs spoken directly over HTTP, and wrappers for any model.

The APIs' exceptions are in `troth.providers.errors`.
"""

from troth.providers._connect import connect
from troth.providers._wrappers.cache import ResponseCache
from troth.providers._wrappers.cassette import Cassette
from troth.providers._wrappers.errors import AllModelsFailed, CassetteError
from troth.providers._wrappers.fallback import Fallback
from troth.providers._wrappers.throttle import Throttle

__all__ = [
    "AllModelsFailed",
    "Cassette",
    "CassetteError",
    "Fallback",
    "ResponseCache",
    "Throttle",
    "connect",
]
