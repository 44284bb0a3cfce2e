"""Why a database has a category: its share, the words that speak for it, its clearest documents."""

from collections.abc import Collection

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Floats
from broker.classify.mixture import Mixture
from broker.classify.records import Assignment
from broker.profile import Profile
from broker.taxonomy.tree import Taxonomy

TERMS, EXAMPLES = 6, 3
#: A document with less of a claim to the category is not shown for it.
FAINTEST_CLAIM = 0.2


class Evidence:
    def __init__(
        self,
        taxonomy: Taxonomy,
        profile: Profile,
        mixture: Mixture,
        counts: csr_array,
        terms: list[str],
        profiles: csr_array,
    ) -> None:
        """`counts` is the sample over `terms`, which `profiles` weighs for each category."""
        self._taxonomy, self._size, self._mixture = taxonomy, profile.size, mixture
        self._terms, self._words = (
            terms,
            dict(zip(profile.counts.terms, profile.words, strict=True)),
        )
        self._counts, self._known = counts, np.flatnonzero(np.bincount(counts.indices))
        weights = profiles[self._known]
        # A word that speaks for many categories explains none of them.
        spread = weights.sum(axis=1)[:, None] + 1e-12
        self._support = weights[:, mixture.categories].toarray() ** 2 / spread
        self._within = taxonomy.ancestry[mixture.categories].toarray()

    def of(self, categories: Collection[int], pinned: Collection[int] = ()) -> list[Assignment]:
        """Largest share first."""
        wanted, counts = sorted(categories), self._counts
        within, sampled = self._within[:, wanted], counts.shape[0]
        _, alone, memberships = self._mixture
        # A document counts in full for each of the categories that it clearly has.
        clear = np.where(alone > 0.5, alone, 0) @ within
        claims = np.maximum(memberships @ within, clear).clip(max=1)
        # Documents found by probes are no fair draw, but they do give a lower bound.
        population = max(self._size, len(claims))
        shares = np.maximum(claims[:sampled].mean(axis=0), claims.sum(axis=0) / population)
        claims = np.where(claims >= FAINTEST_CLAIM, claims, 0)[:sampled]
        weights = (counts.T @ claims)[self._known] ** 0.5 * (self._support @ within)
        clearness = claims * (alone[:sampled] @ within)
        assignments = [
            Assignment(
                self._taxonomy.categories[category].id,
                float(f"{shares[at]:.4g}"),
                tuple(
                    self._words[self._terms[t]] for t in self._known[_best(weights[:, at], TERMS)]
                ),
                tuple(_best(clearness[:, at], EXAMPLES)),
                category in pinned,
            )
            for at, category in enumerate(wanted)
        ]
        return sorted(assignments, key=lambda assignment: -assignment.share)


def _best(scores: Floats, count: int) -> list[int]:
    positive = np.flatnonzero(scores > 0)
    best: list[int] = positive[np.argsort(-scores[positive], kind="stable")[:count]].tolist()
    return best
