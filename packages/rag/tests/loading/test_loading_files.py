import os
import subprocess
import sys

import pytest

from troth.rag import UnreadableFile
from troth.rag._document import MAX_DOCUMENT_CHARS
from troth.rag._loading.files import MAX_FILE_BYTES

FRENCH = "Le café coûte 3 € à l\u2019entrée, et le déjeuner est servi près de la fenêtre.\r\n"
RUSSIAN = "Сотрудники могут взять отпуск после шести месяцев работы.\n"
CHINESE = "员工工作满六个月后可以申请休假。请提前两周通知经理。\n"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, FRENCH) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")),
        ("utf-16-le", FRENCH),
        ("utf-16-be", RUSSIAN),
        ("cp1251", RUSSIAN),
        ("koi8-r", RUSSIAN),
        ("cp932", "社員は入社から六か月後に休暇を取ることができます。①申請書を提出\n"),
        ("gb18030", CHINESE),
        ("big5", "員工工作滿六個月後可以申請休假。請提前兩週通知經理。\n"),
        ("euc-kr", "직원은 입사 후 6개월이 지나면 휴가를 사용할 수 있습니다.\n"),
    ],
    ids=lambda value: value if value.isascii() else "",
)
def test_the_encoding_is_detected(load, encoding, text):
    assert load("a.txt", text.encode(encoding)).text == text


def test_vietnamese_tone_marks_join_their_letters(load):
    saved = "Nhân viên đươ\u0323c nghi\u0309 phép sau sáu tháng làm viê\u0323c.".encode("cp1258")
    assert load("a.txt", saved).text == "Nhân viên được nghỉ phép sau sáu tháng làm việc."


def test_an_accent_far_into_the_file_counts(load):
    text = "plain words\n" * 20_000 + FRENCH
    assert load("a.txt", text.encode("cp1252")).text == text


def test_a_given_encoding_is_for_what_is_not_unicode(load):
    assert load("a.txt", b"\xa35", encoding="cp1252").text == "£5"
    assert load("a.txt", b"\x82", encoding="cp850").text == "é"
    for unicode in ("utf-8", "utf-8-sig", "utf-16"):
        assert load("a.txt", FRENCH.encode(unicode), encoding="cp1251").text == FRENCH
    assert load("a.log", "\x1b[31mred\x1b[0m", encoding="utf-8").text == "\x1b[31mred\x1b[0m"


def test_a_wrong_encoding_is_reported(refusal):
    assert "not valid utf-8" in refusal("a.txt", FRENCH.encode("cp1252"), encoding="utf-8")
    for name in ("klingon", "base64"):
        assert "is not a text encoding" in refusal("a.txt", "text", encoding=name)


@pytest.mark.parametrize("encoding", [None, "latin-1"])
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv", "a.json", "a.html", "a.png"])
def test_binary_data_is_reported(refusal, name, encoding):
    picture = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
    assert "binary data" in refusal(name, picture, encoding=encoding)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.TXT", "text"), ("a.Md", "markdown"), ("a.htm", "html"), ("a.PDF", "pdf"),
        ("a.docx", "word"), ("a.tsv", "csv"), ("a.ndjson", "json"), ("Makefile", "text"),
    ],
)  # fmt: skip
def test_an_empty_file_is_an_empty_document(load, name, format):
    document = load(name, "")
    assert (document.text, document.metadata) == ("", {"format": format})


def test_the_id_and_source_are_the_path_as_given(loaders, save, tmp_path, monkeypatch):
    save("notes/a.py", "x = 1\n")
    monkeypatch.chdir(tmp_path)
    document = loaders.load_file("notes/a.py")
    assert (document.id, document.source, document.text) == ("notes/a.py", "notes/a.py", "x = 1\n")
    assert loaders.load_file("notes/a.py", id="mine").source == "mine"


@pytest.mark.parametrize(("name", "fix"), [("a.DOC", "docx"), ("a.xlsx", "CSV"), ("a.pptx", "PDF")])
def test_a_format_with_no_loader_says_how_to_convert(refusal, name, fix):
    assert fix in refusal(name, "anything").partition("files. ")[2]


def test_what_is_not_a_file_is_reported_without_waiting(loaders, tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    causes = {"pipe.txt": "a pipe", "missing.txt": "no such file", "": "a folder", "a\0": "path"}
    for name, cause in causes.items():
        with pytest.raises(UnreadableFile, match=cause):
            loaders.load_file(tmp_path / name)


def test_the_limits_of_size(loaders, save, refusal):
    os.truncate(path := save("huge.txt"), MAX_FILE_BYTES + 1)
    with pytest.raises(UnreadableFile, match="the limit is 200,000,000"):
        loaders.load_file(path)
    assert "20,000,000 characters" in refusal("long.md", b"a" * (MAX_DOCUMENT_CHARS + 1))


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.pdf", "pypdfium2", "pdf"), ("a.docx", "docx", "word")]
)
def test_a_missing_extra_is_reported(refusal, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"needs the `{extra}` extra" in refusal(name, "anything")


def test_the_libraries_are_imported_late():
    code = "import sys, troth.rag._loading.folders; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"chardet", "markdown_it", "pathspec", "turbohtml", "pypdfium2", "docx", "yaml"}
    assert not heavy & set(loaded)


@pytest.mark.parametrize(
    ("saved", "text"),
    [
        ("\x1b[31mrød\x1b[0m\n", "\x1b[31mrød\x1b[0m\n"),
        ("GIF89a is a format", "GIF89a is a format"),
        ("DOS\r\n\x1a", "DOS\r\n"),
        (FRENCH * 3 + "\0", FRENCH * 3),
    ],
    ids=["colours", "signature", "ctrl-z", "padding"],
)
def test_control_characters_do_not_make_text_binary(load, saved, text):
    assert load("a.txt", saved).text == text


def test_a_stray_byte_does_not_garble_a_utf8_file(refusal):
    assert "first at line 3" in refusal("a.txt", RUSSIAN.encode() * 2 + b"caf\xe9 au lait\n")


def test_a_parsers_own_fault_is_reported(refusal, monkeypatch):
    monkeypatch.setattr("markdown_it.MarkdownIt.parse", lambda *_: [][0])
    assert "markdown reader failed (IndexError" in refusal("a.md", "# Title")
