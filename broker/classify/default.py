"""The default method: documents' posteriors, the database's mixture, then what it holds."""

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from broker.arrays import Floats, Ints
from broker.classify.documents import DocumentModel
from broker.classify.mixture import Mixture
from broker.classify.presence import PresenceModel
from broker.classify.window import Posteriors
from broker.taxonomy.tree import Taxonomy


class DefaultModel(Struct, frozen=True, tag="default"):
    documents: DocumentModel
    #: The mean posterior of each category among the examples.
    priors: np.ndarray
    #: Absent if nothing was tuned: the window then applies to the shares.
    presence: PresenceModel | None
    width: float

    @property
    def profiles(self) -> csr_array:
        """Terms by categories: how much each speaks for each."""
        return self.documents.centroids

    def document_posteriors(self, counts: csr_array) -> csr_array:
        return self.documents.posteriors(counts)

    def posteriors(
        self, taxonomy: Taxonomy, counts: csr_array, mixture: Mixture, allowed: Floats
    ) -> list[Posteriors]:
        if self.presence:
            presence = self.presence(mixture) * allowed[mixture.categories]
            return [held_posteriors(taxonomy, mixture.categories, presence)]
        shares = np.zeros(len(taxonomy))
        shares[mixture.categories] = mixture.memberships.mean(axis=0)
        return [Posteriors(shares * allowed, (shares * allowed) @ taxonomy.ancestry)]


def held_posteriors(taxonomy: Taxonomy, categories: Ints, presence: Floats) -> Posteriors:
    """A branch is held unless every category in it is absent."""
    own = np.zeros(len(taxonomy))
    own[categories] = presence
    return Posteriors(own, -np.expm1(np.log1p(-own) @ taxonomy.ancestry), exclusive=False)
