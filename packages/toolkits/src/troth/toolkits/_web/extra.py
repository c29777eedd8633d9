"""The libraries of the `web` extra, which load only when something needs them."""

import importlib

from troth.core.diagnostics import missing_extra
from troth.core.errors import DefinitionError


def require_extra(owner: str) -> None:
    for library in ("ada_url", "httpx2", "turbohtml"):
        try:
            importlib.import_module(library)
        except ImportError as error:
            raise DefinitionError(missing_extra(owner, "troth-toolkits", "web", error)) from error
