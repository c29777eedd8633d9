from pathlib import Path

from troth.evals import Case, Suite
from troth.evals.deterministic import ExactMatch

cases = [Case("otter", expected="OTTER"), Case("stoat", expected="WEASEL")]
assert Suite(str.upper, cases[:1], [ExactMatch()]).run_sync().ok
report = Suite(str.upper, cases, [ExactMatch()]).run_sync()
report.save("report.html")
assert not report.ok
assert "WEASEL" in Path("report.html").read_text("utf-8")
