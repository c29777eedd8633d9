"""Checks on an evaluator's arguments, which arrive as Python or as plain JSON."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from troth.core.diagnostics import choices_hint
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, snake_case
from troth.evals._sample import shortened

Text = str | int | float
Texts = Text | Sequence[Text]


def bad_setting(owner: Evaluator, field: str, wanted: str) -> EvalError:
    found = getattr(owner, field)
    hint = " In YAML, put yes, no, on and off in quotes." if isinstance(found, bool) else ""
    return EvalError(
        f"{type(owner).__name__}: `{field}` must be {wanted}; got {found!r:.80}.{hint}"
    )


def cannot_fail(owner: Evaluator, advice: str) -> EvalError:
    return EvalError(f"{type(owner).__name__} could never fail as it is set. {advice}")


def listed(value: Any) -> list[Any]:
    """One value or a list of them, as a list."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def texts(value: Any) -> list[str]:
    return [str(item) for item in listed(value)]


def is_text(value: object) -> bool:
    """Whether it is text that is not blank, or a number that stands for its digits."""
    return bool(value.strip()) if isinstance(value, str) else is_number(value)


def is_number(value: object) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))


def check_texts(owner: Evaluator, field: str, *, optional: bool = False) -> None:
    value = getattr(owner, field)
    if not ((optional and value is None) or (listed(value) and all(map(is_text, listed(value))))):
        raise bad_setting(owner, field, "text that is not blank, or a list of one or more")


def check_extras(owner: Evaluator, field: str) -> None:
    """For a list of exceptions or additions, which may be empty."""
    if not all(map(is_text, listed(getattr(owner, field)))):
        raise bad_setting(owner, field, "a list of texts that are not blank")


def check_flags(owner: Evaluator, *fields: str) -> None:
    for field in fields:
        if not isinstance(getattr(owner, field), bool):
            raise bad_setting(owner, field, "true or false")


def check_choices(owner: Evaluator, field: str, known: Collection[str], *, many: bool) -> None:
    value = getattr(owner, field)
    for given in listed(value) if many else [value]:
        if not (isinstance(given, str) and given in known):
            raise EvalError(
                f"{type(owner).__name__}: `{field}` cannot be {given!r:.80}. "
                f"{choices_hint(given, known)}"
            )


def check_number(owner: Evaluator, field: str, *, whole: bool = False, least: int = 0) -> None:
    value = getattr(owner, field)
    if not is_number(value) or value < least or (whole and type(value) is not int):
        raise bad_setting(owner, field, f"a {'whole ' if whole else ''}number, {least} or more")


def check_share(owner: Evaluator, field: str = "at_least") -> None:
    if not (is_number(value := getattr(owner, field)) and 0 < value <= 1):
        raise bad_setting(owner, field, "a number above 0 and up to 1")


def check_timeout(owner: Any) -> None:
    if not (is_number(owner.timeout) and 0 < owner.timeout <= 60):
        raise bad_setting(owner, "timeout", "a number of seconds above 0 and up to 60")


def check_bounds(owner: Any, *, counts: bool = True) -> None:
    """For a pair of optional `at_least` and `at_most`."""
    low, high = owner.at_least, owner.at_most
    for field in ("at_least", "at_most"):
        if getattr(owner, field) is not None:
            check_number(owner, field, whole=counts)
    if high is None and (low is None or (counts and low == 0)):
        raise cannot_fail(owner, "Give it `at_most`, or an `at_least` above 0.")
    if low is not None and high is not None and low > high:
        raise bad_setting(owner, "at_least", f"no more than `at_most`, which is {high}")


def label_with(owner: Evaluator, subject: Any) -> str:
    """Such as `tool_succeeded(get_order)`, which tells it from others of its kind in a suite."""
    kind, detail = snake_case(type(owner).__name__), " ".join(", ".join(texts(subject)).split())
    short = shortened(detail, 40)
    return owner.name or (f"{kind}({short})" if short else kind)
