"""Walks a store's runs in pages."""

from collections.abc import AsyncIterator

from troth.core._journal.records import Status
from troth.core._stability import beta
from troth.core._stores.protocol import RunInfo, Store
from troth.core.errors import RunNotFound

_PAGE = 500


@beta
async def run_pages(
    store: Store,
    *,
    status: Status | None = None,
    workflow: str | None = None,
    updated_before: float | None = None,
) -> AsyncIterator[list[RunInfo]]:
    """All such runs, newest first. Runs may be deleted meanwhile, by the caller too."""

    async def after(page: list[RunInfo]) -> list[RunInfo]:
        for place in [*(run.id for run in reversed(page)), None]:
            try:
                return await store.list_runs(
                    status=status,
                    limit=_PAGE,
                    before=place,
                    workflow=workflow,
                    updated_before=updated_before,
                )
            except RunNotFound:
                continue
        return []

    page = await after([])
    while page:
        following = await after(page) if len(page) == _PAGE else []
        yield page
        page = following
