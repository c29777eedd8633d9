"""Keeps a store's password out of what is printed.

`masked_copy` guesses, and lets a short or oddly spelt one through. Here the text is known to
be a URL or a connection string, so all that could be the password goes.
"""

import re
from collections.abc import Iterable

_PASSWORDS = (
    re.compile(r"([?&]\w{0,9}password=)[^&]+", re.I),
    re.compile(r"((?:^|[\s=])\w{0,9}password\s*=\s*)(?:'(?:\\.|[^'\\])*'|\S+)", re.I),
    re.compile(r"(//[^/:]{0,200}:).+(?=@)", re.S),
)
_MASK = "[masked]"


def without_password(url: str) -> str:
    """
    >>> without_password("postgresql://bob:a/b@db/app?sslpassword=x&schema=s")
    'postgresql://bob:[masked]@db/app?sslpassword=[masked]&schema=s'
    """
    for pattern in _PASSWORDS:
        url = pattern.sub(rf"\1{_MASK}", url)
    return url


def without_passwords_of(words: Iterable[str], message: str) -> str:
    """An error may quote any word that was typed, as when a URL is given in the wrong place."""
    for word in words:
        for found in (found for pattern in _PASSWORDS for found in pattern.finditer(word)):
            for quoted in (found[0], repr(found[0])[1:-1]):
                message = message.replace(quoted, found[1] + _MASK)
    return message
