"""Ready tools for agents, each recording evidence of what it did."""

from troth.toolkits._errors import ToolkitError
from troth.toolkits._files.toolkit import Files
from troth.toolkits._loader import load_tools
from troth.toolkits._mcp.toolkit import MCP
from troth.toolkits._shell.toolkit import Shell
from troth.toolkits._sql.toolkit import SQL
from troth.toolkits._toolkit import Toolkit
from troth.toolkits._web.backends import Brave, SearXNG
from troth.toolkits._web.search import SearchResult
from troth.toolkits._web.toolkit import Web

__all__ = [
    "MCP",
    "SQL",
    "Brave",
    "Files",
    "SearXNG",
    "SearchResult",
    "Shell",
    "Toolkit",
    "ToolkitError",
    "Web",
    "load_tools",
]
