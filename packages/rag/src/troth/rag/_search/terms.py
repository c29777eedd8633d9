"""Turns a text into the numbered keywords that stores keep and match.

Every store gets the same numbers, so a search means the same in each. An index remembers
`ANALYZER`, which must rise whenever a document would give other terms.
"""

import functools
import itertools
import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b

import regex
import Stemmer  # type: ignore[import-not-found]

from troth.rag._search.language import STOP_WORDS, VIETNAMESE_LETTER, language_of
from troth.rag._search.words import ASCII_WORD, PIECE, normalized
from troth.rag._stores.protocol import MAX_TERM_COUNT, TERM_BITS

ANALYZER = 1
_LONGEST_WORD = 64
_LONGEST_SYLLABLE = 7
# Porter's rules are frozen, while those of the newer English stemmer still change.
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640\u0670]")
_UNDECOMPOSED = str.maketrans(
    {"đ": "d", "ð": "d", "ø": "o", "ł": "l", "æ": "ae", "œ": "oe", "\u0131": "i"}
)
_TONE = re.compile("[\u0300\u0301\u0303\u0309\u0323]")
_CLUSTER = regex.compile(r"\X")
_ACRONYM = re.compile(r"\b[A-Z]{2,}\b")
_stemming = threading.Lock()


def document_terms(text: str) -> tuple[dict[int, int], int]:
    """How often each term occurs, and the text's length for BM25."""
    if text.isascii():
        counts = Counter(map(_ascii_term, ASCII_WORD.findall(text.lower())))
        length = counts.total()
    else:
        text = normalized(text)
        units = list(_units(text, pairs=VIETNAMESE_LETTER.search(text) is not None))
        counts = Counter(term for _, terms in units for term in terms)
        length = sum(1 for word, _ in units if word)
    if length > MAX_TERM_COUNT or not text.isascii():
        return {term: min(count, MAX_TERM_COUNT) for term, count in counts.items()}, length
    return counts, length


def query_terms(query: str) -> dict[int, float]:
    """Each term's weight. A word with accents shares its weight with its plain spelling."""
    units = list(_units(normalized(query), pairs=True))
    if language_of(query) == "english":  # "my" and "do" are also Vietnamese without accents.
        acronyms = () if query.isupper() else _ACRONYM.findall(query)
        dropped = STOP_WORDS - {word.lower() for word in acronyms}
        if any(word and word not in dropped for word, _ in units):
            units = [(word, terms) for word, terms in units if word not in dropped]
    weights: dict[int, float] = {}
    for _, terms in units:
        for term in terms:
            weights[term] = max(weights.get(term, 0), 1 / len(terms))
    return weights


def _units(text: str, *, pairs: bool) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each word with its terms, and each pair of neighbours as the word "".

    A Vietnamese word is mostly two syllables with a space between them, and a Chinese word two
    characters. So pairs stand in for a dictionary.
    """
    last, last_end = "", 0
    for piece in PIECE.finditer(text):
        word, syllable = piece[0], ""
        if piece.lastgroup == "word":
            yield word, _word_terms(word)
            if pairs and len(word) <= _LONGEST_SYLLABLE:
                syllable = _plain(word)
                if last and text[last_end : piece.start()].isspace():
                    yield "", (_number(f"{last} {syllable}"),)
        else:
            letters = _CLUSTER.findall(word) if piece.lastgroup == "clusters" else word
            yield from ((letter, (_number(letter),)) for letter in letters)
            yield from (("", (_number(a + b),)) for a, b in itertools.pairwise(letters))
        last, last_end = syllable, piece.end()


@functools.lru_cache(maxsize=65_536)
def _ascii_term(word: str) -> int:
    # Porter's rules would make "us" and "is" into "u" and "i".
    return _hashed(_stem("porter", word[:_LONGEST_WORD]) if len(word) > 2 else word)


@functools.lru_cache(maxsize=65_536)
def _word_terms(word: str) -> tuple[int, ...]:
    """The loose term, which ignores accents and endings, and the exact one if there are any."""
    if word.isascii():
        return (_ascii_term(word),)
    word = word[:_LONGEST_WORD]
    if stemmer := _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0]):
        loose = _hashed(_plain(_stem(stemmer, word)))
    else:
        loose = _ascii_term(_plain(word))
    # Vietnamese has two conventions for the vowel that bears the tone: hòa and hoà.
    letters = unicodedata.normalize("NFD", word)
    return loose, _hashed(f"={_TONE.sub('', letters)}{''.join(_TONE.findall(letters))}")


@functools.lru_cache(maxsize=16_384)
def _plain(word: str) -> str:
    return _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word)).translate(_UNDECOMPOSED)


def _stem(algorithm: str, word: str) -> str:
    with _stemming:
        return str(_stemmer(algorithm).stemWord(word))


@functools.cache
def _stemmer(algorithm: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(algorithm, 0)


def _hashed(term: str) -> int:
    digest = blake2b(term.encode(errors="replace"), digest_size=TERM_BITS // 8).digest()
    return int.from_bytes(digest, "big")


_number = functools.lru_cache(maxsize=65_536)(_hashed)
