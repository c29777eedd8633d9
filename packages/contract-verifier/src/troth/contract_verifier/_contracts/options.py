"""Checks each option of a contract, and gives it in its one stored form."""

import dataclasses
import difflib
import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from troth.contract_verifier._checks.required import required_steps
from troth.contract_verifier._checks.runners import CheckRunner
from troth.contract_verifier._contracts.profiles import BUILT_IN_RULES
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._paths import matcher
from troth.contract_verifier._run_record import Rule
from troth.contract_verifier._tools.meaning import ToolMeaning

_Spec = TypeVar("_Spec", ToolMeaning, CheckRunner)


def refuse_unknown(given: Iterable[object], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(str(name), known, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(known)}."
            raise VerifierError(f"{owner} has no option {name!r}. {hint}")


def _items(name: str, value: object, what: str) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple):
        raise VerifierError(f"{name} takes a list of {what}; got {value!r:.80}.")
    return tuple(value)


def _texts(name: str, value: object, what: str = "names") -> tuple[str, ...]:
    items = [os.fspath(i) if isinstance(i, os.PathLike) else i for i in _items(name, value, what)]
    for item in items:
        if not (isinstance(item, str) and item.strip()):
            raise VerifierError(f"{name} takes a list of {what} as text; it has {item!r:.80}.")
    return tuple(items)


def _checks(name: str, value: object) -> tuple[str, ...]:
    checks = _items(name, value, "commands, such as ['make test']")
    for check in checks:
        required_steps(check, "")
    return checks


def path_patterns(name: str, value: object) -> tuple[str, ...]:
    # As typed on Windows. In a pattern, a backslash before a letter would mean nothing.
    texts = [re.sub(r"\\(?=[\w.]|$)", "/", text) for text in _texts(name, value)]
    patterns = tuple(p.removeprefix(".") if p[:2] == "./" else p for p in texts)
    for pattern in patterns:
        try:
            matcher((pattern,))
        except ValueError:
            raise VerifierError(
                f"{name} has {pattern!r}, which is no pattern. Write it as in .gitignore."
            ) from None
    return patterns


def _tool_order(name: str, value: object) -> tuple[tuple[str, ...], ...]:
    items = _items(name, value, "tool names, such as ['review', 'deploy']")
    lists = [items] if items and isinstance(items[0], str) else items
    orders = tuple(_texts(name, order, "tool names") for order in lists)
    for order in orders:
        if len(order) < 2 or len(set(order)) < len(order):
            raise VerifierError(f"{name} needs two or more different tools; got {list(order)}.")
    return orders


def named_rules(name: str, value: object) -> dict[str, Rule]:
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        pairs = [(getattr(f, "__name__", None), f) for f in _items(name, value, "functions")]
    rules: dict[str, Rule] = {}
    for rule_id, function in pairs:
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise VerifierError(f"A rule is a plain function of one run; got {function!r:.80}.")
        if not (isinstance(rule_id, str) and rule_id.replace("-", "_").isidentifier()):
            raise VerifierError(
                f"A rule needs a name of letters, digits and underscores; got {rule_id!r}. "
                "Use `def`, or pass rules={'its_name': function}."
            )
        if rule_id in rules or rule_id in BUILT_IN_RULES:
            raise VerifierError(f"There is already a rule named {rule_id!r}. Rename yours.")
        rules[rule_id] = function
    return rules


def _tools(name: str, value: object) -> dict[str, ToolMeaning]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise VerifierError(
            f"{name} maps names to kinds, such as {{'sh': 'shell'}}; got {value!r:.80}."
        )
    return {
        tool: _built(ToolMeaning, {"kind": meaning} if isinstance(meaning, str) else meaning)
        for tool, meaning in value.items()
    }


def _runners(name: str, value: object) -> tuple[CheckRunner, ...]:
    return tuple(_built(CheckRunner, runner) for runner in _items(name, value, "CheckRunner"))


def _built(spec: type[_Spec], value: object) -> _Spec:
    if isinstance(value, spec):
        return value
    if not isinstance(value, Mapping):
        raise VerifierError(f"Expected a {spec.__name__} or its fields; got {value!r:.80}.")
    fields = {field.name: field for field in dataclasses.fields(spec) if field.init}
    refuse_unknown(value, fields, f"A {spec.__name__}")
    for field in fields.values():
        if field.name not in value and field.default is field.default_factory:
            raise VerifierError(f"A {spec.__name__} needs `{field.name}`; got {value!r:.80}.")
    return spec(**value)


OPTIONS: dict[str, Callable[[str, object], object]] = {
    "checks": _checks,
    "artifacts": _texts,
    "allowed_paths": path_patterns,
    "forbidden_paths": path_patterns,
    "tool_order": _tool_order,
    "advisory": _texts,
    "rules": named_rules,
    "tools": _tools,
    "runners": _runners,
}
