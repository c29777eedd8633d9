"""How the runs that did not finish stand, in Postgres and in Temporal."""

import asyncio
from collections.abc import Mapping, Sequence

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client
from temporalio.service import RPCError

from .witness import StoredRun

_PATIENCE_SECONDS = 60


async def describe(
    runs: Sequence[str], stored: Mapping[str, StoredRun], owners: Mapping[str, str], address: str
) -> list[dict[str, str]]:
    in_temporal: dict[str, str] = {}
    otherwise = "no workflow"
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            client = await Client.connect(address)
            async for workflow in client.list_workflows():
                if (run := workflow.id.rpartition("/")[2]) in runs and run not in in_temporal:
                    in_temporal[run] = await _in_temporal(client, workflow.id)
    except (RuntimeError, RPCError, TimeoutError) as error:
        otherwise = f"no answer: {error!r}"
    return [
        {
            "run": run,
            "postgres": _in_postgres(stored.get(run), owners.get(run)),
            "temporal": in_temporal.get(run, otherwise),
        }
        for run in runs
    ]


def _in_postgres(stored: StoredRun | None, owner: str | None) -> str:
    if stored is None:
        return "no run"
    last = stored.records[-1]["type"] if stored.records else "missing"
    status = stored.status or "under way"
    return f"{status}, owned by {owner or 'no one'}, {stored.length} records, the last {last}"


async def _in_temporal(client: Client, workflow_id: str) -> str:
    found = await client.get_workflow_handle(workflow_id).describe()
    parts = [found.status.name.lower() if found.status else "unknown"]
    if found.raw_description.HasField("pending_workflow_task"):
        parts.append("a workflow task is pending")
    for activity in found.raw_description.pending_activities:
        state = PendingActivityState.Name(activity.state).rpartition("STATE_")[2].lower()
        parts.append(f"attempt {activity.attempt} of its activity is {state}")
        if (failure := activity.last_failure).message:
            parts.append(f"after {failure.application_failure_info.type or failure.message}")
    return ", ".join(parts)
