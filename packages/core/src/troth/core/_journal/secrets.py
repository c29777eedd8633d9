"""Masks secrets on their way out of a journal. The journal itself must stay whole to replay."""

import functools
import re
from typing import Any

from troth.core._stability import stable

MASK = "[masked]"
_NAME = (
    r"(?:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|passphrase|token"
    r"|authorization|private[_-]?key|credentials?|cookie)"
)
# Every repeat is bounded or possessive, so that no input makes a search quadratic.
_TEXT_PATTERNS = (
    r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]{0,30}KEY-----|\Z)",
    r"()\b(?:sk|pk|rk)[-_](?=[\w-]{0,200}\d)[\w-]{16,}+",
    r"()\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|gsk_|AIza)[\w-]{16,}+",
    r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"()(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
    r"(?i)(\bBearer\s++|\bAuthorization:\s*+Basic\s++)[\w.~+/=-]{12,}+",
    r"(://[^\s/:@]{0,100}:)[^\s/@]{1,200}+(?=@)",
    rf"""(?i)({_NAME}\\?["']?\s{{0,3}}[:=]\s{{0,3}}\\?["'])[^"'\\\n]++""",
    r"([A-Z]_(?:PASS|PWD|KEY|DSN)=[\"']?)(?!\[masked\]|\$)[^\s\"'\\&,;]{4,}+",
    r"(--(?:password|token|api-key|secret) )(?![-$])[^\s\"'\\&,;]{4,}+",
    r"(\bcurl\b[^\n]{0,200}? (?:-u ?|--user )[\"']?[^\s:]{1,100}:)(?!\$)[^\s\"'\\&;]++",
    r"(\bmysql\w{0,5}\b[^\n]{0,200}? -p)(?!\$)[^\s\"'\\&;]{4,}+",
    rf"(?i)({_NAME}(?:=|:\s{{1,3}}))(?!Bearer\b|Basic\b|\[masked\])[^\s\"'\\&,;]{{4,}}+",
)


@functools.cache
def _patterns() -> tuple[re.Pattern[str], list[re.Pattern[str]]]:
    return re.compile(rf"(?i){_NAME}$"), [re.compile(pattern) for pattern in _TEXT_PATTERNS]


@stable
def mask_secrets(value: Any) -> Any:
    """A copy of text or JSON with well-known kinds of secret replaced by `[masked]`.

    It knows common key formats, URL passwords, and values under names such as `password`.
    A secret that looks like ordinary text gets through.

    >>> mask_secrets({"api_key": "abc", "note": "see postgresql://bob:hunter2@db/app"})
    {'api_key': '[masked]', 'note': 'see postgresql://bob:[masked]@db/app'}
    """
    secret_name, in_text = _patterns()
    if isinstance(value, str):
        for pattern in in_text:
            value = pattern.sub(rf"\g<1>{MASK}", value)
        return value
    if isinstance(value, dict):
        return {
            key: MASK
            if isinstance(item, str) and secret_name.search(str(key))
            else mask_secrets(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [mask_secrets(item) for item in value]
    return value
