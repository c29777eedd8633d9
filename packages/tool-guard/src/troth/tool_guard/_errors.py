"""The package's exceptions."""

from troth.core import stable
from troth.core.errors import LimitReached, TrothError


@stable
class TriesExhausted(LimitReached):
    """A model asked for a tool that had used up its `MaxTries(on_limit="stop")`."""

    def __init__(self, tool_name: str, count: int) -> None:
        super().__init__(tool_name, count)
        self.tool_name, self.count = tool_name, count

    def __str__(self) -> str:
        return (
            f"The tool {self.tool_name!r} was asked for again after call {self.count}, and its "
            "MaxTries allows no more. To go on, raise the limit and resume."
        )


@stable
class CheckFailed(TrothError):
    """Raise it from a check to reject a text. The message may be shown to the model."""


@stable
class ToolRefused(TrothError):
    """A guard kept a plain function from running, in `Limits(tell=False)`."""

    def __init__(self, message: str, refused_by: str) -> None:
        super().__init__(message, refused_by)
        self.refused_by = refused_by

    def __str__(self) -> str:
        return str(self.args[0])
