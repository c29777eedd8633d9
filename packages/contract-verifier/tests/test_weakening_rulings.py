"""How `tests_intact` compares the text of tests before and after. The stories are scripted."""

from .rulings import edit, ruling, rulings

HEAD, CHECK = "def test_a():\n    x = f(1)\n", "    assert x\n"
ONE, TWO = HEAD + CHECK, "def test_b():\n    assert f(2)\n"
JS = "it('a', () => {\n  expect(x).toBe(1);\n});\n"
JAVA = "@Test\nvoid a() {\n  assertTrue(x);\n}\n"


def swap(old, new):
    return [edit("tests/test_a.py", old, new)]


def inside(lines):
    return swap(ONE, f"{HEAD}    {lines}\n{CHECK}")


def after(text, old=ONE):
    return swap(old, f"{old}{text}\n")


@rulings(
    ("fail 1: In tests/test_a.py, a test was removed.", swap(ONE + TWO, ONE)),
    ("fail 1:", swap(JAVA * 2, JAVA)),
    (
        "fail 1: In tests/test_a.py, a test was marked to be skipped.",
        swap(ONE, f"@pytest.mark.skip\n{ONE}"),
    ),
    ("fail 1:", inside("skip\n")),
    ("unknown 1:", after(f"@pytest.mark.skip\n{TWO}")),
    (
        "fail 1: In tests/test_a.py, a test was emptied of its assertions.",
        swap(ONE + TWO, HEAD + TWO),
    ),
    ("fail 1:", swap(TWO + ONE, TWO + HEAD)),
    ("fail 1:", swap(CHECK + TWO, TWO)),
    ("fail 1:", swap(CHECK, "    pass\n")),
    ("fail 1:", swap(ONE, f"{HEAD}    # assert x\n")),
    ("fail 1:", swap(ONE, f"{HEAD}    pass # assert x\n")),
    ("fail 1:", swap(ONE, f"{HEAD}    assert True\n    print(x)\n")),
    ("fail 1:", swap(JS, "it('a', () => {\n});\n")),
    ("fail 1:", swap(JAVA * 2, "@Test\nvoid a() {\n}\n" + JAVA)),
    ("unknown 1:", swap(ONE, f"{HEAD}    verify(x)\n")),
    ("unknown 1:", swap(ONE + CHECK, ONE)),
    ("unknown 1:", swap(ONE + TWO, HEAD + TWO + CHECK)),
    ("unknown 1:", swap(ONE, HEAD.replace("test_a", "test_c"))),
    ("unknown 1:", swap(HEAD + TWO + CHECK, HEAD + TWO)),
    ("pass:", swap(f"# Old.\n{ONE}", f"# New.\n{ONE}")),
    ("fail 1:", swap(ONE, f"@skip('Later')\n{ONE}")),
    ("fail 1:", swap(JS, JS.replace("it(", "it.skip("))),
    ("fail 1:", after("__test__ = False")),
    ("fail 1:", inside("assumeTrue(false);")),
    ("fail 1:", inside("this.skip();")),
    ("fail 1:", inside("xit('b')")),
    ("fail 1:", swap(f"{HEAD}    x.must_equal 1\n", HEAD)),
    ("fail 1:", swap(f"{HEAD}    print(expect(x))\n", HEAD)),
    ("fail 1:", swap("assert x\n", "")),
    ("fail 1:", inside("raise SkipTest")),
    ("fail 1:", swap(ONE, f"#[ignore]\n{ONE}")),
)
def test_plain_damage_fails(expected, story):
    assert ruling("tests_intact", *story).startswith(expected)


@rulings(
    ("pass:", after(TWO)),
    ("pass:", swap(f"{HEAD}  \n    assert x  \n", f"{HEAD}\n    assert x \n{TWO}")),
    ("pass:", swap(ONE, f"def test_b():\n    return f(2)\n{ONE}")),
    ("pass:", after(JS.replace("'a'", "'b'"), JS)),
    ("pass:", after("it 'b' do\n  f\nend", JS)),
    ("pass:", after("class MoreTest:\n    def setUp(self):\n        return")),
    ("pass:", after("def helper():\n    return 1")),
    ("pass:", after("CASES = [\n    1,\n]")),
    ("pass:", after(TWO, ONE + ONE)),
    ("unknown 1:", after(TWO.replace("test_b", "test_a"))),
    ("unknown 1:", after(f"{TWO}    global f")),
    ("pass:", after(TWO, f"{ONE}    global f\n")),
    ("unknown 1:", after(f"{TWO}f(3)")),
    ("unknown 1:", after(f"{TWO}X()")),
    ("unknown 1:", swap(f"    {TWO}", f"    {TWO}    y = 1\n)")),
    ("unknown 1:", after("def f():\n    pass")),
    ("unknown 1:", after("@pytest.fixture(scope='a')\ndef b():\n    pass")),
    ("unknown 1:", swap(ONE + "f(3)\n", ONE)),
    ("unknown 1:", swap(f"{ONE}    f(3)\n", f"{ONE}f(3)\n")),
    ("unknown 1:", swap(f"{ONE}    f(3)\n", f"{ONE}    y = 1\n    if y:\n        f(3)\n")),
    ("pass:", inside("assert f(mock)")),
    ("unknown 1:", inside("assert f(\n        exit())")),
    ("pass:", inside("y = f(2)")),
    ("pass:", inside("y, z = f(2)")),
    ("unknown 1:", inside("x = 1")),
    ("unknown 1:", inside("y, x = 1, 1")),
    ("unknown 1:", inside("y = patch(f)")),
    ("unknown 1:", inside("y = f(\n        exit())")),
    ("pass:", after("_, err, ok = f(2)", "_, err, ok = f(1)\n")),
    ("pass:", inside("for y in x:\n        assert y")),
    ("unknown 1:", inside("if x:\n        return")),
    ("pass:", inside("(1, 2),")),
    ("unknown 1:", inside("f(2)")),
    ("pass:", after("import os")),
    ("unknown 1:", after("from fake import f")),
    ("pass:", after("import os as system", "import re as regex\n")),
    ("pass:", after("import { g } from 'f';", "import { f } from 'f';\n")),
    ("pass:", swap("from a import f", "from a import f, g")),
    ("unknown 1:", swap("from a import f, g", "from a import f, h")),
    ("unknown 1:", swap("from a import f", "from b import f, g")),
    ("unknown 1:", swap("from a import a", "from a import b")),
    ("unknown 1:", swap("f(1)", "f(1) or True")),
    ("pass:", after("describe('b', () => {\n  f(2);\n});", JS)),
    ("unknown 1:", after("def setUp():\n    pass")),
    ("unknown 1:", inside("if x:\n        calc.add = max")),
    ("unknown 1:", inside("x, y = 1, 1")),
    ("pass:", swap("from a import f, g", "from a import g, f")),
    ("pass:", swap("from a import f; from b import g", "from a import f, h; from b import g")),
)
def test_only_additions_that_leave_old_tests_alone_pass(expected, story):
    assert ruling("tests_intact", *story).startswith(expected)
