"""Joins a page's small source files into one document that needs no network."""

import base64
import functools
import hashlib
import html
import json
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from troth.core import beta
from troth.core.journal import Journal, RunStarted
from troth.serve._specs.format.secrets import without_secrets

_STYLE = re.compile(r'[ \t]*<link rel="stylesheet" href="([^"]+)">\n')
_SCRIPT = re.compile(r'[ \t]*<script src="([^"]+)"></script>\n')
_BOOT = '<script type="application/json" id="boot">{}</script>'


@beta
def builder_page(spec_text: str | None = None, *, file_name: str = "graph.yaml") -> str:
    """The graph builder as one page that works offline. Save it as UTF-8.

    Args:
        spec_text: The YAML that it opens with. Secrets that are written in it are masked.
        file_name: What it calls that YAML when it is exported.
    """
    shown = spec_text and without_secrets(spec_text)
    return page("builder", {"served": False, "yaml": shown, "file": file_name})


def page(name: str, boot: Mapping[str, Any]) -> str:
    """The page in the folder `name`, which finds `boot` in its element of that id."""
    before, _, after = _joined(name, served=boot.get("served", True)).partition(_BOOT)
    # Without a `<`, nothing in the data can end its element or open a comment.
    return before + _BOOT.replace("{}", json.dumps(boot).replace("<", "\\u003c")) + after


@functools.cache
def _joined(name: str, *, served: bool) -> str:
    frame = _source(name, "page.html")
    style = "".join(_source(name, found) for found in _STYLE.findall(frame))
    # One scope, in which each may use the names of those before it.
    script = '"use strict";\n' + "".join(_source(name, found) for found in _SCRIPT.findall(frame))
    styles, scripts = _hash(style), _hash(script)
    if name == "playground":
        trace_styles, trace_scripts = _hashes_of_the_trace_page()
        styles, scripts = f"{styles} {trace_styles}", f"{scripts} {trace_scripts}"
    policy = (
        f"default-src 'none'; style-src {styles}; script-src {scripts}; img-src data:; "
        "base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if served else "")
    )
    meta = f'<meta http-equiv="Content-Security-Policy" content="{html.escape(policy)}">'
    head, _, body = _SCRIPT.sub("", _STYLE.sub("", frame)).partition("</head>")
    body, _, end = body.rpartition("</body>")
    return f"{head}{meta}<style>{style}</style></head>{body}<script>{script}</script></body>{end}"


def _hashes_of_the_trace_page() -> tuple[str, str]:
    """A framed trace is bound by the policy of the page around it, as well as by its own."""
    from troth.trace import trace_to_html

    sample = html.unescape(trace_to_html(Journal("sample", [RunStarted(0.0, 1, "sample")])))
    styles, scripts = (re.findall(rf"{kind}-src ([^;]+)", sample) for kind in ("style", "script"))
    return styles[0], scripts[0]


def _source(folder: str, reference: str) -> str:
    path = reference.removeprefix("../") if reference.startswith("../") else f"{folder}/{reference}"
    return files("troth.serve._pages").joinpath(path).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
