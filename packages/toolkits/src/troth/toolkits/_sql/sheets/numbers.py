"""Numbers as spreadsheets write them: grouped, signed in many ways, and with a currency."""

import functools
import math
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

MAX_INTEGER_DIGITS = 18
EXACT_DIGITS = 15  # What a float always keeps.

_PARTS = re.compile(r"([^0-9.,]{0,12})([.,]?[0-9](?:.{0,60}[0-9])?)([^0-9]{0,12})")
_CODES = (
    "AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|INR|JPY|KRW|MXN|NOK|NZD|PLN|RUB|SEK|SGD|TRY|USD|"
    "ZAR|kr|kr.|zł|Kč|Ft|lei"
)
_CURRENCY_CODES = frozenset(_CODES.split("|"))
_DOLLAR = re.compile(r"[A-Z]{1,2}\$")


def _body(mark: str, other: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9]\d{{0,2}}(?P<gap>[{other} \xa0\u2009\u202f'\u2019])\d{{3}}(?:(?P=gap)\d{{3}})*"
    )
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    return re.compile(
        rf"(?P<whole>0|[1-9]\d*|{grouped}{lakhs}|)(?:[{mark}](?P<fraction>\d+))?"
        r"(?:[eE](?P<exponent>[-+]?\d{1,3}))?",
        re.ASCII,
    )


_BODIES = {".": _body(".", ","), ",": _body(",", ".")}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("$"), ord("9") + 1)}
_NOT_DIGIT = re.compile(r"\D")


class Number(NamedTuple):
    """`literal` is as Python writes it. `unit` is a currency, "%" or nothing."""

    literal: str
    unit: str

    @property
    def is_whole(self) -> bool:
        return self.literal.lstrip("-").isdigit()

    @property
    def fits_float(self) -> bool:
        """Whether a float gives these digits back, as it does those that a program printed."""
        value, written = float(self.literal), Decimal(self.literal)
        digits = len(bytes(written.as_tuple().digits).rstrip(b"\0")) or 1
        return math.isfinite(value) and Decimal(f"{value:.{digits - 1}e}") == written


def parse(cell: str, mark: str) -> Number | None:
    """The number in a cell, if it is one with `mark` before its decimals."""
    if not cell.isascii() and max(cell) > "\uff00":
        cell = cell.translate(_FULL_WIDTH)
    if not (parts := _PARTS.fullmatch(cell)) or not (body := _BODIES[mark].fullmatch(parts[2])):
        return None
    if not (affixes := _sign_and_unit(parts[1], parts[3])):
        return None
    (sign, unit), (whole, fraction, exponent) = affixes, body.group("whole", "fraction", "exponent")
    if exponent and not fraction and exponent.isdigit():  # 12E3 is more often a code.
        return None
    if parts[1] == "+" and not fraction and len(whole) >= 8:  # A telephone number.
        return None
    literal = sign + (whole if whole.isdigit() else _NOT_DIGIT.sub("", whole) or "0")
    if fraction:
        literal += f".{fraction}"
    if exponent or unit == "%":
        literal += f"e{int(exponent or 0) - 2 * (unit == '%')}"
    return Number(literal, unit)


def is_number(cell: str) -> bool:
    return bool(parse(cell, ".") or parse(cell, ","))


def is_accounting_zero(cell: str) -> bool:
    """The accounting format writes zero as a currency and a dash."""
    return "-" in cell and _is_currency(cell.replace("-", "", 1).strip())


@functools.lru_cache(maxsize=256)
def _sign_and_unit(before: str, after: str) -> tuple[str, str] | None:
    if before[-1:].isalpha() or (before[-2:-1].isalpha() and before[-1] == "-"):
        return None  # CAD100 and EUR-7 are codes.
    before, after = ("".join(re.sub("[\u2212\u2013]", "-", s).split()) for s in (before, after))
    if "(" in before and ")" in after:
        sign, unit = "-", before.replace("(", "", 1) + after.replace(")", "", 1)
    elif "-" in before + after:
        sign, unit = "-", (before + after).replace("-", "", 1)
    else:
        sign, unit = "", before.removeprefix("+") + after
    return (sign, unit) if unit in ("", "%") or _is_currency(unit) else None


def _is_currency(unit: str) -> bool:
    is_symbol = len(unit) == 1 and unicodedata.category(unit) == "Sc"
    return is_symbol or unit in _CURRENCY_CODES or bool(_DOLLAR.fullmatch(unit))
