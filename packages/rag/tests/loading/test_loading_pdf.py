import io
from concurrent.futures import ThreadPoolExecutor

import pytest


def pdf(*pages, title=None, **options):
    """A line that starts with # gets a bookmark, and an empty page a drawing."""
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := io.BytesIO(), **options)
    if title:
        canvas.setTitle(title)
    for page in pages:
        for n, line in enumerate(page.splitlines()):
            canvas.drawString(72, 750 - 14 * n, line.lstrip("#"))
            if line.startswith("#"):
                canvas.bookmarkPage(line)
                canvas.addOutlineEntry(line.lstrip("#1. "), line, line.count("#") - 1)
        canvas.rect(72, 72, 100, 100, fill=1)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def test_pages_keep_their_numbers(load, place):
    document = load("a.pdf", pdf("Café: 3 €\nTea", "", "Last", title="Menü"))
    assert (document.text, document.title) == ("Café: 3 €\nTea\n\nLast", "Menü")
    assert (place(document, "Last"), place(document, "Tea\n\nLast")) == ("page 3", "pages 1-3")
    assert document.metadata == {"format": "pdf", "pages": 3, "pages_without_text": [2]}


@pytest.mark.parametrize(
    "text",
    [
        "Ask for reim[-]bursement now",
        "ASK FOR REIM[-]BURSEMENT",
        "After COVID-[]19",
        "Ask Jean-[]Pierre",
        "The state-of-[]the-art",
        "A well-known or well-[]known name",
    ],
)
def test_a_word_split_at_a_lines_end_is_joined(load, text):
    printed = text.replace("[-]", "-\n").replace("[]", "\n")
    assert load("a.pdf", pdf(printed)).text == text.replace("[-]", "").replace("[]", "")


def test_japanese_words_are_whole(load):
    from reportlab.pdfbase import cidfonts, pdfmetrics

    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("HeiseiMin-W3"))
    page = "休暇\n社員は入社から六か月後に休\n暇を取る\u2f08が多い。"  # With the radical for 人.
    document = load("a.pdf", pdf(page, initialFontName="HeiseiMin-W3"))
    assert document.text == "休暇\n社員は入社から六か月後に休暇を取る人が多い。"


def test_what_was_typed_into_a_form_is_read(load, place):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := io.BytesIO())
    canvas.drawString(72, 750, "Claim")
    canvas.showPage()
    canvas.acroForm.textfield(name="f1", tooltip="Name", value="Ann Lee")
    canvas.acroForm.textfield(name="blank")
    canvas.acroForm.textfield(name="pin", value="1234", fieldFlags="password")
    canvas.acroForm.checkbox(name="Urgent", checked=True)
    canvas.acroForm.checkbox(name="Paid")
    canvas.freeTextAnnotation(Rect=(72, 100, 200, 120), contents="Seen", DA="/Helv 12 Tf")
    canvas.showPage()
    canvas.save()
    document = load("a.pdf", file.getvalue())
    assert document.text == "Claim\n\nName: Ann Lee\nUrgent: Yes\nSeen"
    assert place(document, "Ann Lee") == "page 2"


def test_a_dynamic_form_is_reported(refusal):
    form = b"/AcroForm << /Fields [] /XFA [] >> /NeedsRendering true /Type /Catalog"
    assert "XFA" in refusal("a.pdf", pdf("Please wait...").replace(b"/Type /Catalog", form))


def test_bookmarks_give_headings(load, outline, place):
    document = load("a.pdf", pdf("#Leave\nSee Sick days", "On Sick days\n##1.1 Sick days\nTen"))
    assert outline(document) == [(1, "Leave", "Leave"), (2, "1.1 Sick days", "1.1 Sick days")]
    assert (document.title, place(document, "Ten")) == ("Leave", "page 2")


def test_a_programs_placeholder_is_no_title(load):
    for title in (None, "Microsoft Word - plan.docx", "about:blank"):
        assert load("a.pdf", pdf("Text", title=title)).title == ""


def test_only_a_password_to_open_stops_it(load, refusal):
    from reportlab.lib.pdfencrypt import StandardEncryption

    assert "password" in refusal("a.pdf", pdf("Text", encrypt="secret"))
    assert load("a.pdf", pdf("Text", encrypt=StandardEncryption("", "owner"))).text == "Text"


def test_scans_and_damage_are_reported(refusal):
    assert "OCR" in refusal("a.pdf", pdf("", ""))
    assert "damaged" in refusal("a.pdf", pdf("Text")[:400])
    assert "not a PDF" in refusal("a.pdf", "<html>Please sign in</html>")


def test_threads_get_the_same_documents(loaders, save):
    paths = [save(f"{n}.pdf", pdf(*[f"File {n}"] * 5)) for n in range(4)] * 10
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(loaders.load_file, paths)) == list(map(loaders.load_file, paths))
