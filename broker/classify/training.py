"""Building a classifier from a taxonomy's examples."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from broker.classify.classifier import Classifier
from broker.classify.method import Method
from broker.counts import TermCounts
from broker.taxonomy.tree import Examples, Taxonomy


def train(
    taxonomy: Taxonomy, examples: Examples, *, method: Method = Method(), tune: bool = True
) -> Classifier:
    counts = examples.counts
    idf = np.log1p(counts.matrix.shape[0] / (counts.document_frequencies + 1)).astype("f4")
    centroids = normalize(examples.labels.T @ normalize(csr_array(counts.matrix.log1p() * idf)))
    return Classifier(taxonomy, TermCounts(counts.terms, csr_array(centroids)), idf)
