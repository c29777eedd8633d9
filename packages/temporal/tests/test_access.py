"""TLS and API keys, through a real gateway before the real server, as Temporal Cloud has one."""

import socket

import pytest

from troth.core.errors import UsageError

pytestmark = pytest.mark.slow
KEY = "key-hunter2"


async def double(n: int) -> int:
    return 2 * n


@pytest.fixture
async def gateway(temporal_address, tmp_path, monkeypatch):
    """`await gateway(…)` gives an address that speaks only TLS, and wants a key or certificate."""
    import grpc
    import trustme

    authority, servers = trustme.CA(), []
    ours, theirs = authority.issue_cert("127.0.0.1"), authority.issue_cert("client.test")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    theirs.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    theirs.private_key_pem.write_to_path(tmp_path / "key.pem")
    behind = grpc.aio.insecure_channel(temporal_address, [("grpc.enable_http_proxy", 0)])

    class Forward(grpc.GenericRpcHandler):
        def __init__(self, wants_key):
            self.wants_key = wants_key

        def service(self, details):
            async def forward(request, context):
                sent = dict(details.invocation_metadata)
                if self.wants_key and sent.get("authorization") != f"Bearer {KEY}":
                    await context.abort(grpc.StatusCode.UNAUTHENTICATED, "Who is there?")
                try:
                    return await behind.unary_unary(details.method)(request, timeout=70)
                except grpc.aio.AioRpcError as error:
                    await context.abort(error.code(), error.details())

            return grpc.unary_unary_rpc_method_handler(forward)

    async def start(*, wants):
        servers.append(server := grpc.aio.server(handlers=[Forward(wants == "key")]))
        pair = (ours.private_key_pem.bytes(), ours.cert_chain_pems[0].bytes())
        access = grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), wants != "key")
        port = server.add_secure_port("127.0.0.1:0", access)
        await server.start()
        monkeypatch.setenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", str(tmp_path / "ca.pem"))
        return f"127.0.0.1:{port}"

    yield start
    for server in servers:
        await server.stop(None)
    await behind.close()


async def refusal(fleet):
    from troth.temporal import FleetError

    with pytest.raises(FleetError) as caught:
        await fleet.start(1)
    assert await fleet.runner.list() == []
    return str(caught.value)


async def doubled(fleet):
    from troth.temporal import Worker

    async with Worker(fleet):
        return (await fleet.result(await fleet.start(21))).output


async def test_an_api_key(gateway, fleet_of, monkeypatch):
    address = await gateway(wants="key")
    monkeypatch.setenv("TEMPORAL_API_KEY", "wrong-hunter2")
    said = await refusal(fleet_of(double, temporal=address))
    assert ("Check TEMPORAL_API_KEY" in said, "hunter2" in said) == (True, False)
    monkeypatch.setenv("TEMPORAL_API_KEY", KEY)
    with monkeypatch.context() as untrusting:
        untrusting.delenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH")
        assert "SERVER_CA_CERT_PATH" in await refusal(fleet_of(double, temporal=address))
    assert await doubled(fleet_of(double, temporal=address)) == 42


async def test_a_client_certificate(gateway, fleet_of, monkeypatch, tmp_path):
    address = await gateway(wants="certificate")
    assert "certificate" in await refusal(fleet_of(double, temporal=address))
    monkeypatch.setenv("TEMPORAL_TLS_CLIENT_CERT_PATH", str(tmp_path / "cert.pem"))
    monkeypatch.setenv("TEMPORAL_TLS_CLIENT_KEY_PATH", str(tmp_path / "missing.pem"))
    assert "missing.pem" in await refusal(fleet_of(double, temporal=address))
    monkeypatch.setenv("TEMPORAL_TLS_CLIENT_KEY_PATH", str(tmp_path / "key.pem"))
    assert await doubled(fleet_of(double, temporal=address)) == 42


async def test_a_wrong_namespace_or_address_stores_no_run(fleet_of, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = fleet_of(double, temporal=f"127.0.0.1:{unused.getsockname()[1]}")
        assert ": Connection refused. Check the address" in await refusal(nowhere)
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "typo")
    assert "Create the namespace 'typo'" in await refusal(fleet_of(double))


async def test_a_client_of_ones_own(fleet_of, temporal_address):
    from temporalio.client import Client

    from troth.temporal import Worker

    fleet = fleet_of(double, temporal=await Client.connect(temporal_address))
    async with Worker(fleet):
        assert (await fleet.result(await fleet.start(21))).output == 42
        with pytest.raises(UsageError, match="a connection of its own"):
            await doubled(fleet)
