"""Runs each page's examples in an empty folder, and follows its links.

Fences: `python` runs, `python server` needs the model server, `python file=NAME` and
`yaml file=NAME` are saved, and `sh example` runs in bash.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("packages/*/README.md")])
FENCE = re.compile(
    r"^```(python[^\n]*|yaml file=\S+|sh example)\n(.*?)^```$", re.DOTALL | re.MULTILINE
)


def blocks_of(page):
    text = page.read_text()
    return [(m[1], text.count("\n", 0, m.start()) + 1, m[2]) for m in FENCE.finditer(text)]


def pages(wanted=lambda page: True, slow=None):
    """`slow` is a folder whose pages get that mark."""
    cases = [
        pytest.param(
            page, id=str(page.relative_to(ROOT)), marks=[pytest.mark.slow] * (page.parent == slow)
        )
        for page in filter(wanted, PAGES)
    ]
    return pytest.mark.parametrize("page", cases)


def needs_server(block):
    return block[0] == "python server"


def run(page, blocks, folder, **env):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ran = subprocess.run(
        [sys.executable, "-W", "error", Path(__file__).parent / "run_blocks.py"],
        input=json.dumps([str(page), blocks]),
        cwd=folder,
        env={k: v for k, v in os.environ.items() if k != "TROTH_STORE"} | {"PATH": path} | env,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pages(lambda page: not all(map(needs_server, blocks_of(page))), slow=ROOT / "docs")
def test_examples(page, tmp_path):
    run(page, [block for block in blocks_of(page) if not needs_server(block)], tmp_path)


@pages(lambda page: any(map(needs_server, blocks_of(page))))
def test_examples_with_a_real_model(page, tmp_path, ollama):
    blocks = [
        (*head, source.replace("qwen3", ollama.model).replace("all-minilm", ollama.embedder))
        for *head, source in blocks_of(page)
    ]
    run(page, blocks, tmp_path, OLLAMA_HOST=ollama.url)


@pages()
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
