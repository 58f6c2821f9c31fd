"""The descriptions that are measured, besides GitHub's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.github import CACHE

SHARED = CACHE.parent.parent / "shared"
GITHUB_TASKS = Path(__file__).with_name("github_tasks.json")
WORKFLOWS = Path(__file__).with_name("workflows.tsv")
REQUESTS = Path(__file__).with_name("requests.tsv")
SERVICES = int(os.environ.get("APIM_BENCH_SERVICES", "200"))
_DESCRIPTIONS = [
    *("box.json", "stripe-2022.yaml", "msgraph-v1.json", "openai.yaml", "twilio-api.json"),
    *("discord.json", "intercom.yaml", "kubernetes-apps-v1.json", "airflow.yaml", "netlify.yaml"),
]


class Absent(Exception):
    """An input is not on this machine, so its rows are skipped."""


def shared(name: str) -> Path:
    if not (SHARED / name).exists():
        raise Absent(f"there is no ../shared/{name}")
    return SHARED / name


@contextmanager
def project(services: int) -> Iterator[Path]:
    """A project's folder, whose services take ten published descriptions in turn."""
    sources = [shared(f"specs/{name}") for name in _DESCRIPTIONS]
    with TemporaryDirectory() as root:
        folder = Path(root, "project")
        for number, source in zip(range(services), cycle(sources)):
            service = folder / f"{source.stem}-{number}"
            service.mkdir(parents=True)
            (service / f"v1{source.suffix}").symlink_to(source)
        yield folder
