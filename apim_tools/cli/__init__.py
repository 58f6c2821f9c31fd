"""The `apim-tools` command."""

from apim_tools.cli.entry import main

__all__ = ["main"]
