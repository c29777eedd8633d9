"""The arithmetic of a limit per minute. The time is always an argument."""

from collections import deque
from dataclasses import dataclass

MINUTE = 60.0


@dataclass(slots=True)
class Charge:
    expires_at: float
    amount: int


class Window:
    """What the last minute used. A token bucket would let twice the limit into one minute.

    >>> window = Window(100)
    >>> _ = window.charge(70, now=0)
    >>> window.wait(30, now=10), window.wait(31, now=10)
    (0.0, 50.0)
    """

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._charges: deque[Charge] = deque()
        self._used = 0

    def wait(self, amount: int, now: float) -> float:
        """Seconds until the amount fits. One above the limit fits an empty window."""
        if self._limit is None:
            return 0.0
        self._expire(now)
        excess = self._used + min(amount, self._limit) - self._limit
        fits_at = now
        for charge in self._charges:
            if excess <= 0:
                break
            excess, fits_at = excess - charge.amount, charge.expires_at
        return float(fits_at - now)

    def charge(self, amount: int, now: float) -> Charge:
        charge = Charge(now + MINUTE, amount)
        if self._limit is not None:
            self._charges.append(charge)
            self._used += amount
        return charge

    def correct(self, charge: Charge, amount: int, now: float) -> None:
        """Replace an estimate. A shortfall counts from now, as a long call outlasts its charge."""
        self._expire(now)
        if amount > charge.amount:
            self.charge(amount - charge.amount, now)
        elif self._limit is not None and charge.expires_at > now:
            self._used -= charge.amount - amount
            charge.amount = amount

    def _expire(self, now: float) -> None:
        while self._charges and self._charges[0].expires_at <= now:
            self._used -= self._charges.popleft().amount
