"""The databases that one caller may see, and the statistics pooled from their samples."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Bools, Floats
from broker.registration import Registration
from broker.search.index import Index
from broker.search.lexicon import SPARE_NUMBERS


class Scope:
    """Making one reads the whole index, so keep it."""

    def __init__(self, index: Index, databases: Mapping[str, Registration]) -> None:
        self.databases = databases
        self.always_asked = [name for name, found in databases.items() if found.always_ask]
        weights = [databases[name].weight if name in databases else 0.0 for name in index.names]
        self.weights: Floats = np.array(weights)
        self.visible: Bools = self.weights > 0
        self.is_whole = bool(self.visible.all())

        sizes = index.sizes * self.visible
        documents = max(1.0, sizes.sum())
        self.mean_length = max(1.0, float(index.lengths @ sizes) / documents)
        shares = csr_array(
            (index.shares, index.holders, index.term_starts), shape=(len(index.terms), len(sizes))
        )
        frequencies = np.pad(shares @ sizes.astype(np.float32), (0, SPARE_NUMBERS))
        #: By the lexicon's numbers.
        self.idf: Floats = np.log((documents + 1) / (frequencies + 0.5), dtype=np.float32)
