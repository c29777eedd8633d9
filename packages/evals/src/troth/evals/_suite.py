"""`Suite`: a target, its cases and their evaluators."""

import contextlib
import functools
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from troth.core import Budget, Runner, beta
from troth.core.diagnostics import check_count, check_seconds, displayable
from troth.core.models import Embedder, Model
from troth.core.stores import MemoryStore, Store, open_store
from troth.core.sync import block_on
from troth.evals import _evaluations as evaluations
from troth.evals._attempt import Attempts
from troth.evals._case import Case, content_digest
from troth.evals._dataset import dataset_of
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, EvaluatorLike, as_evaluators, check_fraction
from troth.evals._grading import Grader, equipped, graders_of
from troth.evals._journals import Journals
from troth.evals._progress import Progress
from troth.evals._report import Report
from troth.evals._results import CaseResult, Trial
from troth.evals._target import Target
from troth.evals._trials import Trials, in_workers

Path = str | os.PathLike[str]
_MOST_REPEATS = 1000


@beta
@dataclass(frozen=True, eq=False)
class Suite:
    """Runs a target on cases, and grades what it does.

    >>> from troth.evals.deterministic import ExactMatch
    >>> Suite(str.upper, [Case("a", expected="A")], [ExactMatch()]).run_sync().ok
    True

    Attributes:
        target: An agent, a team, a graph or any function. With None, each case's own `output`
            or recorded run is scored.
        cases: Cases, mappings of their fields, journals, or the path of a file of cases.
        evaluators: For every case. A function of a `Sample` is one too.
        judge: The model of each judge that has none of its own.
        embedder: That of each evaluator that needs one and has none.
        repeats: How many trials each case gets.
        concurrency: How many trials are under way at once. `run` can override it.
        min_pass_rate: The least that makes a report `ok`.
        select: The part of the output to score: a path such as `messages.-1.text`, or a function.
        on_question: As in `Case`, for cases without their own.
        budget: For each trial. Its `seconds` is the timeout.
        grading_timeout: Seconds for a judge, or a function of yours, to grade one trial.
    """

    target: Any
    cases: Iterable[Case | Mapping[str, Any]] | Path
    evaluators: Sequence[EvaluatorLike] = ()
    _: KW_ONLY
    name: str = ""
    judge: Model | None = None
    embedder: Embedder | None = None
    repeats: int = 1
    concurrency: int = 8
    min_pass_rate: float = 1.0
    select: str | Callable[[Any], Any] | None = None
    on_question: Any = None
    budget: Budget | None = None
    grading_timeout: float = 900
    deps: Any = None

    def __post_init__(self) -> None:
        _check(self)
        object.__setattr__(self, "evaluators", as_evaluators(self.evaluators))
        object.__setattr__(self, "cases", tuple(self._dataset))
        default_name = self._target.name if self._target else "outputs"
        object.__setattr__(self, "name", displayable(self.name) or default_name)

    @classmethod
    def load(cls, path: Path, **overrides: Any) -> Self:
        """Read a suite from YAML or JSON. This runs the Python files that it names."""
        from troth.evals._files.suites import suite_fields

        return cls(**suite_fields(path, overrides))

    async def run(
        self,
        *,
        concurrency: int | None = None,
        baseline: Report | Path | None = None,
        store: str | Store | None = None,
        run_id: str | None = None,
        resume: bool = False,
        retry: bool = False,
        progress: bool | None = None,
    ) -> Report:
        """Run every trial. A fault of a target or an evaluator is in the report, and not raised.

        Args:
            baseline: An earlier report, or its JSON file, to test this one against.
            store: Where the journals go. The default is memory, for as long as the report lives.
            run_id: Names this evaluation. If the store has one of this id, that one goes on.
            resume: Go on with the suite's latest evaluation in the store.
            retry: When going on, try again the runs that failed or were cut off in an effect.
            progress: Whether to draw a bar. The default is to draw it on a terminal.
        """
        concurrency = self.concurrency if concurrency is None else concurrency
        check_count("concurrency", concurrency)
        _check_resuming(store, run_id, resume=resume, retry=retry)
        plan, earlier = self._plan(), self._baseline(baseline)  # Before anything is paid for.
        place = MemoryStore() if store is None else store
        async with _opened(place) as opened, Runner(opened) as runner:
            target, attempts = self._target, None
            if target is not None:
                attempts = Attempts(runner, target, self.deps, self.budget, retry)
            tested = target.label if target else None
            entry = await evaluations.begin(opened, self.name, tested, run_id=run_id, resume=resume)
            trials, since = Trials(self, runner, attempts, entry.id), time.monotonic()
            results = await self._results(trials, plan, concurrency, progress)
            await evaluations.save(opened, entry, finished=True)
        given = () if target else (case.journal for case in self._dataset if case.journal)
        report = Report(
            name=self.name,
            run_id=entry.id,
            started_at=entry.started_at,
            seconds=time.monotonic() - since,
            results=results,
            min_pass_rate=self.min_pass_rate,
            reused=trials.reused,
            journals=Journals(opened if isinstance(opened, MemoryStore) else place, given),
        )
        return report if earlier is None else report.compared_with(earlier)

    def run_sync(self, **options: Any) -> Report:
        """`run`, for sync code."""
        return block_on(lambda: self.run(**options))

    def interrupted(self, store: str | Store) -> str | None:
        """The id of the suite's latest evaluation in a store, if it has not come to its end."""

        async def latest() -> str | None:
            async with _opened(store) as opened:
                entries = await evaluations.entries_of(opened, self.name)
            return entries[-1].id if entries and not entries[-1].finished else None

        return block_on(latest)

    @functools.cached_property
    def _target(self) -> Target | None:
        return None if self.target is None else Target(self.target)

    @functools.cached_property
    def _dataset(self) -> list[Case]:
        return dataset_of(self.cases, target=self._target, select=self.select)

    def _plan(self) -> list[list[Grader]]:
        """Each case's evaluators."""

        def ready(given: object) -> list[Evaluator]:
            means = (self.judge, self.embedder, self.target)
            return [equipped(one, *means) for one in as_evaluators(given)]

        shared = graders_of(ready(self.evaluators))
        return [
            graders_of(ready(case.evaluators), shared) if case.evaluators else shared
            for case in self._dataset
        ]

    def _baseline(self, given: Report | Path | None) -> Report | None:
        if given is None:
            return None
        baseline = given if isinstance(given, Report) else Report.load(given)
        known = {(result.id, result.digest) for result in baseline.results}
        if not any((case.id, content_digest(case)) in known for case in self._dataset):
            raise EvalError(
                f"The baseline, a report of {baseline.name!r}, has none of this suite's cases. "
                "Save a new baseline."
            )
        return baseline

    async def _results(
        self,
        trials: Trials,
        plan: Sequence[list[Grader]],
        concurrency: int,
        progress: bool | None,
    ) -> tuple[CaseResult, ...]:
        cases, repeats = self._dataset, self.repeats
        found = [Trial()] * (len(cases) * repeats)
        with Progress(len(found), progress) as bar:

            async def job(place: int) -> None:
                index, repeat = divmod(place, repeats)
                found[place] = await trials.run(cases[index], repeat, plan[index])
                bar.add(found[place])

            jobs = (functools.partial(job, place) for place in range(len(found)))
            await in_workers(jobs, min(concurrency, len(found)))
        return tuple(
            CaseResult(
                id=case.id,
                digest=content_digest(case),
                trials=tuple(found[index * repeats : (index + 1) * repeats]),
                input=displayable(case.input),
                expected=displayable(case.expected),
                tags=tuple(case.tags),
            )
            for index, case in enumerate(cases)
        )


@contextlib.asynccontextmanager
async def _opened(store: str | Store) -> AsyncIterator[Store]:
    if isinstance(store, str):
        async with contextlib.aclosing(open_store(store)) as opened:
            yield opened
    elif hasattr(store, "acquire"):
        yield store
    else:
        raise EvalError(f"A store is a URL or a Store. For a file, use 'sqlite:///{store}'.")


def _check(suite: Suite) -> None:
    check_count("repeats", suite.repeats)
    check_count("concurrency", suite.concurrency)
    if suite.repeats > _MOST_REPEATS:
        raise EvalError(f"repeats may be at most {_MOST_REPEATS:,}; got {suite.repeats:,}.")
    check_seconds("grading_timeout", suite.grading_timeout)
    check_fraction("min_pass_rate", suite.min_pass_rate)
    kinds = {
        "name": (str, "text"),
        "judge": (Model | None, "a Model, such as `connect('ollama:NAME')`"),
        "embedder": (Embedder | None, "an Embedder, such as `connect_embedder('ollama:NAME')`"),
        "budget": (Budget | None, "a Budget, such as `Budget(seconds=60)`"),
        "select": (str | Callable | None, "a path such as 'answer', or a function"),
    }
    for name, (kind, wanted) in kinds.items():
        if not isinstance(value := getattr(suite, name), kind):
            raise EvalError(f"A suite's {name} must be {wanted}; got {value!r:.80}.")


def _check_resuming(store: object, run_id: object, *, resume: bool, retry: bool) -> None:
    if run_id is not None and not (
        isinstance(run_id, str) and 0 < len(run_id) <= 100 and run_id.isprintable()
    ):
        raise EvalError(f"run_id must be 1 to 100 printable characters; got {run_id!r:.120}.")
    if resume and store is None:
        raise EvalError("Only an evaluation in a store can go on. Pass the `store` that it had.")
    if retry and not (resume or run_id):
        raise EvalError("`retry=True` is for an evaluation that goes on. Add `resume=True`.")
