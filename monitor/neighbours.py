"""Each new article's nearest neighbours among all that have arrived."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numba import njit
from numpy.typing import NDArray

from monitor.corpus import Corpus
from monitor.runtime import cores, products

NEIGHBOURS = 16
LEXICAL_SHARE = 0.4  # words tell one bus crash from another
TIME_SHARE = 0.3  # the most that distance in time takes away: old articles stay reachable, which slow signals need
TIME_SCALE_DAYS = 20.0
_QUERIES = 256  # a block of products, _QUERIES by _BLOCK, stays in a core's cache
_BLOCK = 1024


def nearest(corpus: Corpus, first: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The neighbours of the nodes from `first` on, best first and padded with -1, and their affinities.

    affinity = (0.6 * embedding cosine + 0.4 * TF-IDF cosine) * (0.7 + 0.3 * exp(-days apart / 20)), where the
    embedding cosine is measured from the stream's background level, so that it means the same for every model.
    """
    count = len(corpus) - first
    others = np.full((count, NEIGHBOURS), -1, np.int32)
    affinities = np.zeros((count, NEIGHBOURS), np.float32)
    size = min(_QUERIES, max(32, -(-count // cores())))
    parts = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    search = partial(_search, corpus, corpus.background)
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda part: search(first + part.start, others[part], affinities[part]), parts))
    return others, affinities


def _search(
    corpus: Corpus, background: float, first: int, others: NDArray[np.int32], affinities: NDArray[np.float32]
) -> None:
    starts, terms, weights = corpus.lexicon.matrix
    vectors, stop = corpus.vectors.values, first + len(others)
    # The queries are indexed by term, and history streams past them: no index of history has to be kept.
    entries = slice(starts[first], starts[stop])
    order = np.argsort(terms[entries], kind="stable")
    postings = (
        np.concatenate(([0], np.cumsum(np.bincount(terms[entries], minlength=len(corpus.lexicon.words))))),
        np.repeat(np.arange(len(others)), np.diff(starts[first : stop + 1]))[order],
        weights[entries][order] * np.float32(LEXICAL_SHARE),
    )
    queries = np.ascontiguousarray(vectors[first:stop].T)
    floors = np.zeros(len(others), np.float32)
    # Newest first: the best neighbours tend to be recent, and once they are found most pairs fail one comparison.
    for end in range(len(corpus), 0, -_BLOCK):
        start = max(end - _BLOCK, 0)
        _keep_best(
            products(vectors[start:end], queries), start, first, corpus.inverse_norms.values, corpus.days.values,
            background, corpus.lexicon.matrix, postings, floors, others, affinities,
        )  # fmt: skip


@njit(cache=True, nogil=True)
def _keep_best(
    block: NDArray[np.int32],
    start: int,
    first: int,
    inverse_norms: NDArray[np.float32],
    days: NDArray[np.float64],
    background: float,
    matrix: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32]],
    postings: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]],
    floors: NDArray[np.float32],
    others: NDArray[np.int32],
    affinities: NDArray[np.float32],
) -> None:
    """Offer the nodes from `start` on to the queries' lists. `floors` holds the affinity that each list asks for."""
    starts, terms, weights = matrix
    posting_starts, posting_queries, posting_weights = postings
    count = len(floors)
    gain = np.float32((1 - LEXICAL_SHARE) / (1 - background))
    offset = np.float32(gain * background)
    query_norms = inverse_norms[first : first + count]
    earliest, latest = days[first], days[first]
    for query in range(count):
        earliest, latest = min(earliest, days[first + query]), max(latest, days[first + query])
    similarity = np.empty(count, np.float32)
    for row in range(len(block) - 1, -1, -1):
        node = start + row
        scale = inverse_norms[node] * gain
        for query in range(count):
            similarity[query] = np.float32(block[row, query]) * scale * query_norms[query] - offset
        for entry in range(starts[node], starts[node + 1]):
            for posting in range(posting_starts[terms[entry]], posting_starts[terms[entry] + 1]):
                similarity[posting_queries[posting]] += weights[entry] * posting_weights[posting]
        at_most = np.float32(_closeness(max(earliest - days[node], days[node] - latest, 0.0)) + 1e-6)
        hopeful = 0
        for query in range(count):
            hopeful += similarity[query] * at_most > floors[query]
        for query in range(count if hopeful else 0):
            if similarity[query] * at_most <= floors[query] or node == first + query:
                continue
            affinity = np.float32(similarity[query] * _closeness(abs(days[first + query] - days[node])))
            if affinity > floors[query]:
                place = NEIGHBOURS - 1
                while place and affinities[query, place - 1] < affinity:
                    affinities[query, place] = affinities[query, place - 1]
                    others[query, place] = others[query, place - 1]
                    place -= 1
                affinities[query, place], others[query, place] = affinity, node
                floors[query] = affinities[query, NEIGHBOURS - 1]


@njit(cache=True, nogil=True)
def _closeness(days_apart: float) -> float:
    return 1 - TIME_SHARE + TIME_SHARE * np.exp(-days_apart / TIME_SCALE_DAYS)
