"""Where a server is, and which parts of that are secret. No message here quotes a value."""

import base64
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from troth.core.errors import DefinitionError
from troth.core.journal import masked_copy
from troth.toolkits._mcp.masking import Mask
from troth.toolkits._shell.environment import check_variables
from troth.toolkits._toolkit import existing_folder

_SECRET_NAME = re.compile(r"(?i)auth|key|token|secret|pass|cookie|credential|dsn|(?:^|_)pat$")
_HARMLESS_HEADER = re.compile(r"(?i)accept(?:-.*)?|content-type|user-agent|host|origin")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_SCRIPT = re.compile(r".*\.(?:py|[cm]?js|ts|sh|jar)")
_MIN_PATH_TOKEN_CHARS = 20


class StdioServer:
    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        env: Mapping[str, str] | None,
        cwd: str | os.PathLike[str] | None,
    ) -> None:
        self.command = _words(command)
        check_variables({} if env is None else env)
        self.env = dict(env or {})
        if not all(name.isascii() and name.isidentifier() for name in self.env):
            raise DefinitionError(
                "Each name in env must be letters, digits and '_', with no digit first. "
                "A shell drops any other."
            )
        # Fixed now, so that a restart after `os.chdir` finds the same script.
        self.cwd = existing_folder("The cwd of an MCP server", "." if cwd is None else cwd)
        program, *arguments = self.command
        shown = [program.split()[0], *filter(_SCRIPT.fullmatch, arguments[:1])]
        self.label = " ".join(Path(word).name for word in shown)
        values = [value for value in self.env.values() if not os.path.exists(value)]
        secrets = [v for name, v in self.env.items() if v in values and _is_secret(name, v)]
        secrets += _secret_arguments(arguments)
        self.mask = Mask(secrets)
        self.log_mask = Mask([*secrets, *values])


class HttpServer:
    def __init__(self, url: str, headers: Mapping[str, str] | None) -> None:
        parts = _split(url)
        self.url = url.strip()
        self.headers = _headers({} if headers is None else headers)
        self.label = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self.mask = Mask([*_url_secrets(parts), *_header_secrets(self.headers)])


Server = StdioServer | HttpServer


def _words(command: Sequence[object]) -> list[str]:
    words = [os.fspath(word) if isinstance(word, os.PathLike) else word for word in command]
    texts = [word for word in words if isinstance(word, str) and "\0" not in word]
    if len(texts) < len(words) or not "".join(texts[:1]).strip():
        raise DefinitionError(
            "The command and each argument must be text or a path, given one by one: "
            'MCP.stdio("python", "server.py").'
        )
    return texts


def _is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or masked_copy(value) != value)


def _secret_arguments(arguments: Sequence[str]) -> Iterator[str]:
    for before, word in zip(["", *arguments], arguments, strict=False):
        option, value = word.split("=", 1) if re.match(r"-.*=", word) else (before, word)
        is_value = not value.startswith("-") and not os.path.exists(value)
        if is_value and _is_secret(option if option.startswith("-") else "", value):
            yield value


def _split(url: object) -> SplitResult:
    try:
        parts = urlsplit(url.strip() if isinstance(url, str) else "")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise DefinitionError("url must be an address such as 'https://example.com/mcp'.")


def _headers(given: object) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise DefinitionError(f"headers must be a dict; got a {type(given).__name__}.")
    for name, value in given.items():
        if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
            raise DefinitionError("Each name in headers must be one word, such as 'Authorization'.")
        if not (isinstance(value, str) and value.isascii() and value.strip().isprintable()):
            raise DefinitionError(f"headers[{name!r}] must be one line of ASCII text.")
    return {name: value.strip() for name, value in given.items()}  # A token file ends its line.


def _header_secrets(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if not _HARMLESS_HEADER.fullmatch(name):
            yield from (value, value.rpartition(" ")[2])
        if name.lower() == "cookie":
            yield from (pair.partition("=")[2] for pair in value.split(";"))


def _url_secrets(parts: SplitResult) -> Iterator[str]:
    if parts.username is not None:
        user, password = unquote(parts.username), unquote(parts.password or "")
        yield from (password or user, base64.b64encode(f"{user}:{password}".encode()).decode())
    yield parts.query
    yield from (value for name, value in parse_qsl(parts.query) if _is_secret(name, value))
    yield from (part for part in parts.path.split("/") if len(part) >= _MIN_PATH_TOKEN_CHARS)
