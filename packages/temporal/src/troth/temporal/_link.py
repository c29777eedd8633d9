"""What is said to Temporal about the runs of one workflow in one store."""

import asyncio
import os
import re

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from troth.core.journal import Journal
from troth.core.kernel import SharedValues
from troth.core.stores import Store
from troth.temporal._connecting import RPC_TIMEOUT, connected, explained
from troth.temporal._errors import FleetError
from troth.temporal._workflow import WAKE, WORKFLOW, Order

SPACE = "this store: fleet"  # Such a space is not copied to another store.


class Link:
    """Every name holds the store's own id, so a worker on another store is given no run of ours."""

    def __init__(self, client: Client, store_id: str, workflow: str) -> None:
        self.client, self.workflow = client, workflow
        name = re.sub("[%/@]", lambda found: f"%{ord(found[0]):X}", workflow)
        # Workers of every version decide what comes next. Only a run's own version advances it.
        self.workflow_queue = f"troth/{store_id}/{name}"

    @classmethod
    async def open(cls, temporal: str | Client, store: Store, workflow: str) -> "Link":
        client = await connected(temporal) if isinstance(temporal, str) else temporal
        fresh = os.urandom(4).hex()
        store_id = await SharedValues(store, SPACE).update("id", lambda id: (id or fresh,) * 2)
        return cls(client, store_id, workflow)

    def queue_for(self, version: str | None) -> str:
        return f"{self.workflow_queue}@{version or ''}"

    async def wake(self, journal: Journal) -> None:
        """Have a worker look at the run. It starts the run's workflow if that has ended."""
        order = Order(journal.run_id, self.queue_for(journal.version))
        try:
            await self.client.start_workflow(
                WORKFLOW,
                order,
                id=self._id_of(journal.run_id),
                task_queue=self.workflow_queue,
                start_signal=WAKE,
                start_signal_args=[order.queue],
                rpc_timeout=RPC_TIMEOUT,
            )
        except RPCError as error:
            raise self._explained(error) from None

    async def is_on_its_way(self, run_id: str) -> bool:
        """Whether Temporal is about to give the run to a worker, or has."""
        try:
            handle = self.client.get_workflow_handle(self._id_of(run_id))
            found = await handle.describe(rpc_timeout=RPC_TIMEOUT)
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return False
            raise self._explained(error) from None
        raw = found.raw_description
        is_busy = bool(raw.pending_activities) or raw.HasField("pending_workflow_task")
        return is_busy and found.status == WorkflowExecutionStatus.RUNNING

    async def pollers(self, version: str | None) -> set[str]:
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.queue_for(version)),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        try:
            async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
                found = await self.client.workflow_service.describe_task_queue(request, retry=True)
        except (RPCError, TimeoutError) as error:
            raise self._explained(error) from None
        return {poller.identity for poller in found.pollers}

    def _id_of(self, run_id: str) -> str:
        return f"{self.workflow_queue}/{run_id}"

    def _explained(self, error: Exception) -> FleetError:
        client = self.client
        address = client.service_client.config.target_host
        return explained(error, address, client.namespace, client.api_key)
