"""Ingest and boundaries: the two transactions through which a store advances."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from monitor.embedding import Encoder, embed_articles, load_encoder
from monitor.pipeline import pins
from monitor.pipeline.carried import Carried, Vectors, adopted_pins
from monitor.pipeline.repeats import sort_out
from monitor.pipeline.tracker import Outcome, Tracker
from monitor.settings.core import CoreSettings, EngineName, TextPart
from monitor.windows import Window
from state import articles, boundaries
from state.records import Article, Batch, Event
from state.store import Session, Store

EMBEDDING_BATCH = 1024
LANGUAGE_SAMPLE = 2000

# Called inside the boundary's transaction, so that an event and its deliveries are stored together or not at all.
Enqueue = Callable[[Session, Sequence[Event]], Any]


@dataclass(frozen=True, slots=True)
class Ingested:
    stored: int
    repeats: int  # exact repeats and revisions
    rejects: int
    embedding_s: float
    carried: Carried = field(default_factory=Carried)


@dataclass(frozen=True, slots=True)
class Closed:
    boundary: datetime
    outcome: Outcome
    duration_s: float


class Pipeline:
    """The store's one writer of articles and boundaries. Call it from one thread at a time."""

    def __init__(self, store: Store, settings: CoreSettings, window: Window, enqueue: Enqueue | None = None) -> None:
        self.store = store
        self.window = window
        self._settings = settings
        self._enqueue = enqueue
        self.reload()

    def reload(self) -> None:
        """Drop what is held in memory, after the store's history was changed behind the pipeline's back."""
        self._tracker: Tracker | None = None
        self._all_embedded = False
        with self.store.reading() as session:
            self.pins = pins.resolve(session.meta(), self._settings)
            self.closed_until = boundaries.closed_until(session)
        self._vectors = Vectors(self.pins, self._embed)

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.pins["model"])

    def ingest(self, batch: Batch, *, embed: bool = True) -> Ingested:
        """Commit a batch's new articles, their vectors, its rejects and its cursors, together.

        An article that came with a vector which fits the store is not embedded again.
        Vectors are left to `embed_stored` if `embed` is off, and while a new store has yet to pick its model.
        """
        with self.store.reading() as session:
            found = sort_out(batch.articles, articles.find(session, [article.id for article in batch.articles]))
        started = time.perf_counter()
        if "model" not in self.pins:
            self.pins |= adopted_pins(batch.embeddings.values())
        vectors, carried = self._vectors.of(found.new if embed else (), batch.embeddings)
        embedding_s = time.perf_counter() - started
        with self.store.writing() as session:
            articles.remove(session, found.replaced_keys)
            keys = articles.add(session, found.new)
            if vectors is not None:
                self._store_vectors(session, keys, vectors)
            articles.separate_ids(session, found.shared_ids)
            articles.add_revisions(session, found.revisions)
            articles.add_rejects(session, batch.rejects)
            articles.set_cursors(session, batch.cursors)
        self._all_embedded &= vectors is not None or not found.new
        stored = len(found.new) - len(found.replaced_keys)
        return Ingested(stored, len(batch.articles) - stored, len(batch.rejects), embedding_s, carried)

    def embed_stored(self) -> Iterator[tuple[int, int]]:
        """Embed the articles that were stored without a vector, yielding (done, total) on the way."""
        with self.store.reading() as session:
            keys = articles.keys_without_vector(session)
            if keys and "model" not in self.pins:
                first_window = articles.earliest(session, cast(datetime, self.next_boundary()), LANGUAGE_SAMPLE)
                self.pins["model"] = pins.detect_model(first_window)
        for start in range(0, len(keys), EMBEDDING_BATCH):
            yield start, len(keys)
            chunk = keys[start : start + EMBEDDING_BATCH]
            with self.store.reading() as session:
                vectors = self._embed(articles.by_key(session, chunk))
            with self.store.writing() as session:
                self._store_vectors(session, chunk, vectors)
        self._all_embedded = True

    def next_boundary(self) -> datetime | None:
        """The first boundary that has an article to take in. A late article joins the first one that is still open."""
        with self.store.reading() as session:
            _, first = boundaries.waiting(session)
        return self.window.end_of(max(first, self.closed_until or first)) if first else None

    def close_windows(self, until: datetime | None = None) -> Iterator[Closed]:
        """Close each window that ends by `until`; with None, each that has articles.

        Nothing is decided for an empty window, so a gap of any length costs nothing, and a replay agrees with a
        daemon whose clock ticked through the gap.
        """
        while (boundary := self.next_boundary()) and (until is None or boundary <= until):
            yield self._close(boundary)
        if until and self.closed_until and (latest := self.window.start_of(until)) > self.closed_until:
            with self.store.writing() as session:
                boundaries.set_closed_until(session, latest)
            self.closed_until = latest

    def _close(self, boundary: datetime) -> Closed:
        if not self._all_embedded:
            for _ in self.embed_stored():
                pass
        # The tracker runs ahead of the store until the commit. If anything fails on the way, it is read back anew.
        tracker, self._tracker = self._tracker or self._restore(), None
        started = time.perf_counter()
        with self.store.reading() as session:
            arrivals = boundaries.arrivals(session, boundary)
        outcome = tracker.advance(arrivals, self.window.before(boundary), boundary)
        with self.store.writing() as session:
            boundaries.commit(session, boundary, outcome.placed, outcome.rows, outcome.events)
            if self._enqueue:
                self._enqueue(session, outcome.events)
        self._tracker, self.closed_until = tracker, boundary
        return Closed(boundary, outcome, time.perf_counter() - started)

    def _restore(self) -> Tracker:
        with self.store.reading() as session:
            snapshot = boundaries.snapshot(session)
        engine, text = cast(EngineName, self.pins["engine"]), cast(TextPart, self.pins["text"])
        return Tracker(engine, text, self._settings.sensitivity, snapshot)

    def _embed(self, new: Sequence[Article]) -> NDArray[np.int8]:
        return embed_articles(self.encoder, new, cast(TextPart, self.pins["text"]))

    def _store_vectors(self, session: Session, keys: Sequence[int], vectors: NDArray[np.int8]) -> None:
        articles.add_vectors(session, keys, vectors)
        # Pinned with the first vector, so that a mistyped model name never sticks to a store.
        session.set_meta(dict(self.pins.items() - session.meta().items()))
