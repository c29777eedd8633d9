"""The playground's Markdown, in Chromium. It needs no server."""

import re
from pathlib import Path

import pytest

PAGES = Path(__file__).parent.parent / "packages/serve/src/troth/serve/_pages"
SOURCES = ["shared/dom.js", "playground/markdown_inline.js", "playground/markdown.js"]
CASES = {
    "One\r\ntwo\r\n\r\nThree": "<p>One\ntwo</p><p>Three</p>",
    "**b** *i* _i_ ~~d~~": "<p><strong>b</strong> <em>i</em> <em>i</em> <del>d</del></p>",
    "***both***": "<p><strong><em>both</em></strong></p>",
    "**b *and i***": "<p><strong>b <em>and i</em></strong></p>",
    "get_order_id, 2*3*4, a * b, **open": "<p>get_order_id, 2*3*4, a * b, **open</p>",
    r"`*a*` ``b`c`` \*d\* `e": "<p><code>*a*</code> <code>b`c</code> *d* `e</p>",
    "# A\ntext\n## B\n---": "<h3>A</h3><p>text</p><h4>B</h4><hr>",
    "```py\n# a\n\n  <b>\n```\nc": "<pre><code># a\n\n  &lt;b&gt;</code></pre><p>c</p>",
    "```\nstill streaming": "<pre><code>still streaming</code></pre>",
    "> a\n> > b": "<blockquote><p>a</p><blockquote><p>b</p></blockquote></blockquote>",
    "Do:\n- a\n  - b\n- c": (
        "<p>Do:</p><ul><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ul>"
    ),
    "3. a\n\n4. b\n\nc": '<ol start="3"><li><p>a</p></li><li><p>b</p></li></ol><p>c</p>',
    "| a | b |\n|---|--:|\n| `c\\|d` | 1 |": (
        '<div class="wide"><table><thead><tr><th>a</th><th class="number">b</th></tr></thead>'
        '<tbody><tr><td><code>c|d</code></td><td class="number">1</td></tr></tbody></table></div>'
    ),
    "[*a*](https://a.test/b_(c))": '<p><a href="https://a.test/b_(c)"><em>a</em></a></p>',
    "(See http://a.test/b).": '<p>(See <a href="http://a.test/b">http://a.test/b</a>).</p>',
    "<http://a.test/>": '<p><a href="http://a.test/">http://a.test/</a></p>',
    "[http://a.test](http://b.test)": '<p><a href="http://b.test/">http://a.test</a></p>',
    "![a](http://a.test/b.png)": '<p><a href="http://a.test/b.png">a</a></p>',
    "[a](javascript:b()) [c](/runs) [d]": "<p>[a](javascript:b()) [c](/runs) [d]</p>",
    "<b onclick=a()>b</b> &amp;": "<p>&lt;b onclick=a()&gt;b&lt;/b&gt; &amp;amp;</p>",
}
# Each is known to make some parser quadratic, or to overflow its stack.
AWKWARD = ["*a ", "[", "[](", "[a](b ", "`a``", "> ", "- ", "- a\n", "a|", "_a*", " ", "http://"]


@pytest.fixture
async def parser(page):
    await page.set_content('<script type="application/json" id="boot">{}</script>')
    for source in SOURCES:
        await page.add_script_tag(path=PAGES / source)
    return page


async def test_markdown_becomes_these_elements_and_awkward_input_gets_through(parser):
    drawn = await parser.evaluate("all => all.map(text => markdown(text).innerHTML)", list(CASES))
    links = "".join(drawn).count("<a ")
    assert "".join(drawn).count('target="_blank" rel="noopener noreferrer"') == links
    bare = [re.sub(r' (dir|title|target|rel)="[^"]*"', "", html) for html in drawn]
    assert dict(zip(CASES, bare, strict=True)) == CASES

    ending = "unit => markdown(unit.repeat(60000 / unit.length) + ' end').textContent.slice(-3)"
    assert {unit: await parser.evaluate(ending, unit) for unit in AWKWARD} == dict.fromkeys(
        AWKWARD, "end"
    )
