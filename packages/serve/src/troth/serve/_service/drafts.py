"""Specs that the builder sends to be run. Each stays loaded for as long as it is a recent one."""

import asyncio
from pathlib import Path

from troth.core.kernel import Workflow
from troth.serve._errors import Refused
from troth.serve._specs import Spec, load_spec

DRAFT_PREFIX = "draft_"
_KEPT = 16


class Drafts:
    def __init__(self, served: object) -> None:
        self._path = served.path if isinstance(served, Spec) else Path("graph.yaml")
        self._specs: dict[str, Spec] = {}

    async def load(self, run_id: str, text: str) -> None:
        if run_id in self._specs:
            return
        spec = await asyncio.to_thread(load_spec, self._path, text=text)
        unused = [] if self._specs.setdefault(run_id, spec) is spec else [spec]
        unused += [self._specs.pop(id) for id in list(self._specs)[:-_KEPT]]
        for old in unused:
            await old.aclose()

    def workflow_of(self, run_id: str) -> Workflow:
        if run_id not in self._specs:
            message = f"The draft that {run_id} ran is no longer loaded. Run the graph again."
            raise Refused(409, "draft_gone", message)
        return self._specs[run_id].as_workflow()

    async def aclose(self) -> None:
        while self._specs:
            await self._specs.popitem()[1].aclose()
