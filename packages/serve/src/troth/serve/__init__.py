"""Agents from YAML, served over HTTP and MCP, with a playground and a graph builder."""

from troth.serve._errors import ServeError, SpecError
from troth.serve._mcp.stdio import run_mcp_server
from troth.serve._pages.assembling import builder_page
from troth.serve._server.app import create_app
from troth.serve._server.listening import run_server
from troth.serve._service.limits import ServerLimits
from troth.serve._service.views import answer_text
from troth.serve._specs import Spec, load_spec, spec_schema
from troth.serve._templates.catalogue import list_templates
from troth.serve._templates.writing import write_template

__all__ = [
    "ServeError",
    "ServerLimits",
    "Spec",
    "SpecError",
    "answer_text",
    "builder_page",
    "create_app",
    "list_templates",
    "load_spec",
    "run_mcp_server",
    "run_server",
    "spec_schema",
    "write_template",
]
