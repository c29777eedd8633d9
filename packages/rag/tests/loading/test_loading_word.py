import io
import zipfile

import pytest

from troth.rag._loading import word


@pytest.fixture
def draft():
    import docx

    return docx.Document()


def saved(draft):
    draft.save(file := io.BytesIO())
    return file.getvalue()


def add_xml(draft, xml):
    """For what Word writes and python-docx has no method for."""
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    compatibility = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    draft.element.body[-1:-1] = parse_xml(
        f"<x {nsdecls('w', 'm', 'r', 'dgm')} {compatibility}>{xml}</x>"
    )[:]


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def test_paragraphs_and_tables_in_order(load, draft, place, outline):
    draft.add_heading("Handbook", 0)
    draft.add_heading("Leave", 1)
    draft.add_paragraph("")
    draft.add_paragraph("One\ttwo\nthree", "List Bullet")
    table = draft.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Wide"
    table.cell(0, 2).text = "Days"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Tall"
    table.cell(1, 1).text = "A"
    for n, cell in enumerate(table.cell(2, 1).add_table(1, 2).rows[0].cells):
        cell.text = f"in{n}"
    draft.styles.add_style("Abschnitt", 1).base_style = draft.styles["Heading 2"]
    draft.add_paragraph("Sick days", "Abschnitt")
    add_xml(draft, f'<w:p><w:pPr><w:outlineLvl w:val="2"/></w:pPr>{run("Notes")}</w:p>')
    document = load("a.docx", saved(draft))
    assert document.text == (
        "Handbook\n\nLeave\n\n- One\ttwo\nthree\n\nWide | | Days\nTall | A\n| (in0 | in1)\n\n"
        "Sick days\n\nNotes"
    )
    assert document.title == "Handbook"
    assert [one[:2] for one in outline(document)] == [(1, "Leave"), (2, "Sick days"), (3, "Notes")]
    assert (place(document, "three"), place(document, "Sick")) == ("paragraph 3", "paragraph 7")


def test_it_reads_as_if_changes_were_accepted(load, draft):
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    add_xml(
        draft,
        f"<w:p>{run('Take ')}<w:del><w:r><w:delText>20</w:delText></w:r></w:del>"
        f"<w:ins>{run('25')}</w:ins><w:moveFrom>{run('moved')}</w:moveFrom>"
        f"{run('secret', '<w:vanish/>')}<w:r><w:instrText>PAGE</w:instrText></w:r>"
        f"<w:hyperlink>{run(' days')}</w:hyperlink></w:p>"
        f"<w:sdt><w:sdtContent><w:p><w:sdt><w:sdtContent>{run('10')}</w:sdtContent></w:sdt>"
        + run("3", '<w:vertAlign w:val="superscript"/>')
        + f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></w:r></w:p></w:sdtContent></w:sdt>",
    )
    draft.core_properties.title = "Leave"
    document = load("a.docx", saved(draft))
    assert (document.text, document.title) == ("Take 25 days\n\n10^3\n\nBoxed", "Leave")


def test_a_footnote_follows_its_paragraph(load, draft, place):
    from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
    from docx.opc.packuri import PackURI
    from docx.opc.part import Part
    from docx.oxml.ns import nsdecls

    note = f'<w:footnote w:id="7"><w:p>{run("Gross.")}</w:p></w:footnote>'
    xml = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, xml, draft.part.package)
    draft.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    add_xml(draft, f'<w:p>{run("Pay")}<w:r><w:footnoteReference w:id="7"/></w:r></w:p>')
    draft.add_paragraph("Next")
    document = load("a.docx", saved(draft))
    assert document.text == "Pay[^1]\n\n[^1]: Gross.\n\nNext"
    assert place(document, "Gross") == "paragraph 1"


def test_a_pasted_scan_is_reported(refusal, draft):
    from PIL import Image

    Image.new("1", (8, 8)).save(picture := io.BytesIO(), "PNG")
    draft.add_picture(picture)
    assert "OCR" in refusal("a.docx", saved(draft))


def test_other_files_under_this_suffix_are_reported(refusal, draft):
    assert "damaged" in refusal("a.docx", saved(draft)[:-200])
    assert "damaged" in refusal("a.docx", b"PK\x05\x06" + bytes(18))
    assert "password" in refusal("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))


def test_a_zip_bomb_is_refused_by_its_stated_size(refusal):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "<a/>")
        archive.getinfo("word/document.xml").file_size = word.MAX_XML_BYTES + 1
    assert "the limit is 50,000,000" in refusal("a.docx", file.getvalue())


def test_a_packing_that_has_no_bound_is_refused(refusal, draft):
    with (
        zipfile.ZipFile(io.BytesIO(saved(draft))) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w") as target,
    ):
        for name in source.namelist():
            packing = zipfile.ZIP_BZIP2 if name == "word/document.xml" else zipfile.ZIP_STORED
            target.writestr(name, source.read(name), packing)
    assert "not an ordinary Word file" in refusal("a.docx", file.getvalue())


def test_clauses_have_the_numbers_that_word_shows(load, draft):
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    shapes = [
        ("decimal", "%1."),
        ("decimal", "%1.%2"),
        ("lowerLetter", "(%3)"),
        ("upperRoman", "%4"),
    ]
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, (style, text) in enumerate(shapes)
    )
    shape = '<w:abstractNumId w:val="90"/>'
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    draft.part.numbering_part.element.extend(
        parse_xml(
            f'<x {nsdecls("w")}><w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
            f'<w:num w:numId="91">{shape}</w:num><w:num w:numId="92">{shape}{restart}</w:num></x>'
        )
    )
    for id, level in [*((91, n) for n in (0, 1, 1, 2, 2, 3, 3, 3, 3, 0, 1)), (92, 0), (92, 0)]:
        place = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{id}"/></w:numPr>'
        add_xml(draft, f"<w:p><w:pPr>{place}</w:pPr>{run('x')}</w:p>")
        add_xml(draft, f"<w:p><w:pPr>{place}<w:rPr><w:del/></w:rPr></w:pPr></w:p>")
    draft.add_paragraph("x", "List Number")
    labels = load("a.docx", saved(draft)).text.split()[::2]
    assert " ".join(labels) == "1. 1.1 1.2 (a) (b) I II III IV 2. 2.1 7. 8. 1."


def test_headers_come_once_and_page_numbers_never(load, draft):
    draft.add_paragraph("Body")
    for section in draft.sections[0], draft.add_section():
        section.header.is_linked_to_previous = False
        section.header.paragraphs[0].text = "Acme Ltd, draft"
        section.footer.paragraphs[0].text = "Page 1 of 2"
    assert load("a.docx", saved(draft)).text == "Body\n\nPage header: Acme Ltd, draft"


def test_formulas_and_struck_words_keep_their_meaning(load, draft):
    one, two = (f"<m:r><m:t>{n}</m:t></m:r>" for n in (1, 2))
    bars = '<m:dPr><m:begChr m:val="|"/><m:endChr m:val="|"/></m:dPr>'
    formulas = {
        f"<m:f><m:num>{one}</m:num><m:den>{two}</m:den></m:f>": "(1/2)",
        f"<m:sSup><m:e>{one}</m:e><m:sup>{two}</m:sup></m:sSup>": "1^2",
        f"<m:rad><m:deg/><m:e>{two}</m:e></m:rad>": "√(2)",
        f"<m:d>{bars}<m:e>{one}</m:e></m:d>": "|1|",
        f"<m:nary><m:sub>{one}</m:sub><m:sup/><m:e>{two}</m:e></m:nary>": "∫_1 2",
    }
    add_xml(draft, "".join(f"<w:p><m:oMath>{xml}</m:oMath></w:p>" for xml in formulas))
    add_xml(draft, f"<w:p>{run('2', '<w:strike/>')}{run('0', '<w:strike/>')}{run(' 25')}</w:p>")
    assert load("a.docx", saved(draft)).text.split("\n\n") == [*formulas.values(), "~~20~~ 25"]


def test_the_labels_of_smartart_are_read(load, draft):
    from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
    from docx.opc.packuri import PackURI
    from docx.opc.part import Part
    from docx.oxml.ns import nsdecls

    labels = "".join(f"<a:p><a:r><a:t>{text}</a:t></a:r></a:p>" for text in ("Ask", "", "Pay"))
    xml = f"<dgm:dataModel {nsdecls('dgm', 'a')}>{labels}</dgm:dataModel>".encode()
    name = PackURI("/word/diagrams/data1.xml")
    part = Part(name, CONTENT_TYPE.DML_DIAGRAM_DATA, xml, draft.part.package)
    id = draft.part.relate_to(part, RELATIONSHIP_TYPE.DIAGRAM_DATA)
    add_xml(draft, f'<w:p><w:r><w:drawing><dgm:relIds r:dm="{id}"/></w:drawing></w:r></w:p>')
    assert load("a.docx", saved(draft)).text == "(diagram: Ask; Pay)"


def test_text_that_only_word_can_unpack_is_reported(refusal, draft):
    add_xml(draft, f'<w:p>{run("Cover")}</w:p><w:altChunk r:id="rId99"/>')
    assert "save it again" in refusal("a.docx", saved(draft))
