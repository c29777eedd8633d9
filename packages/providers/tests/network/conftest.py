import asyncio
import shutil
import socket
import ssl
import subprocess

import pytest

from .loopback import (
    CERTIFICATE_VARIABLES,
    Network,
)


@pytest.fixture
async def network(monkeypatch):
    """Every name resolves to 127.0.0.1. Anything that asyncio would log fails the test."""
    resolve, noise = socket.getaddrinfo, []

    def to_loopback(host, port, *arguments, **options):
        literal = host in ("::1", b"::1")
        return resolve("::1" if literal else "127.0.0.1", port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    for name in CERTIFICATE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    asyncio.get_running_loop().set_exception_handler(lambda _, context: noise.append(context))
    yield (servers := Network())
    await servers.close()
    assert noise == []


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if shutil.which("openssl") is None:
        pytest.skip("openssl is needed to make a certificate")
    path = tmp_path_factory.mktemp("trusted") / "certificate.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = "subjectAltName=DNS:model.test,IP:127.0.0.1,IP:2001:db8::1"
    files = ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([*request.split(), "-addext", names, *files], check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", path.parent], check=True, capture_output=True)
    return path


@pytest.fixture
def tls(certificate, network, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context
