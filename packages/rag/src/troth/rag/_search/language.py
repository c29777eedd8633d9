"""Tells English from other languages, by the small words that every sentence has."""

from collections.abc import Sequence
from typing import Literal

import regex

from troth.rag._search.words import PIECE, normalized

Language = Literal["english", "other"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They say what kind of question it is, and nothing of its subject.
STOP_WORDS = _words("""a an the and or but if then than of to in on at by for from with into as
    about is are was were be been being am do does did has have had can could should would will
    shall may might must i me my we our you your he him his she her it its they them their this
    that these those there such what which who whom whose when where why how s t""")
# Left out of both lists are words that English shares with another language.
_ENGLISH = STOP_WORDS - _words("""a an to in on at by for as is was be am do has can will may i me
    my we he her its than them then the s t""")
_OTHER = _words("""
    el la los las del que por para una uno es como cual cuando donde quien cuantos fue de y en se
    le les des du une est et qui quel quelle dans pour avec sont sur au aux ce il elle pourquoi
    der das ein eine einer ist und wie wer wann wo warum welche welcher nicht mit von zu dem auf
    di che della sono non gli quale da um uma nao qual quem onde foi het een van niet wat hoe zijn
    och att hvad hva hvor ikke jest nie czy jak yang dan apa adalah untuk dengan bir ve nedir
    cua va khong duoc nhung nhieu nao gi trong cac mot nguoi nay khi cho voi dau tai""")
_LATIN = regex.compile(r"[\p{Latin}\p{M}\p{N}+#]+")
VIETNAMESE_LETTER = regex.compile("[\u1ea0-\u1ef9\u01a1\u01b0\u0111]")
# The small words of "Las Vegas" and "Maria de la Cruz" say nothing of the text around them.
_NAME_PARTS = regex.compile(
    r"(?<=\p{Lu}\p{L}{1,30}) (?:(?:d[aeiu]|del|der|l[aeo]s?|v[ao]n|y) )+(?=\p{Lu})"
    r"|\b(?:L[aeo]s?|El|D[aeiu]|Del|Des|V[ao]n) (?=\p{Lu})"
)
_SAMPLE_CHARS = 2_000


def language_of(text: str) -> Language | None:
    """None if the text does not say, as a name or a few keywords do not.

    >>> language_of("How do I pause?"), language_of("Kiedy to jest?"), language_of("pause")
    ('english', 'other', None)
    """
    english = other = 0.0
    pieces = list(PIECE.finditer(normalized(_NAME_PARTS.sub(" ", text[:_SAMPLE_CHARS]))))
    for piece in pieces:
        word = piece[0]
        if word.isascii():
            english += 1 if word in _ENGLISH else 0.4 if word in STOP_WORDS else 0
            other += word in _OTHER
        elif piece.lastgroup in ("ideographs", "clusters"):
            other += max(len(word) / 2, 1)
        elif piece.lastgroup == "word":
            is_borrowed = _LATIN.fullmatch(word) and not VIETNAMESE_LETTER.search(word)
            other += 0.5 if is_borrowed or len(word) == 1 else 1
    if max(english, other) < max(1, len(pieces) / 20) or english == other:
        return None
    if english < other:
        return "other"
    return "english" if any(piece[0] in _ENGLISH for piece in pieces) else None


def is_foreign(query: str, found: Sequence[str]) -> bool:
    """Whether a search is not in English. A query is short, so its best hits have a say too."""
    asked = language_of(query)
    if asked is None:
        return bool(found) and language_of(found[0]) == "other"
    if asked == "english":
        return False
    if not found:
        return not query.isascii()
    return any(language_of(text) != "english" for text in found)
