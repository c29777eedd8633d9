"""`load_tools`: the tools of a folder, a file or a module."""

from troth.toolkits._loader.load import load_tools

__all__ = ["load_tools"]
