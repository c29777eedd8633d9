"""Ready tools for agents, each recording evidence of what it did."""

from troth.toolkits._errors import ToolkitError
from troth.toolkits._files.toolkit import Files
from troth.toolkits._shell.toolkit import Shell
from troth.toolkits._toolkit import Toolkit

__all__ = ["Files", "Shell", "Toolkit", "ToolkitError"]
