"""The paper's enhanced algorithm: Eq. 5 and 6, and the choice of the weight (section 3.1.1)."""

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Bools, Floats, Ints
from broker.integrate.enhanced import NONE

WEIGHTS = np.array([0.0, 1, 3, 10, 30, 100, 300, 1000])


class Votes:
    """How many items of each source category the basic algorithm put in each master category."""

    def __init__(self, sources: Ints, basic: Ints, categories: int) -> None:
        self._sources, labelled = sources, sources != NONE
        self._tally = csr_array(
            (np.ones(labelled.sum()), (sources[labelled], basic[labelled])),
            shape=(sources.max() + 2, categories),
        )

    def of(self, rows: Ints) -> Floats:
        """For an item with no source category all votes are equal, which leaves it as it was."""
        sources = self._sources[rows]
        votes: Floats = self._tally[sources].toarray() + (sources == NONE)[:, None]
        return votes


def enhanced_scores(scores: Floats, votes: Floats, weight: float | Floats) -> Floats:
    """log Pr(C | d, S) but for a constant, from the basic algorithm's log Pr(C) Pr(d | C).

    A category with no votes gets no probability, even at weight 0.
    """
    return np.where(votes > 0, scores + weight * np.log(np.maximum(votes, 1)), -np.inf)


def choices_by_weight(scores: Floats, votes: Floats) -> Ints:
    """Each item's category at each of the WEIGHTS."""
    return np.stack([enhanced_scores(scores, votes, w).argmax(axis=1) for w in WEIGHTS], axis=1)


def depends_on_weight(choices: Ints) -> Bools:
    """The items worth asking about. By Theorem 1 an item never returns to a category it left."""
    differs: Bools = choices[:, 0] != choices[:, -1]
    return differs


def best_weight(choices: Ints, truths: Ints) -> float:
    """The weight that gets most of a tune set right; on a tie, the smallest."""
    return float(WEIGHTS[(choices == truths[:, None]).sum(axis=0).argmax()])
