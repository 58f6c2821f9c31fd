"""A clothing store on loopback, and an agent that shops in it."""

from apim_tools.demo.models import chat_model
from apim_tools.demo.store import Store

__all__ = ["Store", "chat_model", "run"]


def run(framework: str | None = None, *, model: str | None = None, city: str = "Paris") -> None:
    """Print what `apim-tools demo` prints. It also works where an event loop is running, as in a notebook."""
    from apim_tools.demo.story import tell

    tell(framework, model, city)
