"""Evaluators that look for given text in the output, or measure its length."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from troth.core import beta
from troth.core.journal import masked_copy
from troth.evals._deterministic import settings, user_patterns
from troth.evals._deterministic.json_values import (
    NotJSON,
    comparable,
    output_list,
    parse_json,
    plain_json,
    wording,
)
from troth.evals._deterministic.limits import bounded, within_size
from troth.evals._deterministic.reasons import failed
from troth.evals._deterministic.settings import Text, Texts
from troth.evals._deterministic.words import (
    as_typed,
    literal,
    normal,
    own_pattern,
    spaced_words,
    undisguised,
)
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, Score
from troth.evals._sample import Sample, quoted

_MAX_NEEDLE = 20_000


@beta
@dataclass(frozen=True)
class ExactMatch(Evaluator):
    """The output equals the expected value.

    Space around a text is ignored. Against a number, a list or an object, text is read as JSON.

    >>> ExactMatch(42).score(Sample("42\\n")).passed
    True
    """

    expected: Any = None
    _: KW_ONLY
    ignore_case: bool = False

    def __post_init__(self) -> None:
        settings.check_flags(self, "ignore_case")

    def score(self, sample: Sample) -> Score:
        shown = sample.expected if self.expected is None else self.expected
        miss = failed(f"Expected {quoted(shown)}; found {quoted(sample.data)}.")
        wanted = sample.case.expected if self.expected is None else self.expected
        try:
            pair = [plain_json(wanted), plain_json(sample.output)]
            if all(isinstance(side, str) for side in pair):
                pair = [normal(side).strip() for side in pair]
            else:
                pair = [_read(side) if isinstance(side, str) else side for side in pair]
        except NotJSON:
            return miss
        left, right = (comparable(side, ignore_case=self.ignore_case) for side in pair)
        return Score(True) if left == right else miss


def _read(text: str) -> Any:
    """As JSON, but a spreadsheet writes `TRUE`, and Python `True`."""
    return parse_json(text.lower() if text.strip().lower() in ("true", "false") else text)


@dataclass(frozen=True)
class _Search(Evaluator):
    text: Texts | None = None
    _: KW_ONLY
    ignore_case: bool = False
    whole_words: bool = False

    def __post_init__(self) -> None:
        settings.check_texts(self, "text", optional=True)
        settings.check_flags(self, "ignore_case", "whole_words")

    @property
    def label(self) -> str:
        return settings.label_with(self, self.text)

    def _look(self, sample: Sample, form: str) -> dict[str, bool]:
        """For each text, whether the output has it where `form` puts it."""
        given = settings.listed(sample.expected if self.text is None else self.text)
        needles = [as_typed(normal(str(item), ignore_case=self.ignore_case)) for item in given]
        if not (given and all(map(settings.is_text, [*given, *needles]))):
            raise EvalError(f"The case's `expected` must be text to look for; got {quoted(given)}.")
        output = within_size(sample.text)
        if form == "{}" and "\\" in output and not isinstance(sample.data, str):
            output += "\n" + wording(sample.data)  # JSON's escapes would hide a quote.
        output = as_typed(normal(output, ignore_case=self.ignore_case))

        def is_there(needle: str) -> bool:
            within_size(needle, _MAX_NEEDLE, "The text to look for")
            needle = needle if form == "{}" else needle.strip()
            pattern = form.format(literal(needle, whole_words=self.whole_words))
            return needle in output and own_pattern(pattern).search(output) is not None

        return {str(item): is_there(needle) for item, needle in zip(given, needles, strict=True)}


@beta
@dataclass(frozen=True)
class Contains(_Search):
    """The output contains a text, or each of several.

    Attributes:
        at_least: How many of a list will do.
    """

    _: KW_ONLY
    at_least: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.at_least is not None:
            settings.check_number(self, "at_least", whole=True, least=1)
            if self.text is not None and self.at_least > len(set(settings.texts(self.text))):
                raise settings.bad_setting(self, "at_least", "no more than the number of texts")

    def score(self, sample: Sample) -> Score:
        found = self._look(sample, "{}")
        count, needed = sum(found.values()), self.at_least or len(found)
        if count >= needed:
            return Score(True, count / len(found))
        missing = _some([text for text, is_there in found.items() if not is_there] or list(found))
        wanted = f"{needed - count} more of {missing}" if self.at_least else missing
        return failed(f"Expected the output to contain {wanted}.", count / len(found))


@beta
@dataclass(frozen=True)
class StartsWith(_Search):
    """The output begins with a text, or with one of several."""

    def score(self, sample: Sample) -> Score:
        if any((found := self._look(sample, r"\A\s*+{}")).values()):
            return Score(True)
        start = quoted(sample.text.lstrip(), 40)
        return failed(f"Expected it to start with {_some(list(found))}; found {start}.")


@beta
@dataclass(frozen=True)
class EndsWith(_Search):
    """The output ends with a text, or with one of several."""

    def score(self, sample: Sample) -> Score:
        if any((found := self._look(sample, r"{}\s*+\Z")).values()):
            return Score(True)
        end = quoted(masked_copy(sample.text).rstrip()[-40:])
        return failed(f"Expected it to end with {_some(list(found))}; found {end}.")


@beta
@dataclass(frozen=True)
class Regex(Evaluator):
    """A regular expression matches the output.

    Attributes:
        whole: It must match all of the output, apart from space around it.
        absent: It must not match.
        timeout: Seconds after which the match is given up, as an error.
    """

    pattern: Text
    _: KW_ONLY
    whole: bool = False
    absent: bool = False
    ignore_case: bool = False
    timeout: float = user_patterns.SECONDS

    def __post_init__(self) -> None:
        if not (settings.is_number(self.pattern) or isinstance(self.pattern, str)):
            raise settings.bad_setting(self, "pattern", "a regular expression, as text")
        settings.check_flags(self, "whole", "absent", "ignore_case")
        settings.check_timeout(self)
        user_patterns.compiled(normal(str(self.pattern)), self.ignore_case)
        # As `a*` and `a|` do, when nothing anchors them.
        if not (self.whole or self.absent) and all(map(self._matches, ("", "a", "0 \n\0Z\n"))):
            raise settings.cannot_fail(self, "Its pattern matches any text. Anchor it.")

    @property
    def label(self) -> str:
        return settings.label_with(self, self.pattern)

    def score(self, sample: Sample) -> Score:
        if self._matches(normal(within_size(sample.text))) != self.absent:
            return Score(True)
        wanted = f"{'no' if self.absent else 'a'} match for {quoted(self.pattern)}"
        return failed(f"Expected {wanted}; found {'one' if self.absent else 'none'}.")

    def _matches(self, text: str) -> bool:
        pattern = user_patterns.compiled(normal(str(self.pattern)), self.ignore_case)
        subject = text.strip() if self.whole else text
        return user_patterns.matches(pattern, subject, self.timeout, whole=self.whole)


_UNITS: dict[str, Callable[[str], int]] = {
    "characters": lambda text: len(normal(text).strip()),
    "words": lambda text: len(spaced_words(text)),
    "lines": lambda text: sum(bool(line.strip()) for line in text.splitlines()),
}


@beta
@dataclass(frozen=True)
class Length(Evaluator):
    """The output's length is within bounds.

    Attributes:
        unit: `characters`, `words`, `lines` that are not blank, or the `items` of a list.
    """

    at_most: int | None = None
    _: KW_ONLY
    at_least: int | None = None
    unit: str = "characters"

    def __post_init__(self) -> None:
        settings.check_bounds(self)
        settings.check_choices(self, "unit", [*_UNITS, "items"], many=False)

    def score(self, sample: Sample) -> Score:
        if self.unit != "items":
            count = _UNITS[self.unit](sample.text)
        elif (items := output_list(sample)) is not None:
            count = len(items)
        else:
            return failed(f"Expected a list; found {quoted(sample.data)}.")
        return bounded(f"the number of {self.unit}", count, self.at_least, self.at_most)


@beta
@dataclass(frozen=True)
class ForbiddenWords(Evaluator):
    """The output has none of these words or phrases, in any letter case."""

    words: Texts

    def __post_init__(self) -> None:
        settings.check_texts(self, "words")
        if not all(map(_flattened, settings.texts(self.words))):
            raise settings.bad_setting(self, "words", "visible text")

    def score(self, sample: Sample) -> Score:
        output = _flattened(within_size(wording(sample.data)))
        found = [
            word
            for word in settings.texts(self.words)
            if (flat := _flattened(word)) in output
            and own_pattern(literal(flat, whole_words=True)).search(output)
        ]
        if not found:
            return Score(True, 0)
        return Score(False, len(found), f"Expected no forbidden word; found {_some(found)}.")


def _flattened(text: str) -> str:
    """Without the marks of emphasis between words, as in `calm **down**`."""
    spaced = " ".join(as_typed(normal(undisguised(text), ignore_case=True)).split())
    return own_pattern(r"[*_`~]{0,3} [*_`~]{0,3}").sub(" ", spaced)


def _some(items: list[str]) -> str:
    more = f" and {len(items) - 5} more" if len(items) > 5 else ""
    return ", ".join(map(quoted, items[:5])) + more
