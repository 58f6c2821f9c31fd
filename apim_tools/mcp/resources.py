"""A handle, read as a resource."""

import base64
from contextlib import suppress

from mcp import MCPError
from mcp.types import INVALID_PARAMS, BlobResourceContents, TextResourceContents

from apim_tools.toolset.workspace.workspace import Workspace

MAX_RESOURCE_BYTES = 32 * 2**20  # A resource is one message, which both sides hold in memory.


def contents_of(workspace: Workspace, handle: str) -> TextResourceContents | BlobResourceContents:
    """The exact content: as text where it is UTF-8, and otherwise in base64."""
    entry = workspace.get(handle)
    if entry.size > MAX_RESOURCE_BYTES:
        limit = f"{MAX_RESOURCE_BYTES // 2**20} MiB"
        raise MCPError(INVALID_PARAMS, f"{handle} holds {entry.size:,} bytes, and a resource may hold {limit}.")
    content = entry.read()
    if entry.about.kind != "binary":
        with suppress(UnicodeDecodeError):
            return TextResourceContents(uri=handle, mime_type=entry.media_type, text=content.decode())
    return BlobResourceContents(uri=handle, mime_type=entry.media_type, blob=base64.b64encode(content).decode())
