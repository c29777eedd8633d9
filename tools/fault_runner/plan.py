"""All that the seed decides: the shape of each run, and the order, targets and points of faults."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

Kind = Literal["kill", "freeze", "terminate", "postgres", "temporal"]
KINDS: tuple[Kind, ...] = get_args(Kind)
WORKERS = 3
CLIENTS = 4
CARRIERS = ("post", "courier", "freight")
_RUNS_PER_ROUND = 300


class Order(NamedTuple):
    """One run. `answers` are given all at once, each by a client of its own."""

    id: str
    items: int
    unit_cents: int
    has_agent: bool
    call_seconds: float
    sleep_seconds: float
    answers: tuple[str, ...]

    @property
    def cents(self) -> int:
        return self.items * self.unit_cents

    @property
    def input(self) -> dict[str, object]:
        return {name: v for name, v in self._asdict().items() if name not in ("id", "answers")}


class Fault(NamedTuple):
    """It is due when `at` runs have started. While it lasts, runs start up to `until`."""

    kind: Kind
    at: int
    until: int
    slot: int  # Which worker, for a fault of a worker.
    seconds_down: float  # At least, for a fault of a server.


def order_at(seed: int, number: int) -> Order:
    rng = random.Random(f"{seed}/order/{number}")
    answers = [rng.choice(CARRIERS)]
    if number % 3 == 0:  # Not left to chance, so that a short plan has races too.
        rival = rng.choice([carrier for carrier in CARRIERS if carrier != answers[0]])
        answers += [answers[0], rival, rng.choice(CARRIERS)]
        rng.shuffle(answers)
    return Order(
        id=f"order-{number:04}",
        items=rng.randint(1, 4),
        unit_cents=rng.randint(100, 9999),
        has_agent=rng.random() < 0.4,
        call_seconds=round(rng.uniform(0.02, 0.8), 3),
        sleep_seconds=round(rng.uniform(2, 4), 1) if number % 4 == 1 else 0.0,
        answers=tuple(answers),
    )


def faults_for(seed: int, runs: int, kinds: Sequence[Kind] = KINDS) -> list[Fault]:
    """Each kind once for every 300 runs, and at least once."""
    rng = random.Random(f"{seed}/faults")
    rounds = max(1, runs // _RUNS_PER_ROUND)
    order = [kind for _ in range(rounds) for kind in rng.sample(kinds, len(kinds))]
    share = runs / (len(order) + 1)
    faults = []
    for place, kind in enumerate(order):
        at = share * (place + rng.uniform(0.6, 0.9))
        slot, seconds = rng.randrange(WORKERS), round(rng.uniform(0.5, 4), 1)
        faults.append(Fault(kind, int(at), int(at + share / 3), slot, seconds))
    return faults
