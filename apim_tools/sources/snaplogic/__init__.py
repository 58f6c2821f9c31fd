"""SnapLogic APIM."""

from apim_tools.sources.snaplogic.gateway import SnapLogic

__all__ = ["SnapLogic"]
