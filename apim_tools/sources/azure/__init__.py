"""Azure API Management."""

from apim_tools.sources.azure.gateway import AzureAPIM

__all__ = ["AzureAPIM"]
