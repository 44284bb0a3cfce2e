"""A database as a mixture of categories, whose shares are estimated from its documents."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Floats, Ints

ROUNDS = 15
#: A category that no document gives this part of its best posterior is left out of the mixture.
FAINT = 0.02


class Mixture(NamedTuple):
    #: The positions in the taxonomy that the columns below stand for.
    categories: Ints
    #: Pr(category | document), as if the document stood alone.
    posteriors: Floats
    #: The same in the light of the whole database. Each row sums to one.
    memberships: Floats


def mixture_of(posteriors: csr_array, priors: Floats) -> Mixture:
    """Re-estimate the priors on this database by EM (Saerens, Latinne and Decaestecker, 2002).

    A document that is torn between two categories goes to the one that its neighbours hold.
    """
    best = np.maximum.reduceat(posteriors.data, posteriors.indptr[:-1])
    clear = posteriors.data >= FAINT * np.repeat(best, np.diff(posteriors.indptr))
    categories = np.unique(posteriors.indices[clear])
    alone = posteriors[:, categories].toarray()
    likelihoods = alone / priors[categories].astype(float)
    shares = alone.mean(axis=0)
    for _ in range(ROUNDS):
        shares = shares * ((1 / (likelihoods @ shares)) @ likelihoods) / len(alone)
    joint = likelihoods * shares
    return Mixture(categories, alone, joint / joint.sum(axis=1, keepdims=True))
