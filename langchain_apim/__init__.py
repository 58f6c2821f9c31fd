"""The operations of an API as LangChain tools."""

from apim_tools.base.errors import needs_extra as _needs_extra

with _needs_extra("langchain_apim", "langchain", "langchain_core"):
    from langchain_apim.toolkit import APIMToolkit

__all__ = ["APIMToolkit"]
