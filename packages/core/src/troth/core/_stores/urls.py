"""From a URL to a store."""

import os
import re

from troth.core._stability import stable
from troth.core._stores.memory import MemoryStore
from troth.core._stores.protocol import Store
from troth.core._wording import choices_hint
from troth.core.errors import UsageError


@stable
def open_store(url: str) -> Store:
    """The store for `memory:`, `sqlite:///relative.db` or `sqlite:////absolute.db`.

    Another package adds a scheme with an entry point in the group `troth.stores`: its name is
    the scheme, and it loads a function from a URL to a `Store`.
    """
    url = url.strip()
    match = re.match(r"([A-Za-z][A-Za-z0-9+.-]+):(.*)", url, re.DOTALL)
    if match is None and re.search(r"[=@]", url):  # It is left out, as it may hold a password.
        raise UsageError("The store has no scheme. Write postgresql://USER@HOST/DATABASE.")
    if match is None:
        raise UsageError(f"{url!r} is not a store URL. For a SQLite file, use 'sqlite:///{url}'.")
    scheme, rest = match[1].lower(), match[2]
    if scheme == "memory" or (scheme == "sqlite" and rest == "///:memory:"):
        return MemoryStore()
    if scheme == "sqlite":
        if not rest.startswith("///") or rest == "///" or "\0" in rest:
            raise UsageError(
                f"{url!r} names no file. Use 'sqlite:///runs.db' for a relative path, or "
                "'sqlite:////var/runs.db' for an absolute one."
            )
        from troth.core._stores.sqlite import SQLiteStore

        return SQLiteStore(os.path.expanduser(rest[3:]))
    return _from_entry_point(scheme, url)


def _from_entry_point(scheme: str, url: str) -> Store:
    from importlib.metadata import entry_points

    installed = entry_points(group="troth.stores")
    if scheme not in installed.names:
        # The URL is left out, as it may hold a password.
        hint = choices_hint(scheme, ["memory", "sqlite", *sorted(installed.names)])
        if scheme.startswith("postgres") and "postgresql" not in installed.names:
            hint = (
                "It needs troth-postgres. "
                "In a clone of Troth, run: pip install packages/core packages/postgres"
            )
        raise UsageError(f"No installed package has a store for the scheme {scheme!r}. {hint}")
    store: Store = installed[scheme].load()(url)
    return store
