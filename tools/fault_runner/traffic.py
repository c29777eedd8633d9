"""The clients: they start runs, answer their questions, and note what they were told."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from troth.core.errors import AnswerRejected, TrothError
from troth.core.journal import Question
from troth.temporal import Fleet

from .plan import Order, order_at
from .rulings import Operator
from .waiting import until

_MOST_UNDER_WAY = 60


@dataclass
class Told:
    """What the clients of one run were told."""

    order: Order
    is_acknowledged: bool = False
    accepted: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    output: object = None
    error: str | None = None


class Traffic:
    """Sees each run through to its end. It repeats no call, and never wakes a run by hand.

    Attributes:
        sent, returned: The calls, as ("start" or "answer", run), that have begun and have ended.
        may_answer: While it is clear, the runs that pause gather in `unanswered`.
    """

    def __init__(self, seed: int, clients: Sequence[Fleet], operator: Operator) -> None:
        self._seed, self._clients, self._operator = seed, clients, operator
        self._tasks: set[asyncio.Task[None]] = set()
        self.told: list[Told] = []
        self.sent, self.returned = set[tuple[str, str]](), set[tuple[str, str]]()
        self.unanswered: set[str] = set()
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    @property
    def under_way(self) -> int:
        return len(self._tasks)

    def start(self) -> str:
        number = len(self.told)
        self.told.append(told := Told(order_at(self._seed, number)))
        client = self._clients[number % len(self._clients)]
        self._tasks.add(task := asyncio.create_task(self._see_through(client, told)))
        task.add_done_callback(self._tasks.discard)
        return told.order.id

    async def start_up_to(self, count: int) -> None:
        while len(self.told) < count:
            if self.under_way < _MOST_UNDER_WAY:
                self.start()
            await until(lambda: self.under_way < _MOST_UNDER_WAY)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _see_through(self, client: Fleet, told: Told) -> None:
        run = told.order.id
        try:
            self.sent.add(("start", run))
            await client.start(told.order.input, run_id=run)
            self.returned.add(("start", run))
            told.is_acknowledged = True
            while (result := await client.result(run)).status == "paused":
                for question in result.pending:
                    await self._settle(client, told, question)
            told.output = result.output
            if result.status != "done":
                told.error = f"it ended as {result.status}: {result.error!r}"
        except Exception as error:  # noqa: BLE001 - the oracle reports it
            told.error = f"its client got {error!r}"

    async def _settle(self, client: Fleet, told: Told, question: Question) -> None:
        run = told.order.id
        if question.kind == "outcome_unknown":
            ruling = await self._operator.rule(run, question.payload["name"])
            await client.answer(run, {question.id: ruling})
            return
        if told.accepted or told.refused:
            raise TrothError("a question that it had answered already")
        self.unanswered.add(run)
        await self.may_answer.wait()
        self.unanswered.remove(run)

        async def answer(rival: Fleet, value: str) -> None:
            try:
                await rival.answer(run, {question.id: value})
            except AnswerRejected:
                told.refused.append(value)
            else:
                told.accepted.append(value)

        self.sent.add(("answer", run))
        await asyncio.gather(*map(answer, self._clients, told.order.answers))
        self.returned.add(("answer", run))
