"""nDCG@10 on XQuAD, by Mikel Artetxe, Sebastian Ruder and Dani Yogatama (CC BY-SA 4.0)."""

import asyncio
import json
import math
import statistics
import sys
import unicodedata
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import table
from troth.rag import Document, Index, LocalEmbedder

XQUAD = Path(__file__).resolve().parents[4] / "shared/data/xquad"
_LANGUAGES = {"en": "English", "vi": "Vietnamese", "zh": "Chinese"}
_SEARCHES = {
    "Default": {},
    "Keyword only": {"method": "keyword"},
    "Vector only": {"method": "vector"},
}
_STROKES = str.maketrans("đĐ", "dD")


class Question(NamedTuple):
    text: str
    document_id: str


def report(folder: Path = XQUAD) -> str:
    files = {code: folder / f"xquad.{code}.json" for code in _LANGUAGES}
    if missing := [file for file in files.values() if not file.is_file()]:
        return (
            f"Quality was skipped, since there is no {missing[0]}. "
            "Put XQuAD's files there, from https://github.com/google-deepmind/xquad."
        )
    rows = [row for code, file in files.items() for row in asyncio.run(_rows(code, file))]
    return table(["nDCG@10 on XQuAD", *_SEARCHES], rows)


def read(file: Path) -> tuple[list[Document], list[Question]]:
    articles = json.loads(file.read_bytes())["data"]
    paragraphs = list(enumerate(one for article in articles for one in article["paragraphs"]))
    return (
        [Document(str(number), one["context"]) for number, one in paragraphs],
        [Question(qa["question"], str(number)) for number, one in paragraphs for qa in one["qas"]],
    )


async def ndcg(index: Index, questions: list[Question], **options: str) -> float:
    """A question has one relevant document, so the ideal gain is 1."""
    gains = []
    for text, relevant in questions:
        ids = [hit.document_id for hit in await index.search(text, 10, per_document=1, **options)]
        gains.append(1 / math.log2(ids.index(relevant) + 2) if relevant in ids else 0)
    return statistics.mean(gains)


def without_diacritics(text: str) -> str:
    letters = unicodedata.normalize("NFD", text).translate(_STROKES)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


async def _rows(code: str, file: Path) -> list[list[str]]:
    print("quality", code, file=sys.stderr)
    documents, questions = read(file)
    sets = {_LANGUAGES[code]: questions}
    if code == "vi":
        plain = [Question(without_diacritics(text), relevant) for text, relevant in questions]
        sets["Vietnamese, asked without diacritics"] = plain
    # Named, so that a missing extra is an error and not a search by keyword.
    async with Index(":memory:", embedder=LocalEmbedder()) as index:
        await index.add(documents)
        return [
            [name, *[f"{await ndcg(index, asked, **how):.4f}" for how in _SEARCHES.values()]]
            for name, asked in sets.items()
        ]
