"""Examples for categories that have none, found in the samples by the categories' own words."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from broker.counts import TermCounts
from broker.profile import Profile
from broker.taxonomy.tree import Examples, Taxonomy
from broker.taxonomy.vectors import Pool, cosines, document_vectors, membership, term_weights
from broker.text import Analyser


def fill_outline(
    taxonomy: Taxonomy, examples: Examples, profiles: Sequence[Profile], analyser: Analyser
) -> Examples:
    """The examples, and more for each leaf that has none."""
    taught = examples.labels.sum(axis=0)
    bare = np.array(
        [at for at in range(len(taxonomy)) if not (taught[at] or taxonomy.children[at])], int
    )
    texts = [" ".join([c.label, *c.keywords, c.definition]) for c in taxonomy.categories]
    pool, described = Pool.of(profiles), TermCounts.of([texts[at] for at in bare], analyser)
    counts = TermCounts.stack([described, pool.counts])
    weights = term_weights(counts.terms, counts.document_frequencies, counts.matrix.shape[0])
    vectors = document_vectors(counts.matrix, weights)
    scores = cosines(vectors, vectors[: len(bare)])
    rows = np.flatnonzero(scores.max(axis=1) > 0.1)
    labels = membership(bare[scores[rows].argmax(axis=1)], len(taxonomy)).T
    found = TermCounts(counts.terms, counts.matrix[rows])
    return Examples(
        TermCounts.stack([examples.counts, found]), csr_array(vstack([examples.labels, labels]))
    )
