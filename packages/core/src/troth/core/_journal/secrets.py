"""Masks secrets on their way out of a journal. The journal itself must stay whole to replay."""

import functools
import re
from typing import Any

from troth.core._stability import stable

MASK = "[masked]"
_NAME = (
    r"(?:api[ _-]?key|account[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|passphrase"
    # A token that marks a place in a list is no secret, and an agent needs it to read on.
    r"|(?<!page)(?<!page[_-])(?<!next)(?<!next[_-])(?<!continuation)(?<!continuation[_-])"
    r"(?<!expected )token|authorization|private[_-]?key|credentials?|cookie)"
)
_NAMES = "key secret passw passphrase token authorization credential cookie"
_ASSIGNS = r"""\\?["']?[ \t]{0,20}[:=][ \t]{0,20}"""
_FRESH = r"(?!\[masked\]|\$)"
_NO_CODE = r"(?!self\.|os\.|None\b|True\b|False\b)"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?s:.*?)"
    r"(?:-----END [A-Z ]{0,30}KEY(?: BLOCK)?-----|\Z)"
)
# Words, of which a text must have one for the pattern to be worth trying, and the pattern. Its
# first group is kept. Every repeat is bounded or possessive, so that no search is quadratic.
_PATTERNS = (
    ("sk- pk- rk-", r"()\b(?:sk|pk|rk)-(?=[\w-]{0,60}\d)[\w-]{16,}+"),
    ("sk_ pk_ rk_", r"()\b(?:sk|pk|rk)_(?:live_|test_)?(?=[\w-]{0,60}\d)[^\W_]{16}[\w-]*+"),
    (
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox hf_ gsk_ aiza npm_",
        r"()\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|gsk_|AIza|npm_(?=[^\W_]{36}))"
        r"[\w-]{16,}+",
    ),
    ("akia asia", r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("eyj", r"()(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"),
    ("hooks.slack.com", r"(hooks\.slack\.com/services/)[\w/]{16,}+"),
    ("bearer", r"(?i)(\bBearer[ \t]++)(?![a-z]{1,19}(?![\w~+/=-]|\.\w))[\w.~+/=-]{12,}+"),
    ("authorization", r"(?i)(\bAuthorization:[ \t]*+[a-z-]{3,20}[ \t]++)[\w.~+/=-]{12,}+"),
    ("cookie:", r"(?i)(\bCookie:[ \t]*+)[\w-]{1,100}=[^\r\n\"'\\]++"),
    ("://", r"(://[^\s/:@]{0,100}:)[^\s/@]{1,200}+(?:@[^\s/@]{1,200}+){0,5}(?=@)"),
    (_NAMES, rf"""(?i)({_NAME}{_ASSIGNS}")(?:[^"\\\n]|\\[^\n])++"""),
    (_NAMES, rf"""(?i)({_NAME}{_ASSIGNS}(?:\\"|\\?'))[^"'\\\n]++"""),
    ("<passw <secret <token <api", rf"(?i)(<{_NAME}>)[^<\n]{{1,500}}+(?=</)"),
    (  # A whole line of a settings file.
        _NAMES,
        rf"(?im)^([ \t]{{0,20}}(?:export )?[\w.-]{{0,60}}?{_NAME}[ \t]{{0,20}}=[ \t]{{0,20}})"
        rf"{_FRESH}{_NO_CODE}[^\s\"'\\(\[]{{4,}}+(?<!,)(?=[ \t]{{0,20}}\r?$)",
    ),
    (
        "pass= pwd= key= dsn=",
        r"([A-Z](?<!PRIMARY)(?<!FOREIGN)(?<!SORT)(?<!PARTITION)(?<!CACHE)_(?:PASS|PWD|KEY|DSN)="
        rf"[\"']?|;(?i:pwd)=){_FRESH}[^\s\"'\\&,;]{{4,}}+",
    ),
    (
        "--pass --token --api --secret",
        r"(--(?:password|token|api-key|secret) )(?![-$])[^\s\"'\\&,;]{4,}+",
    ),
    ("curl", r"(\bcurl\b[^\n]{0,200}? (?:-u ?|--user )[\"']?[^\s:]{1,100}:)(?!\$)[^\s\"'\\&;]++"),
    ("mysql", r"(\bmysql\w{0,5}\b[^\n]{0,200}? -p)(?!\$)[^\s\"'\\&;]{4,}+"),
    (
        _NAMES,
        rf"(?i)({_NAME}(?:=|:[ \t]{{1,20}}+))(?!Bearer\b|Basic\b|(?:\w{{1,20}} )?\[masked\])"
        r"[^\s\"'\\&,;]{4,}+",
    ),
)
_CHUNK_CHARS = 20_000


@functools.cache
def _secret_name() -> re.Pattern[str]:
    return re.compile(rf"(?i){_NAME}$")


@functools.cache
def _patterns() -> list[tuple[list[str], re.Pattern[str]]]:
    return [(words.split(), re.compile(pattern)) for words, pattern in _PATTERNS]


def _masked_text(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, MASK, text)
    chunks, start = [], 0
    while start < len(text):  # Whole lines at a time, so that most are passed over quickly.
        end = text.find("\n", start + _CHUNK_CHARS) + 1 or len(text)
        chunk, start = text[start:end], end
        lower = chunk.lower()
        for words, pattern in _patterns():
            if any(word in lower for word in words):
                chunk = pattern.sub(rf"\g<1>{MASK}", chunk)
        chunks.append(chunk)
    return "".join(chunks)


@stable
def mask_secrets(value: Any) -> Any:
    """A copy of text or JSON with well-known kinds of secret replaced by `[masked]`.

    It knows common key formats, URL passwords, and values under names such as `password`.
    A secret that looks like ordinary text gets through.

    >>> mask_secrets({"api_key": "abc", "note": "see postgresql://bob:hunter2@db/app"})
    {'api_key': '[masked]', 'note': 'see postgresql://bob:[masked]@db/app'}
    """
    if isinstance(value, str):
        return _masked_text(value)
    if isinstance(value, dict):
        return {
            key: MASK
            if isinstance(item, str) and _secret_name().search(str(key))
            else mask_secrets(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [mask_secrets(item) for item in value]
    return value
