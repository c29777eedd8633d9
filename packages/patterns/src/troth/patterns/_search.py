"""`SearchPlanner`: from a question to the web searches that would answer it."""

import functools
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec.structs import astuple

from troth.core import Agent, stable
from troth.core.diagnostics import check_count
from troth.core.errors import DefinitionError
from troth.core.models import Model
from troth.core.teams import Team, TeamAgent
from troth.patterns._hooks import has_gate
from troth.patterns._language import is_in_another_language

_MOST_SEARCHES = 50


@stable
class WebSearchItem(msgspec.Struct, frozen=True):
    reason: str
    query: str


@stable
class WebSearchPlan(msgspec.Struct, frozen=True):
    searches: tuple[WebSearchItem, ...]


@stable
class SearchPlanner(TeamAgent[WebSearchPlan]):
    """Its output is a `WebSearchPlan` of exactly `n` distinct searches. It searches nothing.

    A plan that falls short is sent back, and the good searches of every attempt are kept. After
    the agent's `max_repairs`, the run fails with `ModelError`. A plan in English is sent back too
    if the question is clearly in another script or in Vietnamese. That check is off once you
    give instructions or prompts, as they may ask for English.

    Args:
        model: A model, or an `Agent` with instructions or another `max_repairs`.
    """

    result_type = None

    def __init__(
        self,
        model: Model | Agent,
        n: int = 3,
        *,
        name: str = "search_planner",
        description: str = "Plans the web searches that would answer a question.",
        prompts: Mapping[str, str] | None = None,
        version: str | None = None,
    ) -> None:
        check_count("n", n)
        if n > _MOST_SEARCHES:
            raise DefinitionError(f"A plan has at most {_MOST_SEARCHES} searches; got n={n}.")
        super().__init__(
            model,
            [],
            name=name,
            max_rounds=1,
            description=description,
            prompts=prompts,
            version=version,
        )
        lead = self.lead
        if lead.tools or lead.output is not str or has_gate(lead):
            raise DefinitionError(
                f"A search planner would ignore the tools, `output` or `on_answer` hooks of agent "
                f"{lead.name!r}. Give it the model, or an agent without those."
            )
        self.n, self.output = n, WebSearchPlan
        self._checks_language = not (self.lead.instructions or prompts)

    async def work(self, team: Team) -> WebSearchPlan:
        found: dict[tuple[str, ...], _Item] = {}

        def completed(plan: Any) -> Any:
            written = " ".join(f"{item.reason} {item.query}" for item in plan.searches)
            if self._checks_language and is_in_another_language(written, team.task):
                raise ValueError("The plan is not in the question's language.")
            for item in plan.searches:
                query, reason = _one_line(item.query), _one_line(item.reason)
                if _says_something(reason) and _says_something(query):
                    found.setdefault(_terms(query), _Item(reason, query))
            if len(found) < self.n:
                queries = [item.query for item in found.values()]
                raise ValueError(
                    f"The plan needs {self.n} different queries, each with a reason, and has only "
                    f"{len(found)}: {queries}. Add searches on other sides of the question."
                )
            return type(plan)(tuple(found.values())[: self.n])

        # A small model attends to what it read last.
        prompt = f"{team.prompts['plan']}\nNumber of searches: {self.n}\n\n{team.task}"
        plan = await team.decide(
            _plan_of(self.n), prompt, name="search plan", check=completed, is_answer=True
        )
        return WebSearchPlan(tuple(WebSearchItem(*astuple(one)) for one in plan.searches))

    def default_prompts(self) -> dict[str, str]:
        return {
            "lead": "You plan web searches that together would answer the user's question.",
            "plan": (
                "Plan the searches for this question, and do not answer it. Make each query short "
                "and about a different side of it. Write the reasons and queries in its language."
            ),
        }


def _hint(**keywords: int) -> msgspec.Meta:
    """Keeps a server that enforces schemas from running on. A reply is not refused over it."""
    return msgspec.Meta(extra_json_schema=keywords)


class _Item(msgspec.Struct, frozen=True):
    reason: Annotated[str, _hint(maxLength=300)]
    query: Annotated[str, _hint(maxLength=200)]


@functools.cache
def _plan_of(n: int) -> Any:
    searches = Annotated[tuple[_Item, ...], _hint(minItems=n, maxItems=n)]
    return msgspec.defstruct("SearchPlan", [("searches", searches)], frozen=True)


def _one_line(text: str) -> str:
    return " ".join("".join(" " if unicodedata.category(c) == "Cc" else c for c in text).split())


def _says_something(text: str) -> bool:
    return any(map(str.isalnum, text))


def _terms(query: str) -> tuple[str, ...]:
    """Case and punctuation make no new search. `C++` and `C#` differ."""
    text = unicodedata.normalize("NFKC", query).casefold()
    visible = (c for c in text if unicodedata.category(c) != "Cf")
    kept = (c if c in "#%" or unicodedata.category(c)[0] != "P" else " " for c in visible)
    return tuple("".join(kept).split())
