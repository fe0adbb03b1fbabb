"""Keywords and a label for a group of articles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.catalogue import Catalogue
from monitor.corpus import Corpus
from monitor.text.headlines import shorten

KEYWORDS = 8
DIVERSITY = 0.3
_CANDIDATES = 24
_SAMPLE = 200  # a large topic is described by its latest articles
_STEM = 5


@dataclass(frozen=True, slots=True)
class Description:
    label: str
    keywords: list[str]


def describe(corpus: Corpus, catalogue: Catalogue, nodes: NDArray[np.integer], classes: int) -> Description:
    """The label is the most typical headline: near the centre, and carrying the keywords."""
    nodes = nodes[-_SAMPLE:]
    lexicon = corpus.lexicon
    entries, owners = lexicon.entries(nodes)
    terms, columns, counts = np.unique(lexicon.terms.values[entries], return_inverse=True, return_counts=True)
    relevance = class_tf_idf(counts, lexicon.frequencies.values[terms], len(lexicon.terms) / max(classes, 1))
    relevance[counts == 1] /= 2  # one article's word says little about the group
    best = [
        column
        for column in np.argsort(-relevance, kind="stable")[:_CANDIDATES].tolist()
        if not lexicon.words[terms[column]].isdigit()
    ]
    candidates = [lexicon.words[terms[column]] for column in best]
    uses = np.zeros((len(nodes), len(terms)), np.float32)
    uses[owners, columns] = 1
    chosen = maximal_marginal_relevance(relevance[best], _word_similarity(candidates, uses[:, best]), KEYWORDS)
    keywords = [candidates[index] for index in chosen]

    directions = corpus.directions(nodes).astype(np.float64)
    centrality = (directions * directions.mean(axis=0)).sum(axis=1)
    weights = relevance[best][chosen].tolist()
    central = np.argsort(-centrality, kind="stable")[:10].tolist()
    headlines = {row: shorten(catalogue.headline(nodes[row])) for row in central}

    def typicality(row: int) -> float:
        headline = headlines[row].lower()
        carried = sum(weight for word, weight in zip(keywords, weights, strict=True) if word in headline)
        return centrality[row] + 0.3 * carried / (sum(weights) or 1) - 0.1 * ("?" in headline)

    return Description(headlines[max(central, key=typicality)], keywords)


def class_tf_idf(
    counts: NDArray[np.integer], totals: NDArray[np.integer], mean_class_size: float
) -> NDArray[np.float64]:
    """c-TF-IDF (Grootendorst, 2022): a term's count in a class, times log(1 + mean terms per class / its total count)."""
    return counts * np.log1p(mean_class_size / totals)


def maximal_marginal_relevance(
    relevance: NDArray[np.floating], similarity: NDArray[np.floating], count: int, diversity: float = DIVERSITY
) -> list[int]:
    """Pick items that are relevant and unlike those already picked (Carbonell and Goldstein, 1998)."""
    gain = (1 - diversity) * relevance / relevance.max(initial=1e-12)
    redundancy = np.zeros(len(gain))
    chosen: list[int] = []
    for _ in range(min(count, len(gain))):
        chosen.append(int((gain - diversity * redundancy).argmax()))
        gain[chosen[-1]] = -np.inf
        redundancy = np.maximum(redundancy, similarity[chosen[-1]])
    return chosen


def _word_similarity(words: list[str], uses: NDArray[np.float32]) -> NDArray[np.floating]:
    """Forms of one word are redundant in full, and words that stand in the same articles a little."""
    together = uses.T @ uses
    norms = np.sqrt(together.diagonal())
    stems = np.array([word.removesuffix("s")[:_STEM] for word in words], dtype=str)
    return np.where(stems[:, None] == stems, 3.0, 0.25 * together / np.outer(norms, norms))
