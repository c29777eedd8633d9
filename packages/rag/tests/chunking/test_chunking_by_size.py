"""Where the recursive and Markdown chunkers cut."""

import itertools
import random

import pytest
import regex

from troth.rag import AutomaticChunker, MarkdownChunker, RecursiveChunker
from troth.rag._document import Document, Layout
from troth.rag._errors import RagError
from troth.rag._tokens import estimate_tokens


async def cut(text, tokens, overlap=0, bench=None):
    chunker = RecursiveChunker(tokens=tokens, overlap=overlap)
    return [text[c.start : c.end] for c in await chunker.split(Document("a", text), bench)]


def paragraphs(count):
    choose = random.Random(1)
    words = "cat dog sun sea tax law oak elm".split()  # noqa: SIM905
    return [" ".join(choose.choices(words, k=choose.randint(4, 30))) + "." for _ in range(count)]


@pytest.mark.parametrize(
    ("first", "between"),
    [
        ("a b. c\nd e, f", "\n\n"),
        ("a b. c\r\nd e, f", "\r\n \r\n"),
        ("a b. cc d e, f", "\n"),
        ("a b, Dr. d ee.", " "),
        ("我们走吧\uff0c好吗\uff1f」", ""),
        ("aa bb cc d e f,", " "),
    ],
)
async def test_the_best_boundary_is_taken(first, between):
    second = "gg hh ii jj kk ll mm"
    assert await cut(first + between + second, 12) == [first, second]


@pytest.mark.parametrize(
    "unit",
    [
        "Ha\u0300, No\u0323\u0302i. ",
        "Yes, it is Tom's. ",
        "東京は、首都です\uff0e",
        "约2.5万\uff0c他走了.",
        "ភាសាខ្មែរ\u200b",
        "བོད་ཡིག་ཡིན།",
    ],
)
async def test_sentences_and_words_end_as_each_script_ends_them(unit):
    parts = await cut(unit * 23, 50)
    assert len(parts) > 2
    assert all(part == (unit * part.count(unit.strip())).strip() for part in parts)


@pytest.mark.parametrize("tokens", range(20, 26))
async def test_a_thai_vowel_stays_with_its_consonant(tokens):
    parts = await cut("ประเทศไทยมีประชากรมากและเมืองใหญ่" * 9, tokens)
    assert [part for part in parts if part[0] in "ะา" or part[-1] in "เแโใไ"] == []


@pytest.mark.parametrize(
    "letter",
    ["e\u0323\u0301", "\U0001f469\u200d\U0001f52c", "\U0001f1eb\U0001f1f7", "कि", "。\u0301"],
)
async def test_a_letter_is_never_parted_from_its_marks(letter):
    parts = await cut(letter * 40, 11)
    assert [one for part in parts for one in regex.findall(r"\X", part)] == [letter] * 40


@pytest.mark.parametrize("unit", ["word ", "A short one. ", "A line\n", "A block\n\n", "猫"])
async def test_no_tiny_tail_is_left(unit):
    sizes = list(map(estimate_tokens, await cut(unit * (102 // estimate_tokens(unit) + 1), 100)))
    assert len(sizes) == 2
    assert min(sizes) > 40


async def test_a_short_line_stays_with_the_long_paragraph_after_it():
    first, *_ = await cut("Rates\n\n" + "The rate is five. " * 30, 64)
    assert first.startswith("Rates\n\nThe rate is five.")


async def test_only_a_paragraph_that_was_cut_overlaps():
    whole = "\n\n".join(paragraphs(20))
    assert "\n\n".join(await cut(whole, 64, 16)) == whole
    parts = await cut(" ".join(f"This is no {n}." for n in range(40)), 64, 12)
    for earlier, later in itertools.pairwise(parts):
        shared = earlier[earlier.index(later[: later.index(".") + 1]) :]
        assert later.startswith(shared)
        assert 0 < estimate_tokens(shared) <= 12


@pytest.mark.parametrize("end", ["\n", "\r\n"])
async def test_code_and_table_rows_stay_whole(end):
    code = end.join(["```py", "a = 1", "", "b = 2", "", "c = 3", "```"])
    rows = [f"| row {n}. Yes, it is | {n} |" for n in range(12)]
    for count in range(1, 8):
        parts = await cut(end.join([*["Some words here."] * count, code, *rows]), 32, 14)
        assert [code in part for part in parts if "`" in part or "=" in part] == [True]
        assert {line for part in parts for line in part.splitlines() if "|" in line} == set(rows)


async def test_an_edit_leaves_distant_chunks_as_they_were():
    blocks = paragraphs(300)
    before = set(await cut("\n\n".join(blocks), 64))
    for at in (0, 100, 200):
        after = await cut("\n\n".join([*blocks[:at], "A new one. " * 6, *blocks[at:]]), 64)
        assert 0 < len(set(after) - before) <= 6 < len(after) / 10


@pytest.mark.parametrize("unit", ["x", "word ", ".", "a\n", "```\n", "\U0001f1eb"])
async def test_counting_reads_a_text_a_few_times_at_most(bench_of, unit):
    read = []
    bench = bench_of(count=lambda text: read.append(len(text)) or len(text) // 4)
    await cut(unit * 100, 256, 32, bench)
    assert len(read) == 1
    await cut(text := unit * 12_000, 256, 32, bench)
    assert sum(read) < 6 * len(text)


MANUAL = """\
Read this first.

# Manual
## Setup

Install
-------

Run it.

```sh
# no heading
```

### Empty
## Use
Call it.
"""


@pytest.mark.parametrize("saved", [MANUAL, "\ufeff" + MANUAL.replace("\n", "\r\n")])
async def test_sections_keep_their_path_and_a_bare_heading_joins_the_next(saved):
    chunks = await MarkdownChunker().split(Document("a", saved, title="manual"))
    found = [(saved[c.start : c.end].split()[1], c.headings, c.context) for c in chunks]
    assert found == [
        ("this", (), "manual"),
        ("Manual", ("Manual", "Install"), ""),
        ("Empty", ("Manual", "Use"), "manual"),
    ]


async def test_a_loaders_headings_are_used_and_later_chunks_have_them_as_context():
    text = "Pets\n\nCats\n\n" + "They purr a lot. " * 20
    layout = Layout("paragraph", headings=((0, 1, "Pets"), (6, 2, "Cats")))
    for chunker in (MarkdownChunker, AutomaticChunker):
        document = Document("a", text, title="Guide", layout=layout)
        first, second = await chunker(tokens=64, overlap=0).split(document)
        assert (first.start, first.context, second.context) == (0, "Guide", "Guide > Pets > Cats")
    assert len(await AutomaticChunker().split(Document("a", MANUAL))) == 1


async def test_a_long_context_is_shortened_and_not_the_text():
    document = Document("a", "word " * 40, title="long " * 99)
    (chunk,) = await RecursiveChunker(tokens=64).split(document)
    assert chunk.context.startswith("long long")


async def test_a_window_too_small_for_one_letter_is_named(bench_of):
    with pytest.raises(RagError, match="'한' alone counts as more than the 2 tokens"):
        await cut("한국어", 64, bench=bench_of(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tokens": 0}, "tokens=0 must be a whole number from 8"),
        ({"tokens": "256"}, "whole number"),
        ({"overlap": 0.1}, "whole number"),
        ({"overlap": -1}, "from 0"),
        ({"tokens": 32}, "such as overlap=4"),
    ],
)
def test_bad_sizes_are_refused(options, message):
    with pytest.raises(RagError, match=message):
        RecursiveChunker(**options)
