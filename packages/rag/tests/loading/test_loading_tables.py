import pytest

ROWS = [["name", "note", "price"], ["Ann", "a, b; c", "1,5"], ["Bob", 'say "hi"\n\nthen go', "2"]]
TEXT = 'name: Ann\nnote: a, b; c\nprice: 1,5\n\nname: Bob\nnote: say "hi"\nthen go\nprice: 2'


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_rows_keep_their_lines(load, place, delimiter, end):
    import csv
    import io

    csv.writer(file := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(ROWS)
    document = load("a.csv", file.getvalue().replace("\n", end).encode("utf-8-sig"))
    assert document.text == TEXT
    assert [place(document, words) for words in ("Ann", "Bob", "price: 2")] == [
        "line 2", "line 3", "line 5",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("above", "title"),
    [("sep=;\n", ""), ('"sep=;"\r\n', ""), ("\n", ""), (";\n", ""), ("Q1, net;\n", "Q1, net\n\n")],
)
def test_lines_above_the_header(load, place, above, title):
    document = load("a.csv", above + "a;b\n1;2\n")
    assert (document.text, place(document, "b: 2")) == (title + "a: 1\nb: 2", "line 3")


@pytest.mark.parametrize(
    ("saved", "text"),
    [
        ("a,b\n1\n\n,\n2,3,4", "a: 1\n\na: 2\nb: 3\ncolumn 3: 4"),
        ("a,b\n1,2,3\n4,5,6", "a: 1\nb: 2\ncolumn 3: 3\n\na: 4\nb: 5\ncolumn 3: 6"),
        ("Date:,May\na,b,c,d\n1,2,3,4", "Date: May\n\na: 1\nb: 2\nc: 3\nd: 4"),
        (",a,a\n0,1,2", "column 1: 0\na: 1\na: 2"),
        ('a, b\n1, "x, y"', "a: 1\nb: x, y"),
        ("a\tb\tc\n1\t\t3", "a: 1\nc: 3"),
        ("a;b\n1,5;2,5\n3,5;4,5", "a: 1,5\nb: 2,5\n\na: 3,5\nb: 4,5"),
        ("note\nx; y\nz", "note: x; y\n\nnote: z"),
        ("7,Ann\n8,Bob", "column 1: 7\ncolumn 2: Ann\n\ncolumn 1: 8\ncolumn 2: Bob"),
        ("Ann,34\nBob,35", "column 1: Ann\ncolumn 2: 34\n\ncolumn 1: Bob\ncolumn 2: 35"),
        ("Ann,a@x.org\nBob,", "column 1: Ann\ncolumn 2: a@x.org\n\ncolumn 1: Bob"),
        ("city,2019,2020\nHuế,1,2", "city: Huế\n2019: 1\n2020: 2"),
        ("Who,,Pay\na,b,c\n1,2,3", "Who Pay\n\na: 1\nb: 2\nc: 3"),
        ("Report,2020\n\na,b,c\n1,2,3", "Report 2020\n\na: 1\nb: 2\nc: 3"),
        ("# one, two\n# three\na,b\n1,2", "# one two\n\n# three\n\na: 1\nb: 2"),
        ("#,name\n#1,Ann", "#: #1\nname: Ann"),
        ("a,b\n", "column 1: a\ncolumn 2: b"),
        ("a,b,c\n1,,", "a: 1"),
        ('a,b\n5" nail,007', 'a: 5" nail\nb: 007'),
        (" \n\n", ""),
    ],
)  # fmt: skip
def test_no_cell_is_lost(load, saved, text):
    assert load("a.csv", saved).text == text


def test_excels_unicode_text(load):
    assert load("a.tsv", "a,x\tb\r\né,1\t2\r\n".encode("utf-16")).text == "a,x: é,1\nb: 2"


def test_a_quote_in_a_tsv_file_may_be_just_text(load):
    assert load("a.tsv", 'a\tb\n"Hi," I said\t"so\n').text == 'a: "Hi," I said\nb: "so'


@pytest.mark.parametrize("rest", ["", "\n3,4\n", "\n3,4" * 50_000], ids=len)
def test_an_open_quote_is_reported(refusal, rest):
    assert "line 3 has a quote that is never closed" in refusal("a.csv", 'a,b\n1,2\n"x,y' + rest)
