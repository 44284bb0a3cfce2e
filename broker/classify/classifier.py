"""A trained classifier: from a database's sample to its categories."""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from broker.classify.records import Assignment, Categories, Classification
from broker.profile import Profile
from broker.taxonomy.tree import Taxonomy
from broker.counts import TermCounts
from broker.text import Analyser
from probes.records import Probe


class Classifier(Struct, frozen=True):
    taxonomy: Taxonomy
    centroids: TermCounts
    idf: np.ndarray

    def classify(
        self,
        profile: Profile,
        *,
        probes: Sequence[Probe] = (),
        analyser: Analyser,
        own_categories: Sequence[str | None] | None = None,
        pinned: Collection[str] = (),
        excluded: Collection[str] = (),
    ) -> Classification:
        vectors = csr_array(profile.counts.aligned(self.centroids.columns).log1p() * self.idf)
        placements = (vectors @ self.centroids.matrix.T).toarray().argmax(1)
        shares = np.bincount(placements) / len(placements)
        held = [
            Assignment(self.taxonomy.categories[c].id, float(shares[c]))
            for c in np.argsort(-shares)
            if shares[c]
        ]
        major = [a for a in held if a.share * 4 >= held[0].share]
        return Classification(Categories(major, held[len(major) :]), placements)

    def doubts(self, profile: Profile, analyser: Analyser) -> list[tuple[str, ...]]:
        return []
