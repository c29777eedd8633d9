"""The commands for documents and their options. Each imports its work late."""

from typing import Any

import click

from troth.cli._options import all_of, json_option, model_options, run_store_option
from troth.cli._terminal import BadInput

DEFAULT_INDEX = ".troth/index.db"

_index = all_of(
    click.option(
        "--index",
        "location",
        metavar="PLACE",
        default=DEFAULT_INDEX,
        envvar="TROTH_INDEX",
        show_default=True,
        show_envvar=True,
        help="A file, chroma:FOLDER, chroma+http://HOST:PORT or postgresql://…",
    ),
    click.option(
        "--embedder",
        metavar="NAME",
        envvar="TROTH_EMBEDDER",
        show_envvar=True,
        help="PREFIX:NAME, local:FOLDER_OR_NAME, or none. The default is the index's own.",
    ),
)
_searching = all_of(
    click.option("-k", type=click.IntRange(1), default=5, show_default=True, help="How many."),
    click.option(
        "--where",
        metavar="KEY=VALUE",
        multiple=True,
        help="Only documents with this metadata. It can also be a filter in JSON.",
    ),
    click.option(
        "--method",
        type=click.Choice(["hybrid", "keyword", "vector"], case_sensitive=False),
        default="hybrid",
        show_default=True,
    ),
    click.option("--rerank", metavar="FOLDER_OR_NAME", help="Rerank with this ONNX cross-encoder."),
    _index,
)


@click.command(epilog="Exit status: 0 indexed, 1 some file could not be, 2 bad input.")
@click.argument("folder")
@click.option("--include", metavar="PATTERN", multiple=True, help="Only these, as in .gitignore.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Not these.")
@click.option("--encoding", metavar="NAME", help="That of the files that are not Unicode.")
@click.option("--name", help="What the files' ids start with. The default is the folder's name.")
@click.option("--remove", is_flag=True, help="Take the folder out of the index instead.")
@_index
@json_option
def index(remove: bool, **options: Any) -> None:
    """Index a folder's new and changed files, and remove those that are gone."""
    from troth.cli._indexing import index_folder, remove_folder

    if not remove:
        raise SystemExit(index_folder(**options))
    if options["include"] or options["exclude"]:
        raise BadInput("--remove takes out a whole folder. To drop some files, use only --exclude.")
    remove_folder(**{key: options[key] for key in ("folder", "location", "name", "as_json")})


@click.command(epilog="Exit status: 0 found, 1 nothing found, 2 bad input.")
@click.argument("query")
@_searching
@json_option
def search(**options: Any) -> None:
    """Print the indexed passages that best match a query."""
    from troth.cli._searching import print_hits

    raise SystemExit(print_hits(**options))


@click.command(epilog="Exit status: 0 an answer, 1 none or one with a false citation, 2 bad input.")
@click.argument("question")
@model_options("Who answers.")
@_searching
@run_store_option
@json_option
def ask(**options: Any) -> None:
    """Answer from the indexed documents, show the sources, and check the citations."""
    from troth.cli._asking import print_answer

    raise SystemExit(print_answer(**options))
