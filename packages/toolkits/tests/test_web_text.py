"""What a model sees of a reply's bytes."""

import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.toolkits import ToolkitError
from troth.toolkits._web.content import read_page, readable_type
from troth.toolkits._web.urls import parse_url

URL = parse_url("https://a.test/docs/page")


def read(body, content_type="text/html"):
    body = body.encode() if isinstance(body, str) else body
    return read_page(URL, readable_type(URL, content_type), body, threading.Event())


ARTICLE = """<!DOCTYPE html>
<title>Tides &amp;
 times</title><style>p { color: red }</style><script>if (a<b) write("<p>no</p>")</script>
<h1>Tides<a href="#top"></a></h1>
<p>High   water is <b>twice</b> a day. <a href="../moon?a=1&amp;b=2"> Why?</a>
<ol start=3><li>Look<ul><li><p>up</p></ul><li>Run <code>tide</code></ol>
<pre><code>if high:
    <span>wait</span>()</code></pre>
<table><tr><th>Port<th>Metres<tr><td>Brest<td>7.1</table>
<svg><title>Icon</title><text>no</text></svg><template><p>no</template><!-- no -->Café
"""
ARTICLE_TEXT = """# Tides

High water is twice a day. [Why?](https://a.test/moon?a=1&b=2)

3. Look
   - up
4. Run `tide`

```
if high:
    wait()
```

| Port | Metres |
| --- | --- |
| Brest | 7.1 |

Café"""


@pytest.mark.parametrize(
    "saved",
    [
        ARTICLE.encode(),
        ARTICLE.encode("utf-8-sig"),
        ARTICLE.encode("utf-16"),
        ARTICLE.encode("cp1252"),
        ARTICLE.replace("\n", "\r\n").encode(),
        ARTICLE.replace("\n", "\r").encode(),
        ARTICLE.replace("<t", "<T").replace("<script", "<SCRIPT").encode(),
    ],
    ids=["clean", "bom", "utf-16", "cp1252", "crlf", "cr", "upper-case"],
)
def test_an_article_reads_the_same_however_it_was_saved(saved):
    page = read(saved)
    assert (page.title, page.text) == ("Tides & times", ARTICLE_TEXT)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<base href=//b.test/x/><a href=y>1</a>", "[1](https://b.test/x/y)"),
        ("<a href='javascript:go()'>1</a> <a href='http://['>2</a><a href=/i><img></a>", "1 2"),
        ("<a href=/c><h2>Card</h2><p>More</p></a>", "## [Card](https://a.test/c)\n\nMore"),
        ("<a href=/1>1<a href=/2>2", "[1](https://a.test/1)[2](https://a.test/2)"),
        ("10<sup>3</sup> <del>$9</del> $5<img alt=Sale>", "10^{3} ~~$9~~ $5 (image: Sale)"),
        ("101<sub>2</sub> 2<sup>n+1</sup>x <strike>9</strike>", "101_{2} 2^{n+1}x ~~9~~"),
        (
            "<math><semantics><mfrac><mn>1</mn><msup><mn>2</mn><mn>3</mn></msup></mfrac>"
            "<annotation>1/8</annotation></semantics></math> left",
            "(1)/(2^{3}) left",
        ),
        ("<span style='display: none'><span>0</span>7</span>5", "(hidden: 07)5"),
        ("<span>$1.99</span><span aria-hidden=true>$199</span>", "$1.99 $199"),
        ("<ol><li value=7>a<li>b</li>c</ol><ol reversed><li>d", "7. a\n8. b\nc\n\n- d"),
        ("1<dialog>2</dialog><ruby>漢<rt>kan</rt></ruby>", "1\n\n2\n\n漢(kan)"),
        (
            "<table><tr><th>A<th>B<tr><td><h3>Pro</h3><td>1<br>200<tr><td><td><pre>7</pre></table>",
            "| A | B |\n| --- | --- |\n| Pro | 1<br>200 |\n|  | 7 |",
        ),
        ("a<br>b<br><br>c<div>d</div>", "a\nb\n\nc\nd"),
        ("<pre>```<br>x", "````\n```\nx\n````"),
        ("<noscript><p>Plain</p></noscript><p>on", "Plain\n\non"),
        ("<svg><path><p>Left open", "Left open"),
        (
            "<table><tr><td rowspan=2>a<td colspan=2>b|c<tr><td><p>d<p>e<td>f</table>",
            "| a | b\\|c |  |\n| --- | --- | --- |\n|  | d<br>e | f |",
        ),
        ("<table><td>Menu<td><h1>Title</h1><p>One<p>Two", "Menu\n\n# Title\n\nOne\n\nTwo"),
    ],
)
def test_markup(html, text):
    assert read(html).text == text


TAGS = ["a href=/", "code", "pre", "table", "tr", "td", "td rowspan=3", "ul", "li", "h1", "p", "br"]
TAGS += ["th", "span hidden", "math", "mfrac", "sub"]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from([*TAGS, *(f"/{tag}" for tag in TAGS), None]), max_size=30))
def test_no_order_of_tags_loses_or_moves_text(tags):
    html = "".join(f"<{tag}>" if tag else chr(0x4E00 + n) for n, tag in enumerate([*tags, None]))
    assert [c for c in read(html).text if not c.isascii()] == [c for c in html if not c.isascii()]


def test_deep_nesting_neither_overflows_nor_multiplies_the_text():
    assert read("<div>" * 10_000 + "</b>" * 10_000 + "deep").text == "deep"
    assert len(read("<ul><li>x" * 3_000).text) < 30 * 3_000
    assert len(read("<table>" + "<td colspan=999999 rowspan=999999>x" * 1_000).text) < 20_000
    assert len(read(f"<base href=/{'x' * 1_900}/>" + "<a href=a>x" * 6_000).text) < 6_000_000


RUSSIAN = "<p>Прилив бывает дважды в сутки"
JAPANESE = "満潮は一日に二回あります" * 3_000


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        (RUSSIAN.encode("koi8-r"), 'Text/HTML; Charset="KOI8-R"', RUSSIAN[3:]),
        (b"<meta charset=iso-8859-7>\xe1", "text/html", "\u03b1"),
        (b"<meta charset=iso-8859-7>\xe1", "text/html; charset=latin1", "á"),
        ("é".encode("utf-8-sig"), "text/html; charset=latin1", "é"),
        (b"\x80", "text/plain; charset=iso-8859-1", "€"),
        ("é".encode(), "text/plain; charset=unicode_escape", "é"),
        (RUSSIAN.encode("cp1251"), "text/html", RUSSIAN[3:]),
        (JAPANESE.encode(), "text/html", JAPANESE),
        ("<meta charset=koi8-r>é".encode(), "text/plain", "<meta charset=koi8-r>é"),
        (b'{"a":  "<b>"}', "application/ld+json", '{"a":  "<b>"}'),
        (b"  a\r\n\r\nb", "application/octet-stream", "  a\n\nb"),
        (b"\n<HTML><p>a", "", "a"),
        (b'<script src="x"/><p>a</p>', "application/xhtml+xml", "a"),
    ],
    ids=range(13),
)
def test_types_and_character_sets(body, content_type, text):
    assert read(body, content_type).text == text


@pytest.mark.parametrize(
    ("body", "content_type", "message"),
    [
        (b"", "application/pdf", "is application/pdf, and this tool reads only"),
        (b"%PDF-1.7\n", "text/html", "is binary data"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "", "is binary data"),
        (b"<title>App</title><div id=root></div>", "text/html", "no readable text.*JavaScript"),
    ],
)
def test_what_is_not_text_is_named(body, content_type, message):
    with pytest.raises(ToolkitError, match=message):
        read(body, content_type)
