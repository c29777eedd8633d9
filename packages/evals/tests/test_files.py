"""Cases and suites from files, as people save them."""

import sys

import pytest

from troth.core import Runner
from troth.core.errors import TrothError
from troth.evals import EvalError, Suite, list_evaluators, load_cases

SAME = {
    "cases.jsonl": (
        '{"id": "a", "input": "Où, \\"là\\"?", "expected": "no", "tags": ["x", "y"], "note": "n"}\n'
        '{"id": "007", "input": "two\\nlines"}\n'
    ),
    "cases.json": (
        '{"cases": [{"id": "a", "input": "Où, \\"là\\"?", "expected": "no", "tags": ["x", "y"],\n'
        '"note": "n"}, {"id": "007", "input": "two\\nlines", "expected": null}]}'
    ),
    "cases.csv": 'id,input,expected,tags,note\na,"Où, ""là""?",no,"x, y",n\n007,"two\nlines",,,\n',
    "excel.csv": (
        "sep=;\nOur cases;;\n;;\n;ID; Input ;EXPECTED;Tags;note\n"
        '0;a;"Où, ""là""?";no;"[""x"", ""y""]";n\n;;;\n1;007;"two\nlines"\n'
    ),
    "cases.tsv": 'id\tinput\texpected\ttags\tnote\na\tOù, "là"?\tno\tx,y\tn\n007\t"two\nlines"\n',
    "cases.yaml": (
        "- {id: a, input: 'Où, \"là\"?', expected: no, tags: [x, y], note: n}\n"
        "- id: 007\n  input: |-\n    two\n    lines\n  expected:\n"
    ),
    "cases.py": (
        "from troth.evals import Case\n"
        "cases = [Case('Où, \"là\"?', id='a', expected='no', tags=['x', 'y'],\n"
        "    metadata={'note': 'n'}), {'id': '007', 'input': 'two\\nlines'}]\n"
    ),
}
SAVES = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: ("\r\n" + text.replace("\n", "\r\n") + "\r\n\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.fixture(autouse=True)
def own_search_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "save"),
    [(n, s) for n in SAME for s in SAVES if (n, s) != ("cases.py", "utf-16")],
)
def test_every_format_gives_the_same_cases(write, name, save):
    cases = load_cases(write(name.upper() if save == "windows" else name, SAVES[save](SAME[name])))
    assert [(c.id, c.input, c.expected, c.tags, c.metadata) for c in cases] == [
        ("a", 'Où, "là"?', "no", ("x", "y"), {"note": "n"}),
        ("007", "two\nlines", None, (), {}),
    ]


def test_columns_and_dotted_names(write):
    path = write("qa.csv", "Question,Answer,expected\nWho?,Me,old\n")
    (case,) = load_cases(path, columns={"input": "question", "expected": "Answer"})
    assert (case.input, case.expected, case.metadata) == ("Who?", "Me", {"expected": "old"})
    (case,) = load_cases(write("b.csv", "input.a,input.b,context,label\n1,2,[1] A source,FAIL\n"))
    assert (case.input, case.context, case.label) == (
        {"a": "1", "b": "2"},
        ("[1] A source",),
        False,
    )


def test_a_long_cell_and_a_line_separator_are_text(write):
    assert len(load_cases(write("a.csv", "input\n" + "x" * 200_000))[0].input) == 200_000
    assert (
        load_cases(write("a.jsonl", '{"input": "a\u2028b"}\n{"input": 2}'))[0].input == "a\u2028b"
    )


def test_yaml_guesses_no_types_and_shares_by_anchor(write):
    text = (
        "- &a {input: [no, on, 1:30, 010, 2027-01-02, 1_000, '1', 1, -1.5, TRUE, ~], tags: t}\n"
        "- {<<: *a, input: b}\n"
    )
    first, second = load_cases(write("a.yml", text))
    assert first.input == [
        "no",
        "on",
        "1:30",
        "010",
        "2027-01-02",
        "1_000",
        "1",
        1,
        -1.5,
        True,
        None,
    ]
    assert (second.input, second.tags) == ("b", ("t",))


BOMB = "- input: &a0 [x]\n" + "".join(
    f"- input: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"input": 1}\n\n{"input": 2 3}', "line 3: .* at column 13"),
        ("a.jsonl", '{"input": 1, "input": 2}', "'input' is given twice"),
        ("a.jsonl", '{"input": NaN}', "NaN is no JSON"),
        ("a.jsonl", '{"input": ' + "[" * 100 + "]" * 100 + "}", "nested more than 64"),
        ("a.jsonl", "[" * 100_000, "nested more than 64"),
        ("a.jsonl", '{"question": "x"}', "no `input`, only question"),
        ("a.jsonl", '{"input": 1, "evaluator": "x"}', "Did you mean 'evaluators'"),
        ("a.jsonl", '{"input": 1, "Expeted": "x"}', "Did you mean 'expected'"),
        ("a.jsonl", '{"input": 1, "evaluators": ["os:getcwd"]}', "is data, so it cannot name"),
        ("a.jsonl", '{"input": 1, "evaluators": [{"relevance": {"model": "x:y"}}]}', "is data"),
        ("a.jsonl", '{"input": 1, "evaluators": [{"contract_verdict": "c.yaml"}]}', "is data"),
        ("a.jsonl", " \n", "has no cases"),
        ("a.jsonl", "3", "not a list of cases"),
        ("a.json", '[{"input": 1},\n?]', "not valid JSON.*line 2"),
        ("a.csv", "input,expected\n", "has no cases"),
        ("a.csv", "q,a\n1,2", "no column named `input`"),
        ("a.csv", "input,expected\n\nHi, you,yes", "line 3: the row has 3 cells"),
        ("a.csv", 'input,expected\na,b\n"open,b\nc,d', "line 3: .*Close each quote"),
        ("a.csv", "input,input\na,b", "two columns named 'input'"),
        ("a.csv", "input,tags\na,['x']", "line 2: The tags .* not valid JSON"),
        ("a.csv", "input\ncaf\xe9".encode("cp1252"), "not UTF-8, at line 2"),
        ("a.yaml", "- input: a: b", "not valid YAML.*line 1"),
        ("a.yaml", "- input: a\n  input: b", "line 2: 'input' is set twice"),
        ("a.yaml", "- input: !!python/name:os.getcwd", "has no meaning here"),
        ("a.yaml", "- input: " + "[" * 500, "nested more than 64"),
        ("a.yaml", BOMB, "aliases stand for over"),
        ("a.yaml", "- {input: a, id: 1.10}", "Put it in quotes"),
        ("a.yaml", "- just text", "case 1: A case is a mapping"),
        ("a.xlsx", "", "must end in"),
        ("a.py", "rows = []", "has no 'cases'"),
        ("a.py", "def cases(): yield 1 / 0", "failed: ZeroDivisionError"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_of_cases_is_refused_by_place_and_cause(write, name, content, message):
    with pytest.raises(TrothError, match=message):
        load_cases(write(name, content))


def test_a_file_past_the_limit_is_refused_unread(write):
    with write("a.jsonl", "").open("r+b") as file:
        file.truncate(257 * 1024**2)
    with pytest.raises(EvalError, match="is over 268,435,456 bytes"):
        load_cases(file.name)


def test_a_suite_finds_its_files_from_its_own_folder(write, tmp_path):
    write("shouter.py", "def shout(text): return {'said': text.upper()}\nloud = lambda s: True\n")
    write("qa.csv", "q,expected\nx,X\n")
    with Runner(f"sqlite:///{tmp_path}/runs.db") as runner:
        runner.run_sync(lambda text: {"said": "OLD"}, "new", run_id="old")
    path = write(
        "smoke.yaml",
        """
        Target: shouter.py:shout
        select: said
        columns: {input: q}
        cases:
          - qa.csv
          - {runs: "sqlite:///runs.db"}
          - {input: b, expected: B, evaluators: [{contains: B}]}
        evaluators:
          - ExactMatch
          - token-f1: {at_least: 0.5}
          - shouter.py:loud
        min-pass-rate: 0.6
        budget: {seconds: 60}
        judge: {use: "ollama:x", base_url: "http://127.0.0.1:9", price: {input: 1, output: 2}}
        """,
    )
    suite = Suite.load(path, repeats=2)
    assert (suite.name, suite.judge.price.output, suite.budget.seconds) == ("smoke", 2, 60)
    report = suite.run_sync()
    assert [result.tally for result in report.results] == [(2, 2), (0, 2), (2, 2)]
    assert [len(result.trials[0].grades) for result in report.results] == [3, 3, 4]
    assert report.ok


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a", "is no suite"),
        ("target: a.py:f", "has no cases"),
        ("cases: [{input: a}]\nevalutors: []", "Did you mean 'evaluators'"),
        ("cases: [{input: a}]\nevaluators: [contians]", "Did you mean 'contains'"),
        ("cases: [{input: a}]\nevaluators: [{token_f1: {least: 1}}]", "Did you mean 'at_least'"),
        ("cases: [{input: a}]\nevaluators: [rubric]", "rubric is missing"),
        ("cases: [{input: a}]\nevaluators: [{token_f1: , at_least: 1}]", "indent its settings"),
        ("cases: [{input: a}]\nevaluators: [{relevance: 3}]", "only named settings"),
        ("cases: [{input: a}]\njudge: {use: 'ollama:x', api_key: k}", "holds no key"),
        ("cases: [{input: a}]\njudge: nobody:x", "cannot be used"),
        ("cases: [{input: a}]\nrepeats: many", "repeats must be"),
        ("cases: [{input: a}]\ntarget: absent.py:f", "There is no file"),
        ("cases: [{input: a}]\ntarget:", "`target` is empty"),
        ("cases: absent.csv", "Cannot read the file of cases"),
    ],
)
def test_a_bad_suite_is_refused(write, text, message):
    with pytest.raises(TrothError, match=message):
        Suite.load(write("suite.yaml", text))


def test_a_mapping_can_be_an_evaluators_argument(write):
    write("reply.json", '{"type": "object"}')
    text = """
        cases: [{input: a}]
        evaluators:
          - typed_fields: {name: string}
          - typed_fields: {fields: {age: integer}, name: aged}
          - json_schema: {type: array}
          - json_schema: reply.json
          - weighted_criteria: {Is kind: 2}
    """
    named, aged, inline, filed, weighted = Suite.load(write("s.yaml", text)).evaluators
    assert (named.fields, aged.fields, aged.name) == (
        {"name": "string"},
        {"age": "integer"},
        "aged",
    )
    assert (inline.schema, filed.schema) == ({"type": "array"}, {"type": "object"})
    assert weighted.criteria == {"Is kind": 2}


def test_the_catalog():
    found = list_evaluators()
    assert sum(one.kind == "deterministic" for one in found) >= 30
    assert sum(one.kind == "judge" for one in found) >= 20
    assert len({one.name for one in found}) == len({one.description for one in found}) == len(found)
