"""`Rule`: which calls a part of a policy is about."""

import difflib
import functools
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any
from uuid import UUID

import msgspec

from troth.core import Tool, stable
from troth.core.diagnostics import choices_hint
from troth.core.errors import DefinitionError
from troth.core.models import ToolSchema

# What lets text that begins harmlessly run another command, or climb out of a folder.
_ESCAPES = re.compile(r"[;&|<>`\n\r{}$]|(?<![\w.])\.\.(?![\w.])")
_ESCAPES_IN_URL = re.compile(r"\s|\\|(?<=/)(?:\.|%2e){2}(?![\w.])", re.IGNORECASE)
_SEPARATORS = re.compile(r"[;&|`\n\r(){}]")
_DEEPEST_RULE = 40  # Folders in a rule's path.
_SENT_AS_JSON = (Enum, PurePath, UUID, date)
_URL = re.compile(r"(https?://[^/?#\\]*)(.*)", re.DOTALL)


@stable
@dataclass(frozen=True, eq=False)
class Rule:
    """Calls of the tools whose name fits `tool`, if their arguments fit too.

    >>> rule = Rule("refund", {"amount": lambda amount: amount > 100}, reason="Over the limit.")

    Attributes:
        tool: A tool, its name, or a pattern with `*`, `?` and `[…]`.
        arguments: By name, a pattern for text, a function that says whether the value fits, any
            other value to be equal to, or a list of those of which one must fit.
        when: A further test, given all the arguments.
        reason: Shown to the model on a denial, and to the person on an ask.
    """

    tool: Any
    arguments: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    when: Callable[[dict[str, Any]], object] | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if not (name := getattr(self.tool, "__name__", "<")).startswith("<"):
            object.__setattr__(self, "tool", name)
        if not (isinstance(self.tool, str) and self.tool.strip()):
            raise DefinitionError(f"A rule starts with a tool or its name; got {self.tool!r}.")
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
    by_name = names(rule, tool.name)
    # A tool that is renamed or chained is still restricted under the names inside it.
    if not (by_name or (not allows and any(names(rule, alias) for alias in tool.aliases))):
        return False
    known = tool.schema.parameters.get("properties", {})
    arguments = _implied_arguments(tool) | given
    is_open = tool.schema.parameters.get("additionalProperties") is True or not known
    for name, wanted in rule.arguments.items():
        if name in arguments:
            if not _fits(arguments[name], wanted, allows=allows):
                return False
        elif name in known or is_pattern(rule) or (by_name and is_open):
            return False
        elif by_name:  # Otherwise it is a later stage's argument, and so in doubt.
            raise DefinitionError(
                f"A rule names the argument {name!r}, which the tool {tool.name!r} does not have. "
                + choices_hint(name, known)
            )
    return rule.when is None or _truth(rule.when(arguments))


def slips(
    rules: Sequence[Rule], tools: Sequence[ToolSchema], seen: Collection[str]
) -> Iterator[str]:
    """What looks misspelt in the rules, given these tools and the names of all seen so far."""
    unruled = [name for name in seen if not any(names(rule, name) for rule in rules)]
    for rule in rules:
        if is_pattern(rule):
            fitting = [tool.parameters for tool in tools if names(rule, tool.name)]
            known = {name for schema in fitting for name in schema.get("properties", ())}
            for absent in rule.arguments.keys() - known if known else ():
                yield f"No tool that fits {rule.tool!r} has the argument {absent!r} of its rule."
        elif not any(names(rule, name) for name in seen):
            prefixed = [name for name in unruled if name.endswith(f"_{rule.tool}")]
            if near := prefixed or difflib.get_close_matches(rule.tool, unruled, 1, 0.85):
                yield f"A Policy names {rule.tool!r}, which is no tool. Is it {near[0]!r}?"


def _implied_arguments(tool: Tool) -> dict[str, Any]:
    """Those that a model need not give: defaults, and what a partial fixes."""
    known = tool.schema.parameters.get("properties", {}).items()
    defaults = {name: s["default"] for name, s in known if isinstance(s, dict) and "default" in s}
    function = tool.function
    return defaults | (function.keywords if isinstance(function, functools.partial) else {})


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
