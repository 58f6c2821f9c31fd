"""The operations of an API as LlamaIndex tools."""

from apim_tools.base.errors import needs_extra as _needs_extra

with _needs_extra("llamaindex_apim", "llamaindex", "llama_index", "workflows"):
    from llamaindex_apim.spec import APIMToolSpec

__all__ = ["APIMToolSpec"]
