"""Mends the words that typesetting has split or disguised, so that a query finds them."""

import re
import unicodedata

from troth.rag._document import LINE_END

# PDFium puts one of the first two in place of a hyphen and a line's end. Browsers print U+2010.
_SPLIT = re.compile("[\x02\ufffe]|(?<=\\w)[\u2010\xad]\n(?=\\w)")
_WORD = re.compile(r"[\w-]+")
_LAST_WORD = re.compile(r"[\w-]*$")
_MAX_WORD_CHARS = 40
# Fonts share a glyph between a radical and a character, and PDFs often name the wrong one.
_LOOKALIKES = re.compile("[\u2f00-\u2fd5\ufb00-\ufb06]")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]{2}")
_FULL_LINE_SHARE = 0.8
_MIN_FULL_LINE_CHARS = 10


def mend_pages(pages: list[str]) -> list[str]:
    pages = [_plain(page) for page in pages]
    compounds = {word for page in pages for word in _WORD.findall(page.lower()) if "-" in word}
    return [
        _join_unspaced(
            _SPLIT.sub(lambda split: _hyphen(split, compounds), page).replace("\xad", "").strip()
        )
        for page in pages
    ]


def _plain(page: str) -> str:
    page = LINE_END.sub("\n", page).replace("\0", "")
    return _LOOKALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), page)


def _hyphen(split: re.Match[str], compounds: set[str]) -> str:
    """The hyphen stays in "COVID-19", and in a word that has it elsewhere in the document."""
    text, start = split.string, split.start()
    before = _LAST_WORD.search(text[max(start - _MAX_WORD_CHARS, 0) : start])
    after = _WORD.match(text, split.end())
    if not before or not after or "\xad" in split[0]:
        return ""
    left, right = before[0], after[0]
    is_new_word = right[0].isdigit() or right.istitle() or left.isupper() != right.isupper()
    is_compound = "-" in left + right or f"{left}-{right}".lower() in compounds
    return "-" if is_new_word or is_compound else ""


def _join_unspaced(page: str) -> str:
    """Chinese and Japanese lines wrap within words. A short line is a heading or an item."""
    lines = page.split("\n")
    longest = max((len(line) for line in lines if _UNSPACED.match(line[-2:])), default=0)
    full = max(_FULL_LINE_SHARE * longest, _MIN_FULL_LINE_CHARS)
    return "".join(
        line if len(line) >= full and _UNSPACED.match(line[-1] + below[:1]) else line + "\n"
        for line, below in zip(lines, [*lines[1:], ""], strict=True)
    ).removesuffix("\n")
