"""Weighting term counts: tf·idf for documents and tf·icf for databases (Eq. 4, 5)."""

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Floats, Ints


def inverse_frequency(holders: Ints, among: int) -> Floats:
    """A term's idf, or its icf if databases are counted. A term that all hold keeps some weight."""
    weights: Floats = 1 + np.log(max(among, 1) / np.maximum(holders, 1), dtype=np.float32)
    return weights


def weighted(frequencies: csr_array, weights: Floats) -> csr_array:
    """Frequency times weight, with each row normalised by the cosine."""
    return unit_rows(with_data(frequencies, frequencies.data * weights[frequencies.indices]))


def damped(counts: csr_array) -> csr_array:
    """1 + log(tf): a word's tenth use says less than its first."""
    return with_data(counts, 1 + np.log(counts.data))


def unit_rows(matrix: csr_array) -> csr_array:
    return divided_rows(matrix, row_lengths(matrix))


def row_lengths(matrix: csr_array) -> Floats:
    lengths: Floats = np.sqrt(with_data(matrix, matrix.data**2).sum(axis=1))
    return lengths


def divided_rows(matrix: csr_array, divisors: Floats) -> csr_array:
    return with_data(matrix, matrix.data / np.repeat(divisors.clip(1e-12), np.diff(matrix.indptr)))


def with_data(matrix: csr_array, data: Floats) -> csr_array:
    # scipy sorts indices in place, so two matrices must not share them.
    parts = data.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy()
    return csr_array(parts, shape=matrix.shape)
