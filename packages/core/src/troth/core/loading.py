"""Finds the object that a reference such as `flows.py:refund` names."""

from troth.core._loading import is_document, load_module, load_object

__all__ = ["is_document", "load_module", "load_object"]
