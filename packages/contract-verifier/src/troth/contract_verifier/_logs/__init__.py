"""Tells the logs of other agents as stories. Nothing that a log names is opened or run."""

from troth.contract_verifier._logs.decoding import MAX_BYTES, NotALog, decode, too_deep
from troth.contract_verifier._logs.formats import stories_of
from troth.contract_verifier._story import Story

__all__ = ["MAX_BYTES", "NotALog", "stories_in", "stories_of_data"]


def stories_in(data: bytes, source: str) -> list[Story]:
    """Each run in a log file. Where there are several, their sources end in `#1`, `#2` or an id.

    Raises:
        NotALog: The file is JSON, but in no known format.
        VerifierError: It is not JSON, is cut short, or is past a limit.
    """
    return stories_of_data(decode(data, source), source)


def stories_of_data(data: object, source: str) -> list[Story]:
    """Each run in a log that is already decoded. Raises as `stories_in` does."""
    try:
        stories = stories_of(data, source)
    except RecursionError:
        raise too_deep(source) from None
    if not stories:
        raise NotALog(
            f"{source} holds no agent's run in a known format. Give a log of Claude Code, Codex, "
            "OpenHands, SWE-agent, mini-swe-agent or ADK, an ATIF trajectory, an OpenTelemetry "
            "trace with model or tool spans, or a list of OpenAI, Anthropic or LangChain messages."
        )
    return stories
