"""Ready checks that mask secrets and personal data."""

import functools
import ipaddress
import re
from collections.abc import Callable, Iterable

from troth.core import journal, stable
from troth.core.diagnostics import choices_hint
from troth.core.errors import UsageError
from troth.tool_guard._json_text import masked

_GAP = r"[ \xa0\u202f.-]"
# Chinese, Japanese and Thai put no space between a word and an address or a number.
_LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\uffff]"
_BEFORE, _AFTER = r"(?<![A-Za-z\d_+])(?<!\d[.-])", r"(?![A-Za-z\d_]|[.-]\d)"
# Every repeat is bounded, so that no input makes a search quadratic. The order matters.
_PATTERNS = {
    "email": (
        rf"(?<!{_LETTER}|[.%+-])(?!git@)(?:{_LETTER}|[.%+'-]){{1,64}}+@"
        rf"(?:(?:{_LETTER}|-){{1,63}}+\.){{1,8}}(?:(?![\d_]){_LETTER}){{2,24}}+(?!\()"
    ),
    "iban": (
        rf"{_BEFORE}[A-Za-z]{{2}}\d\d(?:[ \xa0-]?[A-Za-z\d]{{4}}){{2,7}}"
        r"(?:[ \xa0-]?[A-Za-z\d]{1,3})?(?![A-Za-z\d])"
    ),
    "card": (
        rf"{_BEFORE}(?:[2-6]\d{{14,18}}|3\d{{3}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}"
        rf"|[2-6]\d{{3}}(?:{_GAP}{{1,2}}\d{{4}}){{3}}){_AFTER}"
    ),
    "ssn": rf"{_BEFORE}(?!000|666|9)\d{{3}}-(?!00)\d\d-(?!0000)\d{{4}}{_AFTER}",
    "ip": rf"{_BEFORE}(?:\d{{1,3}}(?:\.\d{{1,3}}){{3}}{_AFTER}|(?<!:)[\da-fA-F:]{{3,39}}+{_AFTER})",
    "phone": (
        rf"{_BEFORE}(?<![A-Za-z]-)"
        rf"(?:\+[1-9]\d{{0,2}}{_GAP}?(?:\(\d{{1,4}}\){_GAP}?)?\d(?:{_GAP}?\d){{5,12}}"
        rf"|(?:1{_GAP})?(?:\([2-9]\d\d\) ?|[2-9]\d\d{_GAP})\d{{3}}{_GAP}\d{{4}}"
        rf"|0[1-9](?:\.\d\d){{4}}"
        rf"|(?:0[1-9]\d{{0,3}}|\(0[1-9]\d{{0,3}}\))(?:[ \xa0-]\d{{2,8}}){{1,4}})"
        rf"(?:x\d{{1,5}})?{_AFTER}"
    ),
}
# One long id in ten has a right check digit by chance, so a JSON number must show more.
_ISSUED = r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}"
_NAMES_AN_ID = r"(?:(?<![A-Za-z])(?i:id)|(?<=[a-z])I[dD])s?$"
_DEFAULT_KINDS = ("email", "phone", "card", "iban", "ssn")
_DATE = re.compile(r"\d\d([ -])\d\d\1(?:19|20)\d\d\b")


@stable
def mask_secrets(text: str) -> str:
    """Replace keys, tokens and passwords of well-known forms with `[masked]`.

    >>> mask_secrets("export DB_PASSWORD=hunter2")
    'export DB_PASSWORD=[masked]'
    """
    return masked(text, journal.masked_copy)


@stable
def mask_personal_data(text: str, *, kinds: Iterable[str] = _DEFAULT_KINDS) -> str:
    """Replace personal data of a fixed form with its kind. Names and addresses have no such form.

    >>> mask_personal_data("Mail ada@example.com or call +44 20 7946 0958.")
    'Mail [email] or call [phone].'

    Args:
        kinds: Any of `email`, `phone`, `card`, `iban`, `ssn` and, not by default, `ip`.
    """
    wanted = {kinds} if isinstance(kinds, str) else set(kinds)
    for unknown in wanted - _PATTERNS.keys():
        raise UsageError(f"{unknown!r} is no kind of data. {choices_hint(unknown, _PATTERNS)}")

    def mask(piece: str) -> str:
        for kind, pattern in _compiled().items():
            if kind in wanted and (kind != "email" or "@" in piece):
                piece = pattern.sub(functools.partial(_label, kind), piece)
        return piece

    return masked(text, mask, _card_number) if "card" in wanted else masked(text, mask)


def _card_number(name: str, number: int) -> str | int:
    is_card = re.fullmatch(_ISSUED, str(number)) and _is_card(str(number))
    return "[card]" if is_card and not re.search(_NAMES_AN_ID, name) else number


@functools.cache
def _compiled() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()}


def _label(kind: str, match: re.Match[str]) -> str:
    found = match[0]
    if kind == "iban":  # The pattern may have run on into the words after it.
        ends = [gap.start() for gap in re.finditer(r"\s|$", found)]
        end = next((end for end in reversed(ends) if _is_iban(found[:end])), None)
        return found if end is None else f"[iban]{found[end:]}"
    quote = "'" if found.startswith("'") else ""
    return f"{quote}[{kind}]" if _CONFIRMS.get(kind, bool)(found) else found


def _is_iban(text: str) -> bool:
    compact = "".join(filter(str.isalnum, text))
    digits = "".join(str(int(char, 36)) for char in compact[4:] + compact[:4])
    return len(compact) >= 15 and int(digits) % 97 == 1


def _is_card(text: str) -> bool:
    """By its check digit."""
    digits = [int(char) for char in reversed(text) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def _is_phone(text: str) -> bool:
    count = sum(char.isdigit() for char in text.partition("x")[0])
    if text.startswith("+"):
        return 8 <= count <= 15 and not re.fullmatch(r"\+\d+\.\d+", text)
    return 10 <= count <= 12 and not _DATE.match(text)


def _is_ip(text: str) -> bool:
    try:
        return not ipaddress.ip_address(text).is_unspecified and any(map(str.isdigit, text))
    except ValueError:
        return False


_CONFIRMS: dict[str, Callable[[str], bool]] = {
    "email": lambda found: not re.search(r"@\d+x\.\w+$", found),  # As in `logo@2x.png`.
    "card": _is_card,
    "phone": _is_phone,
    "ip": _is_ip,
}
