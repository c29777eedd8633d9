"""Keeps the credentials that a server was given out of what it says back."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

_MIN_CHARS = 8  # Masking "true" or "1" would ruin every result.


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling
            for secret in secrets
            if len(secret) >= _MIN_CHARS
            for spelling in (secret, json.dumps(secret)[1:-1], quote(secret, "", errors="replace"))
        }
        longest_first = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first))) if spellings else None

    def text(self, text: str) -> str:
        return self._pattern.sub("[masked]", text) if self._pattern else text

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        return self.text(value) if isinstance(value, str) else value
