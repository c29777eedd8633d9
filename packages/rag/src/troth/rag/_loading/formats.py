"""Which format a file's name promises."""

from pathlib import PurePosixPath

_SUFFIXES = {
    "text": ".txt .text .rst .adoc .asciidoc .org .tex",
    "markdown": ".md .markdown .mdx .mdown .mkd .qmd .rmd",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "word": ".docx",
    "csv": ".csv .tsv .tab",
    "json": ".json .jsonl .ndjson",
}
_EXPORTS = {
    "Save it as .docx, for example with `soffice --convert-to docx FILE`.": (
        ".doc .docm .dot .dotx .odt .rtf .pages .wpd"
    ),
    "Save each sheet as CSV.": ".xls .xlsx .xlsm .xlsb .ods .numbers",
    "Export it as PDF, for example with `soffice --convert-to pdf FILE`.": ".ppt .pptx .odp",
    "Convert it to .docx, for example with `pandoc FILE -o book.docx`.": ".epub",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_ADVICE = {suffix: advice for advice, suffixes in _EXPORTS.items() for suffix in suffixes.split()}


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def format_of(name: str) -> str | None:
    return _FORMATS.get(suffix_of(name))


def conversion_advice(name: str) -> str | None:
    """For a document in a format that has no loader, how to get one that has."""
    advice = _ADVICE.get(suffix_of(name))
    return advice and f"There is no loader for {suffix_of(name)} files. {advice}"
