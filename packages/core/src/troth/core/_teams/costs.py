"""A team's bill, read from its calls in the journal."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Literal

import msgspec

from troth.core._journal.journal import Call
from troth.core._models.model import Model
from troth.core._models.usage import NO_USAGE, Usage
from troth.core._stability import stable

Role = Literal["planner", "executor"]


@stable
class CostLine(msgspec.Struct, frozen=True):
    """What one agent spent on one model. The lead is the planner, and members are executors."""

    role: Role
    agent: str
    model: str
    usage: Usage


@stable
class Costs(msgspec.Struct, frozen=True):
    """Every model and embedding call of a team, at any depth. `str` gives a table.

    Attributes:
        on_planner_alone: US dollars for the same tokens at the price of the lead's model. It is
            a calculation: that model would have written other tokens. None if it has no price.
    """

    lines: tuple[CostLine, ...] = ()
    on_planner_alone: float | None = 0.0

    @property
    def total(self) -> Usage:
        """The usage of every line together."""
        return _total([line.usage for line in self.lines])

    @property
    def by_role(self) -> dict[str, Usage]:
        """The usage of the planner and of the executor."""
        return self._by(lambda line: line.role)

    @property
    def by_model(self) -> dict[str, Usage]:
        """The usage of each model, by its name."""
        return self._by(lambda line: line.model)

    @property
    def saving(self) -> float | None:
        """`on_planner_alone` less the real cost. None if either is unknown."""
        cost, alone = self.total.cost, self.on_planner_alone
        return None if cost is None or alone is None else alone - cost

    def __str__(self) -> str:
        rows = [("role", "agent", "model", "calls", "tokens in", "tokens out", "cost")]
        rows += [(line.role, line.agent, line.model, *_figures(line.usage)) for line in self.lines]
        rows.append(("total", "", "", *_figures(self.total)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = "<<<>>>>"
        table = [
            "  ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, aligns, widths, strict=True))
            for row in rows
        ]
        if len(self.by_model) > 1 and self.on_planner_alone is not None:
            table.append(f"The same tokens on the planner alone: {_dollars(self.on_planner_alone)}")
        return "\n".join(table)

    def _by(self, key: Callable[[CostLine], str]) -> dict[str, Usage]:
        return {
            name: _total([line.usage for line in self.lines if key(line) == name])
            for name in dict.fromkeys(map(key, self.lines))
        }


def costs_of(calls: Iterable[Call], lead: str, planner: Model, sharing: Collection[str]) -> Costs:
    """`calls` are those that the team made itself. Members in `sharing` use the lead's model."""
    usages: dict[tuple[Role, str, str], list[Usage]] = {}
    alone: list[float | None] = []
    for top in calls:
        role: Role = "executor" if top.kind == "agent" else "planner"
        for paid, usage in _paid(top):
            model = paid.output.get("model") or paid.name  # After a fallback, they differ.
            agent = top.name if role == "executor" else lead
            usages.setdefault((role, agent, model), []).append(usage)
            # A name alone will not do: two models of one name can have different prices.
            is_planners = paid.name == planner.name and (role == "planner" or agent in sharing)
            as_billed = is_planners or paid.kind != "model"
            alone.append(usage.cost if as_billed else _at_price_of(planner, usage))
    # Sorted, as parallel members start in any order.
    keys = sorted(usages, key=lambda key: (key[0] != "planner", key))
    return Costs(tuple(CostLine(*key, _total(usages[key])) for key in keys), _exact_sum(alone))


def _at_price_of(model: Model, usage: Usage) -> float | None:
    """With no tokens, a reply was either free, as from a cache, or not counted by its server."""
    is_counted = usage.total_tokens or usage.cost == 0
    return model.price.cost(usage) if model.price and is_counted else None


def _paid(top: Call) -> Iterator[tuple[Call, Usage]]:
    return ((call, call.usage) for call in top.walk() if call.usage is not None)


def _total(usages: Sequence[Usage]) -> Usage:
    cost = _exact_sum([usage.cost for usage in usages])
    return msgspec.structs.replace(sum(usages, NO_USAGE), cost=cost)


def _exact_sum(amounts: Sequence[float | None]) -> float | None:
    """The same in any order, unlike `sum`."""
    known = [amount for amount in amounts if amount is not None]
    return math.fsum(known) if len(known) == len(amounts) else None


def _figures(usage: Usage) -> tuple[str, str, str, str]:
    cost = "unknown" if usage.cost is None else _dollars(usage.cost)
    return f"{usage.requests:,}", f"{usage.input_tokens:,}", f"{usage.output_tokens:,}", cost


def _dollars(amount: float) -> str:
    return f"${amount:.{6 if 0 < amount < 0.001 else 4}f}"
