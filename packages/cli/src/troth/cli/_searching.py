"""`troth search`."""

import json
import textwrap
from collections.abc import Sequence
from typing import Any

import click
import msgspec

from troth.cli._opening_index import opened
from troth.cli._terminal import BadInput, brief, legible_json, printable, tell
from troth.rag import Hit, Index, LocalReranker


def print_hits(
    query: str, *, location: str, embedder: str | None, as_json: bool, **options: Any
) -> int:
    with opened(location, embedder, must_exist=True) as index:
        hits = index.search_sync(query, **search_options(**options))
        if not hits and options["where"]:
            tell_fields(index)
    if as_json:
        found = {"method": hits.method, "note": hits.note, "hits": list(map(hit_data, hits))}
        click.echo(legible_json(found))
        return 0 if hits else 1
    for number, hit in enumerate(hits, 1):
        click.secho(f"{number}. {whereabouts(hit)}  ({hit.score:.2f})", bold=True)
        click.echo(textwrap.indent(printable(hit.text), "   ") + "\n")
    if hits.note:
        tell(hits.note, fg="yellow")
    if not hits:
        tell("No passage was found.")
    return 0 if hits else 1


def search_options(*, where: Sequence[str], rerank: str | None, **plain: Any) -> dict[str, Any]:
    """The arguments of `Index.search` that the flags stand for."""
    filters = list(map(_filter, where))
    return plain | {
        "where": {"$and": filters} if filters else None,
        "rerank": None if rerank is None else LocalReranker(rerank),
    }


def tell_fields(index: Index) -> None:
    """A mistyped field is no error: it only passes no document."""
    fields = {name for entry in index.documents_sync() for name in entry.fields}
    tell(f"--where can use these fields: {brief(', '.join(sorted(fields)), 400)}")


def whereabouts(hit: Hit) -> str:
    section = f": {brief(' > '.join(hit.place.headings), 80)}" if hit.place.headings else ""
    return f"{brief(hit.source, 1000)}, {hit.place}{section}"


def hit_data(hit: Hit) -> dict[str, Any]:
    return {"citation": hit.citation, **msgspec.to_builtins(hit)}


def _filter(text: str) -> Any:
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"--where {brief(text)} is not valid JSON: {error}.") from error
    key, equals, value = text.partition("=")
    if not (key and equals) or key[-1] in "<>!":
        raise BadInput(
            f"--where {brief(text)} is no filter. Give KEY=VALUE, or JSON such as "
            """'{"year": {"$gte": 2024}}'."""
        )
    try:  # A shell has no types, so 2024 is the number or the text.
        return {key.strip(): [value, msgspec.json.decode(value, type=bool | int | float)]}
    except (msgspec.DecodeError, UnicodeError):
        return {key.strip(): value}
