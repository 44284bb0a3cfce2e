"""Pseudo-relevance feedback: a hit that resembles the best hits is likely to be good too."""

import numpy as np

from broker.arrays import Floats, Ints
from broker.search.pool import Pool
from broker.search.vectors import totals

#: The best hits, which are rescored; and the very best, with which they are compared.
DEPTH = 30
SEEDS = 5
SHARPNESS = 12.0
WEIGHT = 2.0
#: A closer likeness is that of a template or a revision, and tells no more.
CLOSEST = 0.5


def feedback(pool: Pool, best: Ints, scores: Floats, idf: Floats) -> Floats:
    """What to add to the scores of the `best` hits, which are in order and hold no copies."""
    similarities = np.minimum(_cosines(pool, best, idf), CLOSEST)
    # A seed is no evidence for itself. It gets what its nearest neighbour gets, and keeps its lead.
    seeds = similarities.shape[1]
    own = similarities.ravel()[: seeds * seeds : seeds + 1]
    own[:] = 0
    own[:] = similarities.max(0)
    trust = np.exp(SHARPNESS * (scores[best[:SEEDS]] - scores[best[0]]))
    added: Floats = similarities @ (trust * (WEIGHT / trust.sum()))
    return added


def _cosines(pool: Pool, best: Ints, idf: Floats) -> Floats:
    """`[h, s]`: the cosine between the √tf·idf vectors of the best hit `h` and the seed `s`."""
    numbers, rows = pool.terms_of(best)
    order = numbers.argsort()
    numbers, rows = numbers[order], rows[order]
    columns = np.zeros(len(numbers), np.intp)
    (numbers[1:] != numbers[:-1]).cumsum(out=columns[1:])
    width = columns.item(-1) + 1 if len(columns) else 1
    # Each occurrence adds idf squared, so a cell sums to the square of its weight.
    squares = idf[numbers] ** 2
    squares = squares / totals(rows, squares)[rows]
    vectors = totals(rows * width + columns, squares, len(best) * width).reshape(len(best), width)
    np.sqrt(vectors, out=vectors)
    return vectors @ vectors[:SEEDS].T
