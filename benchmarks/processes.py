"""Runs probes in fresh processes, a peer's in that peer's own environment."""

import json
import os
import statistics
import subprocess
import sys
from functools import cache

from benchmarks.github import CACHE
from benchmarks.probes.meter import Figures

OURS = "apim-tools"
PEERS = {"FastMCP": "fastmcp==4.2.10", "Google ADK": "google-adk==2.17.1", "openapi-llm": "openapi-llm==0.4.3"}
REPEATS = 3

_ENVIRONMENT = {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_TELEMETRY_MODE": "off",
    "GOOGLE_API_USE_CLIENT_CERTIFICATE": "false",
    "LANGSMITH_TRACING": "false",
    "NO_GCE_CHECK": "true",
    "NO_PROXY": "127.0.0.1",
    "OTEL_SDK_DISABLED": "true",
    "PYTHONDONTWRITEBYTECODE": "",
}


def run(*probe: object) -> Figures:
    """A probe's name, then its arguments; where the first is a peer's name, it runs in that peer's environment."""
    python = _peer_python(probe[1]) if probe[1:] and probe[1] in PEERS else sys.executable
    command = [python, "-m", "benchmarks.probes", *map(str, probe)]
    done = subprocess.run(command, cwd=CACHE.parent, env=os.environ | _ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"The probe {probe[:3]} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def medians(*probes: tuple[object, ...]) -> list[Figures]:
    """Each probe's median figures. The probes take turns, so that all meet the same noise."""
    rounds = [[run(*probe) for probe in probes] for _ in range(REPEATS)]
    return [
        {key: statistics.median(each[key] for each in runs) for key in runs[0]} for runs in zip(*rounds, strict=True)
    ]


@cache
def _peer_python(peer: str) -> str:
    folder = CACHE / "peers" / PEERS[peer].partition("=")[0]
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--no-project", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, PEERS[peer], "pyyaml"], check=True)
    return str(folder / "bin" / "python")
