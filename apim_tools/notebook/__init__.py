"""For Jupyter: a picker that builds a generator."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apim_tools.notebook.picker import Picker

__all__ = ["Picker"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        # Showing a catalog passes through this package, and must work without ipywidgets.
        if name != "Picker":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            from apim_tools.notebook.picker import Picker
        except ModuleNotFoundError as error:
            if error.name not in ("ipywidgets", "traitlets", "IPython"):
                raise
            raise ImportError('the picker needs the extra "jupyter". In a clone: pip install ".[jupyter]"') from error
        return Picker
