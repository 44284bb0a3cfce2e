"""Which queries would show the categories that a fair sample can miss."""

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Floats

#: A category that the database is this sure to hold needs no probe.
SURE = 0.9
NAME_AS_EXAMPLES = 3


def telling_words(
    counts: csr_array, labels: csr_array, names: csr_array, words: list[str]
) -> list[str]:
    """For each category, the word that best finds its documents and no others, or ""."""
    holders, sizes = np.bincount(counts.indices, minlength=len(words)), labels.sum(axis=0)
    shared = csr_array(labels.T @ counts.sign())
    sendable = np.array([len(word) > 1 and not word.isdigit() for word in words], bool)
    found = []
    for category, size in enumerate(sizes):
        row = slice(*shared.indptr[category : category + 2])
        terms, both = shared.indices[row], shared.data[row]
        # With few examples, a rare word fits by chance, so there the name decides.
        named = np.isin(terms, names.indices[slice(*names.indptr[category : category + 2])])
        dice = (
            sendable[terms] * (both + NAME_AS_EXAMPLES * named - 0.5) / (holders[terms] + size + 4)
        )
        found.append(words[terms[dice.argmax()]] if dice.any() else "")
    return found


def doubtful(presence: Floats, sizes: Floats) -> list[int]:
    """The categories worth a probe, best first: those half seen, then the common ones."""
    worth = np.where(presence < SURE, presence * sizes.max() + sizes, 0)
    return [category for category in np.argsort(-worth).tolist() if worth[category]]
