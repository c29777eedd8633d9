"""From a YAML file to an agent, a team or a graph."""

from troth.serve._specs.format.schema import spec_schema
from troth.serve._specs.loading import load_spec
from troth.serve._specs.spec import Spec

__all__ = ["Spec", "load_spec", "spec_schema"]
