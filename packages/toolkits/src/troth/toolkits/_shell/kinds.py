"""Which files a verifier needs the text of. No other is copied, as it may hold a secret."""

import re

_CODE = re.compile(
    r"(?i)\.(?:py|[cm]?[jt]sx?|rb|go|rs|php|java|kt|cs|fs|c|cc|cpp|sh|swift|scala|exs?|lua|dart|r"
    r"|feature)$"
)
_AMONG_TESTS = re.compile(
    r"(?:^|[/_.-])(?i:(?:conf|vi|unit|integration|functional|android)?tests?|specs?|e2e|cy|cypress"
    r"|jest|fixtures|testdata)[/_.-]|\w(?:Tests?|IT|Spec)\d*[/.]|(?:^|/)test[A-Z]"
)
_SETTINGS = re.compile(
    r"(?i)(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|\.?pytest\.(?:ini|toml)|\.mocharc[^/]*"
    r"|(?:package|composer|jest\.config)\.json|(?:make|just)file)$"
)
_SECRETS = re.compile(r"(?i)(?:^|/)(?:\.?env\.|secrets?\.|credentials?\.)[^/]*$")


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def decides_tests(path: str) -> bool:
    """Whether it is the code of tests, or their settings. Their data is neither."""
    is_test = is_code(path) and _AMONG_TESTS.search(path) and not _SECRETS.search(path)
    return bool(is_test or _SETTINGS.search(path))


def has_own_tests(path: str, data: bytes) -> bool:
    return path.endswith((".py", ".rs")) and (b">>> " in data or b"#[test]" in data)
