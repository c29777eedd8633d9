"""Pairs a store with the embedder that made its vectors."""

import threading
from typing import Literal

from troth.core.models import Embedder
from troth.rag._errors import RagError, WrongEmbedder
from troth.rag._local.embedder import LocalEmbedder
from troth.rag._local.network import can_run_models
from troth.rag._settings import Settings, read_settings, write_settings
from troth.rag._stores.protocol import IndexStore

Choice = Embedder | Literal["auto"] | None
_ANEW = "or index the documents again in a new place"


class Binding:
    """Its methods block. None of them creates anything but `claim`."""

    def __init__(self, store: IndexStore, choice: Choice) -> None:
        if not (choice is None or isinstance(choice, Embedder) or choice == "auto"):
            raise RagError(
                f"embedder={choice!r:.80} must be an Embedder, 'auto' or None. Make one with "
                "`LocalEmbedder(name)` or `troth.providers.connect_embedder(name)`."
            )
        self.store = store
        self.is_automatic = isinstance(choice, str)
        self._given = choice if isinstance(choice, Embedder) else None
        self._loaded: Embedder | None = None
        self._settings: Settings | None = None
        self._loading = threading.Lock()

    def settings(self) -> Settings | None:
        """None while the index does not exist. Raises `WrongEmbedder` for one that was given."""
        if (settings := self._settings) is None and (text := self.store.settings()) is not None:
            settings = read_settings(text)
            if self._given is not None:
                _check(settings, self._given)
            self._settings = settings
        return settings

    def for_queries(self) -> Embedder | str:
        """The embedder, or why there is none."""
        settings = self.settings()
        if self._given is not None:
            return self._given
        if not self.is_automatic:
            return "no embedder was given"
        if settings is not None and settings.embedder is None:
            return "the index was made with no embedder"
        if settings is not None and settings.local is None:
            return f"the index's embedder, {settings.embedder}, was not given"
        if self._loaded is None and not can_run_models():
            return "no embedder was given, and the `onnx` extra is not installed"
        return self._local(settings)

    def for_documents(self) -> Embedder | None:
        if isinstance(found := self.for_queries(), Embedder):
            return found
        if (settings := self.settings()) is not None:
            _check(settings, None)
        return None

    def claim(self, embedder: Embedder | None, dimensions: int) -> None:
        """Create the index, or check that this one, perhaps made meanwhile, takes such vectors."""
        if (settings := self._settings) is None:
            settings = read_settings(
                self.store.claim(write_settings(embedder, dimensions), dimensions)
            )
        _check(settings, embedder)
        check_dimensions(settings, dimensions)
        self._settings = settings

    def forget(self) -> None:
        self._settings = self._loaded = None

    def _local(self, settings: Settings | None) -> Embedder:
        with self._loading:
            if (loaded := self._loaded) is None or (settings and not settings.was_made_by(loaded)):
                loaded = LocalEmbedder(**(settings.local or {} if settings else {}))
                if settings is not None:
                    _check(settings, loaded)
                self._loaded = loaded
            return loaded


def check_dimensions(settings: Settings, dimensions: int) -> None:
    if dimensions != settings.dimensions:
        raise WrongEmbedder(
            f"The index has vectors of {settings.dimensions} dimensions, and {settings.embedder} "
            f"now gives {dimensions}. Use the model that made them, {_ANEW}."
        )


def _check(settings: Settings, embedder: Embedder | None) -> None:
    if settings.embedder is None:
        if embedder is not None:
            raise WrongEmbedder(
                f"The index was made with no embedder, so it has no vectors for {embedder.name}. "
                f"Leave the embedder out, {_ANEW}."
            )
    elif embedder is None:
        extra = "" if settings.local is None else " (it needs the `onnx` extra)"
        raise WrongEmbedder(
            f"The index was made with {settings.embedder}, and new documents need its vectors. "
            f"Give that embedder{extra}, {_ANEW}."
        )
    elif not settings.was_made_by(embedder):
        other = "other files or options" if embedder.name == settings.embedder else embedder.name
        raise WrongEmbedder(
            f"The index was made with {settings.embedder}, and its vectors cannot be compared "
            f"with those of {other}. Use the embedder that made it, {_ANEW}."
        )
