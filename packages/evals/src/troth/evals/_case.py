"""One example in a suite."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Self

import msgspec

from troth.core import stable
from troth.core.diagnostics import displayable
from troth.core.journal import Journal
from troth.evals._errors import EvalError

if TYPE_CHECKING:
    from troth.evals._evaluator import EvaluatorLike

_ADDRESS = re.compile(rb" at 0x[0-9a-fA-F]+>")  # In the `repr` of an object with no JSON form.


@stable
@dataclass(frozen=True, slots=True, eq=False)
class Case:
    """An input, and what is known about the right outcome. None means "not given".

    >>> Case("What is the capital of France?", expected="Paris", id="france").id
    'france'

    Attributes:
        expected: The reference answer.
        id: Pairs the case with itself in a baseline. The default is a digest of the input.
        context: Passages that the answer should rest on.
        relevant: The sources that a retrieval should find, or each one's grade of relevance.
        evaluators: Its own, beside those of the suite.
        on_question: The answer when the run pauses, or a function of the `Question` that gives it.
        output: An output made earlier, which a suite with no target scores.
        journal: A run made earlier, which a suite with no target scores.
        label: Your own ruling on `output`, against which `agreement` measures a judge.
    """

    input: Any = None
    _: KW_ONLY
    expected: Any = None
    id: str = ""
    context: Sequence[str] = ()
    relevant: Sequence[str] | Mapping[str, float] = ()
    evaluators: Sequence["EvaluatorLike"] = ()
    on_question: Any = None
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    output: Any = None
    journal: Journal | None = field(default=None, repr=False)
    label: bool | None = None

    def __post_init__(self) -> None:
        from troth.evals._evaluator import as_evaluators

        fixed: dict[str, Any] = {
            "id": _checked_id(self.id) or default_id(self),
            "context": _texts("context", self.context),
            "relevant": _graded(self.relevant),
            "evaluators": as_evaluators(self.evaluators),
            "tags": _texts("tags", self.tags),
        }
        for name, value in fixed.items():
            object.__setattr__(self, name, value)
        for name, kind in (("metadata", Mapping), ("journal", Journal), ("label", bool)):
            if (value := getattr(self, name)) is not None and not isinstance(value, kind):
                raise EvalError(f"A case's {name} must be a {kind.__name__}; got {value!r:.80}.")

    @classmethod
    def from_run(cls, journal: Journal, **fields: Any) -> Self:
        """A recorded run, under its own id.

        A suite with no target scores the run as it was. One with a target runs its input again,
        and expects the recorded output unless `expected` is given.
        """
        if not isinstance(journal, Journal):
            raise EvalError(f"Expected `runner.journal(run_id)`; got a {type(journal).__name__}.")
        own: dict[str, Any] = {"input": journal.started.input, "id": journal.run_id}
        return cls(**(own | fields), journal=journal)


def default_id(case: Case) -> str:
    return digest_of([case.input, case.context or None])[:10]


def content_digest(case: Case) -> str:
    """Of what the case asks and expects. An output made earlier is the thing under test."""
    return digest_of([case.input, case.expected, case.context, case.relevant])


def digest_of(value: Any) -> str:
    """The same in every process for values with the same JSON form."""
    raw = msgspec.json.encode(displayable(value), order="deterministic")
    return blake2b(_ADDRESS.sub(b">", raw), digest_size=8).hexdigest()


def _checked_id(id: object) -> str:
    text = str(id) if type(id) is int else id
    if not (isinstance(text, str) and len(text) <= 200):
        raise EvalError(f"A case's id must be text of up to 200 characters; got {id!r:.80}.")
    return str(displayable(text))


def _texts(name: str, given: object) -> tuple[str, ...]:
    items = [given] if isinstance(given, str) else () if given is None else given
    if isinstance(items, list | tuple | set | frozenset) and all(
        isinstance(item, str) or type(item) is int for item in items
    ):
        texts = (str(displayable(item)) for item in items)
        return tuple(sorted(texts) if isinstance(items, set | frozenset) else texts)
    raise EvalError(f"A case's {name} must be text or a list of texts; got {given!r:.80}.")


def _graded(relevant: object) -> Sequence[str] | Mapping[str, float]:
    if not isinstance(relevant, Mapping):
        return _texts("relevant", relevant)
    for source, grade in relevant.items():
        if type(grade) not in (int, float) or not 0 <= grade < 1e9:
            raise EvalError(f"The grade of {source!r} must be a number from 0; got {grade!r:.80}.")
    return {str(source): grade for source, grade in relevant.items()}
