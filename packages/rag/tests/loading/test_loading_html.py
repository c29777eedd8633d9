import pytest

PAGE = """\
<!doctype html>
<title>Leave &amp;
  pay</title><style>p { color: red }</style>
<nav><ul><li>Home<li>About</ul></nav>
<h1>The <em>leave</em>
 policy<a class="headerlink" href="#">¶</a></h1>
<script>let a = "<p>no</p>"</script>
<p>Staff get <b>25</b>&nbsp;days,
and may carry
five over.
<h2>Sick days</h2>
Ten.
"""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_headings_and_source_lines(load, place, outline, end):
    document = load("a.html", PAGE.replace("\n", end))
    assert document.text == (
        "The leave policy\n\nStaff get 25 days, and may carry five over.\n\nSick days\n\nTen."
    )
    assert document.title == "Leave & pay"
    assert outline(document) == [
        (1, "The leave policy", "The leave policy"),
        (2, "Sick days", "Sick days"),
    ]
    assert place(document, "carry five") == "lines 9-10"
    assert place(document, "Ten.") == "line 12"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("un<b>broken</b> a<br>b<div>c</div>d", "unbroken a\nb\nc\nd"),
        ("<ul><li>a<li><li><p>b</ul><ol start=3><li>c<li>d</ol>", "- a\n- b\n\n3. c\n4. d"),
        ("a<pre>if x:\n    <b>y</b>\n\nz</pre>", "a\n\nif x:\n    y\n\nz"),
        ("10<sup>3</sup> at <s>$9</s> $5<sup></sup>", "10^3 at ~~$9~~ $5"),
        ("a<img alt='a cat'>b<img src=x>", "a (image: a cat) b"),
        ("<p hidden>a<p>b<i style='display: none'>c</i><input hidden> d", "b d"),
        ("<ul><li hidden>a<li>b</ul>", "- b"),
        ("<nav>a</nav>b<div role=navigation><div>c</div>d</div>", "b"),
        ("<nav><a>Home</a><main>Body", "Home\n\nBody"),
        ("x<div><nav>Home<p>Body</div>y", "x\nHome\n\nBody\n\ny"),
        ("<nav><ol><li>Contents</ol></nav>", "1. Contents"),
        ("<ul><li hidden><b>a<li>b</ul>", "- b"),
        ("<table><tr><td hidden><font>a<td>b</table>", "b"),
        ("a<div role=tabpanel hidden>b</div>", "a\nb"),
        ("<template shadowrootmode=open>a</template><template>b</template>", "a"),
        ("<xml><o:Author>Bob</o:Author></xml><p style='mso-display:none'>a", "a"),
        ("<a class=headerlink>Title</a><a class=hash-link>\u200b</a>", "Title"),
        ("<svg><desc>a</desc><text>b</text><text>c</text></svg>", "b\nc"),
        ("<math><mn>3</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "3 1/2"),
        ("<math><msup><mi>e</mi><mrow><mi>x</mi><mo>+</mo><mn>1</mn></mrow></msup>", "e^(x+1)"),
        ("<body style='display:none'>a", "a"),
        ("<svg><title>icon</title><path/></svg>a<svg><p>b", "a\n\nb"),
        ("<script src='a.js'/><p>a</p>", "a"),
        ("</ul></table><td>a</b>&lt;p&gt;", "a<p>"),
        ("<div>" * 5_000 + "deep", "deep"),
        ("<table><tr><th>a<th>b<th>c<tr><td><p>1</p><td><td><p>3</table>", "a | b | c\n1 | | 3"),
        ("<table><tr><td rowspan=2>a<td colspan=2>b<td>c<tr><td>d</table>", "a | b | | c\n| d"),
        ("x<table><tr><td></tr><tr><td> a </td>\n<td> b </td></tr></table>y", "x\n\na | b\n\ny"),
        ("<table><tr><td><p>a<p>b</table>", "a\n\nb"),
    ],
    ids=lambda value: value[:30],
)
def test_markup(load, html, text):
    assert load("a.html", html).text == text


def test_the_first_heading_stands_in_for_a_title(load):
    assert load("a.html", "<svg><title>icon</title></svg><h1>Leave</h2>Text").title == "Leave"


@pytest.mark.parametrize(
    ("meta", "encoding", "text"),
    [
        ('<meta charset="koi8-r">', "koi8-r", "да"),
        ('<meta http-equiv=Content-Type content="text/html; charset=iso-8859-1">', "cp1252", "€5"),
        ('<meta charset="iso-8859-15">', "iso-8859-15", "€5"),
        ('<meta charset="shift_jis">', "cp932", "①"),
        ('<meta charset="gb2312">', "gbk", "喆"),
        ('<meta charset="windows-1252">', "utf-8", "Saved again: café"),
    ],
)
def test_a_declared_encoding(load, meta, encoding, text):
    assert load("a.html", f"{meta}<p>{text}".encode(encoding)).text == text


def test_a_page_that_needs_its_scripts_is_reported(refusal):
    assert "browser" in refusal("a.html", "<div id=app></div><script src=app.js></script>")


def test_an_escaped_line_end_is_no_line_of_the_file(load, place):
    document = load("a.html", "<p>one&#10;&#10;two &amp; \nthree")
    assert (place(document, "two &"), place(document, "three")) == ("line 1", "line 2")


def test_a_heading_left_open_ends_at_the_next_paragraph(load, outline):
    assert outline(load("a.html", "<h1>Leave<p>Ten days")) == [(1, "Leave", "Leave")]


@pytest.mark.parametrize("tag", ["title", "iframe", "noscript"])
def test_a_tag_that_swallows_the_page_is_reported(refusal, tag):
    assert f"<{tag}> is never closed" in refusal("a.html", f"Intro<{tag}><p>The rest</p>")
