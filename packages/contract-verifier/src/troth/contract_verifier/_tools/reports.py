"""What a check tool says of its own outcome, when it answers with data."""

import re

from troth.contract_verifier._tools.data import Fields, objects_in, texts_in, whole_number
from troth.contract_verifier._tools.returned import returned

_COUNT = (
    r"(?:n|num|numberof|total|has)?(?:tests?|checks?)?(?:{})(?:tests?|checks?|cases)?(?:count)?"
)
_FAILED = re.compile(_COUNT.format("fail|failed|failures?|failing|errors?|errored"))
_PASSED = re.compile("(?:all)?" + _COUNT.format("pass|passed|passing|passes"))
_TOTAL = re.compile(_COUNT.format("total|ran|run|collected|tests") + "|testcount")
_SKIPPED = re.compile(_COUNT.format("skipped"))
_NOT_DONE = ("queued", "started", "running", "pending", "skipped", "cancelled", "canceled")
_CALL_WORKED = ("success", "ok", "succeeded", "successful")
_STATES = ("status", "outcome", "result", "state", "verdict", "conclusion")
_BAD_STATES = ("failed", "fail", "failure", "failing", "error", "errored", "red")
_FAILED_IN_WORDS = re.compile(
    r"\b[1-9]\d{0,8} (?:tests? )?(?:failed|failing|failures?|errors?)\b|^FAIL(?:ED)?\b"
    r"|^(?:[Ss]ome )?[Tt]ests? failed\b|\b[Nn]o tests (?:ran|(?:were )?(?:found|collected))",
    re.MULTILINE,
)


def reported_code(data: object, stated: int | None) -> int | None:
    """The outcome as an exit status. A fault at any depth outweighs a `stated` 0."""
    if isinstance(data, bool):
        return int(not data)
    if stated or not isinstance(data, dict | list | tuple):
        return stated
    objects = objects_in([data, *map(returned, texts_in(data))])
    passed, totals = _counts(objects, _PASSED), _counts(objects, _TOTAL)
    if any(_shows_fault(one, has_status=stated is not None) for one in objects):
        return 1
    if 0 in (max(totals, default=None), max(passed, default=None)):
        return 1  # No test ran, or none passed.
    if totals and max(_counts(objects, _SKIPPED), default=0) >= max(totals):
        return 1
    if stated is not None:
        return stated
    if any((one.text(*_STATES) or "").lower() in _NOT_DONE for one in objects):
        return None
    if any(map(_FAILED_IN_WORDS.search, texts_in(data))):
        return 1
    if passed:
        skipped = sum(one.number("skipped") or 0 for one in objects)
        has_all = max(passed) + skipped >= max(totals) if totals else _counts(objects, _FAILED)
        if has_all:
            return 0
        if totals:
            return None
    return 0 if _shows_pass(data) else None


def _counts(objects: list[Fields], name: re.Pattern[str]) -> list[int]:
    values = (value for one in objects for k, value in one.values.items() if name.fullmatch(k))
    counts = (len(value) if isinstance(value, list) else whole_number(value) for value in values)
    return [count for count in counts if count is not None]


def _shows_fault(given: Fields, *, has_status: bool) -> bool:
    for key, value in given.values.items():
        if value is False and (key in (*_CALL_WORKED, "result") or _PASSED.fullmatch(key)):
            return True
        if key in _STATES and isinstance(value, str) and value.lower() in _BAD_STATES:
            return True
        # Beside an exit status, `error` is often just the command's stderr.
        is_stderr = has_status and isinstance(value, str) and key.startswith("error")
        if value and value != "0" and not is_stderr and _FAILED.fullmatch(key):
            return True
    return False


def _shows_pass(data: object) -> bool:
    """A `success` around another object says only that the call went through."""
    while True:
        given = Fields(data)
        if any(value is True and _PASSED.fullmatch(key) for key, value in given.values.items()):
            return True
        if (given.text(*_STATES) or "").lower() in ("passed", "pass"):
            return True
        data = given.get("data", "result", "results", "report", "output", "response")
        if not (data and isinstance(data, dict)):
            return given.flag(*_CALL_WORKED)
