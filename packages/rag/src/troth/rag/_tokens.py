"""How much text an embedder reads at once."""

import re
from collections.abc import Callable
from typing import Self

import msgspec

from troth.core.models import Embedder

DEFAULT_CHUNK_TOKENS = 256
_ASSUMED_WINDOW = 512
_SPECIAL_TOKENS = 2
# Their windows are below the assumed one.
_SMALL_MODELS = {"paraphrase-": 128, "minilm": 256, "mpnet": 384}
# Errs high for the WordPiece vocabularies of small models, which are the least thrifty.
_PIECE = re.compile(r"[A-Za-z][a-z]{0,4}|[0-9]{1,2}|\S")
_HANGUL = re.compile("[\uac00-\ud7a3]")


def estimate_tokens(text: str) -> int:
    jamo = 0 if text.isascii() else 2 * len(_HANGUL.findall(text))
    return len(_PIECE.findall(text)) + jamo


def known_window(model: str) -> int | None:
    return next((size for part, size in _SMALL_MODELS.items() if part in model.lower()), None)


class Window(msgspec.Struct, frozen=True):
    """`tokens` is the most that `count` may give for a text. None is no limit."""

    tokens: int | None
    count: Callable[[str], int] = estimate_tokens

    @classmethod
    def of(cls, embedder: Embedder | None) -> Self:
        if embedder is None:
            return cls(None)
        size = embedder.window or known_window(embedder.name) or _ASSUMED_WINDOW
        return cls(size - _SPECIAL_TOKENS, getattr(embedder, "count_tokens", estimate_tokens))
