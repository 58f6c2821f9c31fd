"""A real kube-apiserver and its etcd, on loopback. A test module imports the fixture `kubernetes`.

No controller runs, so a Deployment starts nothing.
"""

import secrets
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.real.programs import find, free_port, serving


@dataclass
class Kubernetes:
    url: str
    token: str
    """A bearer token with every right."""
    certificate: Path

    def tls(self):
        """Trusts the server's own certificate. Give it to an httpx transport as `verify`."""
        return ssl.create_default_context(cafile=self.certificate)

    def get(self, path):
        """Ask the server directly, past the library."""
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.get(f"{self.url}{path}", headers=headers, verify=self.tls(), trust_env=False)

    def is_ready(self):
        try:
            return self.get("/readyz").is_success and self.get("/api/v1/namespaces/default").is_success
        except (OSError, httpx.TransportError):  # The server writes its certificate as it starts.
            return False


@contextmanager
def running_kubernetes(folder):
    program = find("kube-apiserver")
    key = folder / "accounts.key"
    subprocess.run([find("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    with _running_etcd(folder) as etcd_url:
        port = free_port()
        server = Kubernetes(f"https://127.0.0.1:{port}", secrets.token_hex(16), folder / "tls" / "apiserver.crt")
        (folder / "tokens.csv").write_text(f'{server.token},tester,1,"system:masters"\n')
        command = [
            program,
            f"--etcd-servers={etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--cert-dir={server.certificate.parent}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer={server.url}",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]
        with serving(command, server.is_ready, folder / "kube-apiserver.log", env={}):
            yield server


@contextmanager
def _running_etcd(folder):
    url = f"http://127.0.0.1:{free_port()}"
    peer_url = f"http://127.0.0.1:{free_port()}"
    command = [
        find("etcd"),
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={url}",
        f"--advertise-client-urls={url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=default={peer_url}",
    ]
    with serving(command, f"{url}/health", folder / "etcd.log", env={}):
        yield url


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    with running_kubernetes(tmp_path_factory.mktemp("kubernetes")) as server:
        yield server
