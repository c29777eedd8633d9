"""The text of a PDF, page by page, through PDFium."""

import contextlib
import ctypes
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from troth.rag._errors import import_extra
from troth.rag._loading.parsed import Parsed, TextBuilder, Unreadable, check_length, declared_title
from troth.rag._loading.pdf_words import mend_pages

_PDFIUM = threading.Lock()  # PDFium is not thread-safe, even for different files.


def read_pdf(data: bytes) -> Parsed:
    with _PDFIUM:
        pdfium = import_extra("pypdfium2", extra="pdf", needed_by="Reading a PDF")
        try:
            # All is closed here, because the collector might do it outside the lock.
            with contextlib.closing(pdfium.PdfDocument(data)) as pdf:
                return _read(pdf, pdfium.raw)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise Unreadable(
                    "It is protected by a password. Save a copy without one, for example with "
                    "`qpdf --password=PASSWORD --decrypt FILE open.pdf`."
                ) from error
            raise Unreadable(
                "It is damaged, or is not a PDF. Download or export it again."
            ) from error


def _read(pdf: Any, raw: Any) -> Parsed:
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:  # Its one page says only "Please wait".
        raise Unreadable("It is a dynamic XFA form. Open it in Adobe Reader, and print it to PDF.")
    pdf.init_forms()
    out, bookmarks = TextBuilder("page"), _bookmarks(pdf)
    blank: list[int] = []
    for index, text in enumerate(mend_pages(list(_pages(pdf, raw)))):
        if text:
            _add_page(out, text, index + 1, bookmarks[index])
        else:
            blank.append(index + 1)
    if not out.count:
        raise Unreadable(
            "It has no text, so it is probably a scan. Add text by OCR, for example with "
            "`ocrmypdf FILE searchable.pdf`."
        )
    parsed = out.finish(_title(pdf))
    metadata = {"pages": len(pdf), "pages_without_text": blank or None}
    return Parsed(parsed.text, parsed.title, parsed.layout, metadata)


def _pages(pdf: Any, raw: Any) -> Iterator[str]:
    length = 0
    for index in range(len(pdf)):
        with (
            contextlib.closing(pdf[index]) as page,
            contextlib.closing(page.get_textpage()) as layer,
        ):
            text = "\n".join([layer.get_text_range(), *_typed_on(page, raw)])
        check_length(length := length + len(text))
        yield text


def _typed_on(page: Any, raw: Any) -> Iterator[str]:
    """Filled-in fields and added text boxes, which are no part of a page's own text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            if text := _annotation_text(annotation, page.formenv, raw):
                yield text
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _annotation_text(annotation: Any, form: Any, raw: Any) -> str:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return ""
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind != raw.FPDF_ANNOT_WIDGET or not form:
        return ""
    if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    choices = raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON
    is_choice = raw.FPDFAnnot_GetFormFieldType(form, annotation) in choices
    if is_choice and not raw.FPDFAnnot_IsChecked(form, annotation):
        return ""
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
    label = label or _string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
    return value and f"{label}: {value}"


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """PDFium gives a string's size in bytes first, and then fills a buffer of that size."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").strip()


def _title(pdf: Any) -> str:
    try:
        return declared_title(pdf.get_metadata_value("Title"))
    except UnicodeError:
        return ""


def _bookmarks(pdf: Any) -> defaultdict[int, list[tuple[int, str]]]:
    """The level and title of each page's bookmarks."""
    found = defaultdict(list)
    for bookmark in pdf.get_toc():
        with contextlib.suppress(UnicodeError):
            if target := bookmark.get_dest():
                found[target.get_index()].append((bookmark.level + 1, bookmark.get_title()))
    return found


def _add_page(out: TextBuilder, text: str, number: int, bookmarks: list[tuple[int, str]]) -> None:
    """A bookmark is a heading where its title stands on lines of its own, perhaps numbered."""
    done = 0
    for level, title in bookmarks:
        words = r"\s*".join(map(re.escape, title.split()))
        heading = re.compile(rf"^(?:[\d.]+ +)?{words} *$", re.IGNORECASE | re.MULTILINE)
        if words and (found := heading.search(text, done)):
            out.add(text[done : found.start()].strip(), number)
            out.add(found[0].strip(), number, level=level)
            done = found.end()
    out.add(text[done:].strip(), number)
