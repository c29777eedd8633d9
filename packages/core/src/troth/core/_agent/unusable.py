"""Replies that an agent cannot go on from, and how a retry gets past one."""

from troth.core._agent.output import TypedOutput
from troth.core._kernel.calls import call
from troth.core._kernel.context import current
from troth.core._kernel.policy import CallSpec
from troth.core._models.exchange import Reply
from troth.core._stability import beta
from troth.core._wording import shorten
from troth.core.errors import InvalidValue


def why_unusable(agent: str, reply: Reply, must_fit: TypedOutput | None) -> str | None:
    """`must_fit` is given once the agent has no repairs left."""
    if reply.finish == "length":
        return (
            f"The reply to agent {agent!r} was cut off by the model's token limit, so none of it "
            "was used. Raise that limit, or ask for less."
        )
    if reply.finish == "refusal":
        said = shorten(reply.refusal or reply.text) or "it gave no reason"
        return f"The model of agent {agent!r} refused: {said}"
    if must_fit is not None and not reply.tool_calls:
        try:
            must_fit.read(reply.text)
        except InvalidValue as error:
            return (
                f"Agent {agent!r} gave no valid output within its `max_repairs`. {error} "
                f"Its last answer: {shorten(reply.text)!r}"
            )
    return None


@beta
async def fail_until_retried(error: Exception, *, kind: str, name: str) -> None:
    """Raise this from a call of its own, which returns once a retry has reopened it.

    For a reply that cannot be used. The model call cannot be the one that fails: it succeeded,
    and its bill must stand.
    """

    async def body() -> None:
        run = current()
        if not run.journal.calls[run.call_key or ""].failures:
            raise error

    await call(CallSpec(kind=kind, name=name, effect="none"), body)
