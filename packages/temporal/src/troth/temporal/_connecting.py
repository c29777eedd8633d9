"""From an address, and Temporal's own environment variables, to a client."""

import asyncio
import dataclasses
import functools
import logging
import os
import re
from datetime import timedelta

from temporalio import runtime
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.service import RPCError, RPCStatusCode

from troth.core.errors import UsageError
from troth.temporal._errors import FleetError

RPC_TIMEOUT = timedelta(seconds=10)
_ADDRESS = re.compile(r"(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?", re.I | re.A)
_CAUSE = re.compile(r'(?:message:|Canceled,) "([^"]+)"|(InvalidCertificate\(\w+\))')
_ACCESS = (
    "Check TEMPORAL_API_KEY, or the TEMPORAL_TLS_CLIENT_… certificate, and TEMPORAL_NAMESPACE."
)
_REACH = (
    "Check the address, and that the server is up. One that speaks TLS needs TEMPORAL_TLS=true, "
    "and may need TEMPORAL_TLS_SERVER_CA_CERT_PATH and a client certificate."
)


def checked_address(address: object) -> str:
    found = _ADDRESS.fullmatch(address.strip()) if isinstance(address, str) else None
    if found is None or not 0 < int(port := found["port"] or 7233) < 65536:
        # It is not quoted, as it may be a URL with a password, given in the store's place.
        raise UsageError(
            "Temporal's address must be HOST:PORT with no scheme, such as 'localhost:7233', or "
            "else a connected temporalio Client."
        )
    return f"{found['host']}:{port}"


async def connected(address: str) -> Client:
    """It asks for the namespace too, so that a wrong name or key shows before a run is stored."""
    config = _config() | {"target_host": address}
    namespace = config.get("namespace", "default")
    try:
        async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
            client = await Client.connect(**config, runtime=_runtime())
            await client.workflow_service.describe_namespace(
                DescribeNamespaceRequest(namespace=namespace)
            )
    except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
        raise explained(error, address, namespace, config.get("api_key")) from None
    return client


def explained(
    error: Exception, address: str, namespace: str, api_key: str | None = None
) -> FleetError:
    said = str(error) or "it did not answer in time"
    said = " ".join((said.replace(api_key, "***") if api_key else said).split())
    status = error.status if isinstance(error, RPCError) else None
    if status == RPCStatusCode.NOT_FOUND:
        fix = f"Create the namespace {namespace!r}, or name another in TEMPORAL_NAMESPACE."
    elif status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED) or re.search(
        "Unauthenticated|PermissionDenied|authentication credentials|have permission", said
    ):
        fix = _ACCESS
    else:
        fix = _REACH
    # The SDK's text is a nest of Rust values, whose last part is the cause.
    causes = _CAUSE.findall(said) if said.startswith("Failed client connect") else []
    cause = "".join(causes[-1]) if causes else said
    return FleetError(f"Cannot use Temporal at {address}: {cause[:400].rstrip('.')}. {fix}")


@functools.cache
def _runtime() -> runtime.Runtime:
    """The default one prints its warnings to stdout, which may be a command's JSON."""
    forwarding = runtime.LogForwardingConfig(logging.getLogger("troth.temporal.sdk"))
    logs = dataclasses.replace(runtime.LoggingConfig.default, forwarding=forwarding)
    return runtime.Runtime(telemetry=runtime.TelemetryConfig(logging=logs))


def _config() -> ClientConnectConfig:
    """A profile is read only if one is named, or its key would go to any address that we get."""
    names_profile = any(map(os.environ.get, ("TEMPORAL_PROFILE", "TEMPORAL_CONFIG_FILE")))
    try:
        return ClientConfig.load_client_connect_config(disable_file=not names_profile)
    except (RuntimeError, OSError, ValueError) as error:
        raise FleetError(
            f"Temporal's settings cannot be read: {error}. Check the TEMPORAL_… variables, and "
            "the files that they name."
        ) from None
