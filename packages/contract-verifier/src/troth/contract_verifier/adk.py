"""Record and gate an agent of Google's ADK. Needs the `adk` extra."""

from troth.contract_verifier._adapters.extras import needing

with needing("adk"):
    from troth.contract_verifier._adapters.adk_gate import Gate
    from troth.contract_verifier._adapters.adk_recorder import Recorder

__all__ = ["Gate", "Recorder"]
