"""The text of a Word file, with its tracked changes accepted.

python-docx opens the file, but its paragraphs leave out insertions, content controls and text
boxes, so its XML is walked here.
"""

import io
import re
from collections.abc import Iterator
from typing import Any

from troth.rag._errors import import_extra
from troth.rag._loading.parsed import Parsed, TextBuilder, Unreadable, declared_title
from troth.rag._loading.word_math import MATH, formula_text
from troth.rag._loading.word_numbering import Numbering
from troth.rag._loading.word_xml import UNSEEN, W, find, is_on, number, setting

MAX_XML_BYTES = 50_000_000
_OLE = b"\xd0\xcf\x11\xe0"  # The container of old .doc files, and of encrypted new ones.
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_DIAGRAM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}relIds"
_DIAGRAM_DATA = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}dm"
_PARTS = {"footnotes", "endnotes", "numbering", "header", "footer", "diagramData"}
_CHARACTERS = {
    f"{W}tab": "\t", f"{W}ptab": "\t", f"{W}br": "\n", f"{W}cr": "\n",
    f"{W}noBreakHyphen": "-",
}  # fmt: skip
_NOTES = {f"{W}footnoteReference": "footnote", f"{W}endnoteReference": "endnote"}
_HEADING = re.compile(r"heading ?([1-9])")
_PAGE_NUMBER = re.compile(r"(?:page|of|[\W\d])*+", re.IGNORECASE)
_MAX_COLUMNS = 63  # Word's own limit.


def read_word(data: bytes) -> Parsed:
    docx = import_extra("docx", extra="word", needed_by="Reading a Word file")
    if data.startswith((_OLE, b"{\\rtf")):
        raise Unreadable(
            "It is protected by a password, or is an older format under a new name. Open it in "
            "Word, and save it as .docx with no password."
        )
    try:
        document = docx.Document(_without_media(data))
        if document.element.xpath("//w:altChunk"):
            raise Unreadable(
                "Some of its text is in embedded pages, which only Word converts. Open it in "
                "Word, and save it again."
            )
        reader = _Reader(document.styles.element, _related(document, docx.oxml.parse_xml))
        reader.read(document.element.body)
        title = declared_title(document.core_properties.title)
    except Unreadable:
        raise
    except Exception as error:  # zipfile, zlib, lxml and python-docx each raise several kinds.
        raise Unreadable(
            "It is damaged, or is not an ordinary Word file. Open it in Word, and save it as a "
            "Word Document (.docx)."
        ) from error
    if not reader.has_body and document.element.xpath("//w:drawing | //w:pict"):
        raise Unreadable("It holds only pictures. Export it as PDF, and add text to that by OCR.")
    return reader.out.finish(reader.title or title)


def _without_media(data: bytes) -> io.BytesIO:
    """A copy with its pictures emptied, because python-docx unpacks every part, at any size."""
    import zipfile

    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
        parts = {part.filename: part for part in source.infolist()}
        xml = {name for name in parts if name.lower().endswith((".xml", ".rels"))}
        if (size := sum(parts[name].file_size for name in xml)) > MAX_XML_BYTES:
            raise Unreadable(
                f"It unpacks to {size:,} bytes of XML, and the limit is {MAX_XML_BYTES:,}. "
                "Split it into several files."
            )
        for name, part in parts.items():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # Word writes no other kind, and zipfile unpacks those without a bound.
                raise zipfile.BadZipFile(f"{name} is not deflated")
            with source.open(part) as file:  # A bare `read()` would unpack past the stated size.
                target.writestr(name, file.read(part.file_size if name in xml else 0))
    return copy


def _related(document: Any, parse_xml: Any) -> dict[str, tuple[str, Any]]:
    """The kind and the XML of each part that adds to the text, by its relation's id."""
    kinds = {id: one.reltype.rpartition("/")[2] for id, one in document.part.rels.items()}
    return {
        id: (kind, parse_xml(document.part.rels[id].target_part.blob))
        for id, kind in kinds.items()
        if kind in _PARTS
    }


def _style_name(style: Any) -> str:
    """Built-in styles have English names in every language, but not English ids."""
    return (setting(style, "name") or "").lower()


class _Reader:
    def __init__(self, styles: Any, parts: dict[str, tuple[str, Any]]) -> None:
        self.out, self.title = TextBuilder("paragraph"), ""
        self.has_body = False
        self._styles = {style.get(f"{W}styleId"): style for style in styles}
        self._parts = parts
        self._numbering = Numbering(next(self._parts_of("numbering"), ()))
        self._notes = {
            (kind, note.get(f"{W}id")): note
            for kind in _NOTES.values()
            for notes in self._parts_of(f"{kind}s")
            for note in notes
        }
        self._note_count = 0
        self._number = 0
        self._asides: list[tuple[str, Any]] = []  # Notes and text boxes, with their labels.

    def read(self, body: Any) -> None:
        for block in find(body, f"{W}p", f"{W}tbl"):
            if block.tag == f"{W}p":
                self._paragraph(block)
            else:
                self._table(block)
            self._add_asides()
        self.has_body = bool(self.out.count)
        self._add_margins()

    def _add_asides(self) -> None:
        while self._asides:
            label, aside = self._asides.pop(0)
            if text := self._flat(aside):
                self.out.add(label + text, max(self._number, 1))

    def _add_margins(self) -> None:
        """Each header and footer once, unless it is only a page number."""
        for kind in ("header", "footer"):
            for text in dict.fromkeys(map(self._margin, self._parts_of(kind))):
                if not _PAGE_NUMBER.fullmatch(text):
                    self.out.add(f"Page {kind}: {text}", max(self._number, 1))

    def _margin(self, part: Any) -> str:
        texts = [self._flat(part)]
        while self._asides:
            texts.append(self._flat(self._asides.pop(0)[1]))
        return " ".join(" ".join(texts).split())

    def _parts_of(self, kind: str) -> Iterator[Any]:
        return (part for found, part in self._parts.values() if found == kind)

    def _add(self, text: str, *, gap: str = "\n\n", level: int = 0) -> None:
        self._number += 1
        self.out.add(text, self._number, gap=gap, level=level)

    def _paragraph(self, paragraph: Any) -> None:
        if not (text := self._text(paragraph)):
            return
        styles = self._styles_of(paragraph)
        if not self.title and styles and _style_name(styles[0]) == "title":
            self.title = text
        self._add(text, level=_level(paragraph, styles))

    def _text(self, paragraph: Any) -> str:
        text = "".join(self._inline(paragraph)).replace("~~~~", "").strip()
        if not text and paragraph.find(f"{W}pPr/{W}rPr/{W}del") is not None:
            return ""  # A deleted paragraph takes no number, though an empty one does.
        styles = self._styles_of(paragraph)
        label = self._numbering.next_label([paragraph, *styles])
        if label == "-" and _level(paragraph, styles):
            return text
        return text and f"{label} {text}".lstrip()

    def _table(self, table: Any) -> None:
        gap = "\n\n"
        for row in self._rows(table):
            self._add(row, gap=gap)
            gap = "\n"

    def _rows(self, table: Any) -> Iterator[str]:
        for row in find(table, f"{W}tr"):
            if setting(row, "trPr", "del") is not None:
                continue
            cells = [""] * _columns(setting(row, "trPr", "gridBefore"))
            for cell in find(row, f"{W}tc"):
                # Empty cells keep the values beside a merged one under their headers.
                span = _columns(setting(cell, "tcPr", "gridSpan"))
                cells += [self._flat(cell), *[""] * (span - 1)]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield " ".join(" | ".join(cells).split())

    def _flat(self, container: Any) -> str:
        parts = (
            self._text(block) if block.tag == f"{W}p" else f"({'; '.join(self._rows(block))})"
            for block in find(container, f"{W}p", f"{W}tbl")
        )
        return " ".join(filter(None, parts))

    def _inline(self, parent: Any) -> Iterator[str]:
        for child in parent:
            if child.tag == f"{W}t":
                yield (child.text or "").replace("\xad", "")
            elif child.tag in _CHARACTERS:
                yield _CHARACTERS[child.tag]
            elif child.tag in _NOTES:
                yield self._cite(_NOTES[child.tag], child.get(f"{W}id"))
            elif child.tag == f"{W}txbxContent":
                self._asides.append(("", child))
            elif child.tag == _DIAGRAM and (part := self._parts.get(child.get(_DIAGRAM_DATA))):
                yield _diagram(part[1])
            elif child.tag == f"{MATH}oMath":
                yield formula_text(child)
            elif child.tag == f"{W}r":
                yield self._run(child)
            elif child.tag not in UNSEEN:
                yield from self._inline(child)

    def _run(self, run: Any) -> str:
        if is_on(run, "rPr", "vanish"):
            return ""
        text = "".join(self._inline(run))
        if text.strip() and (is_on(run, "rPr", "strike") or is_on(run, "rPr", "dstrike")):
            return f"~~{text}~~"
        is_power = text[:1].isdigit() and setting(run, "rPr", "vertAlign") == "superscript"
        return f"^{text}" if is_power else text  # Or 10³ would read as 103.

    def _cite(self, kind: str, id: str) -> str:
        if (note := self._notes.pop((kind, id), None)) is None:
            return ""
        self._note_count += 1
        self._asides.append((f"[^{self._note_count}]: ", note))
        return f"[^{self._note_count}]"

    def _styles_of(self, paragraph: Any) -> list[Any]:
        """Its style, then those that this is based on."""
        chain: dict[str, Any] = {}
        id = setting(paragraph, "pPr", "pStyle")
        while id and id in self._styles and id not in chain:
            chain[id] = self._styles[id]
            id = setting(chain[id], "basedOn")
        return list(chain.values())


def _level(paragraph: Any, styles: list[Any]) -> int:
    for source in (paragraph, *styles):
        if (outline := setting(source, "pPr", "outlineLvl") or "").isdecimal():
            return int(outline) + 1 if int(outline) < 9 else 0  # 9 means body text.
        if named := _HEADING.fullmatch(_style_name(source)):
            return int(named[1])
    return 0


def _columns(count: str | None) -> int:
    return min(number(count), _MAX_COLUMNS)


def _diagram(data: Any) -> str:
    """The labels of a SmartArt drawing."""
    labels = (
        "".join(run.text or "" for run in label.iter(f"{_DRAWING}t"))
        for label in data.iter(f"{_DRAWING}p")
    )
    return f" (diagram: {'; '.join(filter(None, labels))}) "
