"""Vectors that came with their articles: which of them a store can take, and embedding the rest."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from monitor.embedding import ENGLISH_MODEL, LARGEST, MULTILINGUAL_MODEL
from state.records import Article, Embedding


@dataclass(frozen=True, slots=True)
class Carried:
    """What became of the vectors that came with a batch's new articles."""

    used: int = 0
    refused: Mapping[str, int] = field(default_factory=dict)  # by reason


def adopted_pins(embeddings: Iterable[Embedding]) -> dict[str, str]:
    """The model for a store that has none yet. Only a built-in one, so that no record can have a model fetched."""
    built_in = (one.model for one in embeddings if one.model in (ENGLISH_MODEL, MULTILINGUAL_MODEL))
    return {"model": model} if (model := next(built_in, None)) else {}


class Vectors:
    """Gives a store's new articles their vectors. A model that is added to `pins` later counts from then on."""

    def __init__(self, pins: Mapping[str, str], embed: Callable[[Sequence[Article]], NDArray[np.int8]]) -> None:
        self._pins = pins
        self._embed = embed
        self._length: int | None = None

    def of(
        self, new: Sequence[Article], embeddings: Mapping[Article, Embedding]
    ) -> tuple[NDArray[np.int8] | None, Carried]:
        """A row for each article, or None while the store has no model."""
        rows: dict[Article, NDArray[np.int8]] = {}
        refused: Counter[str] = Counter()
        for article in new if embeddings else ():
            if embedding := embeddings.get(article):
                if reason := self._why_refused(article, embedding):
                    refused[reason] += 1
                else:
                    rows[article] = np.frombuffer(embedding.vector, np.int8)
        carried = Carried(len(rows), refused)
        if not new or "model" not in self._pins:
            return None, carried
        if not rows:
            return self._embed(new), carried
        if rest := [article for article in new if article not in rows]:
            rows |= zip(rest, self._embed(rest), strict=True)
        return np.stack([rows[article] for article in new]), carried

    def _why_refused(self, article: Article, embedding: Embedding) -> str | None:
        model, text = self._pins.get("model"), self._pins["text"]
        if not model:
            return f"They are from the model {embedding.model}, and a new store adopts only a built-in one: set `model`"
        if embedding.model != model:
            return f"They are from the model {embedding.model}, and the store's is {model}"
        if embedding.text != text:
            return f"They were made with the setting `text` at {embedding.text}, and the store's is {text}"
        # Only the model itself can say how long its vectors are.
        self._length = self._length or self._embed([article]).shape[1]
        values = np.frombuffer(embedding.vector, np.int8)
        if len(values) != self._length or values.min() < -LARGEST or values.max() > LARGEST or not values.any():
            return f"They are not {self._length} whole numbers from -{LARGEST} to {LARGEST}, as those of {model} are"
        return None
