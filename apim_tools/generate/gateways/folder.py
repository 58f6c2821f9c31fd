"""A gateway that is a tree of files."""

import os
from collections.abc import Mapping
from pathlib import Path

from apim_tools.base.errors import SourceError
from apim_tools.generate.gateways.gateway import Gateway, natural
from apim_tools.generate.sources.file import File, missing_advice
from apim_tools.model.description import Description

_LAYOUT = "<project>/<service>/<version>.yaml or .json"
_SUFFIXES = (".yaml", ".yml", ".json")


class Folder(Gateway):
    """Descriptions kept as `path/<project>/<service>/<version>.yaml` or `.json`.

    Names that begin with a dot or an underscore are not listed, so shared schemas can lie in the same tree.

    Args:
        path: The folder that holds the projects.

    Example:
        Folder("apis").service("retail", "Orders", "v1")
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._given = os.fspath(path)
        self._root = Path(os.path.expanduser(path)).absolute()

    def __repr__(self) -> str:
        return f"Folder({self._given!r})"  # The picker writes this into a program.

    def list_projects(self) -> Mapping[str, Path]:
        return {path.name: path for path in _entries(self._root) if os.path.isdir(path)}

    def list_services(self, project: Path) -> Mapping[str, Path]:
        return {path.name: path for path in _entries(project) if os.path.isdir(path)}

    def list_versions(self, service: Path) -> Mapping[str, list[Path]]:
        versions: dict[str, list[Path]] = {}
        for path in _entries(service):
            if path.suffix.lower() in _SUFFIXES and os.path.isfile(path):
                versions.setdefault(path.stem, []).append(path)
        return {name: versions[name] for name in sorted(versions, key=natural)}

    def describe(self, version: list[Path], previous: Description | None) -> Description:
        if len(version) > 1:
            names = " and ".join(path.name for path in version)
            raise SourceError(f"{version[0].parent} holds one version twice, as {names}. Keep only one.")
        return File(version[0]).fetch(previous)

    def _whole_address(self) -> str:
        return str(self._root)


def _entries(folder: Path) -> list[Path]:
    try:
        names = os.listdir(folder)
    except FileNotFoundError:
        raise SourceError(f"{folder}: there is no such folder. {missing_advice(folder)}") from None
    except OSError as error:
        raise SourceError(f"{folder} cannot be listed: {error.strerror}. Name a folder of {_LAYOUT}.") from None
    return [folder / name for name in sorted(names, key=natural) if not name.startswith((".", "_"))]
