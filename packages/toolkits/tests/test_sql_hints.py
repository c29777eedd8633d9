"""What a model is told to do about SQL that fails."""

import pytest

from troth.toolkits import SQL, ToolkitError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT FROM sales", "Write SQLite's dialect"),
        ("SELECT year(n) FROM sales", "strftime"),
        ("SELECT n FROM sales a, sales b", "table's name before it"),
    ],
)
async def test_a_fault_comes_with_its_cure(tmp_path, sql, hint):
    (tmp_path / "sales.csv").write_text("n\n1\n")
    with pytest.raises(ToolkitError, match=hint):
        await SQL(tmp_path / "sales.csv").sql_query(sql)
