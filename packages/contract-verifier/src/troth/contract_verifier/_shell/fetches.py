"""The web requests that `curl` and `wget` stand for, and the files that they write."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from troth.contract_verifier._paths import UNKNOWN
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.wrappers import Invocation
from troth.contract_verifier._story import Fetch, Moment

# The short options that take a value, and the long.
_VALUED = {
    "curl": (
        "AbcCdDeEFHKmoPQrtTuUwxXyYz",
        r"--(?:header|user-agent|output(?:-dir)?|request|data.*|json|form|user|referer|cookie.*|url"
        r"|max-(?:time|redirs)|connect-timeout|retry(?:-delay)?|write-out|proxy|dump-header|config"
        r"|upload-file|cacert|cert|key|resolve|range)",
    ),
    "wget": (
        "OoaPtTUeiwl",
        r"--(?:header|user-agent|output-(?:document|file)|directory-prefix|timeout|tries|post-.*)",
    ),
}
_URL = re.compile(r"https?://\S+|(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?(?:/\S*)?|localhost\S*", re.I)
_STATUS_LINE = re.compile(
    r"^(?:[< ] ?)?HTTP/[\d.]+ (\d{3})\b|awaiting response\.\.\. (\d{3})\b|returned error: (\d{3})",
    re.MULTILINE,
)
_LAST_NUMBER = re.compile(r"(?<![\d.])([1-5]\d\d|000)\W*\Z")
_HEAD = 20_000  # Headers come before the page.


class _Request(Struct, frozen=True):
    urls: list[str]
    options: list[tuple[str, str]]

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]


def fetches_of(step: Step, when: Moment, output: str) -> Iterator[Fetch]:
    """`ok` is True only when the command shows that a page came."""
    if step.program.name not in _VALUED:
        return
    request = _request(step.program)
    urls = [url for url in request.urls if UNKNOWN not in url]
    status = _status(step, request, output) if len(request.urls) == 1 else None
    strict = step.program.name == "wget" or request.values("-f", "--fail", "--fail-with-body")
    ok: bool | None = None
    if not step.fate.may_pass or (status is not None and not 100 <= status < 400):
        ok = False if len(request.urls) == 1 else None
    elif status is not None:
        ok = True if 200 <= status < 300 and not step.fate.may_skip else None
    elif strict and step.fate.passed and (step.program.name == "wget" or len(request.urls) == 1):
        ok = True  # With several URLs, curl's exit status is that of the last.
    # Headers alone, or a page that is thrown away, tell nobody what it says.
    unread = request.values("-I", "--head", "--spider") or "/dev/null" in (
        step.place.stdout,
        *request.values("-o", "--output", "-O", "--output-document"),
    )
    for url in urls:
        full = url if "://" in url else f"http://{url}"
        yield Fetch(when, full, None if ok and unread else ok, status or None)


def files_written(program: Invocation) -> list[str] | None:
    """What `curl` or `wget` saves. None if the command does not show it."""
    request = _request(program)
    names = [posixpath.basename(url.partition("?")[0]) or UNKNOWN for url in request.urls]
    if program.name == "curl":
        if request.values("-K", "--config", "-J", "--output-dir"):
            return None
        files = request.values("-o", "--output", "-D", "--dump-header", "-c", "--cookie-jar")
        files += names if request.values("-O", "--remote-name", "--remote-name-all") else []
    elif request.values("-r", "--recursive", "-m", "--mirror", "-i"):
        return None
    else:
        folder = "".join(request.values("-P", "--directory-prefix")[-1:])
        saved = [] if request.values("--spider") else [posixpath.join(folder, n) for n in names]
        files = (request.values("-O", "--output-document") or saved) + request.values("-o", "-a")
    return [file for file in files if file != "-" and not file.startswith("/dev/")]


def _request(program: Invocation) -> _Request:
    short, long = _VALUED[program.name]
    request, rest = _Request([], []), iter(program.args)
    for arg in rest:
        if arg.startswith("--"):
            name, joined, value = arg.partition("=")
            value = next(rest, "") if not joined and re.fullmatch(long, name) else value
            request.options.append((name, value))
        elif arg.startswith("-"):
            for at, letter in enumerate(arg[1:], 2):
                value = (arg[at:] or next(rest, "")) if letter in short else ""
                request.options.append((f"-{letter}", value))
                if letter in short:
                    break
        elif UNKNOWN in arg or _URL.fullmatch(arg[:2000]):
            request.urls.append(arg)
    request.urls.extend(request.values("--url"))
    return request


def _status(step: Step, request: _Request, output: str) -> int | None:
    """The last status that the output shows, if it can only be this request's."""
    if step.place.obscured or not step.place.alone:
        return None
    formats = request.values("-w", "--write-out")
    if any(re.search(r"%\{(?:http|response)_code\}(?:\\n|\W)*$", text) for text in formats):
        last = _LAST_NUMBER.search(output[-40:])
        return int(last[1]) if last and not step.place.piped_to else None
    shows_headers = step.program.name == "wget" or request.values(
        "-i", "--include", "-I", "--head", "-v", "--verbose", "-D", "-f", "--fail"
    )
    found = _STATUS_LINE.findall(output[:_HEAD]) if shows_headers else []
    return int("".join(found[-1])) if found else None
