import sys
from pathlib import Path

from api_reference.pages import pages_of

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "docs" / "api"


def main() -> str | None:
    pages = {FOLDER / name: text for name, text in pages_of(ROOT).items()}
    stored = {page: page.read_text("utf-8") for page in FOLDER.glob("*.md")}
    stale = sorted(page for page in pages | stored if pages.get(page) != stored.get(page))
    if stale and "--check" in sys.argv:
        return f"Out of date: {', '.join(page.name for page in stale)}. Run tools/reference."
    FOLDER.mkdir(exist_ok=True)
    for page in stale:
        if page in pages:
            page.write_text(pages[page], "utf-8")
        else:
            page.unlink()
    return None


sys.exit(main())
