"""Time Foreshock beside its peers in one run. Needs the `models` extra, and `evoc` for that row.

python -m tests.benchmarks.speed [embedding] [boundary] [--articles 50000 100000]
"""

import argparse
import importlib.util
import os
import platform
import tempfile
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from monitor.columns import byte_vectors
from monitor.embedding import ENGLISH_MODEL, load_encoder, text_of
from monitor.engines import paper
from monitor.pipeline.core import Pipeline
from monitor.settings.core import CoreSettings
from monitor.windows import Window
from state import articles as stored
from state.records import Article
from state.store import Store
from tests.benchmarks import streams

NEW_ARTICLES = 500
BOUNDARIES = 30


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def embedding():
    from sentence_transformers import SentenceTransformer

    ours, theirs = (
        load_encoder(ENGLISH_MODEL),
        SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu"),
    )
    cases = [
        ("headlines", "nyt-headlines-2014-2016", 3000),
        ("summaries", "nyt-2021", 1500),
        ("full text", "reuters-2008", 300),
    ]
    for kind, name, count in cases:
        texts = [text_of(article.title, article.body, "both") for article in streams.articles_of(name)[-count:]]
        ours.encode(texts[:64]), theirs.encode(texts[:64])
        (our_s, our_vectors), (their_s, their_vectors) = timed(ours.encode, texts), timed(theirs.encode, texts)
        cosine = ((our_vectors * their_vectors).sum(axis=1) / np.linalg.norm(our_vectors, axis=1)).mean()
        print(
            f"Embedding {kind}: {count / our_s:,.0f} a second, sentence-transformers {count / their_s:,.0f}: "
            f"{their_s / our_s:.1f}x, at a mean cosine of {cosine:.3f}",
            flush=True,
        )


def boundary(count):
    """The last boundaries of a store that grows to `count` articles, 500 at a time, from the read to the commit."""
    rows = streams.embedded("nyt-headlines-2014-2016").slice(0, count)
    vectors = byte_vectors(rows["vector"])
    articles = [Article(**row) for row in rows.drop_columns(["key", "vector"]).to_pylist()]
    start, offset = articles[0].published_at, -count % NEW_ARTICLES
    articles = [
        replace(article, published_at=start + timedelta(days=(offset + number) // NEW_ARTICLES))
        for number, article in enumerate(articles)
    ]
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        with store.writing() as session:
            stored.add_vectors(session, stored.add(session, articles), vectors)
        pipeline = Pipeline(store, CoreSettings(language="en"), Window.parse("1d"))
        ours = np.mean([closed.duration_s for closed in pipeline.close_windows()][-BOUNDARIES:])
    print(f"A boundary at {count:,} articles: {ours:.3f} s", flush=True)

    points = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    peers = {"the paper's UMAP and HDBSCAN": lambda points: paper.find_clusters(paper.reduce(points))}
    if importlib.util.find_spec("evoc"):
        from evoc import EVoC

        peers["EVoC"] = lambda points: EVoC().fit_predict(points)
    for name, refit in peers.items():
        refit(points[:5000])  # so that compiling is not timed
        theirs, _ = timed(refit, points)
        print(f"  {name}, clustering alone: {theirs:.1f} s: {theirs / ours:.0f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["embedding", "boundary"])
    parser.add_argument("--articles", type=int, nargs="+", default=[50_000, 100_000])
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    if "embedding" in arguments.parts:
        embedding()
    for count in arguments.articles if "boundary" in arguments.parts else ():
        boundary(count)


if __name__ == "__main__":
    main()
