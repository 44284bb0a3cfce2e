"""Pseudo-relevance feedback: a hit that resembles the best hits is likely to be good too."""

import numpy as np

from broker.arrays import Floats, Ints
from broker.search.index import totals
from broker.search.pool import Pool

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
    seeds = np.arange(similarities.shape[1])
    similarities[seeds, seeds] = 0
    similarities[seeds, seeds] = similarities.max(0)
    trust = np.exp(SHARPNESS * (scores[best[:SEEDS]] - scores[best[0]]))
    added: Floats = similarities @ (trust * (WEIGHT / trust.sum()))
    return added


def _cosines(pool: Pool, best: Ints, idf: Floats) -> Floats:
    """`[h, s]`: the cosine between the √tf·idf vectors of the best hit `h` and the seed `s`."""
    numbers, rows = pool.terms_of(best)
    cells, counts = np.unique(numbers * DEPTH + rows, return_counts=True)
    numbers, rows = np.divmod(cells, DEPTH)
    weights = np.sqrt(counts) * idf[numbers]
    weights /= np.sqrt(totals(rows, weights**2))[rows]
    columns = np.zeros(len(cells), np.intp)
    (numbers[1:] != numbers[:-1]).cumsum(out=columns[1:])
    vectors = np.zeros((len(best), columns.max(initial=0) + 1), np.float32)
    vectors[rows, columns] = weights
    return vectors @ vectors[:SEEDS].T
