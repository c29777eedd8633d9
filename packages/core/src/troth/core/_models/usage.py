"""What model calls consumed, and what a run may consume."""

import math

import msgspec

from troth.core._stability import stable
from troth.core.errors import UsageError


@stable
class Usage(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Tokens and cost of one model call, or the sum of many.

    `input_tokens` includes both cache counts, and `output_tokens` includes reasoning.
    `cost` is in US dollars, and is None when any call in the sum had no known price.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    requests: int = 0
    cost: float | None = None

    @property
    def total_tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            reasoning_tokens=self.reasoning_tokens + other.reasoning_tokens,
            requests=self.requests + other.requests,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


NO_USAGE = Usage(cost=0.0)


@stable
class Price(msgspec.Struct, frozen=True, kw_only=True):
    """US dollars per million tokens. A cache price that is left out is the input price.

    >>> Price(input=2, output=10).cost(Usage(input_tokens=500_000, output_tokens=100_000))
    2.0
    """

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        _check_amounts(self)

    def cost(self, usage: Usage) -> float:
        """What this usage costs, in US dollars."""
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        uncached = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
        return (
            uncached * self.input
            + usage.cache_read_tokens * read
            + usage.cache_write_tokens * write
            + usage.output_tokens * self.output
        ) / 1_000_000


@stable
class Budget(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Limits shared by everything nested in a run, across pauses and restarts.

    Attributes:
        steps: Node visits, `@step` calls, model, embedding and tool calls, together.
        seconds: Time spent running. Time spent paused is free.
        tokens: No model or embedding call starts once this many are used.
        cost: No model or embedding call starts once this many US dollars are spent.
    """

    steps: int | None = None
    seconds: float | None = None
    tokens: int | None = None
    cost: float | None = None

    def __post_init__(self) -> None:
        _check_amounts(self)


def _check_amounts(amounts: Price | Budget) -> None:
    for name, value in msgspec.structs.asdict(amounts).items():
        whole = name in ("steps", "tokens")
        allowed = (int,) if whole else (int, float)
        if value is not None and not (type(value) in allowed and 0 <= value < math.inf):
            raise UsageError(
                f"{type(amounts).__name__}({name}={value!r}) must be a "
                f"{'whole ' if whole else ''}number, zero or more."
            )
