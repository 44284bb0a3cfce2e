"""Made-up databases whose true categories are known, composed from labelled documents."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Floats, Ints

BROADEST = 60
SIZES = 30, 400


def composed(labels: csr_array, count: int, seed: int = 0) -> Iterator[Ints]:
    """Each database's rows of `labels`: narrow to broad, small to large, with uneven shares."""
    random, members = np.random.default_rng(seed), csr_array(labels.T)
    used, widths = np.flatnonzero(np.diff(members.indptr)), np.diff(labels.indptr)

    def between(low: float, high: float) -> int:
        return int(np.exp(random.uniform(np.log(low), np.log(high))))

    for _ in range(count):
        breadth, held = between(1.5, min(len(used) / 2 + 2, BROADEST)), np.zeros(labels.shape[1])
        for category in random.permutation(used):
            # A subject comes with those that share its documents.
            held[_row(labels, random.choice(_row(members, category)))] = 1
            if held.sum() >= breadth:
                break
        pool = np.flatnonzero((labels @ held == widths) & (widths > 0))
        weights = (labels @ random.lognormal(size=len(held)))[pool] / widths[pool]
        yield pool[drawn(weights, between(*SIZES), random)]


def drawn(weights: Floats, count: int, random: np.random.Generator) -> Ints:
    """Up to `count` positions, weighted and without replacement."""
    return np.argsort(random.exponential(size=len(weights)) / weights)[:count]


def _row(matrix: csr_array, row: int) -> Ints:
    columns: Ints = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
    return columns
