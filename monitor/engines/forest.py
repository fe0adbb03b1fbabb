"""The spanning forest of the neighbour graph under mutual reachability, kept up to date.

Edges are only added, and their weights only rise. An edge outside the forest therefore stays outside until its own
weight rises, so the old forest and the changed edges are all that Kruskal's algorithm needs to see.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from monitor.columns import Growing

# An article's core affinity is that of its second-best edge: HDBSCAN's min_samples = 3, the article itself included.
CORE_EDGES = 2


class Forest:
    """A maximum spanning forest over the edges above `floor`. Ties go to the older edge."""

    def __init__(self, floor: float) -> None:
        self._floor = np.float32(floor)
        self._best = Growing(np.float32)  # each node's CORE_EDGES best affinities
        self._keys = np.empty(0, np.uint64)  # weight, then edge number: sorts from the heaviest edge down

    def update(
        self, others: NDArray[np.int32], affinities: NDArray[np.float32]
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]:
        """Take in the rows that the graph has gained. Returns both ends and the weight of each edge, heaviest first."""
        first = len(self._best)
        self._best.extend(np.zeros((len(others) - first, CORE_EDGES)))
        old_cores = self._best.values[:, -1].copy()
        _raise_cores(others, affinities, first, self._best.values)
        changed = _changed_edges(others, affinities, old_cores, self._best.values[:, -1].copy(), self._floor)
        # A changed edge's old key is still here. It comes after the new one, and then closes a cycle.
        self._keys = _kruskal(np.sort(np.concatenate((self._keys, np.sort(changed))), kind="stable"), others)
        numbers = self._keys.astype(np.uint32)
        weights = (~(self._keys >> np.uint64(32)).astype(np.uint32)).view(np.float32)
        return (numbers // others.shape[1]).astype(np.int32), others.ravel()[numbers], weights


@njit(cache=True, nogil=True)
def _raise_cores(
    others: NDArray[np.int32], affinities: NDArray[np.float32], first: int, best: NDArray[np.float32]
) -> None:
    for node in range(first, len(others)):
        for slot in range(others.shape[1]):
            other = others[node, slot]
            # Two articles of one window may list each other, which is one edge.
            counted = other < 0
            for back in range(others.shape[1] if first <= other < node else 0):
                counted |= others[other, back] == node
            for end in range(0 if counted else 2):
                row, affinity = other if end else node, affinities[node, slot]
                for place in range(CORE_EDGES):
                    best[row, place], affinity = max(affinity, best[row, place]), min(affinity, best[row, place])


@njit(cache=True, nogil=True)
def _changed_edges(
    others: NDArray[np.int32],
    affinities: NDArray[np.float32],
    old_cores: NDArray[np.float32],
    cores: NDArray[np.float32],
    floor: np.float32,
) -> NDArray[np.uint64]:
    """The keys of the edges whose mutual reachability, min(affinity, both cores), has risen."""
    keys = np.empty(others.size, np.uint64)  # pages that are never written are never allocated
    count = 0
    for node in range(len(others)):
        for slot in range(others.shape[1]):
            affinity, other = affinities[node, slot], others[node, slot]
            if affinity <= floor:
                break
            weight = np.float32(min(affinity, cores[node], cores[other]))
            if weight > max(floor, min(affinity, old_cores[node], old_cores[other])):
                # The bits of positive floats sort as the floats do.
                descending = np.uint64(0xFFFFFFFF) - np.uint64(weight.view(np.uint32))
                keys[count] = descending << np.uint64(32) | np.uint64(node * others.shape[1] + slot)
                count += 1
    return keys[:count]


@njit(cache=True, nogil=True)
def _kruskal(keys: NDArray[np.uint64], others: NDArray[np.int32]) -> NDArray[np.uint64]:
    parents = np.arange(len(others)).astype(np.int32)
    width = others.shape[1]
    count = 0
    for key in keys:
        number = np.int64(key & np.uint64(0xFFFFFFFF))
        one, other = find_root(parents, number // width), find_root(parents, others[number // width, number % width])
        if one != other:
            parents[max(one, other)] = min(one, other)
            keys[count] = key
            count += 1
    return keys[:count]


@njit(cache=True, nogil=True, inline="always")
def find_root(parents: NDArray[np.int32], node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
