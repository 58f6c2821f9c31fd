"""A toolset as an MCP server. It needs the extra "mcp"."""

from importlib.util import find_spec

if find_spec("mcp") is None:
    raise ImportError('an MCP server needs the extra "mcp". Install it with: pip install "apim-tools[mcp]"')

from apim_tools.mcp.handlers import server

__all__ = ["server"]
