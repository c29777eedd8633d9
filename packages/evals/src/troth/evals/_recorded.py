"""Cases from the runs in a store."""

from troth.core import Runner, beta
from troth.core.diagnostics import check_count
from troth.core.journal import Status, masked_copy
from troth.core.stores import Store
from troth.core.sync import block_on
from troth.evals._case import Case
from troth.evals._errors import EvalError

_PAGE = 500


@beta
def recorded_cases(
    store: str | Store,
    *,
    workflow: str | None = None,
    status: Status | None = "done",
    last: int = 100,
) -> list[Case]:
    """The newest runs in a store, oldest first, each as `Case.from_run` gives it.

    Args:
        workflow: Only the runs of the agent, graph or function of this name.
        status: Only runs that stand so. None takes them all.
    """
    check_count("last", last)

    async def read() -> list[Case]:
        cases: list[Case] = []
        before = None
        async with Runner(store) as runner:
            while page := await runner.list(status=status, limit=_PAGE, before=before):
                for run in page:
                    if workflow in (None, run.workflow):
                        cases.append(Case.from_run(await runner.journal(run.id)))
                    if len(cases) == last:
                        return cases
                before = page[-1].id
        return cases

    if not (cases := block_on(read)):
        kind = " ".join(filter(None, [status, "runs", workflow and f"of {workflow!r}"]))
        where = masked_copy(store) if isinstance(store, str) else "the store"
        raise EvalError(f"There are no {kind} in {where}. `troth runs` lists what it has.")
    return cases[::-1]
