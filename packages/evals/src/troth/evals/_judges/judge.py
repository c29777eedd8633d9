"""The base of every model judge."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from troth.core import beta
from troth.core.diagnostics import choices_hint
from troth.core.errors import TrothError
from troth.core.models import Model
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, Kind, Score, check_fraction
from troth.evals._judges.form import Mark
from troth.evals._judges.material import PARTS, Part, is_blank, material_of
from troth.evals._judges.mechanism import MAX_CHARS, Brief, Material, ask_for_marks, check_size
from troth.evals._sample import Sample


@beta
@dataclass(frozen=True, kw_only=True)
class Judge(Evaluator):
    """Has a model mark a sample by a rubric. The value is from 0 to 1, and higher is better.

    To add one, subclass this and set `rubric`, `anchors` and `needs`. If the sample lacks a part
    that is needed, or the model gives no usable mark, `score` raises `EvalError`.

    Attributes:
        rubric: The question that the model is asked.
        anchors: What each mark means, from the best down to 1.
        needs: The parts of the sample that the model must be shown.
        shown_if_given: Further parts, which a sample may lack.
        model: If None, a suite gives it the suite's `judge`. A name goes through `connect`.
        at_least: The lowest value that passes. Marks 1 to 5 are 0, 0.25, 0.5, 0.75 and 1.
        max_chars: More material than this is an error. Nothing is ever cut.
    """

    kind: ClassVar[Kind] = "judge"
    rubric: ClassVar[str] = ""
    anchors: ClassVar[Sequence[str]] = (
        "Met in full.",
        "Met, with a slight lapse.",
        "Partly met.",
        "Mostly not met.",
        "Not met at all.",
    )
    needs: ClassVar[Sequence[Part]] = ("answer",)
    shown_if_given: ClassVar[Sequence[Part]] = ()

    model: Model | None = field(default=None, repr=False)
    at_least: float = 0.75
    max_chars: int = field(default=MAX_CHARS, repr=False)

    def __post_init__(self) -> None:
        own = type(self).__name__
        if not self.rubric or isinstance(self.anchors, str) or len(self.anchors) < 2:
            raise EvalError(
                f"{own} needs a `rubric` and two or more `anchors`. Set them in a subclass, or "
                "use `Rubric`."
            )
        checked_parts(f"{own}.needs", self.needs)
        checked_parts(f"{own}.shown_if_given", self.shown_if_given)
        check_fraction(f"{own}'s at_least", self.at_least)
        if type(self.max_chars) is not int or self.max_chars < 1:
            raise EvalError(
                f"{own}'s max_chars must be a whole number from 1; got {self.max_chars!r:.80}."
            )
        object.__setattr__(self, "model", _as_model(self.model))

    async def score(self, sample: Sample) -> Score:
        model, material = self._given_model(), self._material(sample)
        check_size(material, self.max_chars)
        if "answer" in material and is_blank(material["answer"]):
            # Saying nothing breaks no rule of most rubrics, so a model would pass it.
            return Score(False, 0.0, "The answer is empty.")
        return self._scored(await ask_for_marks(model, self._brief(material), material))

    def _given_model(self) -> Model:
        if self.model is None:
            raise EvalError(
                f"The judge `{self.label}` has no model. Give the suite a `judge`, or write "
                f"`{type(self).__name__}(model=connect(…))`."
            )
        return self.model

    def _material(self, sample: Sample) -> Material:
        return material_of(sample, self.needs, self.shown_if_given)

    def _brief(self, material: Material) -> Brief:
        return Brief(self.rubric, self._scale)

    def _scored(self, marks: Sequence[Mark]) -> Score:
        (mark,) = marks
        reason = f"Marked {mark.number} of {len(self.anchors)}. {mark.reason}"
        return self._ruling(self._fraction(mark), reason, {"mark": mark.number})

    @property
    def _scale(self) -> dict[int, str]:
        return {len(self.anchors) - place: text for place, text in enumerate(self.anchors)}

    def _fraction(self, mark: Mark) -> float:
        return (mark.number - 1) / (len(self.anchors) - 1)

    def _ruling(self, value: float, reason: str, details: dict[str, Any]) -> Score:
        value = round(value, 12)  # A weighted 0.75 must not fail as 0.7499999999999999.
        return Score(value >= self.at_least, value, reason.strip(), details)


def checked_parts(what: str, given: object) -> tuple[Part, ...]:
    if not isinstance(given, list | tuple):
        raise EvalError(f"{what} must be a list of parts, such as ['task']; got {given!r:.80}.")
    for part in given:
        if not isinstance(part, str) or part not in PARTS:
            raise EvalError(f"{what} has no part {part!r:.80}. {choices_hint(part, PARTS)}")
    return tuple(given)


def check_text(what: str, given: object) -> None:
    if not isinstance(given, str) or is_blank(given):
        raise EvalError(f"{what} must be text that is not blank; got {given!r:.80}.")


def _as_model(given: object) -> Model | None:
    if isinstance(given, str):
        from troth.providers import connect

        try:
            return connect(given)
        except TrothError as error:
            raise EvalError(f"The judge's model cannot be used. {error}") from error
    if given is None or isinstance(given, Model):
        return given
    raise EvalError(f"A judge's model must come from `connect(…)`; got {given!r:.80}.")
