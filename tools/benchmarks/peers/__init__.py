"""One file for each runtime. Add a file, and it is measured.

A file imports its library late, since it is also read outside its own environment. It has:

    NAME        Its heading in the report.
    INSTALL     Arguments for `uv pip install`. PACKAGE is the one whose version is reported.
    IMPORT      The statement that the import case times. If it is quicker with fewer packages,
                INSTALL_FOR_IMPORT lists those.
    variants(work)
                The ways to configure it for this work, each a tuple of words. The best counts.
                There are none for work that it cannot do.
    loop(work, variant, database), fan_out(work, variant, database), agent(script, variant)
                Async context managers. They set up untimed, and give a `Prepared`. Its `run`
                returns (count, notes), the branches' numbers, and the answer, respectively. Its
                `stored` returns each step's count, each branch's number, and each call's kind.
"""

import importlib
import pkgutil
from types import ModuleType

TROTH = "troth"
LANGGRAPH = "langgraph"
FLOOR = "floor"


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def load(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")
