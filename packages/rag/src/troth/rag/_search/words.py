"""Cuts a text into words, in any script."""

import re
import unicodedata

import regex

# These are written without spaces, or in Korean with endings that hide the word.
IDEOGRAPHS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\u30fc]"
_CLUSTERED = r"[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]&&[\p{L}\p{M}]]"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{IDEOGRAPHS}--{_CLUSTERED}]"
_LANGUAGE_NAME = r"(?<![a-z0-9])[cf](?:\+\+|#)(?![a-z])"

ASCII_WORD = re.compile(rf"{_LANGUAGE_NAME}|[a-z0-9]+")
PIECE = regex.compile(
    rf"(?P<word>{_LANGUAGE_NAME}|{_LETTERS}+)|(?P<ideographs>{IDEOGRAPHS}+)"
    rf"|(?P<clusters>{_CLUSTERED}+)|(?P<emoji>\p{{Extended_Pictographic}})",
    regex.V1,
)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# Normalizing would join these to the word before them.
_SEPARATORS = re.compile("[\u200b\u2122\u2120\u00ae\u00a9]")
_DIGIT = regex.compile(r"(?![0-9])\p{Nd}")


def normalized(text: str) -> str:
    """One spelling for what people read as the same: case, width, ligatures, composition."""
    text = _INVISIBLE.sub("", _SEPARATORS.sub(" ", text))
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return _DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
