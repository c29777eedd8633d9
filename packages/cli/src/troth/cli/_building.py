"""`troth builder`."""

import secrets
from pathlib import Path

import click

from troth.cli._hosting import show_warnings
from troth.cli._inputs import read_text
from troth.cli._loading import load
from troth.cli._saving import save
from troth.cli._terminal import BadInput, printable, tell
from troth.serve import builder_page, create_app, run_server


def write_builder(spec: Path | None, output: str) -> None:
    """The spec is not loaded, so one that is unfinished can be opened too."""
    if spec is None:
        page = builder_page()
    else:
        with spec.open("rb") as file:
            page = builder_page(read_text(file) + "\n", file_name=spec.name)
    if output == "-":
        click.echo(page.encode(), nl=False)
        return
    if Path(output).suffix.lower() in (".yaml", ".yml", ".py"):
        raise BadInput(printable(f"The builder is a page, and not {output}. Give -o FILE.html."))
    save(output, page.encode())
    tell(f"Wrote {output}. Open it in a browser: {Path(output).resolve().as_uri()}")


def draft(state: dict[str, object]) -> dict[str, object]:
    """Stands in for a spec: all that is run comes from the page."""
    return state


def serve_builder(spec: Path | None, port: int) -> None:
    target = draft if spec is None else load(str(spec))
    # A draft can run any code, so other users of this machine are kept out too.
    token = secrets.token_urlsafe(24)

    def announce(url: str) -> None:
        tell(f"Open {url}/builder#token={token}", bold=True)
        tell("Your files are not changed: export to keep your work. Ctrl-C stops.")

    show_warnings()
    app = create_app(target, store="memory:", token=token, drafts=True)
    run_server(app, port=port, on_ready=announce)
