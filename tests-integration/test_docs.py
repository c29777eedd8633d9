"""Runs each page's examples in an empty folder, and follows its links.

Fences: `python` and `sh example` run, and one with `file=NAME` is saved. With `server` they need
the model server, and with `fleet` Postgres and Temporal, whose addresses replace the example's.
Bare `sh` is for installing and for `tools/`, and bare `yaml` for a part of a spec.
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
FENCE = re.compile(r"^```(python[^\n]*|\w+ file=\S+|sh \w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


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
    return block[0].endswith(" server")


def needs_fleet(block):
    return block[0].endswith(" fleet")


def run(page, blocks, folder, **env):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ran = subprocess.run(
        [sys.executable, "-W", "error", Path(__file__).parent / "run_blocks.py"],
        input=json.dumps([str(page), blocks]),
        cwd=folder,
        env={k: v for k, v in os.environ.items() if not k.startswith(("TROTH_", "OLLAMA_"))}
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
        if not needs_fleet(head) and head[0] != "sh example"
    ]
    run(page, blocks, tmp_path, OLLAMA_HOST=ollama.url)


def bare_blocks(language):
    fence = re.compile(rf"^```{language}\n(.*?)^```$", re.DOTALL | re.MULTILINE)
    return [source for page in PAGES for source in fence.findall(page.read_text())]


def test_every_command_that_is_not_run_here_installs_or_is_a_tool():
    """`tools/release check` runs each form of install, and the tools have tests of their own."""
    lines = [
        line for source in bare_blocks("sh") for line in source.replace("\\\n", "").splitlines()
    ]
    allowed = re.compile(r'(TROTH_LIVE=1 |eval "\$\()?(tools/\w+|\.ci/run)|pip install |repo=')
    assert [line for line in lines if not allowed.match(line)] == []
    programs = {found[2] for found in map(allowed.match, lines)} - {None}
    assert all(os.access(ROOT / program, os.X_OK) for program in programs)


@pytest.mark.parametrize("part", bare_blocks("yaml"), ids=lambda part: part.partition(":")[0])
def test_a_part_of_a_spec_fits_its_schema(part):
    import jsonschema
    import yaml

    from troth.serve import spec_schema

    jsonschema.validate(
        {"name": "a", "model": "ollama:qwen3"} | yaml.safe_load(part), spec_schema()
    )


@pages()
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
