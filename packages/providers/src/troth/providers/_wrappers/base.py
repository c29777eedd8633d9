"""What every model that wraps another has in common."""

import re

from troth.core.errors import UsageError
from troth.core.models import Model, ModelRequest, OnDelta, Price, Reply


class Wrapper(Model):
    """Stands in for `model`, under its name, so that a paused run does not see the change."""

    def __init__(self, model: Model) -> None:
        self._model = checked_model(type(self).__name__, model)
        self.name = model.name
        self.output_limit: int = getattr(model, "output_limit", 0)  # As given to `connect`.

    @property
    def price(self) -> Price | None:  # type: ignore[override]
        # Not copied at construction, as a provider loads a large table to answer.
        return self._model.price

    @property
    def fingerprint(self) -> str:
        return self._model.fingerprint

    async def priced_reply(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        """The model that answered has priced its reply, and `self.price` may be another's."""
        return await self.complete(request, on_delta)

    async def aclose(self) -> None:
        await self._model.aclose()


class Relay:
    """Passes text on to a caller's `on_delta`, if there is one, and notes that it did."""

    def __init__(self, on_delta: OnDelta | None) -> None:
        self.has_shown_text = False
        self.has_raised = False
        self._listener = on_delta

    @property
    def on_delta(self) -> OnDelta | None:
        return None if self._listener is None else self._show

    def _show(self, text: str) -> None:
        if text and self._listener is not None:
            self.has_shown_text = True
            try:
                self._listener(text)
            except Exception:
                self.has_raised = True
                raise


def stream(text: str, on_delta: OnDelta | None) -> None:
    """Show stored text word by word, as a model would."""
    if on_delta is not None:
        for piece in re.findall(r"\S+\s*|\s+", text):
            on_delta(piece)


def checked_model(wrapper: str, model: object) -> Model:
    if not isinstance(model, Model):
        raise UsageError(
            f"{wrapper} wraps a Model, such as `connect('ollama:NAME')`; got a "
            f"{type(model).__name__}."
        )
    return model
