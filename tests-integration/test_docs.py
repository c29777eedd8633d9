"""Runs each page's examples in an empty folder, and follows its links.

Fences: `python` runs, `python server` needs the model server, `python file=NAME` and
`yaml file=NAME` are saved, and `sh example` runs in bash. `python fleet` and `sh fleet` need
Postgres and Temporal, whose addresses replace those in the example.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("packages/*/README.md")])
FENCE = re.compile(
    r"^```(python[^\n]*|yaml file=\S+|sh example|sh fleet)\n(.*?)^```$", re.DOTALL | re.MULTILINE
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


def needs_fleet(block):
    return block[0].endswith(" fleet")


def run(page, blocks, folder, **env):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ran = subprocess.run(
        [sys.executable, "-W", "error", Path(__file__).parent / "run_blocks.py"],
        input=json.dumps([str(page), blocks]),
        cwd=folder,
        env={k: v for k, v in os.environ.items() if k not in ("TROTH_STORE", "TROTH_TEMPORAL")}
        | {"PATH": path}
        | env,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


def plain_blocks(page):
    return [block for block in blocks_of(page) if not (needs_server(block) or needs_fleet(block))]


@pages(plain_blocks, slow=ROOT / "docs")
def test_examples(page, tmp_path):
    run(page, plain_blocks(page), tmp_path)


@pages(lambda page: any(map(needs_fleet, blocks_of(page))))
def test_examples_on_a_fleet(page, tmp_path, pg_store_url, temporal_address):
    def placed(source):
        source = source.replace("postgresql://app@db/app", pg_store_url)
        return source.replace("localhost:7233", temporal_address)

    wanted = [block for block in blocks_of(page) if needs_fleet(block) or "file=" in block[0]]
    run(page, [(*head, placed(source)) for *head, source in wanted], tmp_path)


@pages(lambda page: any(map(needs_server, blocks_of(page))))
def test_examples_with_a_real_model(page, tmp_path, ollama):
    blocks = [
        (*head, source.replace("qwen3", ollama.model).replace("all-minilm", ollama.embedder))
        for *head, source in blocks_of(page)
        if not needs_fleet(head)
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
