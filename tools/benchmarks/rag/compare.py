"""The options of `--rag`, and its parts' tables."""

import argparse
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from benchmarks.report import machine

PARTS = ("speed", "model", "quality")
SIZES = (10_000, 100_000)


def size(text: str) -> int:
    """Whole hundreds, so that each team has whole documents and a filter finds ten chunks."""
    digits = text.replace(",", "").replace("_", "")
    if not digits.isdecimal() or not int(digits) or int(digits) % 100:
        raise argparse.ArgumentTypeError(f"{text!r} must be a multiple of 100, such as 10000")
    return int(digits)


def report(parts: Sequence[str], sizes: Sequence[int]) -> Iterator[str]:
    """Each table as soon as it is measured, so that a later failure does not lose it."""
    from benchmarks.rag import model, quality, speed

    if "speed" in parts:
        yield speed.report(sizes)
    if "model" in parts:
        yield model.report()
    if "quality" in parts:
        yield quality.report()
    yield f"Troth {version('troth-rag')} and Chroma {version('chromadb')}. {machine()}"
