"""Naming the extra that an adapter lacks."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(feature: str, extra: str, *packages: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if error.name and error.name.partition(".")[0] not in packages:
            raise
        fix = f'Install apim-tools[{extra}]: in a clone, pip install ".[{extra}]".'
        raise ModuleNotFoundError(f'{feature} needs the "{extra}" extra. {fix}', name=error.name) from error
