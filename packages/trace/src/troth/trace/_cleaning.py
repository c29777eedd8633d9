"""Copies values out of a journal: masked, of bounded size, and without pictures or vectors."""

from typing import Any

from troth.core.diagnostics import displayable
from troth.core.journal import masked_copy
from troth.trace._span import SpanError

MAX_TEXT = 100_000
MAX_VALUE = 500_000  # Characters, where a number or a container counts as `_ITEM`.
MAX_DEPTH = 100
_ITEM = 10
_VECTOR = 256  # A list of this many floats is taken for an embedding.


class Cleaner:
    def __init__(self, *, mask: bool) -> None:
        self._mask = mask
        self._texts: dict[str, str] = {}  # Names recur, and masking is the main cost.
        self._room = 0

    def text(self, text: str) -> str:
        if (clean := self._texts.get(text)) is None:
            clean = self._texts[text] = _cut(self._masked(text))
        return clean

    def label(self, text: str | None) -> str | None:
        return self.text(text) if text else None

    def error(self, error: SpanError | None) -> SpanError | None:
        return error and SpanError(self.text(error.type), self.text(error.message))

    def value(self, value: Any) -> Any:
        self._room = MAX_VALUE
        kept = self._copy(value, 0)
        # Masked before its texts are cut, as half a secret is no longer recognised.
        return self._with_texts_cut(self._masked(kept))

    def _masked(self, value: Any) -> Any:
        return masked_copy(value, by_shape=True) if self._mask else value

    def _with_texts_cut(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._with_texts_cut(item) for item in value]
        if not isinstance(value, dict):
            return _cut(value) if isinstance(value, str) else value
        kept: dict[str, Any] = {}
        for key, item in value.items():
            name = self.text(key)
            name = f"{name} ({len(kept) + 1})" if name in kept else name  # Two can mask as one.
            kept[name] = self._with_texts_cut(item)
        return kept

    def _copy(self, value: Any, depth: int) -> Any:
        self._room -= _ITEM
        if isinstance(value, str):
            self._room -= min(len(value), MAX_TEXT)
        if not isinstance(value, dict | list | tuple):
            return value
        if depth > MAX_DEPTH:
            return "[… nested too deeply …]"
        return self._fields(value, depth) if isinstance(value, dict) else self._items(value, depth)

    def _items(self, items: list[Any] | tuple[Any, ...], depth: int) -> Any:
        if len(items) >= _VECTOR and all(type(item) is float for item in items):
            return f"[vector of {len(items):,} numbers: {items[0]:.4g}, {items[1]:.4g}, …]"
        kept: list[Any] = []
        for item in items:
            if self._room <= 0:
                return [*kept, f"[… {len(items) - len(kept):,} items left out …]"]
            kept.append(self._copy(item, depth + 1))
        return kept

    def _fields(self, fields: dict[Any, Any], depth: int) -> Any:
        if fields.keys() == {"data", "media_type"} and _is_image(fields):
            return f"[{self.text(fields['media_type'])}, {decoded_size(fields['data']):,} bytes]"
        kept: dict[str, Any] = {}
        for key, item in fields.items():
            if self._room <= 0:
                return kept | {"…": f"[… {len(fields) - len(kept):,} fields left out …]"}
            self._room -= min(len(name := str(key)), MAX_TEXT)
            kept[name] = self._copy(item, depth + 1)
        return kept


def _cut(text: str) -> str:
    if (extra := len(text) - MAX_TEXT) > 0:
        head, tail = text[: MAX_TEXT // 2], text[-MAX_TEXT // 2 :]
        text = f"{head}\n[… {extra:,} characters left out …]\n{tail}"
    return str(displayable(text))  # JSON cannot hold half of a surrogate pair.


def _is_image(fields: dict[str, Any]) -> bool:
    return isinstance(fields["data"], str) and str(fields["media_type"]).startswith("image/")


def decoded_size(base64: str) -> int:
    return len(base64.rstrip("=")) * 3 // 4
