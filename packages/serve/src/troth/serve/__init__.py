"""Agents from YAML, served over HTTP and MCP, with a playground and a graph builder."""

from troth.serve._errors import ServeError, SpecError
from troth.serve._pages.assembling import builder_page
from troth.serve._specs import Spec, load_spec, spec_schema

__all__ = ["ServeError", "Spec", "SpecError", "builder_page", "load_spec", "spec_schema"]
