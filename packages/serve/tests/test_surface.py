import subprocess
import sys

from troth import serve

EXPORTS = """ServeError ServerLimits Spec SpecError answer_text builder_page create_app
    list_templates
    load_spec run_mcp_server run_server spec_schema write_template"""


def test_the_exports_are_pinned_and_marked():
    assert serve.__all__ == EXPORTS.split()
    assert all("__stability__" in vars(getattr(serve, name)) for name in serve.__all__)


def test_importing_loads_no_heavy_library():
    program = "import sys, troth.serve; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert loaded & {"jinja2", "jsonschema", "mcp", "numpy", "tree_sitter", "uvicorn"} == set()
