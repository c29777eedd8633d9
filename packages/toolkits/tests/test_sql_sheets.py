"""CSV and TSV files as people save them.

Each call of a tool starts a process, so these many small files go straight to the loader.
"""

import csv
import io
import random
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from troth.toolkits import ToolkitError
from troth.toolkits._sql.sheets.load import Reading, load


def loaded(content, decimal_mark=None):
    """The column names, the rows, and all that is said about them."""
    data = content if isinstance(content, bytes) else content.encode()
    with closing(sqlite3.connect(":memory:")) as db:
        remarks = load(db, "t", "t.csv", data, Reading("cp1252", decimal_mark))
        rows = db.execute("SELECT * FROM t").fetchall()
    said = [*remarks.notes, *remarks.warnings]
    said += [text for one in remarks.columns.values() for text in (one.note, one.warning)]
    return list(remarks.columns), rows, " ".join(filter(None, said))


def warnings_on(content):
    """What each query of the table is told."""
    with closing(sqlite3.connect(":memory:")) as db:
        return " ".join(load(db, "t", "t.csv", content.encode(), Reading("cp1252", None)).warnings)


def column(cells, delimiter=",", name="x", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("k", name), *(("a", c) for c in cells)])
    _, rows, said = loaded(file.getvalue(), **options)
    return [row[1] for row in rows], said


CLEAN = 'name,qty,price\nZoë,3,1234.5\n"Li, Bo",12,0.25\n'
TABS = "name\tqty\tprice\nZoë\t3\t1234.5\nLi, Bo\t12\t0.25\n"
HEAD, BODY = CLEAN.split("\n", 1)
SAVED = {
    "mark": CLEAN.encode("utf-8-sig"),
    "unicode text": TABS.replace("\n", "\r\n").encode("utf-16"),
    "unmarked utf-16": TABS.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "sep line": "\ufeffsep=;\r\n" + TABS.replace("\t", ";"),
    "bars": TABS.replace("\t", "|"),
    "decimal commas": "name;qty;price\nZoë;3;1.234,50 €\nLi, Bo;12;0,25 €",
    "blank rows": f"\n,,\n{HEAD}\n\n,,\n  \n{BODY},,\n,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "final commas": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "padding": ' name , qty ,price\n Zoë , 3 ,\xa01234.5\n "Li, Bo" , "12", 0.25 \n',
    "title": f"Sales, by person\n\n{CLEAN}",
    "padded title": f"Sales,,\nExported:,2024-05-01,\n{CLEAN}",
    "units": f"{HEAD}\n,pcs,(EUR)\n{BODY}",
    "units with a dash": f"{HEAD}\n-,pcs,$\n{BODY}",
    "total": f'{CLEAN}Total,15,"1,234.75"\n',
    "footnotes": f"{CLEAN}\nSource: the shop\nas of May\n",
    "labelled lines": f"Account,12345\nFrom,2024-01-01\n{CLEAN}",
    "repeated header": CLEAN.replace('"Li', f'{HEAD}\n"Li'),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_like_the_clean_one(form):
    names, rows, _ = loaded(SAVED[form])
    assert names == ["name", "qty", "price"]
    assert repr(rows) == repr([("Zoë", 3, 1234.5), ("Li, Bo", 12, 0.25)])


@pytest.mark.parametrize(
    ("form", "told"),
    [
        ("title", "above the header: 'Sales, by person'"),
        ("units", "qty in pcs, price in (EUR)"),
        ("footnotes", "below the table: 'Source: the shop / as of May'"),
        ("repeated header", "repeats of the header: 1"),
        ("total", "total of the rows above it: 'Total, 15, 1,234.75'"),
    ],
)
def test_queries_are_told_what_is_left_out(form, told):
    assert told in warnings_on(SAVED[form])


def test_a_guessed_encoding_is_told():
    assert "read as cp1252" in loaded(SAVED["cp1252"])[2]


@pytest.mark.parametrize(
    ("content", "count", "told"),
    [
        ("note,n\nx,1\ny,2\n,3\n", 3, "Kept as a row: '3'. If it is a total"),
        (",a,b\n,1,1\n,2,2\n,3,3\n", 3, "If it is a total"),
        ("firm,a,b\nBP,1,5\nEni,2,7\nTotal,3,99\n", 3, "If it is a total"),
        ("item,n\nCrest,5\nOral,5\nColgate Total,10\n", 3, "If it is a total"),
        ("area,n\nx,5\ny,6\nAll regions,11\n", 3, "Kept as a row: 'All regions, 11'"),
        ("id,item,n\n1,x,5\n,Total north,5\n2,y,6\n", 3, "Kept as a row: 'Total north, 5'"),
        ("id,n\n1,5\n2,6\n3,7\n", 3, ""),
        ("room,beds\nB2,\n101,2\n102,3\n", 3, ""),
        ("id,score\nA,absent\n1,2\n3,4\n", 3, ""),
        ("task,hours\nPaint,2\n\nFix the roof,\n", 2, "may be notes: 'Fix the roof'"),
        ("Bo,1990\nAl,1985\n", 2, "looks like data"),
        ("Bo,n/a,5\nAl,3,6\n", 2, "looks like data"),
        ("Bo,5,6\n", 1, "looks like data"),
        ("2001\n2002\n", 2, "looks like data"),
        ("rent,2000\nfood,350\n", 1, "though it may be data: 'rent, 2000'"),
        ("Bo,soon,5\nAl,3,6\n", 1, "though it may be data"),
        ("town,2024,2023\nUlm,5,6\n", 1, ""),
        ("item,2024-01-01\nx,5\n", 1, ""),
        ("name\nSmith, John\nDoe, Jane\n", 2, ""),
        ("id,tags\n1,a;b\n2,c;d\n", 2, ""),
        ("Name:,Town\nBo,Ulm\nAl,Rom\n", 2, ""),
        ("name,tags\nBo,a,b,c\nAl,d,e,f\n", 2, "more cells than the header"),
        ("Staff,\nname,town\nBo,Ulm\n", 1, "above the header: 'Staff'"),
        ('a,b,n\nx,",1\ny,",2\n', 1, "Stray quotes may have made one row of several"),
        ('a,b\nx,"Main St,\nUlm"\n', 1, ""),
    ],
)
def test_no_row_is_lost_or_doubled_in_silence(content, count, told):
    assert len(loaded(content)[1]) == count
    assert told in warnings_on(content) if told else warnings_on(content) == ""


def test_any_plain_table_keeps_all_its_rows():
    rng = random.Random(7)
    cells = ["", "", "1", "2", "3", "2001", "B2", "TBD", "a;b", "a, b", "Fix the roof", "To do:"]
    for _ in range(300):
        header = ["name", "kind", "size", "rank"][: rng.randint(1, 4)]
        rows = [rng.choices(cells, k=len(header)) for _ in range(rng.randint(1, 5))]
        file = io.StringIO()
        csv.writer(file).writerows([header, *rows])
        names, found, _ = loaded(file.getvalue())
        assert names == header, file.getvalue()
        written = [["" if value is None else str(value) for value in row] for row in found]
        assert written == [row for row in rows if any(row)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "+3", "", "0"], [1, -2, 3, None, 0]),
        (["1", "2.5", ".5", "1.5E+03", "1e-05"], [1.0, 2.5, 0.5, 1500.0, 1e-05]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1\u202f234,5", "1'234,5", "1.234,5"], [1234.5] * 3),
        (["12,34,567.50"], [1234567.5]),
        (["$1,200", "($35)", "-$5", "$-6", "$ -", "7"], [1200, -35, -5, -6, 0, 7]),
        (["5.25-", "\u22121.5", "\uff11\uff12\uff0e\uff15"], [-5.25, -1.5, 12.5]),
        (["CHF 5", "6 CHF"], [5, 6]),
        (["12.5%", "7 %", "-0.1%"], [0.125, 0.07, -0.001]),
        (["1", "n/a", "#DIV/0!", "-", "NULL"], [1, None, None, None, None]),
        (["999999999999999999"], [999999999999999999]),
        (["0.30000000000000004", "2"], [0.30000000000000004, 2.0]),
        (["TRUE", "false", ""], [1, 0, None]),
        (['="007"', '="12"', "3"], ["007", "12", "3"]),
        (["1/2/2024", "1/31/2024 1:05 PM"], ["2024-01-02", "2024-01-31 13:05"]),
        (["1/2/2024", "31/1/2024 0:05:09"], ["2024-02-01", "2024-01-31 00:05:09"]),
        (["01.02.2024", "n/a"], ["2024-02-01", None]),
        (["3-Feb-2024", "March 4, 2024", "2024/5/6"], ["2024-02-03", "2024-03-04", "2024-05-06"]),
    ],
)
def test_cells_get_their_values(cells, values):
    assert repr(column(cells)[0]) == repr(values)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["12", "007"], "'007' has a leading zero"),
        (["1", "1234567890123456789"], "too many digits"),
        (["0.5", "9007199254740993"], "would lose digits"),
        (["1." + "0" * 30 + "1"], "would lose digits"),
        (["1.0e999"], "would lose digits"),
        (["1,234", "800"], "'1,234' may have a decimal mark or a thousands separator"),
        (["1.200 €", "2.500 €"], "may have a decimal mark or a thousands separator"),
        (["soon"] * 300 + ["1,200"], "'soon' is no plain number"),
        (["1.5", "2,5"], "mixes decimal marks"),
        (["$5", "€5"], "mixes $ and €"),
        (["5%", "0.05"], "mixes % and bare numbers"),
        (["1", "2", "about 3"], "'about 3' is no plain number"),
        (["1"] * 25_000 + ["1O"], "'1O' is no plain number"),
        (["12E3", "45E1"], "no plain number"),
        (["+4915112345678"], "no plain number"),
        (["01/02/2024", "03/04/2024"], "the day or the month first"),
        (["13/01/2024", "01/13/2024"], "another order"),
        (["1/31/24"], "no full year"),
        (["NA", "DE", "=1+1", "@SUM(A1)", "'); DROP TABLE t; --", 'a "b"\nc'], ""),
        (["CAD100", "CAD200"], ""),
    ],
)
def test_a_doubtful_column_stays_as_it_was_written_and_says_why(cells, reason):
    values, said = column(cells)
    assert values == cells
    assert reason in said if reason else said == ""


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_only_the_file_or_the_option_settles_a_decimal_mark(delimiter):
    assert column(["1.234"], delimiter)[0] == ["1.234"]
    assert column(["1.234"], delimiter, decimal_mark=",")[0] == [1234]
    assert column(["1.234"], delimiter, decimal_mark=".")[0] == [1.234]
    _, rows, said = loaded("a;b\n1.234;0,5\n".replace(";", delimiter))
    assert rows == [(1234, 0.5)]
    assert "'1.234' is read as 1234, as other columns have a decimal comma" in said


def test_a_point_that_only_the_delimiter_settles_is_told():
    assert "may be a thousands separator" in column(["1.200", "800"])[1]
    assert loaded("a,b\n1.234,0.5\n")[1:] == ([(1.234, 0.5)], "")


def test_a_list_in_one_column_does_not_multiply_another_by_a_thousand():
    assert loaded('tags,kg\n"1,2",1.234\n')[1][0][1] == "1.234"


def test_a_header_can_show_that_digits_are_no_amount():
    assert column(["1.1", "1.10"], name="App version")[0] == ["1.1", "1.10"]
    assert column(["192.168.100.200"], name="ip")[0] == ["192.168.100.200"]
    assert "day numbers" in column(["45306"], name="Order date")[1]


@pytest.mark.parametrize(
    ("gap", "mark"), [("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","), ("'", ".")]
)
def test_any_amount_survives_any_locale(gap, mark):
    rng = random.Random(7)
    amounts = [Decimal(rng.randint(-(10**n), 10**n)) / 100 for n in range(1, 14) for _ in range(20)]
    cells = [f"{a:,.2f}".translate({ord(","): gap, ord("."): mark}) for a in amounts]
    assert column(cells, ";")[0] == list(map(float, amounts))


@pytest.mark.parametrize(
    ("content", "names", "rows", "told"),
    [
        (
            'a,A,,a_2," x\n""y"" "\n1,2,3,4,5\n',
            ["a", "A_3", "column_3", "a_2", 'x "y"'],
            [(1, 2, 3, 4, 5)],
            "",
        ),
        (",n\n0,5\n1,6\n", ["column_1", "n"], [(0, 5), (1, 6)], ""),
        ("town,2023,2024\nUlm,5,6\n", ["town", "2023", "2024"], [("Ulm", 5, 6)], ""),
        ("Name:,Town:\nBo,Ulm\nAl,Rom\n", ["Name:", "Town:"], [("Bo", "Ulm"), ("Al", "Rom")], ""),
        ("a,b\n", ["a", "b"], [], ""),
        ("amount\n1,5\n2,25\n", ["amount"], [(1.5,), (2.25,)], ""),
        ('a\tb\n"Al" Y\t5" pipe\n', ["a", "b"], [('"Al" Y', '5" pipe')], ""),
        ("Bo,5\nAl,6\n", ["column_1", "column_2"], [("Bo", 5), ("Al", 6)], "looks like data"),
        ("a,b\nx\ny,2\n", ["a", "b"], [("x", None), ("y", 2)], "shorter than the header"),
        (
            "a,b\nx,5\ny,1,234\n",
            ["a", "b", "column_3"],
            [("x", 5, None), ("y", 1, 234)],
            "may be in the wrong columns",
        ),
        (
            "firm,n\nBP,1\nEni,2\nTotal,4\n",
            ["firm", "n"],
            [("BP", 1), ("Eni", 2), ("Total", 4)],
            "If it is a total",
        ),
    ],
)
def test_odd_tables_lose_nothing(content, names, rows, told):
    found = loaded(content)
    assert found[:2] == (names, rows)
    assert told in found[2]


REFUSED = {
    "is empty": "\n,,\n",
    "from line 3: a quote is not closed": 'a,b\n1,2\n3,"x\n4,y\n',
    "a cell is over": "a,b\n1," + "x" * 200_000,
    "a line of over": "," * 1_000_001,
    "2,001 columns": "a," * 2000 + "a",
    "workbook": b"PK\x03\x04\x14\x00",
    "HTML": "<!DOCTYPE html><title>Sign in</title>",
    "binary": b"\x89PNG\r\n\x1a\n\x00\x00",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_table_is_refused_with_its_cause(cause):
    with pytest.raises(ToolkitError, match=f"'t.csv'.*{cause}"):
        loaded(REFUSED[cause])
