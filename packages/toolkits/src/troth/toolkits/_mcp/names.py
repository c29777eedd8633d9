"""A server's tool names, respelled so that every model API takes them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from troth.core.errors import DefinitionError

_MAX_CHARS = 64
# The verifier knows a tool by what follows the last "__", so nothing may be added after that.
_SEPARATOR = "__"
_PREFIX = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,23}")


def check_prefix(prefix: object) -> None:
    if prefix is not None and not (isinstance(prefix, str) and _PREFIX.fullmatch(prefix)):
        raise DefinitionError(
            f"prefix must be a letter, then at most 23 letters, digits, '_' or '-'; got {prefix!r}."
        )


def local_names(names: Iterable[str], prefix: str | None) -> dict[str, str]:
    """Each name's spelling here. It does not depend on the order in which they come.

    >>> local_names(["add", "files.read"], "box")
    {'add': 'box__add', 'files.read': 'box__files__read'}
    """
    lead = prefix.rstrip("_") + _SEPARATOR if prefix else ""
    plain = {name: _plain(name, lead) for name in sorted(names)}
    uses = Counter(plain.values())
    local = {
        name: spelled
        for name, spelled in plain.items()
        if len(spelled) <= _MAX_CHARS and (uses[spelled] == 1 or spelled == lead + name)
    }
    taken = set(local.values())
    for name in [name for name in plain if name not in local]:
        salt = 0
        while (tagged := _tagged(name, lead, salt)) in taken:
            salt += 1
        local[name] = tagged
        taken.add(tagged)
    return local


def _plain(name: str, lead: str) -> str:
    spelled = lead + re.sub(r"[^A-Za-z0-9_-]", "_", re.sub(r"[./:]", _SEPARATOR, name))
    return spelled if re.match(r"[A-Za-z_]", spelled) else f"_{spelled}"  # As Gemini demands.


def _tagged(name: str, lead: str, salt: int) -> str:
    digest = hashlib.sha256(f"{salt}:{name!a}".encode()).hexdigest()
    head = f"{lead}x{digest[:8]}{_SEPARATOR}"
    room, rest = _MAX_CHARS - len(head), _plain(name, "")
    own = rest.rpartition(_SEPARATOR)[2]
    return head + (own[:room] if len(own) > room else rest[-room:])
