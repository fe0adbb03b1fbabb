"""HDBSCAN over the whole history, on the neighbour graph, with no projection and no seed."""

import numpy as np

from monitor.corpus import Corpus
from monitor.engines import Clustering
from monitor.engines.condense import select_clusters
from monitor.engines.forest import Forest

SMALLEST_TOPIC = 3
UNRELATED = 0.2  # an affinity up to this links nothing
SAME_STORY = 0.55  # from this affinity up, closer is no denser, so a big story does not split into its wordings


class GraphEngine:
    def __init__(self) -> None:
        self._forest = Forest(UNRELATED)

    def cluster(self, corpus: Corpus) -> Clustering:
        if not len(corpus):
            return Clustering(np.empty(0, np.int32), np.empty(0, np.float32))
        ends, others, weights = self._forest.update(corpus.neighbours.values, corpus.affinities.values)
        levels = np.minimum(weights, np.float32(SAME_STORY))
        return Clustering(*select_clusters(len(corpus), ends, others, levels, UNRELATED, SMALLEST_TOPIC))
