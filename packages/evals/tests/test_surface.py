import subprocess
import sys

from troth import evals

EXPORTS = """Agreement Case CaseResult Comparison EvalError Evaluator EvaluatorLike Grade
    Preference Report Sample Score Suite Summary Trial agreement agreement_sync assert_passes
    list_evaluators load_cases pairwise pairwise_sync recorded_cases"""


def test_the_exports_are_pinned_and_marked():
    assert evals.__all__ == EXPORTS.split()
    marked = set(evals.__all__) - {"EvaluatorLike"}  # A type alias.
    assert all("__stability__" in vars(getattr(evals, name)) for name in marked)


def test_importing_loads_no_heavy_library():
    program = "import sys, troth.evals as e; e.list_evaluators(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    heavy = {"jinja2", "jsonschema", "regex", "sqlglot", "tqdm", "tree_sitter", "yaml"}
    assert loaded & heavy == set()
