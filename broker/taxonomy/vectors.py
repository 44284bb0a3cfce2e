"""Documents and categories as sparse unit vectors, and the pool of documents to learn from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from broker.arrays import Bools, Floats, Ints
from broker.counts import TermCounts
from broker.profile import Profile

POOLED_DOCUMENTS = 20_000
FEWEST_PER_DATABASE = 3
DOCUMENT_TERMS = 64
#: Numbers say little about a subject, but may be all that a document holds.
NUMBER_WEIGHT = 0.1


class Pool(Struct, frozen=True, dict=True):
    """An equal draw from every sample, so that a small database counts as much as a large one."""

    profiles: list[Profile]
    counts: TermCounts
    #: For each document, the position in `profiles` of its database, and its own in the sample.
    owners: Ints
    rows: Ints

    @classmethod
    def of(cls, profiles: Sequence[Profile], documents: int = POOLED_DOCUMENTS) -> Self:
        ordered = sorted(profiles, key=lambda profile: profile.name)
        quota = _quota([profile.counts.matrix.shape[0] for profile in ordered], documents)
        drawn = [_draw(profile.counts, quota) for profile in ordered]
        counts = TermCounts.stack(
            [_select(profile.counts, rows) for profile, rows in zip(ordered, drawn, strict=True)]
        )
        owners = np.repeat(np.arange(len(drawn)), np.fromiter(map(len, drawn), int))
        return cls(ordered, counts, owners, np.concatenate([np.zeros(0, int), *drawn]))

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.owners, minlength=len(self.profiles))

    @cached_property
    def averaging(self) -> csr_array:
        """`averaging @ rows` is the mean of each database's rows."""
        return scaled(membership(self.owners, len(self.profiles)), 1 / self.sizes.clip(1))

    def holds_a_database(self, members: csr_array) -> Bools:
        """Mark the groups of documents that hold most of some database's."""
        marked: Bools = (members @ self.averaging.T).max(axis=1).toarray() > 0.5
        return marked


def _quota(sizes: list[int], documents: int) -> int:
    """The most that one sample may give; what the small ones leave goes to the others."""
    for taken, size in enumerate(sorted(sizes)):
        share = documents // (len(sizes) - taken)
        if size > share:
            return max(share, FEWEST_PER_DATABASE)
        documents -= size
    return max(sizes, default=0)


def _draw(counts: TermCounts, quota: int) -> Ints:
    rows = np.flatnonzero(np.diff(counts.matrix.indptr))
    return rows[np.arange(quota) * len(rows) // quota] if len(rows) > quota else rows


def _select(counts: TermCounts, rows: Ints) -> TermCounts:
    """Those documents, over only the terms that they hold."""
    matrix = counts.matrix[rows]
    used = np.bincount(matrix.indices, minlength=len(counts.terms)) > 0
    moved = (used.cumsum(dtype=np.int32) - 1)[matrix.indices]
    terms = [counts.terms[column] for column in np.flatnonzero(used).tolist()]
    shape = matrix.shape[0], len(terms)
    return TermCounts(terms, csr_array((matrix.data, moved, matrix.indptr), shape=shape))


def term_weights(terms: Sequence[str], frequencies: Ints, documents: int) -> Floats:
    """Inverse document frequencies, damped for terms too rare to join documents together."""
    held = frequencies.clip(1)
    wordlike = np.fromiter((not term[0].isdigit() for term in terms), bool, len(terms))
    weights = np.log((documents + 1) / held) * held / (held + 1)
    damped: Floats = np.where(wordlike, weights, weights * NUMBER_WEIGHT).astype(np.float32)
    return damped


def document_vectors(counts: csr_array, weights: Floats, terms: int = DOCUMENT_TERMS) -> csr_array:
    values = (1 + np.log(counts.data)) * weights[counts.indices]
    weighted = csr_array((values, counts.indices, counts.indptr), shape=counts.shape)
    return unit(strongest(weighted, terms))


def membership(groups: Ints, count: int) -> csr_array:
    """`membership(groups, count) @ rows` sums the rows of each group."""
    items = np.arange(len(groups), dtype=np.int32)
    ones = np.ones(len(groups), np.float32)
    return csr_array((ones, (groups.astype(np.int32), items)), shape=(count, len(groups)))


def scaled(matrix: csr_array, factors: Floats | Bools) -> csr_array:
    """Each row times its factor."""
    values = matrix.data * np.repeat(factors.astype(np.float32), np.diff(matrix.indptr))
    return csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)


def lengths(matrix: csr_array) -> Floats:
    return np.sqrt(_row_sums(matrix, matrix.data**2))


def unit(matrix: csr_array) -> csr_array:
    return scaled(matrix, 1 / lengths(matrix).clip(1e-12))


def strongest(matrix: csr_array, count: int) -> csr_array:
    """Keep the `count` largest entries of each row."""
    kept = np.ones(matrix.nnz, bool)
    sizes = np.diff(matrix.indptr)
    for row in np.flatnonzero(sizes > count).tolist():
        start, end = matrix.indptr[row : row + 2]
        kept[start + np.argpartition(matrix.data[start:end], -count)[:-count]] = False
    starts = np.concatenate([[0], sizes.clip(max=count).cumsum()], dtype=np.int32)
    return csr_array((matrix.data[kept], matrix.indices[kept], starts), shape=matrix.shape)


def cosines(some: csr_array, others: csr_array) -> Floats:
    """The dot product of every pair of rows."""
    products: Floats = (some @ others.T.tocsr()).toarray()
    return products


def _row_sums(matrix: csr_array, values: Floats) -> Floats:
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.bincount(rows, values, matrix.shape[0]).astype(np.float32)
