"""`Rule`: which calls a part of a policy is about."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any
from uuid import UUID

import msgspec

from troth.core import Tool, stable
from troth.core.errors import DefinitionError
from troth.core.kernel import choices_hint

# What lets text that begins harmlessly run another command, or climb out of a folder.
_ESCAPES = re.compile(r"[;&|<>`\n\r{}$]|(?<![\w.])\.\.(?![\w.])")
_ESCAPES_IN_URL = re.compile(r"\s|\\|(?<=/)(?:\.|%2e){2}(?![\w.])", re.IGNORECASE)
_SEPARATORS = re.compile(r"[;&|`\n\r(){}]")
_DEEPEST_RULE = 40  # Folders in a rule's path.
_SENT_AS_JSON = (Enum, PurePath, UUID, date)
_URL = re.compile(r"(https?://[^/?#\\]*)(.*)", re.DOTALL)
_ABSENT = object()


@stable
@dataclass(frozen=True, eq=False)
class Rule:
    """Calls of the tools whose name fits `tool`, if their arguments fit too.

    >>> rule = Rule("refund", {"amount": lambda amount: amount > 100}, reason="Over the limit.")

    Attributes:
        tool: A name, or a pattern with `*`, `?` and `[…]`.
        arguments: By name, a pattern for text, a function that says whether the value fits, any
            other value to be equal to, or a list of those of which one must fit.
        when: A further test, given all the arguments.
        reason: Shown to the model on a denial, and to the person on an ask.
    """

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    when: Callable[[dict[str, Any]], object] | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.tool, str) and self.tool.strip()):
            raise DefinitionError(f"A rule starts with a tool's name; got {self.tool!r}.")
        if not isinstance(self.arguments, Mapping):
            raise DefinitionError(
                f"The arguments of the rule for {self.tool!r} must be a dict, such as "
                f"{{'path': 'src/*'}}; got {self.arguments!r}. A function goes in `when=`."
            )
        if self.when is not None and not callable(self.when):
            raise DefinitionError(f"when must be a function; got {self.when!r}.")


def names(rule: Rule, tool_name: str) -> bool:
    return fnmatchcase(tool_name.lower(), rule.tool.strip().lower())


def is_pattern(rule: Rule) -> bool:
    return not set("*?[").isdisjoint(rule.tool)


def applies(rule: Rule, tool: Tool, given: dict[str, Any], *, allows: bool) -> bool:
    """In doubt, a rule that allows does not apply, and one that restricts does."""
    # A tool that is renamed or chained is still restricted under its first name.
    if not (names(rule, tool.name) or (not allows and rule.tool in tool.aliases)):
        return False
    known = tool.schema.parameters.get("properties", {})
    arguments = {
        n: s["default"] for n, s in known.items() if isinstance(s, dict) and "default" in s
    }
    arguments |= given
    is_open = tool.schema.parameters.get("additionalProperties") is True or not known
    for name, wanted in rule.arguments.items():
        if name not in known and not (is_open or is_pattern(rule)):
            raise DefinitionError(
                f"A rule names the argument {name!r}, which the tool {tool.name!r} does not have. "
                + choices_hint(name, known)
            )
        value = arguments.get(name, _ABSENT)
        if value is _ABSENT or not _fits(value, wanted, allows=allows):
            return False
    return rule.when is None or _truth(rule.when(arguments))


def _fits(value: Any, wanted: Any, *, allows: bool) -> bool:
    wanted = (
        msgspec.to_builtins(wanted, enc_hook=str) if isinstance(wanted, _SENT_AS_JSON) else wanted
    )
    if callable(wanted):
        return _truth(wanted(value))
    if isinstance(value, list) and value:
        return (all if allows else any)(_fits(item, wanted, allows=allows) for item in value)
    if isinstance(wanted, list | tuple | set | frozenset):
        return any(_fits(value, one, allows=allows) for one in wanted)
    if isinstance(wanted, re.Pattern):
        return isinstance(value, str) and wanted.search(value) is not None
    if isinstance(wanted, str) and isinstance(value, str):
        return _plainly_fits(value, wanted) if allows else _may_fit(value, wanted)
    if allows:
        return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)
    return bool(value == wanted) or str(value) == str(wanted)


def _truth(answer: object) -> bool:
    if (close := getattr(answer, "close", None)) and hasattr(answer, "__await__"):
        close()
        raise DefinitionError("A rule's function must be a plain `def`, and this one is async.")
    return bool(answer)


def _plainly_fits(text: str, pattern: str) -> bool:
    """No wildcard stands for an escape: `git log*` does not allow `git log; rm -r ~`."""
    escapes = _ESCAPES
    if wanted := _URL.fullmatch(pattern):  # Nor does one in the host reach into the path.
        escapes, given = _ESCAPES_IN_URL, _URL.fullmatch(text)
        if not given or "@" in given[1] or not fnmatchcase(given[1], wanted[1]):
            return False
    return text == pattern or (
        fnmatchcase(text, pattern) and escapes.findall(text) == escapes.findall(pattern)
    )


def _may_fit(text: str, pattern: str) -> bool:
    """In any letter case and spacing, as a tidied path, or as one command of several."""
    text, pattern = text.lower(), pattern.lower()
    spellings = {text, *(" ".join(part.split()) for part in [text, *_SEPARATORS.split(text)])}
    steps = posixpath.normpath(text.strip().replace("\\", "/")).split("/")
    # A rule's relative path may be given as an absolute one, so each tail of a path is tried.
    spellings.update("/".join(steps[start:]) for start in range(len(steps))[-_DEEPEST_RULE:])
    return any(fnmatchcase(spelling, pattern) for spelling in spellings)
