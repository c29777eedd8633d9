import json

import pytest

RECORDS = [
    {"name": 'Zoë "Z" 🙂', "tags": ["a", "b"], "home": {"city": "Huế"}},
    {"name": "Bob\n\nJr", "orders": [{"id": 1}, {"id": 2}], "tags": [], "boss": None},
]
TEXT = (
    'name: Zoë "Z" 🙂\ntags[0]: a\ntags[1]: b\nhome.city: Huế\n\n'
    "name: Bob\nJr\norders[0].id: 1\norders[1].id: 2\ntags: []\nboss: null"
)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_list_and_json_lines_read_alike(load, place, end):
    listed = load("a.json", json.dumps(RECORDS, indent=2).replace("\n", end))
    lines = load("a.jsonl", (end * 2).join(map(json.dumps, RECORDS)).encode("utf-8-sig"))
    assert listed.text == lines.text == TEXT
    assert (place(listed, "home.city: Huế"), place(lines, "boss")) == ("line 9", "line 3")


@pytest.mark.parametrize(
    ("saved", "text"),
    [
        ('{"n": 2, "data": [{"a": 1}, {"a": 2}], "z": 0}',
         "n: 2\n\ndata[0].a: 1\n\ndata[1].a: 2\n\nz: 0"),
        ('{"x": {"a": 1, "b": {"c": 2}}, "y": {"a": 3}}', "x.a: 1\nx.b.c: 2\n\ny.a: 3"),
        ('{"a": 1.10, "a": 1e999, "": NaN}', "a: 1.10\na: 1e999\nNaN"),
        ('{"a": "]", "{": "\\\\", "b": ""}', "a: ]\n{: \\\nb:"),
        ('"\\ud83d pad\\u0000"', "\ufffd pad"),
        ("9" * 5_000, "9" * 5_000),
        ("[" * 100 + "]" * 100, ""),
        (" \n", ""),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_values_stay_as_written(load, saved, text):
    assert load("a.json", saved).text == text


def test_one_json_line_is_one_record(load):
    assert load("a.jsonl", json.dumps(RECORDS[1])).text == TEXT.split("\n\n")[1]


def test_a_fault_names_its_line(refusal):
    assert "line 2, column 7" in refusal("a.jsonl", '{"a": 1}\n{"a": }\n{"a": 3}')


@pytest.mark.parametrize("depth", [101, 200_000])
def test_deep_nesting_is_refused(refusal, depth):
    assert "limit of 100 levels" in refusal("a.json", "[" * depth + "]" * depth)


def test_a_list_under_the_suffix_of_json_lines(load):
    assert load("a.jsonl", json.dumps(RECORDS)).text == TEXT


def test_files_joined_with_their_byte_order_marks(load):
    joined = b"".join((json.dumps(one) + "\n").encode("utf-8-sig") for one in RECORDS)
    assert load("a.jsonl", joined).text == TEXT
